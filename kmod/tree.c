// SPDX-License-Identifier: GPL-2.0-only
#include <linux/jiffies.h>
#include <linux/random.h>
#include <linux/string.h>

#include "capture.h"
#include "limit.h"
#include "lock.h"
#include "share.h"
#include "status.h"
#include "tree.h"

#define STEP_ROWS 256

struct wattr_tree wattr_tags, wattr_commands;
LIST_HEAD(wattr_tree_rows);
struct hlist_head wattr_tree_buckets[1 << WATTR_TREE_BUCKET_BITS];
u64 wattr_tree_seed;
u64 wattr_last_birth;
u32 wattr_survey_begun = 1, wattr_survey_finished = 1;

static struct wattr_stock row_stock, label_stock;
/* Each has the oldest first, and so children before their parents. */
static LIST_HEAD(ghosts);
static LIST_HEAD(fading);
static u32 nr_ghosts;

struct wattr_row *wattr_tree_find_live(const struct wattr_tree *tree, u32 uid, u64 tag)
{
	struct wattr_row *row = wattr_tree_find(tree, uid, tag);

	return row && row->state == WATTR_ROW_LIVE ? row : NULL;
}

/* Gives a row, new or revived, an empty state and a new birth. */
static void start_life(struct wattr_row *row)
{
	row->state = WATTR_ROW_LIVE;
	row->birth = ++wattr_last_birth;
	row->weight_ns = 0;
	row->subtree_rows = 1;
	row->subtree_label_bytes = wattr_row_label_bytes(row);
	row->held_in = wattr_survey_finished - 1;
	row->tried_in = row->held_in;
	row->trimmed_in = row->held_in;
	row->kept_until = jiffies;
	row->births = 0;
	row->is_thin = row->parent;
	row->captured_in = 0;
	if (!row->tag)
		row->totals = (struct wattr_root){ .retry_at = jiffies };
	list_add_tail(&row->all, &wattr_tree_rows);
}

static void link_row(struct wattr_row *row)
{
	struct wattr_row *parent = row->parent, *child = row, *above;
	u32 label_bytes = row->subtree_label_bytes;

	for (above = parent; parent->births && above->is_thin; above = above->parent) {
		above->is_thin = false;
		above->parent->thin_rows -= above->subtree_rows;
	}
	row->touched = ++parent->births;
	parent->nr_children++;
	list_add_tail(&row->sibling, &parent->children);
	for (above = parent; above; child = above, above = above->parent) {
		above->subtree_rows++;
		above->subtree_label_bytes += label_bytes;
		above->thin_rows += child->is_thin;
		if (!above->largest || child->subtree_rows > above->largest->subtree_rows)
			above->largest = child;
	}
	wattr_limit_check_path(parent);
}

static void init_row(struct wattr_row *row)
{
	INIT_LIST_HEAD(&row->children);
	INIT_LIST_HEAD(&row->crowded);
	INIT_HLIST_HEAD(&row->shares);
	row->largest = NULL;
	row->nr_children = 0;
	row->thin_rows = 0;
	row->nr_shares = 0;
	row->references = 0;
	row->label_hash = 0;
	row->was_asked = false;
}

static bool copy_label(struct wattr_row *row, const struct wattr_label *label)
{
	row->key_bytes = label ? label->key_bytes : 0;
	row->value_bytes = label ? label->value_bytes : 0;
	row->label = NULL;
	if (!label)
		return true;
	if (row->key_bytes + row->value_bytes <= WATTR_INLINE_LABEL_BYTES)
		row->label = row->short_label;
	else
		row->label = wattr_stock_take(&label_stock);
	if (row->label)
		memcpy(row->label, label + 1, wattr_row_label_bytes(row));
	return row->label;
}

/* Adds a row even past a limit.  The label is NULL, or followed by its text and padding. */
struct wattr_row *wattr_tree_add(struct wattr_row *parent, u32 uid, u64 tag,
				 const struct wattr_label *label)
{
	struct wattr_row *row = wattr_stock_take(&row_stock);

	if (!row)
		return NULL;
	if (!copy_label(row, label)) {
		wattr_stock_give(&row_stock, row);
		return NULL;
	}
	init_row(row);
	row->parent = parent;
	row->root = tag ? parent->root : row;
	row->depth = tag ? parent->depth + 1 : 0;
	row->is_command = parent->is_command;
	row->uid = uid;
	row->tag = tag;
	parent->references++;
	hlist_add_head(&row->node, wattr_tree_bucket(uid, tag));
	start_life(row);
	link_row(row);
	return row;
}

