// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "rows.h"

#define SLOTS (WATTR_MEMORY_PAGE_BYTES / sizeof(struct wattr_memory_slot))
#define SWEEP_JIFFIES (10 * HZ)
/* For how long held memory spares its row: long enough for the eviction that follows a reading. */
#define CLAIM_JIFFIES HZ
/* Of the pages that were read lately, an eviction reads only so many again. */
#define MAX_FRESH_PAGES 32
/* How often one walk may stop for new rows, so that it ends even if memory is short. */
#define MAX_RETRIES 4096

/* A page of slots.  It lasts as long as its address space, since children inherit a descriptor. */
struct area {
	struct wattr_link link;
	struct wattr_memory_slot *slots;
	struct mm_struct *mm;
	struct wattr_owner *owner;
	unsigned long read_at;
	struct wattr_saved_page page;
};

/* Under the core lock. */
static LIST_HEAD(areas);
static size_t nr_areas;

/* A reload and the process itself may both add a page. */
static DEFINE_XARRAY(areas_by_frame);

static unsigned long frame_of(const struct area *area)
{
	return __pa(area->slots) / WATTR_MEMORY_PAGE_BYTES;
}

#define next_area(bookmark) wattr_walk_next(bookmark, &areas, struct area)

static bool has_ended(const struct area *area)
{
	return !atomic_read(&area->mm->mm_users);
}

static void sweep_areas(bool all)
{
	struct wattr_link bookmark;
	struct area *area;

	wattr_lock();
	wattr_walk_start(&bookmark, &areas);
	while ((area = next_area(&bookmark))) {
		bool goes = all || has_ended(area);

		if (goes) {
			list_del(&area->link.node);
			nr_areas--;
		}
		wattr_unlock();
		if (goes) {
			xa_erase(&areas_by_frame, frame_of(area));
			wattr_page_unpin(area->slots);
			mmdrop(area->mm);
			wattr_owner_uncharge(area->owner, WATTR_HOLDS_MEMORY_PAGE);
			kfree(area);
		}
		cond_resched();
		wattr_lock();
	}
	wattr_unlock();
}

static void sweep_often(struct work_struct *work)
{
	sweep_areas(false);
	if (!list_empty(&areas))
		queue_delayed_work(wattr_workqueue, to_delayed_work(work), SWEEP_JIFFIES);
}

static DECLARE_DELAYED_WORK(sweep_work, sweep_often);

static int enlist_area(struct area *area)
{
	area->owner = wattr_owner_charge(area->page.uid, WATTR_HOLDS_MEMORY_PAGE);
	if (area->owner == ERR_PTR(-EDQUOT)) {
		sweep_areas(false);
		area->owner = wattr_owner_charge(area->page.uid, WATTR_HOLDS_MEMORY_PAGE);
	}
	if (IS_ERR(area->owner))
		return PTR_ERR(area->owner);
	area->read_at = jiffies - CLAIM_JIFFIES;
	mmgrab(area->mm);
	wattr_lock();
	wattr_link_add(&area->link, &areas);
	nr_areas++;
	wattr_unlock();
	queue_delayed_work(wattr_workqueue, &sweep_work, SWEEP_JIFFIES);
	return 0;
}

static int add_area(struct area *area)
{
	int err = xa_insert(&areas_by_frame, frame_of(area), area, GFP_KERNEL);

	if (err)
		return err;
	err = enlist_area(area);
	if (err)
		xa_erase(&areas_by_frame, frame_of(area));
	return err;
}

int wattr_memory_restore(struct mm_struct *mm, const struct wattr_saved_page *page)
{
	struct wattr_memory_slot *slots = wattr_page_pin(mm, page->address);
	struct area *area;
	int err = -ENOMEM;

	if (IS_ERR(slots))
		return PTR_ERR(slots);
	area = kzalloc(sizeof(*area), GFP_KERNEL_ACCOUNT);
	if (area) {
		area->slots = slots;
		area->mm = mm;
		area->page = *page;
		err = add_area(area);
	}
	if (err) {
		kfree(area);
		wattr_page_unpin(slots);
	}
	return err == -EBUSY ? 0 : err;
}

int wattr_memory_add(u64 address, u32 uid)
{
	struct wattr_saved_page page = { wattr_task_name(current->group_leader), address, uid };

	return wattr_memory_restore(current->mm, &page);
}

size_t wattr_memory_saved_bytes(void)
{
	return nr_areas * WATTR_SAVED_BYTES(struct wattr_saved_page);
}

