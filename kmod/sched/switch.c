// SPDX-License-Identifier: GPL-2.0-only
#include "sched.h"

/*
 * A thread is retired at its last switch, and not at sched_process_exit, because much of the
 * cost of tearing a process down can come after that.
 */
static noinline void retire_dead_task(struct wattr_thread *thread, struct task_struct *task)
{
	if (thread && thread->charged_ns > task->se.sum_exec_runtime)
		wattr_refund_here(&thread->slot->key,
				  thread->charged_ns - task->se.sum_exec_runtime);
	/* Another CPU may have begun to track it during its last slice. */
	if (!thread)
		thread = wattr_thread_find(task);
	if (thread)
		wattr_thread_retire(thread);
}

static __always_inline bool is_sleep(bool preempt, unsigned int prev_state)
{
	return !preempt && prev_state != TASK_RUNNING;
}

static __always_inline void switch_in(struct task_struct *next, u64 now, bool after_untagged)
{
	struct wattr_thread *thread = wattr_thread_find(next);

	if (thread) {
		if (after_untagged)
			__this_cpu_write(wattr_cpu.untagged.task, NULL);
		__this_cpu_write(wattr_cpu.running, thread);
		wattr_switch_in(thread, next, now);
		return;
	}
	if (!after_untagged) {
		/*
		 * A reader that sees no tracked thread here must also see what the last one was
		 * charged.
		 */
		smp_wmb();
		__this_cpu_write(wattr_cpu.running, NULL);
	}
	if (after_untagged || wattr_counts_untagged())
		wattr_untagged_switch_in(next, now);
}

/* Those with the probe's own arguments are reached by a jump. */
static noinline __noclone void switch_slowly(struct wattr_thread *thread, bool preempt,
					     struct task_struct *prev, struct task_struct *next,
					     unsigned int prev_state)
{
	u64 now = wattr_clock_now();

	if (thread)
		wattr_settle_last(thread, now, is_sleep(preempt, prev_state));
	else
		wattr_untagged_switch_out(now);
	if (unlikely(prev_state == TASK_DEAD))
		retire_dead_task(thread, prev);
	switch_in(next, now, false);
}

/* For a thread that has written to its journal or is in a defer, as a server's is. */
static noinline void switch_from_server(struct wattr_thread *thread, struct task_struct *next,
					bool slept)
{
	u64 now = wattr_counter_read();

	wattr_settle_last(thread, now, slept);
	switch_in(next, now, false);
}

static noinline __noclone void switch_from_tracked(struct wattr_thread *thread, bool preempt,
						   struct task_struct *prev,
						   struct task_struct *next,
						   unsigned int prev_state)
{
	u64 now = wattr_counter_read();

	if (likely(wattr_switch_out_quickly(thread, prev, now, is_sleep(preempt, prev_state))))
		switch_in(next, now, false);
	else
		switch_slowly(thread, preempt, prev, next, prev_state);
}

static noinline void switch_after_point(const struct wattr_slot *slot, u64 wait_ns, u64 now,
					struct task_struct *next)
{
	wattr_blame_untagged(slot, wait_ns, now, true);
	switch_in(next, now, true);
}

static noinline void switch_from_untagged(struct task_struct *prev, struct task_struct *next)
{
	u64 now = wattr_counter_read(), wait_ns = 0;
	struct wattr_slot *slot;

	if (likely(__this_cpu_read(wattr_cpu.untagged.task) == prev)) {
		slot = wattr_untagged_charge_quickly(prev, &wait_ns);
		if (unlikely(!slot))
			return switch_slowly(NULL, false, prev, next, TASK_RUNNING);
		if (wattr_counts_causes() &&
		    unlikely(wattr_slice_has_point(wait_ns,
						   __this_cpu_read(wattr_cpu.untagged.since), now)))
			return switch_after_point(slot, wait_ns, now, next);
	}
	switch_in(next, now, true);
}

/* Runs under the run queue's lock, with interrupts off. */
void wattr_probe_switch(void *unused, bool preempt, WATTR_SWITCH_ARGUMENTS(prev, next))
{
	struct wattr_thread *thread = __this_cpu_read(wattr_cpu.running);
	unsigned int prev_state = wattr_prev_state();

	if (!static_branch_likely(&wattr_clock_counts) || unlikely(prev_state == TASK_DEAD))
		switch_slowly(thread, preempt, prev, next, prev_state);
	else if (thread && wattr_thread_is_quiet(thread))
		switch_from_tracked(thread, preempt, prev, next, prev_state);
	else if (thread)
		switch_from_server(thread, next, is_sleep(preempt, prev_state));
	else if (wattr_counts_untagged())
		switch_from_untagged(prev, next);
	else if (!hlist_empty(wattr_thread_bucket(next)))
		switch_slowly(NULL, preempt, prev, next, prev_state);
}
