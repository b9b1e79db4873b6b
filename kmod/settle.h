/* SPDX-License-Identifier: GPL-2.0-only */
/* Charging a running thread's time to its tags.  All of it needs interrupts off. */
#ifndef WATTR_SETTLE_H
#define WATTR_SETTLE_H

#include "record.h"
#include "untagged.h"

/* Rises whenever "causes" is switched on.  What threads did before that is not charged. */
extern unsigned int wattr_io_epoch;

void wattr_settle(struct wattr_thread *thread, u64 now);
void wattr_settle_last(struct wattr_thread *thread, u64 now);
void wattr_settle_entry(struct wattr_thread *thread, unsigned int kind, u64 value);
void wattr_settle_io(struct wattr_thread *thread, u64 later_read_bytes, u64 later_write_bytes);
void wattr_settle_held(struct wattr_thread *thread, struct task_struct *task);
void wattr_settle_keys(struct wattr_thread *thread, const struct task_struct *task);
void wattr_settle_credit(struct wattr_thread *thread);

/* The slot of the tag in force, for the current thread. */
static __always_inline struct wattr_slot *wattr_thread_slot(const struct wattr_thread *thread,
							    struct wattr_table *table)
{
	const struct wattr_key *key = &thread->own;

	if (unlikely(!key->tag)) {
		key = &thread->base;
		if (!key->tag)
			return wattr_untagged_slot(table, thread->own.cgroup);
	}
	return wattr_table_slot(table, key);
}

/*
 * The sleep between a stamp and this slice.  What the kernel charged ahead of the
 * switch-in was not sleep.
 */
static __always_inline u64 wattr_settle_sleep(const struct wattr_thread *thread, u64 from, u64 now,
					      u64 ran_ns, u64 wait_ns)
{
	s64 off_ns = min_t(s64, wattr_clock_span_ns(from, thread->since),
			   wattr_clock_span_ns(from, now) - ran_ns);

	return max_t(s64, off_ns - wait_ns, 0);
}

static __always_inline void wattr_switch_in(struct wattr_thread *thread,
					    const struct task_struct *task, u64 now)
{
	u64 booked_until = xchg(&thread->booked_until, 0);

	thread->since = now;
	if (unlikely(booked_until != thread->left_at) && booked_until) {
		thread->prebooked_until = booked_until;
		thread->flags |= WATTR_PREBOOKED;
	}
	if (unlikely(raw_read_seqcount(&thread->order_count) != thread->order_taken ||
		     (wattr_counts_untagged() && wattr_task_cgroup(task) != thread->own.cgroup)))
		wattr_settle_keys(thread, task);
}

static __always_inline bool wattr_slice_has_causes(const struct wattr_thread *thread,
						   const struct task_struct *task, u64 wait_ns,
						   u64 now)
{
	return wattr_counts_causes() && (wattr_slice_covers_point(wait_ns, thread->since, now) ||
					 wattr_io_sum(wattr_task_io(task)) != thread->io_sum);
}

static __always_inline void wattr_switch_out(struct wattr_thread *thread,
					     const struct task_struct *task, u64 now, bool slept)
{
	s64 ran_ns = task->se.sum_exec_runtime - thread->charged_ns;
	/* The kernel adds to run_delay after the tracepoint: this is the wait before the slice. */
	u64 wait_ns = task->sched_info.run_delay - thread->delay_ns;

	if (unlikely(thread->flags || ran_ns < 0 ||
		     READ_ONCE(thread->journal->head) != thread->tail ||
		     wattr_slice_has_causes(thread, task, wait_ns, now))) {
		wattr_settle_last(thread, now);
	} else {
		struct wattr_table *table = wattr_cpu_table();
		struct wattr_slot *slot = wattr_thread_slot(thread, table);

		table->ran_tagged = true;
		thread->charged_ns += ran_ns;
		thread->delay_ns += wait_ns;
		wattr_slot_counter(slot, WATTR_CPU_NS) += ran_ns;
		wattr_slot_counter(slot, WATTR_RUNQUEUE_NS) += wait_ns;
		wattr_slot_counter(slot, WATTR_SWITCHES)++;
		if (thread->slept)
			wattr_slot_counter(slot, WATTR_BLOCKED_NS) +=
				wattr_settle_sleep(thread, thread->left_at, now, ran_ns, wait_ns);
	}
	thread->slept = slept;
	if (slept && unlikely(task->in_iowait))
		thread->flags |= WATTR_IO_SLEEP;
	thread->left_at = now;
	/* Pairs with the acquire in book_thread(), which reads the rest of the record. */
	smp_store_release(&thread->booked_until, now);
}

#endif