void wattr_memory_save(struct wattr_records *records)
{
	struct wattr_saved_page *saved;
	struct wattr_link bookmark;
	struct area *area;

	wattr_lock();
	wattr_walk_start(&bookmark, &areas);
	while ((area = next_area(&bookmark))) {
		saved = NULL;
		if (!has_ended(area))
			saved = wattr_records_save(records, WATTR_RECORD_SAVED_PAGE,
						   sizeof(*saved));
		if (saved)
			*saved = area->page;
		wattr_lock_break();
	}
	wattr_unlock();
}

/* Returns the bytes of a slot's claim, which are 0 if it has none. */
static u64 read_claim(const struct wattr_memory_slot *slot, u64 *tag)
{
	u64 bytes;

	/* The tag is read on both sides of the bytes, in case the slot is being reused. */
	*tag = smp_load_acquire(&slot->tag);
	bytes = smp_load_acquire(&slot->bytes); /* see above */
	return *tag && READ_ONCE(slot->tag) == *tag ? bytes : 0;
}

/* Held memory causes no eviction: if there is no room for its tag, it goes to the owner's root. */
static struct wattr_row *make_row_for_claim(u32 uid, u64 tag)
{
	struct wattr_root *root = wattr_tree_get_root(&wattr_tags, uid);

	if (root && wattr_limit_is_reached(root) && !wattr_evicted_find(uid, tag))
		return &root->row;
	return wattr_tree_get(&wattr_tags, uid, tag, NULL);
}

/* Returns false if it stopped early, so that the pools can be filled. */
static bool keep_rows_of_area(struct area *area, bool makes_rows)
{
	u64 tag;
	int i;

	area->read_at = jiffies;
	for (i = 0; i < SLOTS; i++) {
		struct wattr_row *row;

		if (!read_claim(&area->slots[i], &tag))
			continue;
		row = wattr_tree_find(&wattr_tags, area->page.uid, tag);
		if (!row && !makes_rows) {
			wattr_evicted_keep(area->page.uid, tag);
			continue;
		}
		if (!row && wattr_step_is_over)
			return false;
		if (!row)
			row = make_row_for_claim(area->page.uid, tag);
		wattr_tree_keep(row, jiffies + CLAIM_JIFFIES);
	}
	return true;
}

static void keep_claimed_rows(u32 uid, bool is_for_dump)
{
	struct wattr_link bookmark;
	unsigned int fresh = 0, retries = 0;
	struct area *area;

	wattr_lock();
	wattr_walk_start(&bookmark, &areas);
	while ((area = next_area(&bookmark))) {
		bool is_due = is_for_dump || time_after(jiffies, area->read_at + CLAIM_JIFFIES / 2);
		bool is_wanted = (uid == WATTR_UID_ANY || area->page.uid == uid) &&
				 !has_ended(area) && (is_due || fresh++ < MAX_FRESH_PAGES);

		/* If it stopped, put the bookmark back so that the area is read again. */
		if (is_wanted && !keep_rows_of_area(area, is_for_dump) && retries++ < MAX_RETRIES)
			list_move_tail(&bookmark.node, &area->link.node);
		wattr_lock_break();
	}
	wattr_unlock();
}

/* Call this before an eviction, to spare the rows that hold memory. */
void wattr_memory_keep_rows(void)
{
	keep_claimed_rows(WATTR_UID_ANY, false);
}

/* Call this before a dump for one owner or for all.  It also makes rows for tags that lack one. */
void wattr_memory_make_rows(u32 uid)
{
	keep_claimed_rows(uid, true);
}

void wattr_memory_start_capture(struct wattr_link *bookmark)
{
	wattr_walk_start(bookmark, &areas);
}

bool wattr_memory_capture_step(struct wattr_link *bookmark)
{
	struct area *area = next_area(bookmark);
	u64 tag, bytes;
	int i;

	if (!area)
		return true;
	if (has_ended(area) || !wattr_records_show(wattr_capture.records, area->page.uid))
		return false;
	for (i = 0; i < SLOTS; i++) {
		struct wattr_row *row;

		bytes = read_claim(&area->slots[i], &tag);
		if (!bytes)
			continue;
		row = wattr_tree_find(&wattr_tags, area->page.uid, tag);
		if (!row || !wattr_capture_has(row))
			row = wattr_tree_find(&wattr_tags, area->page.uid, 0);
		if (row)
			wattr_capture_add_level(row, WATTR_MEMORY_BYTES, bytes);
	}
	return false;
}

void wattr_memory_exit(void)
{
	cancel_delayed_work_sync(&sweep_work);
	sweep_areas(true);
}
