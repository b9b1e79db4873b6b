// SPDX-License-Identifier: GPL-2.0-only
#include <linux/jiffies.h>
#include <linux/random.h>
#include <linux/string.h>

#include "rows.h"

#define STEP_BUCKETS 256
/* A reader charges 16 threads in one step, and each may bring a whole path back. */
#define MIN_READY_ROWS (16 * WATTR_MAX_DEPTH)

struct wattr_tree wattr_tags, wattr_commands;
LIST_HEAD(wattr_tree_rows);
struct hlist_head wattr_tree_buckets[1 << WATTR_TREE_BUCKET_BITS];
u64 wattr_tree_seed;
u64 wattr_last_birth;
u32 wattr_scan_begun = 1, wattr_scan_finished = 1;

static struct wattr_pool row_pool, root_pool;
/* For roots and evicted rows. */
static struct wattr_row_label no_label;

static void init_row(struct wattr_row *row, u32 uid, u64 tag, struct wattr_row_label *label)
{
	row->weight_ns = 0;
	row->subtree_rows = 1;
	row->held_in = wattr_scan_finished - 1;
	row->births = 0;
	row->kept_until = jiffies;
	row->is_evicted = false;
	row->uid = uid;
	row->tag = tag;
	INIT_HLIST_HEAD(&row->shares);
	row->nr_shares = 0;
	row->references = 0;
	row->label = label;
	row->birth = ++wattr_last_birth;
	list_add_tail(&row->all, &wattr_tree_rows);
	INIT_LIST_HEAD(&row->children);
	row->largest = NULL;
	row->nr_children = 0;
	row->chain_rows = 0;
	row->tried_in = row->held_in;
	row->trimmed_in = row->held_in;
	INIT_LIST_HEAD(&row->crowded);
	row->captured_in = 0;
	row->lone_ticks = 0;
}

static void init_root(struct wattr_root *root, u32 uid, struct wattr_root *host)
{
	*root = (struct wattr_root){ .row.root = root, .host = host, .retry_at = jiffies };
	init_row(&root->row, uid, 0, &no_label);
}

/* Counts a row in its roots' sums, with a change of 1, or out, with -1. */
static __always_inline void count_row(const struct wattr_row *row, int change)
{
	struct wattr_root *root;

	wattr_for_each_root(root, row->root) {
		root->rows_at_depth[row->depth] += change;
		root->label_bytes += change * wattr_row_label_bytes(row->label);
	}
}

static void link_row(struct wattr_row *row, struct wattr_row *parent)
{
	struct wattr_row *child = row, *above;

	row->parent = parent;
	row->is_command = parent->is_command;
	row->is_chain = true;
	for (above = parent; parent->births && above->is_chain; above = above->parent) {
		above->is_chain = false;
		above->parent->chain_rows -= above->subtree_rows;
	}
	WRITE_ONCE(parent->births, parent->births + 1);
	row->touched = parent->births;
	parent->nr_children++;
	parent->references++;
	list_add_tail(&row->sibling, &parent->children);
	hlist_add_head_rcu(&row->node, wattr_tree_bucket(row->uid, row->tag));
	for (above = parent; above; child = above, above = above->parent) {
		above->subtree_rows++;
		above->chain_rows += child->is_chain;
		if (!above->largest || child->subtree_rows > above->largest->subtree_rows)
			above->largest = child;
	}
	count_row(row, 1);
	wattr_limit_check_path(parent);
}

/* An owner's root, which is made if need be.  NULL if memory is short. */
struct wattr_root *wattr_tree_get_root(struct wattr_tree *tree, u32 uid)
{
	struct wattr_root *root = wattr_tree_find_root(tree, uid);

	if (likely(root))
		return root;
	root = wattr_pool_take(&root_pool);
	if (!root)
		return NULL;
	init_root(root, uid, &tree->root);
	link_row(&root->row, &tree->root.row);
	return root;
}

static void add_row(struct wattr_row *row, struct wattr_row *parent, u64 tag,
		    struct wattr_row_label *label)
{
	init_row(row, parent->uid, tag, label);
	row->root = parent->root;
	row->depth = parent->depth + 1;
	link_row(row, parent);
}

/* Adds a row even past a limit.  The label may be NULL.  Returns NULL if memory is short. */
struct wattr_row *wattr_tree_add(struct wattr_row *parent, u64 tag, const struct wattr_label *label)
{
	struct wattr_row *row = wattr_pool_take(&row_pool);
	struct wattr_row_label *copy = row ? wattr_label_new(label) : NULL;

