// SPDX-License-Identifier: GPL-2.0-only
#include <linux/overflow.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "budget.h"
#include "dump.h"
#include "evict.h"
#include "params.h"
#include "status.h"
#include "table.h"
#include "thread.h"
#include "tree.h"

#define BUCKET_BITS 16

/* How far bare rows may pass a limit: until the next trim, or for as long as they are spared. */
#define MAX_EXCESS_ROWS 8192

/* Others wait for the lock meanwhile, and a failure only makes a row coarser. */
#define ROW_GFP (GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)

DEFINE_RT_MUTEX(wattr_tree_mutex);
LIST_HEAD(wattr_tree_rows);
struct wattr_row wattr_tree_root;

static struct hlist_head buckets[1 << BUCKET_BITS];
static struct kmem_cache *cache;
static LIST_HEAD(crowded_rows);
static u64 seed;
static u64 last_birth;

static struct hlist_head *bucket_of(u32 uid, u64 tag)
{
	return &buckets[wattr_hash(tag, uid, seed, BUCKET_BITS)];
}

/* Tag 0 finds the owner's root. */
struct wattr_row *wattr_tree_find(u32 uid, u64 tag)
{
	struct wattr_row *row;

	wattr_tree_assert_locked();
	hlist_for_each_entry(row, bucket_of(uid, tag), node)
		if (row->tag == tag && row->uid == uid)
			return row;
	return NULL;
}

static u32 max_rows_below(const struct wattr_row *row)
{
	if (row->tag)
		return U32_MAX;
	return row->parent ? READ_ONCE(wattr_params.max_owner_rows) :
			     READ_ONCE(wattr_params.max_rows);
}

static u32 max_children_of(const struct wattr_row *row)
{
	if (!row->parent || row->depth == WATTR_MAX_DEPTH)
		return U32_MAX;
	return READ_ONCE(wattr_params.max_children[row->depth]) ?: U32_MAX;
}

/* The host's root goes last, as owners that are past their own limit should give first. */
static void mark_crowded(struct wattr_row *row)
{
	if (row->parent)
		list_move(&row->crowded, &crowded_rows);
	else
		list_move_tail(&row->crowded, &crowded_rows);
}

static void check_limits(struct wattr_row *row)
{
	if (row->subtree_rows - 1 > max_rows_below(row) || row->nr_children > max_children_of(row))
		mark_crowded(row);
}

static void link_row(struct wattr_row *row, struct wattr_row *parent)
{
	struct wattr_row *above;

	row->parent = parent;
	row->birth = ++last_birth;
	row->subtree_rows = 1;
	row->subtree_dump_bytes = wattr_row_dump_bytes(row);
	row->claimed_until = jiffies;
	INIT_LIST_HEAD(&row->children);
	INIT_LIST_HEAD(&row->crowded);
	list_add_tail(&row->all, &wattr_tree_rows);
	if (!parent)
		return;

	row->depth = row->tag ? parent->depth + 1 : 0;
	row->touched = ++parent->births;
	parent->nr_children++;
	list_add_tail(&row->sibling, &parent->children);
	hlist_add_head(&row->node, bucket_of(row->uid, row->tag));
	for (above = parent; above; above = above->parent) {
		above->subtree_rows++;
		above->subtree_dump_bytes += row->subtree_dump_bytes;
		check_limits(above);
	}
}

/* Adds a row even past a limit, for wattr_tree_trim() to mend.  The label may be NULL. */
struct wattr_row *wattr_tree_add(struct wattr_row *parent, u32 uid, u64 tag,
				 const struct wattr_label *label)
{
	struct wattr_row *row = kmem_cache_zalloc(cache, ROW_GFP);

	wattr_tree_assert_locked();
	if (!row)
		return NULL;
	if (label) {
		row->key_bytes = label->key_bytes;
		row->value_bytes = label->value_bytes;
		row->label = kmemdup(label + 1, row->key_bytes + row->value_bytes, ROW_GFP);
		if (!row->label) {
			kmem_cache_free(cache, row);
			return NULL;
		}
	}
	row->uid = uid;
	row->tag = tag;
	link_row(row, parent);
	return row;
}

static bool is_overrun(const struct wattr_row *root)
{
	return root->subtree_rows > max_rows_below(root) + MAX_EXCESS_ROWS;
}

/* The row of a tag, made bare if it is new.  Short of room or memory, the nearest root. */
struct wattr_row *wattr_tree_get(u32 uid, u64 tag)
{
	struct wattr_row *row = wattr_tree_find(uid, tag), *root;

	if (likely(row))
		return row;
	root = wattr_tree_find(uid, 0) ?: wattr_tree_add(&wattr_tree_root, uid, 0, NULL);
	if (!root)
		return &wattr_tree_root;
	if (!tag || is_overrun(root) || is_overrun(&wattr_tree_root))
		return root;
	return wattr_tree_add(root, uid, tag, NULL) ?: root;
}

/* Cost units are whatever an application says, and even they must not wrap. */
static void add_counts(u64 *sums, const u64 *counts, int nr_counts)
{
	while (nr_counts--)
		sums[nr_counts] = size_add(sums[nr_counts], counts[nr_counts]);
}

static void free_row(struct wattr_row *row)
{
	kfree(row->label);
	kmem_cache_free(cache, row);
}

