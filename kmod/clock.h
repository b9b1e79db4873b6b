/* SPDX-License-Identifier: GPL-2.0-only */
/* Stamps: the counter that userspace can read too. */
#ifndef WATTR_CLOCK_H
#define WATTR_CLOCK_H

#include <linux/jump_label.h>
#include <linux/math64.h>
#include <linux/sched/clock.h>
#include <linux/tick.h>

#include "compat.h"

#if defined(CONFIG_X86_64)
#include <asm/tsc.h>
#define wattr_counter_read() rdtsc()
#define wattr_counter_hz() (check_tsc_unstable() ? 0 : tsc_khz * 1000ULL)
#elif defined(CONFIG_ARM64)
#include <clocksource/arm_arch_timer.h>
#include <asm/arch_timer.h>
#define wattr_counter_read() __arch_counter_get_cntvct_stable()
#define wattr_counter_hz() ((u64)arch_timer_get_cntfrq())
#else
#define wattr_counter_read() 0
#define wattr_counter_hz() 0
#endif

DECLARE_STATIC_KEY_TRUE(wattr_clock_counts);

/* Nanoseconds for each stamp, times 2^32. */
extern u64 wattr_clock_scale;
/* Stamps for each nanosecond, times 2^WATTR_RATE_SHIFT. */
#define WATTR_RATE_SHIFT 16
extern u64 wattr_clock_rate;

/* About a second.  Up to so many stamps, their product with the scale fits an s64. */
extern u64 wattr_short_stamps;

/* The distance between the points of blame.h, which is a power of two, and its logarithm. */
extern u64 wattr_point_stamps;
extern unsigned int wattr_point_shift;

/* Without a usable counter, a stamp is a nanosecond that only the kernel can read. */
static __always_inline u64 wattr_clock_now(void)
{
	return static_branch_likely(&wattr_clock_counts) ? wattr_counter_read() : local_clock();
}

/* Clocks of different CPUs may disagree a little, so time can seem to run backward. */
static __always_inline u64 wattr_clock_span(u64 from, u64 to)
{
	return to > from ? to - from : 0;
}

static __always_inline u64 wattr_clock_ns(u64 stamps, u64 scale)
{
	return mul_u64_u64_shr(stamps, scale, 32);
}

static __always_inline u64 wattr_clock_span_ns(u64 from, u64 to)
{
	return wattr_clock_ns(wattr_clock_span(from, to), wattr_clock_scale);
}

/* Roughly, and for up to some hours. */
static __always_inline u64 wattr_clock_stamps(u64 ns)
{
	return ns * wattr_clock_rate >> WATTR_RATE_SHIFT;
}

/*
 * The most that the running task's se.sum_exec_runtime is believed to lag: a tick or
 * so.  Where it counts all that stamps do, or there is no tick, stamps need no bound.
 */
static inline u64 wattr_clock_max_lag_ns(void)
{
	if (WATTR_CLOCK_SKIPS && !tick_nohz_full_cpu(smp_processor_id()))
		return TICK_NSEC + TICK_NSEC / 8;
	return S64_MAX;
}

bool wattr_clock_shared(void);
int wattr_clock_init(void);

#endif
