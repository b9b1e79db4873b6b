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
void wattr_untagged_charge(u64 ran_ns, u64 now, bool is_switch);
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
	/* Pairs with the barrier in prepay_isolated_slice(). */
	smp_wmb();
	__this_cpu_write(wattr_cpu.untagged.task, task);
}

static __always_inline void wattr_untagged_switch_out(const struct task_struct *task, u64 now)
{
	struct wattr_slot *slot;
	struct wattr_key key;
	u64 wait_ns;
	s64 ran_ns;

	if (unlikely(__this_cpu_read(wattr_cpu.untagged.task) != task))
		return;
	wattr_remember_delay(__this_cpu_read(wattr_cpu.delays), task);
	ran_ns = task->se.sum_exec_runtime - __this_cpu_read(wattr_cpu.untagged.charged_ns);
	wait_ns = task->sched_info.run_delay - __this_cpu_read(wattr_cpu.untagged.delay_ns);
	if (unlikely(ran_ns < 0 ||
		     (wattr_counts_causes() &&
		      wattr_slice_covers_point(wait_ns, __this_cpu_read(wattr_cpu.untagged.since),
					       now)))) {
		wattr_untagged_charge(max_t(s64, ran_ns, 0), now, true);
		return;
	}
	key = wattr_task_key(task, __this_cpu_read(wattr_cpu.untagged.cgroup));
	slot = wattr_table_slot(wattr_cpu_table(), &key);
	wattr_slot_counter(slot, WATTR_CPU_NS) += ran_ns;
	wattr_slot_counter(slot, WATTR_RUNQUEUE_NS) += wait_ns;
	wattr_slot_counter(slot, WATTR_SWITCHES)++;
}

#endif
