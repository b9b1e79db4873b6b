// SPDX-License-Identifier: GPL-2.0-only
#include <linux/binfmts.h>
#include <linux/tracepoint.h>
#include <trace/events/block.h>
#include <trace/events/cgroup.h>
#include <trace/events/context_tracking.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>
#include <trace/events/timer.h>
#include <trace/events/writeback.h>

/* Not every architecture has tracepoints for faults, and their header has moved. */
#if defined(WATTR_HAS_GENERIC_FAULT_EVENTS)
#include <trace/events/exceptions.h>
#define HAS_FAULT_TRACEPOINTS
#elif defined(CONFIG_X86)
#include <asm/trace/exceptions.h>
#define HAS_FAULT_TRACEPOINTS
#endif

#include "entry.h"

enum group {
	GROUP_CORE,
	GROUP_UNTAGGED,
	GROUP_CAUSES,
};

/* Unlike sched_process_fork, this also sees io_uring's workers. */
static void probe_new_task(void *unused, struct task_struct *child, wattr_clone_flags flags)
{
	wattr_thread_fork(child);
}

static void probe_exec(void *unused, struct task_struct *task, pid_t old_pid,
		       struct linux_binprm *binary)
{
	wattr_thread_exec(binary->secureexec);
}

static void settle_current(void *unused)
{
	unsigned long flags;

	local_irq_save(flags);
	wattr_thread_settle_current();
	local_irq_restore(flags);
}

/* The task still has its old name, to which the slice so far must be charged. */
static void probe_rename(void *unused, struct task_struct *task, const char *name)
{
	if (task == current)
		settle_current(NULL);
}

/* Runs with preemption off, which keeps the other CPU's thread and task from being freed. */
static bool runs_moved_task(int cpu, void *unused)
{
	const struct wattr_cpu *state = per_cpu_ptr(&wattr_cpu, cpu);
	const struct wattr_thread *thread = READ_ONCE(state->running);
	const struct task_struct *task;

	if (thread) {
		task = READ_ONCE(thread->task);
		return task && wattr_task_cgroup(task) != READ_ONCE(thread->own.cgroup);
	}
	task = READ_ONCE(state->untagged.task);
	return task && !wattr_cpu_is_isolated(cpu) &&
	       wattr_task_cgroup(task) != READ_ONCE(state->untagged.cgroup);
}

/* A slice belongs to the cgroup in which it began, so this ends those of tasks that have moved. */
static void settle_moved_tasks(struct work_struct *work)
{
	on_each_cpu_cond(runs_moved_task, settle_current, NULL, true);
}

static struct wattr_job move_job;

/* The kernel calls this under a lock, with interrupts off.  So other CPUs are left to the job. */
static void probe_cgroup_attach(void *unused, struct cgroup *cgroup, const char *path,
				struct task_struct *leader, bool whole_process)
{
	/* Pairs with the acquire in wattr_settle_keys(). */
	smp_store_release(&wattr_cgroup_moves, wattr_cgroup_moves + 1);
	settle_current(NULL);
	preempt_disable();
	if (wattr_counts_untagged())
		wattr_job_kick(&move_job);
	preempt_enable();
}

/*
 * A probe of another type than its tracepoint's would panic a kernel that checks indirect calls.
 * So the build fails for it.  The check is inside sizeof, and is never run.
 */
#define CHECK_TYPE(name, function) (0 * sizeof((check_trace_callback_type_##name(function), 1)))
#define PROBE(name, function, ...)                                                              \
	{                                                                                       \
		__stringify(name), (void *)(function) + CHECK_TYPE(name, function), __VA_ARGS__ \
	}

static struct probe {
	const char *name;
	void *function;
	enum group group;
	bool is_optional;     /* not every architecture or configuration has it */
	bool is_for_tickless; /* only a host with nohz_full CPUs needs it */
	struct tracepoint *tracepoint;
	bool is_attached;
} probes[] = {
#ifdef CONFIG_NO_HZ_FULL
	/* This one comes first, so that it runs while the task that leaves is still tracked. */
	PROBE(sched_switch, wattr_probe_tickless_switch, GROUP_CORE, .is_for_tickless = true),
	PROBE(user_enter, wattr_probe_user_enter, GROUP_CORE, .is_for_tickless = true),
#endif
	PROBE(sched_switch, wattr_probe_switch, GROUP_CORE),
	PROBE(task_newtask, probe_new_task, GROUP_CORE),
	PROBE(sched_process_exec, probe_exec, GROUP_CORE),
	PROBE(sched_migrate_task, wattr_probe_migrate, GROUP_CORE),
	PROBE(hrtimer_expire_entry, wattr_probe_timer_entry, GROUP_CORE),
	PROBE(hrtimer_expire_exit, wattr_probe_timer_exit, GROUP_CORE),
	PROBE(cgroup_attach_task, probe_cgroup_attach, GROUP_CORE, true),
	PROBE(task_rename, probe_rename, GROUP_UNTAGGED),
	PROBE(cgroup_mkdir, wattr_probe_cgroup_mkdir, GROUP_UNTAGGED, true),
	PROBE(cgroup_rmdir, wattr_probe_cgroup_rmdir, GROUP_UNTAGGED, true),
	PROBE(sched_waking, wattr_probe_waking, GROUP_CAUSES),
#ifdef HAS_FAULT_TRACEPOINTS
	PROBE(page_fault_user, wattr_probe_fault, GROUP_CAUSES, true),
	PROBE(page_fault_kernel, wattr_probe_fault, GROUP_CAUSES, true),
#endif
	PROBE(wattr_dirty_tracepoint, wattr_probe_dirty, GROUP_CAUSES, true),
	PROBE(block_bio_queue, wattr_probe_bio, GROUP_CAUSES, true),
	PROBE(block_rq_complete, wattr_probe_io_done, GROUP_CAUSES, true),
};