/* Brings a ghost back as a new row with the same labels, even past a limit. */
void wattr_tree_revive(struct wattr_row *row)
{
	while (row->state != WATTR_ROW_LIVE) {
		struct wattr_row *top = row;

		while (top->parent->state != WATTR_ROW_LIVE)
			top = top->parent;
		list_del(&top->all);
		nr_ghosts -= top->state == WATTR_ROW_GHOST;
		start_life(top);
		link_row(top);
	}
}

/*
 * The row of a tag, revived or made below its owner's root if need be.  Far past
 * a limit, or short of memory, it is the nearest row above.
 */
struct wattr_row *wattr_tree_get(struct wattr_tree *tree, u32 uid, u64 tag,
				 const struct wattr_label *label)
{
	struct wattr_row *row = wattr_tree_find(tree, uid, tag), *root;

	if (likely(row && row->state == WATTR_ROW_LIVE))
		return row;
	root = row ? row->root : wattr_tree_find(tree, uid, 0);
	if (!root)
		root = wattr_tree_add(&tree->root, uid, 0, NULL);
	if (!root)
		return &tree->root;
	wattr_tree_revive(root);
	if (!tag)
		return root;

	if (wattr_limit_is_overrun(root)) {
		while (row && row->state != WATTR_ROW_LIVE)
			row = row->parent;
		return row ?: root;
	}
	if (!row)
		return wattr_tree_add(root, uid, tag, label) ?: root;
	wattr_tree_revive(row);
	return row;
}

/* A row's parent never changes.  So when its tag gets other labels, it gives the tag up. */
void wattr_tree_unhash(struct wattr_row *row)
{
	hlist_del_init(&row->node);
	if (row->was_asked)
		wattr_status_budgets_changed();
}

/* Marks a row and its ancestors as used just now. */
void wattr_tree_touch(struct wattr_row *row, u64 weight_ns)
{
	struct wattr_row *parent;

	for (; (parent = row->parent); row = parent) {
		row->weight_ns += weight_ns;
		row->touched = parent->births;
	}
}

/* Spares a row that a thread holds, and its ancestors, until a later survey has finished. */
void wattr_tree_hold(struct wattr_row *row, u32 survey)
{
	struct wattr_row *root;
	u32 count = 0;

	for (root = row->root; row && (s32)(survey - row->held_in) > 0; row = row->parent) {
		row->held_in = survey;
		count += !!row->tag;
	}
	for (; root; root = root->parent) {
		if (root->totals.held_in != survey)
			root->totals.nr_held = 0;
		root->totals.held_in = survey;
		root->totals.nr_held += count;
	}
}

/* Spares a row and its ancestors until a time in jiffies. */
void wattr_tree_keep(struct wattr_row *row, unsigned long until)
{
	for (; row && time_before(row->kept_until, until); row = row->parent)
		row->kept_until = until;
}

static void start_fading(struct wattr_row *row)
{
	list_move_tail(&row->all, &fading);
	row->state = WATTR_ROW_FADING;
	row->faded_in = wattr_survey_begun;
}

/* Lets some ghosts fade, if there are more than so many.  True when there are not. */
bool wattr_tree_fade_step(u32 max_ghosts)
{
	int count;

	for (count = 0; count < STEP_ROWS && nr_ghosts > max_ghosts; count++) {
		struct wattr_row *row = list_first_entry(&ghosts, struct wattr_row, all);

		if (!hlist_unhashed(&row->node))
			wattr_status_evicted(row->tag);
		start_fading(row);
		nr_ghosts--;
	}
	return nr_ghosts <= max_ghosts;
}

/* Evicts a leaf.  Its counts go to its parent's "other", and it becomes a ghost. */
void wattr_tree_evict(struct wattr_row *row)
{
	struct wattr_row *parent = row->parent, *child = row, *above;
	u32 label_bytes = row->subtree_label_bytes;

	wattr_assert_locked();
	wattr_capture_leaving_row(row);
	while (!hlist_empty(&row->shares)) {
		struct wattr_share *share =
			hlist_entry(row->shares.first, struct wattr_share, in_row);

		wattr_share_move(share, parent, share->cgroup);
	}
	parent->nr_children--;
	if (parent->largest == row)
		parent->largest = NULL;
	for (above = parent; above; child = above, above = above->parent) {
		above->subtree_rows--;
		above->subtree_label_bytes -= label_bytes;
		above->thin_rows -= child->is_thin;
	}

	wattr_tree_of(row)->evictions++;
	list_del(&row->sibling);
	list_del_init(&row->crowded);
	if (row->is_command) {
		start_fading(row);
		return;
	}
	list_move_tail(&row->all, &ghosts);
	row->state = WATTR_ROW_GHOST;
	nr_ghosts++;
}

