// SPDX-License-Identifier: GPL-2.0-only
#include <linux/binfmts.h>
#include <linux/tracepoint.h>
#include <trace/events/sched.h>

#include "pace.h"
#include "probe.h"
#include "settle.h"
#include "thread.h"

/*
 * A record goes at its last switch, and not at sched_process_exit: much of the
 * cost of tearing a process down can come after that.
 */
static noinline void bury(struct wattr_thread *thread, struct task_struct *task)
{
	/* It may have been given a record from afar in its last slice. */
	thread = thread ?: wattr_thread_find(task);
	if (thread)
		wattr_thread_retire(thread);
}

static noinline void switch_followed(void *unused, bool preempt, struct task_struct *prev,
				     struct task_struct *next, unsigned int prev_state)
{
	struct wattr_thread *thread = __this_cpu_read(wattr_cpu.running);
	u64 now = wattr_clock_now();

	if (thread)
		wattr_switch_out(thread, prev, now, !preempt && prev_state != TASK_RUNNING);
	if (unlikely(prev_state == TASK_DEAD))
		bury(thread, prev);

	thread = wattr_thread_find(next);
	if (thread)
		wattr_switch_in(thread, now);
	/* A collector that sees no thread here must also see what the last one was charged. */
	smp_wmb();
	__this_cpu_write(wattr_cpu.running, thread);
}

/* Runs under the run queue's lock, with interrupts off. */
static void probe_switch(void *unused, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	if (__this_cpu_read(wattr_cpu.running) || !hlist_empty(wattr_thread_bucket(next)) ||
	    prev_state == TASK_DEAD)
		switch_followed(unused, preempt, prev, next, prev_state);
}

static void probe_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	wattr_thread_fork(child);
}

static void probe_exec(void *unused, struct task_struct *task, pid_t old_pid,
		       struct linux_binprm *binary)
{
	wattr_thread_exec(binary->secureexec);
}

static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[] = {
	{ "sched_switch", probe_switch },
	{ "sched_process_fork", probe_fork },
	{ "sched_process_exec", probe_exec },
};

/* The scheduler's tracepoints are not exported by name. */
static void match(struct tracepoint *tracepoint, void *unused)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(probes); i++)
		if (!strcmp(tracepoint->name, probes[i].name))
			probes[i].tracepoint = tracepoint;
}

static void unregister_first(int count)
{
	while (count--)
		tracepoint_probe_unregister(probes[count].tracepoint, probes[count].function, NULL);
	tracepoint_synchronize_unregister();
}

int wattr_probes_attach(void)
{
	int i, err;

	check_trace_callback_type_sched_switch(probe_switch);
	check_trace_callback_type_sched_process_fork(probe_fork);
	check_trace_callback_type_sched_process_exec(probe_exec);

	for_each_kernel_tracepoint(match, NULL);
	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		err = probes[i].tracepoint ? tracepoint_probe_register(probes[i].tracepoint,
								       probes[i].function, NULL) :
					     -ENOENT;
		if (err) {
			pr_err("wattr: cannot attach to %s: error %d\n", probes[i].name, err);
			unregister_first(i);
			return err;
		}
	}
	wattr_threads_open();
	return 0;
}

void wattr_probes_detach(void)
{
	wattr_threads_close();
	wattr_pace_wake_all();
	unregister_first(ARRAY_SIZE(probes));
}
