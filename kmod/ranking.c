// SPDX-License-Identifier: GPL-2.0-only
#include "ranking.h"

/* Equal values go by address, so that each item has one place. */
static bool precedes(const struct wattr_ranked *a, const struct wattr_ranked *b)
{
	if (a->value == b->value)
		return a < b;
	return (s64)(a->value - b->value) < 0;
}

static void recount(struct wattr_ranked *item)
{
	item->sum = item->value;
	item->count = 1;
	if (item->left) {
		item->sum += item->left->sum;
		item->count += item->left->count;
	}
	if (item->right) {
		item->sum += item->right->sum;
		item->count += item->right->count;
	}
}

/* This and join_trees() recurse twice on average, whatever the size. */
static void split_tree(struct wattr_ranked *tree, const struct wattr_ranked *at,
		       struct wattr_ranked **before, struct wattr_ranked **after)
{
	if (!tree) {
		*before = NULL;
		*after = NULL;
		return;
	}
	if (precedes(tree, at)) {
		*before = tree;
		split_tree(tree->right, at, &tree->right, after);
	} else {
		*after = tree;
		split_tree(tree->left, at, before, &tree->left);
	}
	recount(tree);
}

static struct wattr_ranked *join_trees(struct wattr_ranked *before, struct wattr_ranked *after)
{
	if (!before || !after)
		return before ?: after;
	if (before->priority > after->priority) {
		before->right = join_trees(before->right, after);
		recount(before);
		return before;
	}
	after->left = join_trees(before, after->left);
	recount(after);
	return after;
}

/* The item's priority is random. */
void wattr_ranking_add(struct wattr_ranking *ranking, struct wattr_ranked *item)
{
	struct wattr_ranked **link = &ranking->root, *above;

	while ((above = *link) && above->priority > item->priority) {
		above->sum += item->value;
		above->count++;
		link = precedes(item, above) ? &above->left : &above->right;
	}
	split_tree(above, item, &item->left, &item->right);
	recount(item);
	*link = item;
}

void wattr_ranking_remove(struct wattr_ranking *ranking, struct wattr_ranked *item)
{
	struct wattr_ranked **link = &ranking->root, *above;

	while ((above = *link) != item) {
		above->sum -= item->value;
		above->count--;
		link = precedes(item, above) ? &above->left : &above->right;
	}
	*link = join_trees(item->left, item->right);
}

struct wattr_tally wattr_ranking_below(const struct wattr_ranking *ranking, u64 value)
{
	const struct wattr_ranked *item = ranking->root;
	struct wattr_tally tally = {};

	while (item) {
		if ((s64)(item->value - value) >= 0) {
			item = item->left;
			continue;
		}
		tally.sum += item->sum;
		tally.count += item->count;
		item = item->right;
		if (item) {
			tally.sum -= item->sum;
			tally.count -= item->count;
		}
	}
	return tally;
}

/* How many precede an item of the ranking. */
u32 wattr_ranking_place(const struct wattr_ranking *ranking, const struct wattr_ranked *item)
{
	const struct wattr_ranked *above = ranking->root;
	u32 place = item->left ? item->left->count : 0;

	while (above != item) {
		if (precedes(item, above)) {
			above = above->left;
		} else {
			place += above->count - above->right->count;
			above = above->right;
		}
	}
	return place;
}

struct wattr_ranked *wattr_ranking_first(const struct wattr_ranking *ranking)
{
	struct wattr_ranked *item = ranking->root;

	while (item && item->left)
		item = item->left;
	return item;
}

struct wattr_ranked *wattr_ranking_last(const struct wattr_ranking *ranking)
{
	struct wattr_ranked *item = ranking->root;

	while (item && item->right)
		item = item->right;
	return item;
}