static void free_row(struct wattr_row *row)
{
	/* If a bare tag is named later, it may come under a budget. */
	if (row->was_asked && row->tag && !row->label)
		wattr_status_budgets_changed();
	if (!hlist_unhashed(&row->node))
		__hlist_del(&row->node);
	if (row->label && row->label != row->short_label)
		wattr_stock_give(&label_stock, row->label);
	wattr_stock_give(&row_stock, row);
}

static void free_unused_rows(struct wattr_row *row)
{
	while (row->state == WATTR_ROW_EXPIRED && !row->references) {
		struct wattr_row *parent = row->parent;

		free_row(row);
		parent->references--;
		row = parent;
	}
}

/* Drops a reference, which was taken by raising row->references. */
void wattr_tree_put(struct wattr_row *row)
{
	row->references--;
	free_unused_rows(row);
}

/* Frees some fading rows that a finished survey would have revived if need be.  True when all are. */
bool wattr_tree_bury_step(u32 survey)
{
	struct wattr_row *row;
	int count;

	for (count = 0; count < STEP_ROWS; count++) {
		row = list_first_entry_or_null(&fading, struct wattr_row, all);
		if (!row || (s32)(survey - row->faded_in) <= 0)
			return true;
		list_del_init(&row->all);
		row->state = WATTR_ROW_EXPIRED;
		free_unused_rows(row);
	}
	return false;
}

/* The memory of the tags' rows, ghosts, labels and shares. */
u64 wattr_tree_bytes(void)
{
	const struct wattr_row *root = &wattr_tags.root;

	return (root->subtree_rows + nr_ghosts) * sizeof(*root) + root->subtree_label_bytes +
	       root->totals.nr_shares * sizeof(struct wattr_share);
}

/* After a limit has changed. */
void wattr_tree_check_limits(void)
{
	struct wattr_row *row;
	int i;

	wattr_lock();
	for (i = 0; i < ARRAY_SIZE(wattr_tree_buckets); i++) {
		hlist_for_each_entry(row, &wattr_tree_buckets[i], node)
			if (row->state == WATTR_ROW_LIVE)
				wattr_limit_reconsider(row);
		if (i % STEP_ROWS == 0)
			wattr_lock_break();
	}
	wattr_limit_reconsider(&wattr_tags.root);
	wattr_limit_reconsider(&wattr_commands.root);
	wattr_unlock();
}

static int init_tree(struct wattr_tree *tree, bool is_command)
{
	init_row(&tree->root);
	tree->root.root = &tree->root;
	tree->root.uid = WATTR_UID_ANY;
	tree->root.is_command = is_command;
	start_life(&tree->root);
	/* Where time goes when there is no memory for anything else. */
	return wattr_share_get(&tree->root, NULL, true) ? 0 : -ENOMEM;
}

int wattr_tree_init(void)
{
	int err = wattr_stock_init(&row_stock, "wattr_row", sizeof(struct wattr_row));

	if (!err)
		err = wattr_stock_init(&label_stock, "wattr_label",
				       WATTR_MAX_KEY_BYTES + WATTR_MAX_VALUE_BYTES);
	if (err)
		return err;
	wattr_tree_seed = get_random_u64() | 1;
	wattr_lock();
	err = init_tree(&wattr_tags, false) ?: init_tree(&wattr_commands, true);
	wattr_unlock();
	if (err)
		wattr_tree_exit();
	return err;
}

/* Once nothing else refers to a row.  The newest row is always a leaf. */
void wattr_tree_exit(void)
{
	wattr_lock();
	while (!list_empty(&wattr_tree_rows)) {
		struct wattr_row *row = list_last_entry(&wattr_tree_rows, struct wattr_row, all);

		while (!hlist_empty(&row->shares))
			wattr_share_free(
				hlist_entry(row->shares.first, struct wattr_share, in_row));
		if (row->parent)
			wattr_tree_evict(row);
		else
			list_del(&row->all);
		wattr_lock_break();
	}
	while (!wattr_tree_fade_step(0) || !wattr_tree_bury_step(wattr_survey_begun + 1))
		wattr_lock_break();
	wattr_unlock();
}