	if (copy) {
		add_row(row, parent, tag, copy);
		return row;
	}
	if (row)
		wattr_pool_give(&row_pool, row);
	return NULL;
}

/* The same for a label from the table of evicted ones, which it takes out of there. */
struct wattr_row *wattr_tree_restore(struct wattr_row *parent, struct wattr_row_label *label)
{
	struct wattr_row *row = wattr_pool_take(&row_pool);

	if (row) {
		wattr_evicted_remove(label);
		add_row(row, parent, label->tag, label);
	}
	return row;
}

/* The evicted labels that lead from a row down to a tag, with the tag's own first. */
struct evicted_path {
	struct wattr_row_label *labels[WATTR_MAX_DEPTH];
	int count;
	struct wattr_row *row; /* NULL if the path ends at a tag that the module does not know, */
	u64 unknown_tag;       /* which is this one */
};

static void find_evicted_path(struct evicted_path *path, u32 uid, u64 tag)
{
	struct wattr_row_label *label;

	while (!path->row && path->count < WATTR_MAX_DEPTH &&
	       (label = wattr_evicted_find(uid, tag))) {
		path->labels[path->count++] = label;
		tag = label->parent_tag;
		path->row = wattr_tree_find(&wattr_tags, uid, tag);
	}
	path->unknown_tag = tag;

	/* Nothing checks that a tag is the hash of its labels, so a program can make a circle. */
	if (path->count + (path->row ? path->row->depth : 1) > WATTR_MAX_DEPTH) {
		path->unknown_tag = path->labels[0]->tag;
		wattr_evicted_replace(path->labels[0]);
		path->count = 0;
		path->row = NULL;
	}
}

/* For a tag that has no row.  See wattr_tree_get(). */
static noinline struct wattr_row *make_rows(struct wattr_tree *tree, u32 uid, u64 tag,
					    const struct wattr_label *label)
{
	struct wattr_root *root = wattr_tree_get_root(tree, uid);
	struct evicted_path path __uninitialized;
	struct wattr_row *row, *child;

	if (!root)
		return &tree->root.row;
	if (!tag)
		return &root->row;

	path.count = 0;
	path.row = NULL;
	path.unknown_tag = tag;
	if (tree == &wattr_tags)
		find_evicted_path(&path, uid, tag);
	row = path.row;
	if (!row && !wattr_limit_is_overrun(root))
		row = wattr_tree_add(&root->row, path.unknown_tag, label);
	if (!row)
		return &root->row;
	while (path.count && !wattr_limit_is_overrun(root)) {
		child = wattr_tree_restore(row, path.labels[--path.count]);
		if (!child)
			break;
		row = child;
	}
	return row;
}

/*
 * The row of a tag.  If it has none, it gets one: where it was before its eviction, or else
 * below its owner's root.  Far past a limit, or short of memory, this returns the nearest
 * row above.  Only a command has a label here.
 */
struct wattr_row *wattr_tree_get(struct wattr_tree *tree, u32 uid, u64 tag,
				 const struct wattr_label *label)
{
	return wattr_tree_find(tree, uid, tag) ?: make_rows(tree, uid, tag, label);
}

/* A row's parent never changes.  So when a tag gets other labels, its old row leaves the hash. */
void wattr_tree_unhash(struct wattr_row *row)
{
	wattr_lock_exclusive();
	hlist_del_init(&row->node);
	if (row->label->was_asked)
		wattr_status_budgets_changed();
}

/* Keeps the four highest bits, which is more than eviction looks at. */
static u64 round_weight(u64 weight_ns)
{
	unsigned int shift = fls64(weight_ns >> 4);

	return weight_ns >> shift << shift;
}

/*
 * Marks a row and its ancestors as used just now.  A parent gets a row's weight only in rounded
 * steps, so the rows near the top, which all CPUs share, are seldom written.  Two CPUs may lose
 * an update, which only makes a row look a little less busy.
 */
void wattr_tree_touch(struct wattr_row *row, u64 weight_ns)
{
	struct wattr_row *parent;

	for (; (parent = row->parent); row = parent) {
		u32 births = READ_ONCE(parent->births);
		u64 before_ns;

		if (READ_ONCE(row->touched) != births)
			WRITE_ONCE(row->touched, births);
		if (!weight_ns)
			continue;
		before_ns = READ_ONCE(row->weight_ns);
		WRITE_ONCE(row->weight_ns, before_ns + weight_ns);
		weight_ns = round_weight(before_ns + weight_ns) - round_weight(before_ns);
	}
}

