// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tracepoint wattr:sample.  While it has a user, a timer on each CPU fires it with the tag
 * that is running.  Stacks are the tracer's business.
 *
 * If tracefs has it enabled, the kernel stops it only after the module's exit function.  So the
 * timer must be safe without the tables, which it is once no thread is tracked.
 */
#include <linux/capability.h>
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/hrtimer.h>
#include <linux/perf_event.h>
#include <linux/prandom.h>
#include <linux/random.h>
#include <linux/trace_events.h>
#include <asm/irq_regs.h>

#include "sched.h"

static int start_sampling(void);
static void stop_sampling(void);

#ifdef CONFIG_PERF_EVENTS
/*
 * perf and BPF take a tracepoint's stack from its caller, which here would always be the timer.
 * Give them the interrupted code instead, as their own sampling events do.
 */
static __always_inline void fetch_interrupted_regs(struct pt_regs *regs)
{
	if (hardirq_count() && get_irq_regs())
		*regs = *get_irq_regs();
	else
		perf_fetch_caller_regs(regs);
}

#define perf_fetch_caller_regs fetch_interrupted_regs
#endif

#define CREATE_TRACE_POINTS
#include "events.h"

struct sampler {
	struct hrtimer timer;
	/* get_random_u32() may sleep on a real-time kernel. */
	struct rnd_state random;
	u64 defers; /* how many it has numbered */
};

static DEFINE_PER_CPU(struct sampler, samplers);
static int hotplug_state;

static u32 period_ns(void)
{
	return NSEC_PER_SEC / READ_ONCE(wattr_params.sample_hz);
}

/* From half a period to one and a half, so that no periodic work is always hit or always missed. */
static ktime_t random_period(void)
{
	u32 fraction = prandom_u32_state(this_cpu_ptr(&samplers.random));

	return period_ns() / 2 + mul_u64_u32_shr(period_ns(), fraction, 32);
}

/* A defer's tag is yet to come.  So its samples get a number, which wattr:defer_end repeats. */
static u64 number_defer(struct sampler *sampler)
{
	struct wattr_thread *thread = wattr_system_hold();

	if (!thread)
		return 0;
	if (!thread->sampled_defer)
		thread->sampled_defer = ++sampler->defers * nr_cpu_ids + smp_processor_id();
	return thread->sampled_defer;
}

void wattr_sample_end_defer(struct wattr_thread *thread, const struct wattr_key *key)
{
	trace_defer_end(wattr_key_is_tagged(key) ? key->tag : 0, key->uid, wattr_key_cgroup(key),
			thread->sampled_defer, 0);
	thread->sampled_defer = 0;
}

static enum hrtimer_restart take_sample(struct hrtimer *timer)
{
	struct wattr_key key;
	bool is_deferring;

	if (!is_idle_task(current)) {
		wattr_peek_current_key(&key, &is_deferring);
		trace_sample(wattr_key_is_tagged(&key) ? key.tag : 0, key.uid,
			     wattr_key_cgroup(&key),
			     is_deferring ? number_defer(this_cpu_ptr(&samplers)) : 0, period_ns());
	}
	hrtimer_forward_now(timer, random_period());
	return HRTIMER_RESTART;
}

static void start_timer(void *unused)
{
	struct hrtimer *timer = this_cpu_ptr(&samplers.timer);

	hrtimer_setup(timer, take_sample, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(timer, random_period(), HRTIMER_MODE_REL_PINNED_HARD);
}

static int start_on_cpu(unsigned int cpu)
{
	return smp_call_function_single(cpu, start_timer, NULL, true);
}

static int stop_on_cpu(unsigned int cpu)
{
	hrtimer_cancel(per_cpu_ptr(&samplers.timer, cpu));
	return 0;
}

/* The hotplug threads are not asked, since a real-time task can keep one from running. */
static int start_sampling(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		prandom_seed_state(per_cpu_ptr(&samplers.random, cpu), get_random_u64());
	cpus_read_lock();
	hotplug_state = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, "wattr:sample",
							     start_on_cpu, stop_on_cpu);
	if (hotplug_state >= 0)
		on_each_cpu(start_timer, NULL, true);
	cpus_read_unlock();
	return min(hotplug_state, 0);
}

static void stop_sampling(void)
{
	int cpu;

	cpus_read_lock();
	cpuhp_remove_state_nocalls_cpuslocked(hotplug_state);
	for_each_online_cpu(cpu)
		stop_on_cpu(cpu);
	cpus_read_unlock();
}

#if defined(CONFIG_PERF_EVENTS) && defined(CONFIG_EVENT_TRACING)
/*
 * perf may let any user count a tracepoint in their own process.  That would interrupt every CPU,
 * and keep the module loaded.
 */
static int check_perf_user(struct trace_event_call *call, struct perf_event *event)
{
	return event->parent || perfmon_capable() ? 0 : -EPERM;
}
#endif

int wattr_sample_init(void)
{
#if defined(CONFIG_PERF_EVENTS) && defined(CONFIG_EVENT_TRACING)
	event_sample.perf_perm = check_perf_user;
	event_defer_end.perf_perm = check_perf_user;
#endif
	return 0;
}
