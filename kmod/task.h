/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module reads from the kernel's own task. */
#ifndef WATTR_TASK_H
#define WATTR_TASK_H

#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/sched.h>

#include "compat.h"
#include "key.h"

/* With preemption off, which keeps what these follow from being freed. */
static __always_inline u32 wattr_task_cgroup(const struct task_struct *task)
{
#ifdef CONFIG_CGROUPS
	return cgroup_id(rcu_dereference_raw(task->cgroups)->dfl_cgrp);
#else
	return WATTR_ROOT_CGROUP;
#endif
}

/* The key of a task's untagged work. */
static __always_inline struct wattr_key wattr_task_key(const struct task_struct *task, u32 cgroup)
{
	/* In the initial user namespace, a uid is the kernel's own number. */
	struct wattr_key key = { .tag = get_unaligned((const u64 *)task->comm),
				 .how = get_unaligned((const u64 *)task->comm + 1),
				 .uid = __kuid_val(rcu_dereference_raw(task->real_cred)->euid),
				 .cgroup = cgroup };

	static_assert(offsetofend(struct wattr_key, kind) == sizeof(task->comm));
	return key;
}

/* In sched_migrate_task: whether the task is taken from a run queue, and not just waking. */
static inline bool wattr_task_is_waiting(const struct task_struct *task)
{
	return READ_ONCE(task->on_rq) && task_is_running(task);
}

/* The task's own counts of faults and I/O. */
struct wattr_io {
	u64 read_bytes;
	u64 write_bytes;
	u64 minor_faults;
	u64 major_faults;
};

static __always_inline struct wattr_io wattr_task_io(const struct task_struct *task)
{
	return (struct wattr_io){
#ifdef CONFIG_TASK_IO_ACCOUNTING
		.read_bytes = task->ioac.read_bytes,
		.write_bytes = task->ioac.write_bytes,
#endif
		.minor_faults = task->min_flt,
		.major_faults = task->maj_flt,
	};
}

/* The counts only rise, so this changes whenever one of them does. */
static __always_inline u64 wattr_io_sum(struct wattr_io io)
{
	return io.read_bytes + io.write_bytes + io.minor_faults + io.major_faults;
}

/*
 * The scheduler's load-tracking clock stops for a cgroup while cpu.max throttles
 * it.  So a running task's copy of that clock lags its topmost ancestor's by all
 * the time that its cgroup has been throttled on this CPU.
 *
 * Returns a number that stands for the pair of cgroup and CPU, or 0 if the task
 * cannot be throttled.
 */
static inline unsigned long wattr_task_throttling(const struct task_struct *task, u64 *total_ns)
{
#if defined(CONFIG_CFS_BANDWIDTH) && defined(CONFIG_SMP)
	const struct sched_entity *top = task->se.parent;

	if (!top || task->prio < MAX_RT_PRIO)
		return 0;
	while (top->parent)
		top = top->parent;
	*total_ns = top->avg.last_update_time - task->se.avg.last_update_time;
	return (unsigned long)task->se.parent;
#else
	return 0;
#endif
}

#endif
