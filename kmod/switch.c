// SPDX-License-Identifier: GPL-2.0-only
#include "settle.h"
#include "switch.h"
#include "thread.h"

/*
 * A record goes at its last switch, and not at sched_process_exit: much of the
 * cost of tearing a process down can come after that.
 */
static noinline void retire_dead_task(struct wattr_thread *thread, struct task_struct *task)
{
	/* It may have been given a record from afar in its last slice. */
	if (!thread)
		thread = wattr_thread_find(task);
	if (thread)
		wattr_thread_retire(thread);
}

static noinline void switch_with_record(void *unused, bool preempt, struct task_struct *prev,
					struct task_struct *next, unsigned int prev_state)
{
	struct wattr_thread *thread = __this_cpu_read(wattr_cpu.running);
	u64 now = wattr_clock_now();

	if (likely(thread)) {
		wattr_switch_out(thread, prev, now, !preempt && prev_state != TASK_RUNNING);
	} else if (wattr_counts_untagged()) {
		wattr_untagged_switch_out(prev, now);
		__this_cpu_write(wattr_cpu.untagged.task, NULL);
	}
	if (unlikely(prev_state == TASK_DEAD))
		retire_dead_task(thread, prev);

	thread = wattr_thread_find(next);
	if (likely(thread))
		wattr_switch_in(thread, next, now);
	else if (wattr_counts_untagged())
		wattr_untagged_switch_in(next, now);
	/* A collector that sees no thread here must also see what the last one was charged. */
	smp_wmb();
	__this_cpu_write(wattr_cpu.running, thread);
}

static noinline void switch_untagged(void *unused, bool preempt, struct task_struct *prev,
				     struct task_struct *next)
{
	u64 now = wattr_clock_now();

	wattr_untagged_switch_out(prev, now);
	wattr_untagged_switch_in(next, now);
}

/*
 * Runs under the run queue's lock, with interrupts off.  Its two halves take the
 * same arguments, so that it needs no stack frame.
 */
void wattr_probe_switch(void *unused, bool preempt, struct task_struct *prev,
			struct task_struct *next, unsigned int prev_state)
{
	if (__this_cpu_read(wattr_cpu.running) || !hlist_empty(wattr_thread_bucket(next)) ||
	    prev_state == TASK_DEAD)
		switch_with_record(unused, preempt, prev, next, prev_state);
	else if (wattr_counts_untagged())
		switch_untagged(unused, preempt, prev, next);
}
