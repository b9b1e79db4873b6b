// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hashtable.h>
#include <linux/string.h>

#include "cgroup.h"
#include "lock.h"
#include "share.h"
#include "tree.h"
#include "worker.h"

/* Past the first number of removed cgroups, the oldest are evicted down to the second. */
#define MAX_REMOVED 1280
#define KEPT_REMOVED 1024
#define STEP_ITEMS 128

struct wattr_cgroups wattr_cgroups;

static DEFINE_HASHTABLE(cgroups_by_id, 12);
/* In order of their last sighting, and of their removal. */
static LIST_HEAD(existing);
static LIST_HEAD(removed);
/* Evicted, but its shares have not all moved yet. */
static struct wattr_cgroup *leaving;
static struct wattr_stock stock;

static u32 record_bytes_of(const struct wattr_cgroup *cgroup)
{
	return sizeof(struct wattr_cgroup_record) + WATTR_ALIGN(cgroup->name_bytes);
}

struct wattr_cgroup *wattr_cgroup_find(u32 id)
{
	struct wattr_cgroup *cgroup;

	wattr_assert_locked();
	hash_for_each_possible(cgroups_by_id, cgroup, node, id)
		if (cgroup->id == id)
			return cgroup;
	return NULL;
}

/* Notes that a cgroup exists; the root's parent_id is 0.  False if that could not be done. */
bool wattr_cgroup_add(u32 id, u32 parent_id, const char *name, u32 scan)
{
	struct wattr_cgroup *cgroup = wattr_cgroup_find(id), *parent = wattr_cgroup_find(parent_id);

	if (cgroup) {
		cgroup->seen_in = scan;
		if (!cgroup->is_removed)
			list_move_tail(&cgroup->list, &existing);
		return true;
	}
	if (parent_id && !parent)
		return false;
	cgroup = wattr_stock_take(&stock);
	if (!cgroup)
		return false;

	*cgroup = (struct wattr_cgroup){
		.parent = parent,
		.birth = ++wattr_last_birth,
		.id = id,
		.references = 1,
		.seen_in = scan,
		.name_bytes = parent ? strnlen(name, sizeof(cgroup->name)) : 0,
	};
	memcpy(cgroup->name, name, cgroup->name_bytes);
	if (parent) {
		parent->nr_children++;
		parent->references++;
	}
	hash_add(cgroups_by_id, &cgroup->node, id);
	list_add_tail(&cgroup->list, &existing);
	wattr_cgroups.count++;
	wattr_cgroups.record_bytes += record_bytes_of(cgroup);
	return true;
}

bool wattr_cgroups_crowded(void)
{
	return READ_ONCE(wattr_cgroups.nr_removed) > MAX_REMOVED;
}

static void mark_removed(struct wattr_cgroup *cgroup)
{
	cgroup->is_removed = true;
	list_move_tail(&cgroup->list, &removed);
	wattr_cgroups.nr_removed++;
	if (wattr_cgroups_crowded())
		wattr_job_kick(&wattr_tidy_job);
}

void wattr_cgroup_remove(u32 id)
{
	struct wattr_cgroup *cgroup = wattr_cgroup_find(id);

	if (cgroup && !cgroup->is_removed)
		mark_removed(cgroup);
}

/* After a scan, for removals that were missed.  True when none is left. */
bool wattr_cgroups_remove_unseen_step(u32 scan)
{
	int count;

	for (count = 0; count < STEP_ITEMS; count++) {
		struct wattr_cgroup *cgroup =
			list_first_entry_or_null(&existing, struct wattr_cgroup, list);

		if (!cgroup || cgroup->seen_in == scan)
			return true;
		mark_removed(cgroup);
	}
	return false;
}

/* Drops a reference, which was taken by raising cgroup->references.  It may be NULL. */
void wattr_cgroup_put(struct wattr_cgroup *cgroup)
{
	while (cgroup && !--cgroup->references) {
		struct wattr_cgroup *parent = cgroup->parent;

		wattr_cgroups.count--;
		wattr_cgroups.record_bytes -= record_bytes_of(cgroup);
		wattr_stock_give(&stock, cgroup);
		cgroup = parent;
	}
}

/* From this moment a dump shows its shares in its parent, though they move only later. */
static void evict_oldest(void)
{
	struct wattr_cgroup *cgroup = list_first_entry(&removed, struct wattr_cgroup, list);

	if (cgroup->nr_children) {
		list_move_tail(&cgroup->list, &removed);
		return;
	}
	cgroup->evicted_at = ++wattr_last_birth;
	if (cgroup->parent)
		cgroup->parent->nr_children--;
	hash_del(&cgroup->node);
	list_del(&cgroup->list);
	wattr_cgroups.nr_removed--;
	wattr_cgroups.evictions++;
	leaving = cgroup;
}

static bool evict_step(u32 kept)
{
	int count;

	for (count = 0; count < STEP_ITEMS; count++) {
		struct wattr_share *share;

		if (!leaving) {
			if (wattr_cgroups.nr_removed <= kept)
				return true;
			evict_oldest();
		} else if (hlist_empty(&leaving->shares)) {
			wattr_cgroup_put(leaving);
			leaving = NULL;
		} else {
			share = hlist_entry(leaving->shares.first, struct wattr_share, in_cgroup);
			wattr_share_move(share, share->row, leaving->parent);
		}
	}
	return false;
}

/* Collect first, so that their time has arrived.  True when enough have gone. */
bool wattr_cgroups_evict_step(void)
{
	return evict_step(KEPT_REMOVED);
}

int wattr_cgroups_init(void)
{
	return wattr_stock_init(&stock, "wattr_cgroup", sizeof(struct wattr_cgroup));
}

void wattr_cgroups_exit(void)
{
	wattr_lock();
	/* No scan has the number 0. */
	while (!wattr_cgroups_remove_unseen_step(0) || !evict_step(0))
		wattr_lock_break();
	wattr_unlock();
}