/* Spares a row that a thread holds, and its ancestors, until a later scan has finished. */
void wattr_tree_hold(struct wattr_row *row, u32 scan)
{
	struct wattr_root *owner = row->root, *root;
	u32 count = 0;

	for (; row && (s32)(scan - row->held_in) > 0; row = row->parent) {
		row->held_in = scan;
		count += !!row->tag;
	}
	wattr_for_each_root(root, owner) {
		if (root->held_in != scan)
			root->nr_held = 0;
		root->held_in = scan;
		root->nr_held += count;
	}
}

/* Spares a row and its ancestors until a time in jiffies. */
void wattr_tree_keep(struct wattr_row *row, unsigned long until)
{
	for (; row && time_before(row->kept_until, until); row = row->parent)
		row->kept_until = until;
}

static void free_unused_rows(struct wattr_row *row)
{
	while (row->is_evicted && !row->references) {
		struct wattr_row *parent = row->parent;

		if (row->tag)
			wattr_pool_give(&row_pool, row);
		else
			wattr_pool_give(&root_pool, row->root);
		parent->references--;
		row = parent;
	}
}

/* A command's key has its name, and a row that has lost its tag can never come back. */
static void give_up_label(struct wattr_row *row)
{
	if (!row->tag)
		return;
	if (row->is_command || hlist_unhashed(&row->node))
		wattr_label_free(row->label);
	else
		wattr_evicted_add(row->label, row->uid, row->tag, row->parent->tag);
	row->label = &no_label;
}

/* Evicts a leaf, whose counts go to its parent's "other".  It is freed unless it has references. */
void wattr_tree_evict(struct wattr_row *row)
{
	struct wattr_row *parent = row->parent, *child = row, *above;

	wattr_lock_exclusive();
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
		above->chain_rows -= child->is_chain;
	}
	count_row(row, -1);
	give_up_label(row);

	wattr_tree_of(row)->evictions++;
	hlist_del_init(&row->node);
	list_del(&row->sibling);
	list_del(&row->all);
	list_del(&row->crowded);
	row->is_evicted = true;
	free_unused_rows(row);
}

/* Drops a reference, which was taken by raising row->references. */
void wattr_tree_put(struct wattr_row *row)
{
	row->references--;
	free_unused_rows(row);
}

/* The memory of the tags' rows, labels and shares. */
u64 wattr_tree_bytes(void)
{
	const struct wattr_root *root = &wattr_tags.root;

	return root->row.subtree_rows * sizeof(root->row) + wattr_labels_bytes() +
	       root->nr_shares * sizeof(struct wattr_share) +
	       root->nr_latency_blocks * sizeof(struct wattr_latency);
}

/* Call this after a limit has changed. */
void wattr_tree_check_limits(void)
{
	struct wattr_row *row;
	int i;

	wattr_lock();
	for (i = 0; i < ARRAY_SIZE(wattr_tree_buckets); i++) {
		hlist_for_each_entry(row, &wattr_tree_buckets[i], node)
			wattr_limit_reconsider(row);
		if (i % STEP_BUCKETS == 0)
			wattr_lock_break();
	}
	wattr_limit_reconsider(&wattr_tags.root.row);
	wattr_limit_reconsider(&wattr_commands.root.row);
	wattr_unlock();
}

static int init_tree(struct wattr_tree *tree, bool is_command)
{
	init_root(&tree->root, WATTR_UID_ANY, NULL);
	tree->root.row.is_command = is_command;
	/* Where time goes when there is no memory for anything else. */
	return wattr_share_get(&tree->root.row, NULL, true) ? 0 : -ENOMEM;
}

int wattr_tree_init(void)
{
	int err = wattr_pool_init(&row_pool, "wattr_row", sizeof(struct wattr_row)) ?:
			  wattr_pool_init(&root_pool, "wattr_root", sizeof(struct wattr_root));

	if (err)
		return err;
	wattr_tree_seed = get_random_u64() | 1;
	wattr_lock();
	row_pool.min_ready = MIN_READY_ROWS;
	err = init_tree(&wattr_tags, false) ?: init_tree(&wattr_commands, true);
	wattr_unlock();
	if (err)
		wattr_tree_exit();
	return err;
}

/* Call this once nothing else refers to a row.  The newest row is always a leaf. */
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
	wattr_unlock();
}
