// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/refcount.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "core.h"

/* For how long a reader waits if none of its owner's dumps is closed meanwhile. */
#define DUMP_PATIENCE_JIFFIES (5 * HZ)

struct wattr_owner {
	struct hlist_node node;
	refcount_t references;
	u32 uid;
	atomic_t held[WATTR_NR_HOLDINGS];

	wait_queue_head_t readers;
	unsigned long dump_closed_at; /* jiffies */
	/* The thread that took the last dump, and how many it has taken since one was closed. */
	pid_t dump_taker;
	unsigned int dumps_in_a_row;
};

/* Raw, so that its holder cannot be descheduled. */
static DEFINE_RAW_SPINLOCK(owners_lock);
static DEFINE_HASHTABLE(owners, 8);

struct wattr_task wattr_task_name(const struct task_struct *task)
{
	return (struct wattr_task){ div_u64(task->start_boottime, NSEC_PER_SEC / USER_HZ),
				    task->pid, READ_ONCE(task->self_exec_id) };
}

/* Whether a task has this uid and no other, and only one gid. */
bool wattr_cred_is_only(const struct cred *cred, kuid_t uid)
{
	return uid_eq(uid, cred->uid) && uid_eq(uid, cred->euid) && uid_eq(uid, cred->suid) &&
	       gid_eq(cred->gid, cred->egid) && gid_eq(cred->gid, cred->sgid);
}

static unsigned int limit_of(enum wattr_holding holding)
{
	static const unsigned int limits[WATTR_NR_HOLDINGS] = {
		[WATTR_HOLDS_DUMP] = 16,
		[WATTR_HOLDS_BUDGET] = 4096,
		[WATTR_HOLDS_METER] = 1024,
		[WATTR_HOLDS_MEMORY_PAGE] = 4096,
	};

	if (holding == WATTR_HOLDS_THREAD)
		return READ_ONCE(wattr_params.max_owner_threads);
	return limits[holding];
}

static bool try_to_hold(struct wattr_owner *owner, enum wattr_holding holding)
{
	int held = atomic_read(&owner->held[holding]);

	do {
		if (held >= limit_of(holding))
			return false;
	} while (!atomic_try_cmpxchg(&owner->held[holding], &held, held + 1));
	return true;
}

/* The same as wattr_owner_charge(), in any context, for a caller that has a reference already. */
bool wattr_owner_charge_again(struct wattr_owner *owner, enum wattr_holding holding)
{
	if (!try_to_hold(owner, holding))
		return false;
	refcount_inc(&owner->references);
	return true;
}

/* Takes a reference.  If there is no such owner, it adds the fresh one, which may be NULL. */
static struct wattr_owner *find_owner(u32 uid, struct wattr_owner *fresh)
{
	struct wattr_owner *owner;

	raw_spin_lock(&owners_lock);
	hash_for_each_possible(owners, owner, node, uid)
		if (owner->uid == uid && refcount_inc_not_zero(&owner->references))
			break;
	if (!owner && fresh)
		hash_add(owners, &fresh->node, uid);
	raw_spin_unlock(&owners_lock);
	return owner ?: fresh;
}

static struct wattr_owner *get_owner(u32 uid)
{
	struct wattr_owner *owner = find_owner(uid, NULL), *fresh;

	if (owner)
		return owner;
	fresh = kzalloc(sizeof(*fresh), GFP_KERNEL);
	if (!fresh)
		return NULL;
	fresh->uid = uid;
	refcount_set(&fresh->references, 1);
	init_waitqueue_head(&fresh->readers);
	owner = find_owner(uid, fresh);
	if (owner != fresh)
		kfree(fresh);
	return owner;
}

static void put_owner(struct wattr_owner *owner)
{
	if (!refcount_dec_and_test(&owner->references))
		return;
	raw_spin_lock(&owners_lock);
	hash_del(&owner->node);
	raw_spin_unlock(&owners_lock);
	kfree(owner);
}