#define for_each_probe(probe) for (probe = probes; probe < probes + ARRAY_SIZE(probes); probe++)

/* Most tracepoints are not exported by name. */
static void match_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	struct probe *probe;

	for_each_probe(probe)
		if (!strcmp(tracepoint->name, probe->name))
			WRITE_ONCE(probe->tracepoint, tracepoint);
}

struct tracepoint *wattr_probe_tracepoint(const char *name)
{
	struct probe *probe;

	for_each_probe(probe)
		if (!strcmp(probe->name, name))
			return READ_ONCE(probe->tracepoint);
	return NULL;
}

static void detach_group(enum group group)
{
	struct probe *probe;

	for_each_probe(probe) {
		if (probe->group != group || !probe->is_attached)
			continue;
		tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);
		probe->is_attached = false;
	}
}

static int attach_group(enum group group)
{
	struct probe *probe;

	for_each_kernel_tracepoint(match_tracepoint, NULL);
	for_each_probe(probe) {
		int err = -ENOENT;

		if (probe->group != group || (!probe->tracepoint && probe->is_optional) ||
		    (probe->is_for_tickless && !tick_nohz_full_enabled()))
			continue;
		if (probe->tracepoint)
			err = tracepoint_probe_register_prio(probe->tracepoint, probe->function,
							     NULL, WATTR_PROBE_PRIORITY);
		if (err) {
			pr_err("wattr: cannot attach to %s: error %d\n", probe->name, err);
			detach_group(group);
			return err;
		}
		probe->is_attached = true;
	}
	return 0;
}

static bool is_attached(enum group group)
{
	struct probe *probe;

	for_each_probe(probe)
		if (probe->group == group && probe->is_attached)
			return true;
	return false;
}

/* A task that never leaves its CPU must be seen too. */
static void start_untagged_slice(void *unused)
{
	if (!wattr_thread_settle_current() && __this_cpu_read(wattr_cpu.untagged.task) != current)
		wattr_untagged_switch_in(current, wattr_clock_now());
}

static void drop_untagged_slice(void *unused)
{
	__this_cpu_write(wattr_cpu.untagged.task, NULL);
}

static int start_untagged(void)
{
	int err = attach_group(GROUP_UNTAGGED);

	if (err)
		return err;
	wattr_cgroups_rescan();
	wattr_job_open(&move_job, settle_moved_tasks);
	static_branch_enable(&wattr_untagged_key);
	on_each_cpu(start_untagged_slice, NULL, 1);
	return 0;
}

static void stop_untagged(void)
{
	on_each_cpu(settle_current, NULL, 1);
	static_branch_disable(&wattr_untagged_key);
	wattr_job_close(&move_job);
	on_each_cpu(drop_untagged_slice, NULL, 1);
	detach_group(GROUP_UNTAGGED);
}

static int start_causes(void)
{
	int err = attach_group(GROUP_CAUSES);

	if (err)
		return err;
	WRITE_ONCE(wattr_io_epoch, wattr_io_epoch + 1);
	wattr_untagged_note_dump();
	static_branch_enable(&wattr_causes_key);
	return 0;
}

static void stop_causes(void)
{
	static_branch_disable(&wattr_causes_key);
	detach_group(GROUP_CAUSES);
}

static int start_core(void)
{
	int err = attach_group(GROUP_CORE);

	if (err)
		return err;
	wattr_clock_watch();
	wattr_threads_open();
	return 0;
}

static void stop_core(void)
{
	wattr_clock_unwatch();
	wattr_threads_close();
	wattr_sleepers_wake(WATTR_UID_ANY);
	detach_group(GROUP_CORE);
	tracepoint_synchronize_unregister();
	on_each_cpu(drop_untagged_slice, NULL, 1);
}

int wattr_probes_set(bool enabled, bool untagged, bool causes)
{
	static const struct {
		int (*start)(void);
		void (*stop)(void);
	} groups[] = {
		[GROUP_CORE] = { start_core, stop_core },
		[GROUP_UNTAGGED] = { start_untagged, stop_untagged },
		[GROUP_CAUSES] = { start_causes, stop_causes },
	};
	bool wanted[] = { enabled, enabled && untagged, enabled && causes }, were_on[3];
	int group, err = 0;

	for (group = 0; group < ARRAY_SIZE(groups); group++) {
		were_on[group] = is_attached(group);
		if (!err && wanted[group] && !were_on[group])
			err = groups[group].start();
	}
	while (group--)
		if (is_attached(group) && !(err ? were_on : wanted)[group])
			groups[group].stop();
	return err;
}
