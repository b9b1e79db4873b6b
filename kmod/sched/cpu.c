// SPDX-License-Identifier: GPL-2.0-only
#include <linux/log2.h>
#include <linux/time64.h>
#include <linux/topology.h>
#include <linux/vmalloc.h>

#include "sched.h"

#define DELAYS_BYTES (WATTR_REMEMBERED_DELAYS * sizeof(u64))

DEFINE_PER_CPU(struct wattr_cpu, wattr_cpu);

size_t wattr_cpu_bytes(void)
{
	return 2 * PAGE_ALIGN(sizeof(struct wattr_table)) + PAGE_ALIGN(sizeof(struct wattr_runs)) +
	       DELAYS_BYTES;
}

/* Call this before a CPU comes online.  After a failure, the next try uses what was allocated. */
int wattr_cpu_prepare(unsigned int cpu)
{
	struct wattr_cpu *state = per_cpu_ptr(&wattr_cpu, cpu);

	if (state->table)
		return 0;
	raw_spin_lock_init(&state->refunds.lock);
	if (!state->spare)
		state->spare = wattr_table_new(cpu);
	if (!state->runs)
		state->runs = vzalloc_node(sizeof(*state->runs), cpu_to_node(cpu));
	if (!state->delays)
		state->delays = vzalloc_node(DELAYS_BYTES, cpu_to_node(cpu));
	if (state->spare && state->runs && state->delays)
		state->table = wattr_table_new(cpu);
	return state->table ? 0 : -ENOMEM;
}

void wattr_cpus_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct wattr_cpu *state = per_cpu_ptr(&wattr_cpu, cpu);

		vfree(state->table);
		vfree(state->spare);
		vfree(state->runs);
		vfree(state->delays);
	}
}

/* Sampling points are at most this far apart, and at least half as far. */
#define MAX_POINT_NS (1100 * NSEC_PER_USEC)

DEFINE_STATIC_KEY_TRUE(wattr_clock_counts);
u64 wattr_clock_scale __read_mostly = 1ULL << 32;
u64 wattr_clock_rate __read_mostly = 1 << WATTR_RATE_SHIFT;
u64 wattr_short_stamps __read_mostly;
u64 wattr_point_stamps __read_mostly;
unsigned int wattr_point_shift __read_mostly;
u64 wattr_cgroup_moves __read_mostly = 1;

static u64 clock_offset __read_mostly;

/*
 * Without a usable counter, stamps come from the scheduler's clock, which only the kernel can read.
 * They go on at the counter's rate from where it was given up, so stored ones keep their meaning.
 */
u64 wattr_clock_without_counter(void)
{
	return mul_u64_u64_shr(local_clock(), wattr_clock_rate, WATTR_RATE_SHIFT) + clock_offset;
}

static void check_counter(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(check_work, check_counter);

/* The kernel can reject the counter at any time, and tells nobody.  It never takes it back. */
static void check_counter(struct work_struct *work)
{
	if (wattr_clock_shared() && !(READ_ONCE(wattr_params.stamps) && wattr_counter_hz())) {
		preempt_disable();
		clock_offset = wattr_counter_read() - wattr_clock_without_counter();
		preempt_enable();
		static_branch_disable(&wattr_clock_counts);
		WRITE_ONCE(wattr_status->stamp_khz, 0);
		pr_info("wattr: no longer using the CPU's counter; each tag change is now a system call\n");
	}
	if (wattr_clock_shared())
		queue_delayed_work(wattr_workqueue, &check_work, HZ);
}

void wattr_clock_watch(void)
{
	check_counter(NULL);
}

void wattr_clock_unwatch(void)
{
	cancel_delayed_work_sync(&check_work);
}

int wattr_clock_init(void)
{
	u64 hz = wattr_counter_hz();

	if (!wattr_params.stamps || hz < USEC_PER_SEC) {
		static_branch_disable(&wattr_clock_counts);
	} else {
		wattr_clock_scale = div64_u64((u64)NSEC_PER_SEC << 32, hz);
		wattr_clock_rate = div64_u64(hz << WATTR_RATE_SHIFT, NSEC_PER_SEC);
		wattr_status->stamp_khz = div_u64(hz, 1000);
	}
	wattr_status->stamp_scale = wattr_clock_scale;
	wattr_short_stamps = wattr_clock_stamps(NSEC_PER_SEC);
	wattr_point_shift = ilog2(wattr_clock_stamps(MAX_POINT_NS));
	wattr_point_stamps = 1ULL << wattr_point_shift;
	return 0;
}
