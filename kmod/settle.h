/* SPDX-License-Identifier: GPL-2.0-only */
/* Charging a running thread's time to its tags.  All of it needs interrupts off. */
#ifndef WATTR_SETTLE_H
#define WATTR_SETTLE_H

#include "replay.h"

/* Rises whenever "causes" is switched on.  What threads did before that is not charged. */
extern unsigned int wattr_io_epoch;

void wattr_settle(struct wattr_thread *thread, u64 now);
void wattr_settle_last(struct wattr_thread *thread, u64 now, bool slept);
void wattr_settle_entry(struct wattr_thread *thread, unsigned int kind, u64 value);
void wattr_settle_io(struct wattr_thread *thread, u64 later_read_bytes, u64 later_write_bytes);
void wattr_settle_held(struct wattr_thread *thread, struct task_struct *task);
void wattr_settle_keys(struct wattr_thread *thread, const struct task_struct *task);
void wattr_settle_credit(struct wattr_thread *thread);

/*
 * The sleep before a slice, from the time until its switch-in and that until now.  What
 * the kernel charged ahead of the switch-in was not sleep.
 */
static __always_inline u64 wattr_settle_sleep(s64 until_in_ns, s64 until_now_ns, u64 ran_ns,
					      u64 wait_ns)
{
	return max_t(s64, min_t(s64, until_in_ns, until_now_ns - ran_ns) - wait_ns, 0);
}

static __always_inline void wattr_switch_in(struct wattr_thread *thread,
					    const struct task_struct *task, u64 now)
{
	u64 booked_until = xchg(&thread->booked_until, 0);

	thread->since = now;
	wattr_take_interrupt_ns();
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

static __always_inline void wattr_note_leaving(struct wattr_thread *thread,
					       const struct task_struct *task, u64 now, bool slept)
{
	thread->slept = slept;
	if (unlikely(task->in_iowait) && slept)
		thread->flags |= WATTR_IO_SLEEP;
	thread->left_at = now;
	/* Pairs with the acquire in book_thread(), which reads the rest of the record. */
	smp_store_release(&thread->booked_until, now);
}

/* Whether the thread has done nothing in this slice but run. */
static __always_inline bool wattr_thread_is_quiet(const struct wattr_thread *thread)
{
	return likely(!thread->flags && READ_ONCE(thread->journal->head) == thread->tail);
}

/*
 * The usual switch-out of a quiet thread.  For any other it does nothing and returns
 * false.  It makes no call, and so needs no stack frame.
 */
static __always_inline bool wattr_switch_out_quickly(struct wattr_thread *thread,
						     const struct task_struct *task, u64 now,
						     bool slept)
{
	struct wattr_slot *slot;
	u64 wait_ns;
	s64 ran_ns;

	if (unlikely(thread->slot_epoch != wattr_cpu_table()->epoch))
		return false;
	/* So that the products below fit 64 bits. */
	if (thread->slept && unlikely(now - thread->left_at > wattr_short_stamps))
		return false;
	ran_ns = READ_ONCE(task->se.sum_exec_runtime) - READ_ONCE(thread->charged_ns);
	/* The kernel adds to run_delay after the tracepoint: this is the wait before the slice. */
	wait_ns = READ_ONCE(task->sched_info.run_delay) - READ_ONCE(thread->delay_ns);
	if (unlikely(ran_ns < 0 || wattr_slice_has_causes(thread, task, wait_ns, now)))
		return false;

	slot = thread->slot;
	thread->charged_ns += ran_ns;
	thread->delay_ns += wait_ns;
	wattr_slot_counter(slot, WATTR_CPU_NS) += ran_ns;
	wattr_slot_counter(slot, WATTR_RUNQUEUE_NS) += wait_ns;
	wattr_slot_counter(slot, WATTR_SWITCHES)++;
	if (thread->slept)
		wattr_slot_counter(slot, WATTR_BLOCKED_NS) += wattr_settle_sleep(
			(s64)((thread->since - thread->left_at) * wattr_clock_scale) >> 32,
			(now - thread->left_at) * wattr_clock_scale >> 32, ran_ns, wait_ns);
	wattr_note_leaving(thread, task, now, slept);
	return true;
}

#endif
