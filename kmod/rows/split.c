// SPDX-License-Identifier: GPL-2.0-only
/*
 * Splitting a share's exact CPU time into user and system time, by the ticks that fell on it.
 *
 * Only the time since the last split is split, and nothing is revised.  So system time only
 * rises, and never by more than CPU time does between the same two dumps.
 */
#include <linux/math64.h>

#include "rows.h"

/* A fraction of CPU time is a number of these. */
#define WHOLE (1U << 15)

/* Fewer lone ticks than this say too little.  At the larger number, the older ones count half. */
#define MIN_LONE_TICKS 8
#define MAX_LONE_TICKS 2048

static u32 all_ticks(u64 ticks)
{
	return ticks;
}

static u32 system_ticks(u64 ticks)
{
	return ticks >> 32;
}

static u64 halve_ticks(u64 ticks)
{
	return (u64)(system_ticks(ticks) / 2) << 32 | all_ticks(ticks) / 2;
}

static u32 system_fraction(u64 ticks)
{
	return min_t(u64, div_u64((u64)system_ticks(ticks) * WHOLE, all_ticks(ticks)), WHOLE);
}

/*
 * Of many brief tags, most never meet a tick.  The few that meet just one are a fair sample of
 * them all, so each ancestor below the host keeps a count of those.  Two CPUs may count at once,
 * and then one tick is lost, which biases nothing.
 */
static noinline void count_lone_tick(struct wattr_row *row, u64 tick)
{
	for (row = row->parent; row && row->parent; row = row->parent) {
		u64 ticks = READ_ONCE(row->lone_ticks) + tick;

		if (all_ticks(ticks) >= MAX_LONE_TICKS)
			ticks = halve_ticks(ticks);
		WRITE_ONCE(row->lone_ticks, ticks);
	}
}

static u32 fraction_of_relatives(const struct wattr_row *row)
{
	for (; row; row = row->parent) {
		u64 ticks = READ_ONCE(row->lone_ticks);

		if (all_ticks(ticks) >= MIN_LONE_TICKS)
			return system_fraction(ticks);
	}
	return 0;
}

/* Needs only shared access. */
void wattr_split_add(struct wattr_share *share, u64 ticks, u64 timed_ns)
{
	struct wattr_split *split = &share->split;
	u64 sum;

	if (timed_ns)
		atomic64_add(timed_ns, &split->timed_ns);
	if (!ticks)
		return;
	sum = atomic64_add_return_relaxed(ticks, &split->ticks);
	if (unlikely(all_ticks(sum) == 1 && !split->has_fraction))
		count_lone_tick(share->row, ticks);
	/* With 256 CPUs in one share and no reader, the count would overflow within a day. */
	if (unlikely(all_ticks(sum) > S32_MAX))
		atomic64_set(&split->ticks, halve_ticks(sum));
}

/* Brings WATTR_SYSTEM_NS up to date.  No CPU may have shared access. */
void wattr_split(struct wattr_share *share)
{
	struct wattr_split *split = &share->split;
	u64 cpu_ns = (share->counts[WATTR_CPU_NS] - split->cpu_ns) & ~WATTR_COUNTER_WRAPS;
	u64 ticks, system_ns;

	if (!cpu_ns)
		return;
	ticks = atomic64_read(&split->ticks);
	system_ns = atomic64_read(&split->timed_ns);
	if (system_ns) {
		/* Some of the time was on CPUs without ticks, so the ticks cannot be scaled. */
		system_ns += (u64)system_ticks(ticks) * TICK_NSEC;
		split->fraction = 0;
		split->has_fraction = true;
	} else {
		if (all_ticks(ticks)) {
			split->fraction = system_fraction(ticks);
			split->has_fraction = true;
		} else if (!split->has_fraction) {
			split->fraction = fraction_of_relatives(share->row);
		}
		system_ns = mul_u64_u32_shr(cpu_ns, split->fraction, __builtin_ctz(WHOLE));
	}
	wattr_counter_add(&share->counts[WATTR_SYSTEM_NS], min(system_ns, cpu_ns));
	split->cpu_ns = share->counts[WATTR_CPU_NS];
	atomic64_set(&split->ticks, 0);
	atomic64_set(&split->timed_ns, 0);
}
