// SPDX-License-Identifier: GPL-2.0-only
/*
 * Evicting rows until they are within their limits.  Usually a job does this.  A reader does
 * too, so that its dump is within the limits, and so does a thread that names tags faster than
 * the job can evict them.  Any number of them may run at once.
 */
#include <linux/jiffies.h>

#include "collect.h"

/* A row that is divided among more cgroups would take too long to evict. */
#define MAX_EVICTED_SHARES 256

static void hold_key(const struct wattr_key *shared_key, u32 scan)
{
	struct wattr_key key = wattr_key_peek(shared_key);
	struct wattr_row *row;

	if (!key.tag || !key.kind)
		return;
	row = wattr_tree_find(&wattr_tags, key.uid, key.tag);
	if (row)
		wattr_tree_hold(row, scan);
	else
		wattr_evicted_keep(key.uid, key.tag);
}

static void hold_rows_of_thread(struct wattr_thread *thread, struct task_struct *task, void *scan)
{
	hold_key(&thread->own, *(u32 *)scan);
	hold_key(&thread->requested_base, *(u32 *)scan);
	if (READ_ONCE(thread->flags) & WATTR_MID_SLICE)
		hold_key(&thread->first, *(u32 *)scan);
}

/* Finds the rows that are in use, and frees the expired labels that are not.  Returns its number. */
static u32 scan_rows(void)
{
	u32 scan;

	wattr_lock();
	scan = ++wattr_scan_begun;
	wattr_unlock();

	wattr_collect(WATTR_COLLECT_SPENDING, WATTR_FLOOD_GAP_NS);
	wattr_threads_visit(hold_rows_of_thread, &scan);
	wattr_memory_keep_rows();

	wattr_lock();
	if ((s32)(scan - wattr_scan_finished) > 0)
		wattr_scan_finished = scan;
	while (!wattr_evicted_free_step(scan))
		wattr_lock_break();
	wattr_unlock();
	return scan;
}

static bool evict_unless_needed(struct wattr_row *row)
{
	if (unlikely(row->nr_shares > MAX_EVICTED_SHARES || wattr_budget_is_on(row))) {
		wattr_tree_keep(row, jiffies + HZ);
		return false;
	}
	wattr_tree_evict(row);
	return true;
}

/*
 * Evicts as many rows as are too many now; those that are added meanwhile wait for the next
 * scan.  Returns false if too few could be evicted.
 */
static bool evict_surplus(struct wattr_row *row, u32 (*surplus_of)(const struct wattr_row *),
			  bool (*step)(const struct wattr_evictor *, struct wattr_row *, u32))
{
	s64 wanted = surplus_of(row);

	while (wanted > 0 && !row->is_evicted && surplus_of(row)) {
		struct wattr_evictor evictor = { wattr_scan_finished, jiffies,
						 wattr_limit_spared_levels(row->root),
						 evict_unless_needed };
		u32 before = surplus_of(row);

		if (!step(&evictor, row, min_t(s64, wanted, before)))
			return false;
		wanted -= before - surplus_of(row);
		wattr_lock_break();
	}
	return true;
}

/* False if no row was marked as crowded, as when another trim has just taken the mark off. */
bool wattr_trim(u32 uid)
{
	u32 scan = scan_rows();
	bool has_tried = false;
	struct wattr_row *row;

	wattr_lock();
	while ((row = wattr_limit_next_crowded(uid, scan))) {
		bool is_stuck;

		has_tried = true;
		row->references++;
		evict_surplus(row, wattr_limit_surplus_children, wattr_evict_children_step);
		is_stuck = !evict_surplus(row, wattr_limit_surplus_rows, wattr_evict_rows_step);
		if (!row->is_evicted)
			wattr_limit_trimmed(row, is_stuck, scan);
		wattr_tree_put(row);
		wattr_lock_break();
	}
	while (!wattr_evicted_expire_step(wattr_limit_max_evicted_labels(&wattr_tags.root),
					  wattr_scan_begun))
		wattr_lock_break();
	wattr_unlock();
	return has_tried;
}

void wattr_trim_if_crowded(u32 uid)
{
	bool is_crowded;

	wattr_lock();
	is_crowded = wattr_limit_next_crowded(uid, wattr_scan_begun + 1);
	wattr_unlock();
	if (is_crowded)
		wattr_trim(uid);
}

void wattr_trim_if_overdue(u32 uid)
{
	struct wattr_root *root;
	bool is_overdue;

	wattr_lock();
	root = wattr_tree_find_root(&wattr_tags, uid);
	is_overdue = root && wattr_limit_is_overdue(root);
	wattr_unlock();
	if (is_overdue)
		wattr_trim(uid);
}

static void tidy_up(struct work_struct *work)
{
	bool has_old_cgroups = wattr_cgroups_crowded(), is_due;

	/* If a table filled up, the tagging thread has usually been faster. */
	if (has_old_cgroups)
		wattr_collect(WATTR_COLLECT_ALL, WATTR_READER_GAP_NS);
	else
		wattr_collect_soon();
	wattr_pairs_trim();

	wattr_lock();
	while (has_old_cgroups && !wattr_cgroups_evict_step())
		wattr_lock_break();
	is_due = wattr_limit_take_request();
	wattr_unlock();
	if (is_due)
		wattr_trim_if_crowded(WATTR_UID_ANY);
}

int wattr_trim_init(void)
{
	wattr_job_open(&wattr_tidy_job, tidy_up);
	return 0;
}

void wattr_trim_exit(void)
{
	wattr_job_close(&wattr_tidy_job);
}
