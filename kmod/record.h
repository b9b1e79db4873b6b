/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module knows about one thread. */
#ifndef WATTR_RECORD_H
#define WATTR_RECORD_H

#include <linux/llist.h>
#include <linux/seqlock.h>

#include "key.h"
#include "task.h"
#include "walk.h"

/* Any of these takes a switch off the fast path. */
#define WATTR_DEFERRING BIT(0)
#define WATTR_MID_SLICE BIT(1)	/* settled at least once since it was switched in */
#define WATTR_UNSYNCED BIT(2)	/* first seen in this slice, so charged_ns means nothing yet */
#define WATTR_FIRST_HELD BIT(3) /* the defer that the slice began in has not ended */
#define WATTR_THROTTLED BIT(4)	/* asleep for a budget, or about to be */
#define WATTR_IO_SLEEP BIT(5)	/* its last switch-out was to wait for I/O */
#define WATTR_PREBOOKED BIT(6)	/* a reader has booked some of the time before this slice */

/*
 * Unless noted, a field is written only by the CPU that the thread is running
 * on, with interrupts off.  Others may peek, and get a moment's truth.
 */
struct wattr_thread {
	struct hlist_node node;
	/* Not a reference, and NULL once retired. */
	struct task_struct *task;

	/* Never NULL: a thread that writes no stamps has one that stays empty. */
	struct wattr_journal *journal;
	u32 tail;
	u32 flags;
	/* The slot at its last switch-out, which is good in the table that has this epoch. */
	struct wattr_slot *slot;
	u64 slot_epoch;
	struct wattr_key own;
	struct wattr_key base;

	u64 charged_ns; /* how much of se.sum_exec_runtime has been charged; may run ahead */
	u64 delay_ns;	/* the same for sched_info.run_delay */
	u64 io_sum;	/* of the task's counts, when io was last brought up to them */
	u64 since;	/* the stamp of the switch-in, or of the last settling after it */
	u64 left_at;	/* the stamp of the last switch-out */
	bool slept;	/* which was not a preemption */
	bool owned;	/* own.uid is set */

	/* A base tag that anyone may order, under the threads' lock. */
	seqcount_t order_count;
	unsigned int order_taken;
	struct wattr_key order;

	/*
	 * While it is off the CPU, the stamp up to which that time has been booked, and
	 * otherwise 0.  A reader moves it on, and the switch-in takes it, both atomically.
	 */
	u64 booked_until;
	u64 prebooked_until; /* what the switch-in took, while WATTR_PREBOOKED */

	/* Written by the CPUs that wake and move it, under the scheduler's locks. */
	u64 woken_at;
	u64 blamed_delay_ns; /* sched_info.run_delay, when it was last moved */

	/* While WATTR_MID_SLICE: the key at switch-in, and se.sum_exec_runtime as last seen. */
	struct wattr_key first;
	u64 runtime_ns;

	u64 held_cpu_ns;
	u64 held_wait_ns;

	struct wattr_io io; /* how much of the task's counts has been charged */
	unsigned int io_epoch;

	struct wattr_journal *page; /* pinned, or NULL */
	struct wattr_owner *owner;  /* whose limit it counts against; constant */
	struct llist_node idle;	    /* in the pool, or waiting to be freed */
	struct wattr_link link;
	struct rcu_head rcu;
};

extern struct wattr_journal wattr_no_journal;

/* From another CPU the words may not match, which at worst names a row that is not there. */
static inline struct wattr_key wattr_key_peek(const struct wattr_key *key)
{
	return (struct wattr_key){ .tag = READ_ONCE(key->tag),
				   .how = READ_ONCE(key->how),
				   .who = READ_ONCE(key->who) };
}

/* The key of a thread that is off the CPU, as its next slice will begin.  Its tag may be 0. */
static inline struct wattr_key wattr_thread_peek_key(const struct wattr_thread *thread,
						     const struct task_struct *task)
{
	struct wattr_key key = wattr_key_peek(&thread->own);

	if (!key.tag)
		key = wattr_key_peek(&thread->order);
	key.kind = WATTR_KEY_TAGGED;
	key.cgroup = wattr_task_cgroup(task);
	return key;
}

#endif
