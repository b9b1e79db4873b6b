// SPDX-License-Identifier: GPL-2.0-only
/*
 * Rows go from the branch that holds the most, so that a flood evicts itself.
 * Within it the cheap and idle go first, and the newly named last.
 */
#include <linux/bitops.h>
#include <linux/minmax.h>

#include "evict.h"

/* Worth is a power of two of CPU time; recent rows rank above all others. */
#define RECENT 65
#define NR_RANKS (2 * RECENT)

enum cull {
	LEAVES,	  /* take only leaves */
	SUBTREES, /* take whole children, and count their rows */
	CHILDREN, /* take whole children, and count each as one */
};

static u32 this_round;

void wattr_evict_begin(void)
{
	/* A new row's marks are 0. */
	this_round = this_round + 1 ?: 1;
}

/* Keeps a row, which may be NULL, and so its ancestors for this round. */
void wattr_evict_spare(struct wattr_row *row)
{
	for (; row && row->spared != this_round; row = row->parent)
		row->spared = this_round;
}

/* Age is counted in births of siblings.  Worth halves as a row sits out twice the turnovers. */
static unsigned int rank_of(const struct wattr_row *row)
{
	u32 age = row->parent->births - row->touched, siblings = row->parent->nr_children;
	int worth = fls64(row->subtree_cpu_ns);

	if (age <= siblings / 4)
		return worth ? RECENT + worth - 1 : NR_RANKS - 1;
	return age > siblings ? max(worth - (fls(age) - fls(siblings)), 0) : worth;
}

static void drop(struct wattr_row *row)
{
	struct wattr_row *child, *next;

	list_for_each_entry_safe(child, next, &row->children, sibling)
		drop(child);
	wattr_tree_remove(row);
}

/* What evicting a child would count for; 0 if it is no candidate. */
static u32 weight_of(const struct wattr_row *row, enum cull how)
{
	if (row->spared == this_round || (how == LEAVES && row->nr_children))
		return 0;
	return how == CHILDREN ? 1 : row->subtree_rows;
}

/* The rank below which all candidates go, and how much more goes of that rank itself. */
static noinline unsigned int find_cut(struct wattr_row *parent, enum cull how, u32 *count)
{
	u32 weights[NR_RANKS] = {};
	struct wattr_row *row;
	unsigned int rank;

	list_for_each_entry(row, &parent->children, sibling) {
		u32 weight = weight_of(row, how);

		if (weight)
			weights[rank_of(row)] += weight;
	}
	for (rank = 0; rank < NR_RANKS - 1 && weights[rank] < *count; rank++)
		*count -= weights[rank];
	return rank;
}

/* Evicts about count of the least worth.  False if there was no candidate. */
static bool cull(struct wattr_row *parent, enum cull how, u32 count)
{
	unsigned int cut = find_cut(parent, how, &count);
	struct wattr_row *row, *next;
	LIST_HEAD(chosen);

	/* Choose before any goes, since a rank depends on the number of siblings. */
	list_for_each_entry_safe(row, next, &parent->children, sibling) {
		u32 weight = weight_of(row, how);
		unsigned int rank = rank_of(row);

		if (!weight || rank > cut || (rank == cut && !count))
			continue;
		if (rank == cut)
			count -= min(count, weight);
		list_move_tail(&row->sibling, &chosen);
	}
	if (list_empty(&chosen))
		return false;

	list_for_each_entry_safe(row, next, &chosen, sibling)
		drop(row);
	return true;
}

/* The size of the largest branch that may still give, and the number of leaves. */
static u32 survey(struct wattr_row *parent, u32 *leaves)
{
	struct wattr_row *row;
	u32 largest = 0;

	*leaves = 0;
	list_for_each_entry(row, &parent->children, sibling) {
		if (row->subtree_rows == 1)
			++*leaves;
		else if (row->barren != this_round)
			largest = max(largest, row->subtree_rows);
	}
	return largest;
}

/* Takes the top eighth off the largest branches, until top is down to goal. */
static void level(struct wattr_row *top, u32 largest, u32 goal)
{
	u32 height = largest - largest / 8 - 1;
	struct wattr_row *row;

	list_for_each_entry(row, &top->children, sibling) {
		if (top->subtree_rows <= goal)
			return;
		if (row->subtree_rows > height && row->barren != this_round)
			wattr_evict_rows(row,
					 min(row->subtree_rows - height, top->subtree_rows - goal));
	}
}

/* Evicts at least count rows from below top, if so many can go. */
void wattr_evict_rows(struct wattr_row *top, u32 count)
{
	u32 goal = top->subtree_rows - min(count, top->subtree_rows - 1);
	bool leaves_left = true, subtrees_left = true;

	while (top->subtree_rows > goal) {
		u32 leaves, largest = survey(top, &leaves), wanted = top->subtree_rows - goal;
		/* A parent's leaves count as one branch. */
		u64 most = max(largest, leaves_left ? leaves : 0);

		if (!most) {
			top->barren = this_round;
			return;
		}
		/* Where no branch stands out, the children themselves are the flood. */
		if (subtrees_left && most * most <= top->subtree_rows)
			subtrees_left = cull(top, SUBTREES, min(wanted, top->subtree_rows / 8 + 1));
		else if (most > largest)
			leaves_left = cull(top, LEAVES, min(wanted, leaves / 8 + 1));
		else
			level(top, largest, goal);
	}
}

/* Evicts count children with all that is below them, if so many can go. */
void wattr_evict_children(struct wattr_row *parent, u32 count)
{
	u32 goal = parent->nr_children - min(count, parent->nr_children);

	while (parent->nr_children > goal && cull(parent, CHILDREN, parent->nr_children - goal))
		;
}
