/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Work without a tag, by command, owner and cgroup.  Such a task needs no record:
 * its CPU notes the kernel's clocks at the switch-in, and charges the difference.
 * All of it needs interrupts off.
 */
#ifndef WATTR_UNTAGGED_H
#define WATTR_UNTAGGED_H

#include "blame.h"
#include "cpu.h"
#include "params.h"
#include "task.h"

/*
 * When a waiting task is moved, the kernel adds its wait so far to run_delay, and
 * so before the next switch-in.  To find that part, each CPU remembers the run_delay
 * with which its tasks last left it, above their pid in one word.
 */
#define WATTR_REMEMBERED_DELAYS 1024
#define WATTR_PID_BITS 22

struct wattr_slot *wattr_untagged_slot(struct wattr_table *table, u32 cgroup);
void wattr_untagged_switch_out(u64 now);
void wattr_untagged_settle(u64 now);
void wattr_untagged_migrate(struct task_struct *task, int to_cpu);
void wattr_untagged_wake_early(const struct task_struct *task);

static __always_inline void wattr_remember_delay(u64 *delays, const struct task_struct *task)
{
	WRITE_ONCE(delays[(u32)task->pid % WATTR_REMEMBERED_DELAYS],
		   task->sched_info.run_delay << WATTR_PID_BITS | (u32)task->pid);
}

static __always_inline void wattr_untagged_switch_in(struct task_struct *task, u64 now)
{
	if (unlikely(!task->pid)) {
		__this_cpu_write(wattr_cpu.untagged.task, NULL);
		return;
	}
	__this_cpu_write(wattr_cpu.untagged.charged_ns, task->se.sum_exec_runtime);
	__this_cpu_write(wattr_cpu.untagged.delay_ns, task->sched_info.run_delay);
	__this_cpu_write(wattr_cpu.untagged.cgroup, wattr_task_cgroup(task));
	__this_cpu_write(wattr_cpu.untagged.since, now);
	wattr_take_interrupt_ns();
	/* Pairs with the barrier in prepay_isolated_slice(). */
	smp_wmb();
	__this_cpu_write(wattr_cpu.untagged.task, task);
}

/*
 * The switch-out of a slice that covers no point, and whose slot is found at once.  For
 * any other it returns false.  It makes no call, and so needs no stack frame.
 */
static __always_inline bool wattr_untagged_switch_out_quickly(const struct task_struct *task,
							      u64 now)
{
	struct wattr_table *table = wattr_cpu_table();
	struct wattr_key key = wattr_task_key(task, __this_cpu_read(wattr_cpu.untagged.cgroup));
	struct wattr_slot *slot;
	u64 wait_ns;
	s64 ran_ns;

	if (unlikely(__this_cpu_read(wattr_cpu.untagged.task) != task))
		return true;
	slot = wattr_table_guess(table, wattr_table_bucket(table, key.tag, key.how, key.who));
	if (unlikely(!wattr_slot_is(slot, key.tag, key.how, key.who)))
		return false;
	barrier();
	wait_ns = task->sched_info.run_delay - __this_cpu_read(wattr_cpu.untagged.delay_ns);
	if (wattr_counts_causes() &&
	    unlikely(wattr_slice_covers_point(wait_ns, __this_cpu_read(wattr_cpu.untagged.since),
					      now)))
		return false;
	ran_ns = task->se.sum_exec_runtime - __this_cpu_read(wattr_cpu.untagged.charged_ns);
	if (unlikely(ran_ns < 0))
		return false;
	wattr_slot_counter(slot, WATTR_CPU_NS) += ran_ns;
	wattr_slot_counter(slot, WATTR_RUNQUEUE_NS) += wait_ns;
	wattr_slot_counter(slot, WATTR_SWITCHES)++;
	wattr_remember_delay(__this_cpu_read(wattr_cpu.delays), task);
	return true;
}

#endif
