/* SPDX-License-Identifier: GPL-2.0-only */
/* Charging a running thread's time to its tags.  All of it needs interrupts off. */
#ifndef WATTR_SETTLE_H
#define WATTR_SETTLE_H

#include <linux/sched.h>

#include "clock.h"
#include "record.h"

void wattr_settle(struct wattr_thread *thread, u64 now);
void wattr_settle_last(struct wattr_thread *thread, u64 now);
void wattr_settle_entry(struct wattr_thread *thread, unsigned int kind, u64 value);
void wattr_settle_held(struct wattr_thread *thread);
void wattr_settle_order(struct wattr_thread *thread);
void wattr_settle_credit(struct wattr_thread *thread);

static __always_inline struct wattr_slot *wattr_thread_slot(const struct wattr_thread *thread,
							    struct wattr_table *table)
{
	const struct wattr_key *key = likely(thread->own.tag) ? &thread->own : &thread->base;

	if (!key->tag)
		return &table->slots[WATTR_SLOT_UNTAGGED];
	return wattr_table_slot(table, key->tag, key->who.word);
}

/* The kernel adds to run_delay after the tracepoint, so this is the wait before this slice. */
static __always_inline u64 wattr_settle_wait(struct wattr_thread *thread,
					     const struct task_struct *task)
{
	u64 wait_ns = task->sched_info.run_delay - thread->delay_ns;

	thread->delay_ns += wait_ns;
	return wait_ns;
}

/* The sleep before this slice.  What the kernel charged ahead of the switch-in was not sleep. */
static __always_inline u64 wattr_settle_sleep(const struct wattr_thread *thread, u64 now,
					      u64 ran_ns, u64 wait_ns)
{
	s64 off_ns = min_t(s64, wattr_clock_span_ns(thread->left_at, thread->since),
			   wattr_clock_span_ns(thread->left_at, now) - ran_ns);

	return max_t(s64, off_ns - wait_ns, 0);
}

static __always_inline void wattr_switch_in(struct wattr_thread *thread, u64 now)
{
	thread->since = now;
	if (unlikely(raw_read_seqcount(&thread->order_count) != thread->order_taken))
		wattr_settle_order(thread);
}

static __always_inline void wattr_switch_out(struct wattr_thread *thread,
					     const struct task_struct *task, u64 now, bool slept)
{
	s64 ran_ns = task->se.sum_exec_runtime - thread->charged_ns;

	if (unlikely(thread->flags || ran_ns < 0 ||
		     READ_ONCE(thread->journal->head) != thread->tail)) {
		wattr_settle_last(thread, now);
	} else {
		struct wattr_slot *slot;
		u64 wait_ns;

		slot = wattr_thread_slot(thread, __this_cpu_read(wattr_cpu.table));
		wait_ns = wattr_settle_wait(thread, task);
		thread->charged_ns += ran_ns;
		slot->count[WATTR_CPU_NS] += ran_ns;
		slot->count[WATTR_RUNQUEUE_NS] += wait_ns;
		slot->count[WATTR_SWITCHES]++;
		if (thread->slept)
			slot->count[WATTR_BLOCKED_NS] +=
				wattr_settle_sleep(thread, now, ran_ns, wait_ns);
	}
	thread->left_at = now;
	thread->slept = slept;
}

#endif