/* Waits until the owner may open another dump.  It gives up if none is closed for some seconds. */
static int wait_for_dump(struct wattr_owner *owner)
{
	unsigned long began_at = jiffies;
	DEFINE_WAIT(wait);
	int err = 0;

	for (;;) {
		unsigned long closed_at = READ_ONCE(owner->dump_closed_at);
		long patience =
			DUMP_PATIENCE_JIFFIES - min(jiffies - began_at, jiffies - closed_at);

		prepare_to_wait_exclusive(&owner->readers, &wait, TASK_KILLABLE);
		if (try_to_hold(owner, WATTR_HOLDS_DUMP))
			break;
		if (fatal_signal_pending(current))
			err = -EINTR;
		else if (patience <= 0)
			err = -EDQUOT;
		if (err)
			break;
		schedule_timeout(patience);
	}
	finish_wait(&owner->readers, &wait);
	return err;
}

static int hold_dump(struct wattr_owner *owner)
{
	bool is_same_taker = READ_ONCE(owner->dump_taker) == current->pid;
	unsigned int in_a_row = is_same_taker ? READ_ONCE(owner->dumps_in_a_row) : 0;
	int err;

	/* A thread that holds them all would wait for itself. */
	if (in_a_row >= limit_of(WATTR_HOLDS_DUMP))
		err = try_to_hold(owner, WATTR_HOLDS_DUMP) ? 0 : -EDQUOT;
	else
		err = wait_for_dump(owner);
	if (!err) {
		WRITE_ONCE(owner->dump_taker, current->pid);
		WRITE_ONCE(owner->dumps_in_a_row, in_a_row + 1);
	}
	return err;
}

/* Returns what to give to wattr_owner_uncharge(), or an error pointer. */
struct wattr_owner *wattr_owner_charge(u32 uid, enum wattr_holding holding)
{
	struct wattr_owner *owner = get_owner(uid);
	int err = 0;

	if (!owner)
		return ERR_PTR(-ENOMEM);
	if (holding == WATTR_HOLDS_DUMP)
		err = hold_dump(owner);
	else if (!try_to_hold(owner, holding))
		err = -EDQUOT;
	if (!err)
		return owner;
	put_owner(owner);
	return ERR_PTR(err);
}

void wattr_owner_uncharge(struct wattr_owner *owner, enum wattr_holding holding)
{
	might_sleep();
	atomic_dec(&owner->held[holding]);
	if (holding == WATTR_HOLDS_DUMP) {
		WRITE_ONCE(owner->dumps_in_a_row, 0);
		WRITE_ONCE(owner->dump_closed_at, jiffies);
		/* Wake two readers, since the first in line may be throttled. */
		wake_up_nr(&owner->readers, 2);
	}
	put_owner(owner);
}

static_assert(sizeof(struct wattr_journal) == WATTR_JOURNAL_BYTES);
static_assert(WATTR_MEMORY_PAGE_BYTES == WATTR_JOURNAL_BYTES && WATTR_JOURNAL_BYTES <= PAGE_SIZE);

static long pin_page(struct mm_struct *mm, u64 address, struct page **page)
{
	const unsigned int flags = FOLL_WRITE | FOLL_LONGTERM;
	long pinned;

	if (mm == current->mm)
		return pin_user_pages_fast(address, 1, flags, page);
	if (mmap_read_lock_killable(mm))
		return -EINTR;
	pinned = pin_user_pages_remote(mm, address, 1, flags, page, NULL);
	mmap_read_unlock(mm);
	return pinned;
}

/* Returns the kernel's address for it, or an error pointer. */
void *wattr_page_pin(struct mm_struct *mm, u64 address)
{
	struct page *page;
	long pinned;

	if (!IS_ALIGNED(address, WATTR_JOURNAL_BYTES))
		return ERR_PTR(-EINVAL);
	pinned = pin_page(mm, address & PAGE_MASK, &page);
	if (pinned != 1)
		return ERR_PTR(pinned == -ENOMEM ? -ENOMEM : -EFAULT);

	/* A pin holds the whole of a huge page, and a file's page must not change unseen. */
	if (PageCompound(page) || !PageAnon(page)) {
		unpin_user_page(page);
		return ERR_PTR(-EINVAL);
	}
	return page_address(page) + offset_in_page(address);
}

void wattr_page_unpin(void *address)
{
	struct page *page;

	if (!address)
		return;
	page = virt_to_page(address);
	unpin_user_pages_dirty_lock(&page, 1, true);
}
