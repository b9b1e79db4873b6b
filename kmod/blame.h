/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Who made a thread wait.  All of it needs interrupts off.
 *
 * Time is marked with points, 100 to 200 microseconds apart.  Each CPU notes who
 * ran at each point, and a wait is divided among those who ran at the points that
 * it covers.  Most short slices and waits cover none, and so cost almost nothing.
 */
#ifndef WATTR_BLAME_H
#define WATTR_BLAME_H

#include "clock.h"
#include "table.h"

#define WATTR_RUNS 4096
#define WATTR_THROTTLE_BITS 8
#define WATTR_DEPARTURES 16

/* One key had the CPU at these points, whose numbers wrap. */
struct wattr_run {
	struct wattr_key key;
	u32 first_point;
	u32 last_point;
};

/* The last time that cpu.max held a cgroup back on this CPU. */
struct wattr_throttle {
	unsigned long group; /* from wattr_task_throttling() */
	u64 total_ns;
	u64 from; /* stamps */
	u64 until;
};

/* The wait of a task that was then moved to another CPU. */
struct wattr_departure {
	struct wattr_key key;
	u64 until; /* a stamp */
	u64 wait_ns;
};

struct wattr_runs {
	struct wattr_run ring[WATTR_RUNS];
	u64 count;
	u32 searched_at_point;
	u32 phase; /* of the next search's first sample, as a fraction of 2^32 */
	struct wattr_throttle throttles[1 << WATTR_THROTTLE_BITS];

	/* Other CPUs add these, under this one's run-queue lock. */
	struct wattr_departure departures[WATTR_DEPARTURES];
	u32 departures_added;
	u32 departures_taken;
};

/* Whether there is a point after one stamp, and up to another. */
static __always_inline bool wattr_covers_point(u64 from, u64 until)
{
	return (from ^ until) >= wattr_point_stamps;
}

/* The same for a slice that began at since, together with the wait before it. */
static __always_inline bool wattr_slice_covers_point(u64 wait_ns, u64 since, u64 now)
{
	return wattr_covers_point(since - wattr_clock_stamps(wait_ns), now);
}

void wattr_blame_note_run(const struct wattr_key *key, u64 from, u64 until);
void wattr_blame_wait(struct wattr_table *table, const struct wattr_slot *victim, u64 until,
		      u64 wait_ns, bool is_switch);
void wattr_blame_end_slice(struct wattr_table *table);
void wattr_blame_departure(int cpu, const struct wattr_key *key, u64 wait_ns);
void wattr_blame_sleep(struct wattr_table *table, const struct wattr_slot *victim,
		       enum wattr_cause cause, const struct wattr_key *culprit, u64 from,
		       u64 until);

#endif
