// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "memory.h"
#include "owner.h"
#include "page.h"
#include "tagging.h"
#include "tree.h"

#define SLOTS (WATTR_MEMORY_PAGE_BYTES / sizeof(struct wattr_memory_slot))
#define SWEEP_PERIOD (10 * HZ)
/* For how long a claim spares its row: from one walk to the eviction that follows it. */
#define CLAIM_PERIOD HZ
/* An eviction reads only so many pages whose claims still stand, however many there are. */
#define MAX_FRESH_PAGES 32

/* It ends with the address space.  A descriptor would not do, since children inherit it. */
struct area {
	struct list_head node;
	struct wattr_memory_slot *slots;
	struct mm_struct *mm;
	struct wattr_owner *owner;
	unsigned long read_at;
	u32 uid;
};

/* Taken before the tree lock. */
static DEFINE_RT_MUTEX(areas_lock);
static LIST_HEAD(areas);

static void sweep(bool all)
{
	struct area *area, *next;

	lockdep_assert_held(&areas_lock);
	list_for_each_entry_safe(area, next, &areas, node) {
		if (!all && atomic_read(&area->mm->mm_users))
			continue;
		list_del(&area->node);
		wattr_page_unpin(area->slots);
		mmdrop(area->mm);
		wattr_owner_uncharge(area->owner, WATTR_HOLDS_MEMORY_PAGE);
		kfree(area);
	}
}

static void sweep_often(struct work_struct *work)
{
	rt_mutex_lock(&areas_lock);
	sweep(false);
	if (!list_empty(&areas))
		queue_delayed_work(system_unbound_wq, to_delayed_work(work), SWEEP_PERIOD);
	rt_mutex_unlock(&areas_lock);
}

static DECLARE_DELAYED_WORK(sweep_work, sweep_often);

static int enlist(struct area *area)
{
	rt_mutex_lock(&areas_lock);
	area->owner = wattr_owner_charge(area->uid, WATTR_HOLDS_MEMORY_PAGE);
	if (area->owner == ERR_PTR(-EDQUOT)) {
		sweep(false);
		area->owner = wattr_owner_charge(area->uid, WATTR_HOLDS_MEMORY_PAGE);
	}
	if (IS_ERR(area->owner)) {
		rt_mutex_unlock(&areas_lock);
		return PTR_ERR(area->owner);
	}
	area->read_at = jiffies - CLAIM_PERIOD;
	area->mm = current->mm;
	mmgrab(area->mm);
	list_add_tail(&area->node, &areas);
	queue_delayed_work(system_unbound_wq, &sweep_work, SWEEP_PERIOD);
	rt_mutex_unlock(&areas_lock);
	return 0;
}

int wattr_memory_add(u64 address)
{
	struct wattr_memory_slot *slots = wattr_page_pin(address);
	struct area *area;
	int err = -ENOMEM;

	if (IS_ERR(slots))
		return PTR_ERR(slots);
	area = kzalloc(sizeof(*area), GFP_KERNEL_ACCOUNT);
	if (area) {
		area->slots = slots;
		area->uid = wattr_tagging_uid();
		err = enlist(area);
	}
	if (err) {
		kfree(area);
		wattr_page_unpin(slots);
	}
	return err;
}

/* A claim never evicts: a new tag that finds no room is summed in its owner's root. */
static struct wattr_row *row_for_claim(u32 uid, u64 tag)
{
	struct wattr_row *row = wattr_tree_find(uid, tag);

	if (row)
		return row;
	row = wattr_tree_get(uid, 0);
	return wattr_tree_has_room(row) ? wattr_tree_get(uid, tag) : row;
}

static void read_area(struct area *area, u32 dump)
{
	int i;

	area->read_at = jiffies;
	wattr_tree_lock();
	for (i = 0; i < SLOTS; i++) {
		/* The tag is read on both sides of the bytes, in case the slot is being reused. */
		u64 tag = smp_load_acquire(&area->slots[i].tag);
		u64 bytes = smp_load_acquire(&area->slots[i].bytes); /* see above */
		struct wattr_row *row;

		if (!tag || !bytes || READ_ONCE(area->slots[i].tag) != tag)
			continue;
		row = dump ? row_for_claim(area->uid, tag) : wattr_tree_find(area->uid, tag);
		if (!row)
			continue;
		row->claimed_until = jiffies + CLAIM_PERIOD;
		if (!dump)
			continue;
		row->memory_bytes =
			size_add(row->memory_dump == dump ? row->memory_bytes : 0, bytes);
		row->memory_dump = dump;
	}
	wattr_tree_unlock();
}

/* Sums the claims of uid, or of all, into their rows for the dump with this number. */
void wattr_memory_sum(u32 uid, u32 dump)
{
	unsigned int fresh = 0;
	struct area *area;

	rt_mutex_lock(&areas_lock);
	sweep(false);
	list_for_each_entry(area, &areas, node) {
		if (uid != WATTR_UID_ANY && area->uid != uid)
			continue;
		if (dump || time_after(jiffies, area->read_at + CLAIM_PERIOD / 2) ||
		    fresh++ < MAX_FRESH_PAGES)
			read_area(area, dump);
		cond_resched();
	}
	rt_mutex_unlock(&areas_lock);
}

/* Only marks the rows that hold memory, ahead of an eviction. */
void wattr_memory_claim(u32 uid)
{
	wattr_memory_sum(uid, 0);
}

void wattr_memory_exit(void)
{
	cancel_delayed_work_sync(&sweep_work);
	rt_mutex_lock(&areas_lock);
	sweep(true);
	rt_mutex_unlock(&areas_lock);
}