/* Evicts a leaf. */
void wattr_tree_remove(struct wattr_row *row)
{
	struct wattr_row *parent = row->parent, *above;

	wattr_dump_preserve(parent);
	wattr_dump_forget(row);
	add_counts(parent->other, row->own, WATTR_ROW_COUNTERS);
	add_counts(parent->other, row->other, WATTR_ROW_COUNTERS);
	parent->nr_children--;
	for (above = parent; above; above = above->parent) {
		above->subtree_rows--;
		above->subtree_dump_bytes -= row->subtree_dump_bytes;
	}

	if (!hlist_unhashed(&row->node)) {
		hlist_del(&row->node);
		wattr_status_evicted(row->tag);
	}
	atomic64_inc(&wattr_stats.evictions);
	list_del(&row->sibling);
	list_del(&row->all);
	list_del(&row->crowded);
	free_row(row);
}

void wattr_tree_touch(struct wattr_row *row, u64 cpu_ns)
{
	for (; row->parent; row = row->parent) {
		row->subtree_cpu_ns += cpu_ns;
		row->touched = row->parent->births;
	}
	row->subtree_cpu_ns += cpu_ns;
}

/* Adds the first nr_counts counters. */
void wattr_tree_charge(struct wattr_row *row, const u64 *counts, int nr_counts)
{
	wattr_tree_assert_locked();
	wattr_dump_preserve(row);
	add_counts(row->tag ? row->own : row->other, counts, nr_counts);
	wattr_tree_touch(row, counts[WATTR_CPU_NS]);
}

static bool is_full(const struct wattr_row *row, const struct wattr_row *parent)
{
	return row->subtree_rows > max_rows_below(row) ||
	       (row == parent && row->nr_children >= max_children_of(row));
}

/* Whether one more child stays within every limit. */
bool wattr_tree_has_room(struct wattr_row *parent)
{
	const struct wattr_row *row;

	for (row = parent; row; row = row->parent)
		if (is_full(row, parent))
			return false;
	return true;
}

/* Needs no lock. */
bool wattr_tree_crowded(void)
{
	return !list_empty(&crowded_rows);
}

/* Spares what has memory or a budget, from a row down. */
static void spare_pinned(struct wattr_row *row)
{
	struct wattr_row *child;

	if (time_before(jiffies, row->claimed_until) ||
	    (wattr_status->budgets && wattr_budgets_name(row)))
		wattr_evict_spare(row);
	list_for_each_entry(child, &row->children, sibling)
		spare_pinned(child);
}

static void spare_key(struct wattr_key key)
{
	if (key.tag)
		wattr_evict_spare(wattr_tree_find(key.who.uid, key.tag));
}

static void spare_thread(struct wattr_thread *thread, struct task_struct *task, void *unused)
{
	spare_key(wattr_key_peek(&thread->own));
	spare_key(wattr_key_peek(&thread->order));
	if (READ_ONCE(thread->flags) & WATTR_MID_SLICE)
		spare_key(wattr_key_peek(&thread->first));
}

/* How many to evict.  A sixteenth at once pays for the collection and the search. */
static u32 surplus(u32 count, u32 limit)
{
	return count < limit ? 0 : count - limit + max(limit / 16, 1U);
}

/*
 * Evicts until the limits hold, and parent, unless it is NULL, has room for a
 * child.  Collect first, or a row could go while a CPU still holds time for it.
 */
void wattr_tree_trim(struct wattr_row *parent)
{
	struct wattr_row *row;

	wattr_tree_assert_locked();
	for (row = parent; row; row = row->parent)
		if (is_full(row, parent))
			mark_crowded(row);
	if (!wattr_tree_crowded())
		return;

	wattr_evict_begin();
	wattr_evict_spare(parent);
	wattr_threads_visit(spare_thread, NULL);
	while ((row = list_first_entry_or_null(&crowded_rows, struct wattr_row, crowded))) {
		list_del_init(&row->crowded);
		spare_pinned(row);
		wattr_evict_children(row, surplus(row->nr_children, max_children_of(row)));
		wattr_evict_rows(row, surplus(row->subtree_rows - 1, max_rows_below(row)));
		cond_resched();
	}
}

/* After a limit has changed. */
void wattr_tree_check_limits(void)
{
	struct wattr_row *row;

	wattr_tree_lock();
	list_for_each_entry(row, &wattr_tree_rows, all)
		check_limits(row);
	wattr_tree_unlock();
}

u64 wattr_tree_bytes(void)
{
	const struct wattr_row *root = &wattr_tree_root;
	u64 label_bytes =
		root->subtree_dump_bytes - root->subtree_rows * wattr_row_dump_bytes(root);

	return root->subtree_rows * sizeof(*root) + label_bytes;
}

int wattr_tree_init(void)
{
	cache = KMEM_CACHE(wattr_row, 0);
	if (!cache)
		return -ENOMEM;
	seed = get_random_u64() | 1;
	wattr_tree_root.uid = WATTR_UID_ANY;
	link_row(&wattr_tree_root, NULL);
	return 0;
}

void wattr_tree_exit(void)
{
	struct wattr_row *row, *next;

	list_for_each_entry_safe(row, next, &wattr_tree_rows, all) {
		if (row->parent)
			free_row(row);
		cond_resched();
	}
	kmem_cache_destroy(cache);
}
