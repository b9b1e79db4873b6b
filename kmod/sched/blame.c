// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hash.h>

#include "sched.h"

/* The most samples for one wait.  It bounds the time with interrupts off. */
#define MAX_SAMPLES 12
/* The same for a long wait inside a timed call, which is judged with no others to average it. */
#define MAX_CALL_SAMPLES 32
/* How many a CPU may take for each point that has passed since it last took any. */
#define SAMPLES_PER_POINT 4
/* Beyond that, a wait has one for so many of its points, up to a few.  Readers count on those. */
#define POINTS_PER_SURE_SAMPLE 8
#define MAX_SURE_SAMPLES 4
/* A smaller difference between the two clocks is rounding, and not throttling. */
#define MIN_THROTTLE_NS (100 * NSEC_PER_USEC)
/* A total that falls by more is that of a new cgroup at the same address. */
#define MAX_STALE_NS (4 * TICK_NSEC)

static const struct wattr_key nobody;

static u32 point_before(u64 stamp)
{
	return stamp >> wattr_point_shift;
}

static struct wattr_run *run_at(struct wattr_runs *runs, u64 index)
{
	return &runs->ring[index % WATTR_RUNS];
}

/* Notes that a key had this CPU between two stamps. */
void wattr_blame_note_run(const struct wattr_key *key, u64 from, u64 until)
{
	struct wattr_runs *runs = __this_cpu_read(wattr_cpu.runs);
	struct wattr_run *run = run_at(runs, runs->count - 1);

	if (until <= from || !wattr_has_point(from, until))
		return;
	if (run->last_point != point_before(from) || !wattr_key_equals(&run->key, key)) {
		run = run_at(runs, runs->count++);
		run->key = *key;
		run->first_point = point_before(from) + 1;
	}
	run->last_point = point_before(until);
}

static bool run_begins_after(struct wattr_runs *runs, u64 index, u32 point)
{
	return (s32)(run_at(runs, index)->first_point - point) > 0;
}

/*
 * Finds who ran at a point.  The runs from *end on are known to begin after it,
 * and *end moves back for the next search, which must be for an earlier point.
 */
static enum wattr_cause find_culprit(struct wattr_runs *runs, u64 *end, u32 point,
				     const struct wattr_key **culprit)
{
	u64 oldest = runs->count - min_t(u64, runs->count, WATTR_RUNS);
	const struct wattr_run *run;
	u64 leap = 1;

	/* Most points are recent, so search back in doubling strides, and then in halving ones. */
	for (; *end - oldest >= leap && run_begins_after(runs, *end - leap, point); leap *= 2)
		*end -= leap;
	while (leap /= 2)
		if (*end - oldest >= leap && run_begins_after(runs, *end - leap, point))
			*end -= leap;

	*culprit = &nobody;
	if (*end == oldest)
		return WATTR_WAIT_UNKNOWN;
	run = run_at(runs, *end - 1);
	/* Only the idle task leaves a gap, unless untagged work is not counted. */
	if ((s32)(point - run->last_point) > 0)
		return wattr_counts_untagged() ? WATTR_WAIT_FOR_IDLE_CPU : WATTR_WAIT_UNKNOWN;
	if (wattr_key_is_empty(&run->key))
		return WATTR_WAIT_UNKNOWN;
	*culprit = &run->key;
	return WATTR_WAIT_FOR_WORK;
}

/* A long queue of short slices gets few samples for each wait, which bounds the cost. */
static u32 take_samples(u32 *searched_at_point, u32 point, u32 most)
{
	u64 earned = (u64)(point - *searched_at_point) * SAMPLES_PER_POINT;

	*searched_at_point = point;
	return clamp_t(u64, earned, 1, most);
}

/*
 * Spreads samples evenly over a wait's sampling points.  Together they weigh as much as the
 * wait.
 */
static void sample_wait(struct wattr_table *table, const struct wattr_slot *victim, u64 from,
			u64 until)
{
	struct wattr_runs *runs = __this_cpu_read(wattr_cpu.runs);
	u32 last = point_before(until), points = last - point_before(from), samples, i;
	u64 end = runs->count, stride, offset, each_ns;

	if (until <= from || !points)
		return;
	if (unlikely(points >= MAX_CALL_SAMPLES) && table->witness.culprits)
		samples = take_samples(&runs->searched_for_call_at_point, last, MAX_CALL_SAMPLES);
	else
		samples = take_samples(&runs->searched_at_point, last,
				       min_t(u32, points, MAX_SAMPLES));
	samples = max(samples, min_t(u32, points / POINTS_PER_SURE_SAMPLE, MAX_SURE_SAMPLES));
	runs->phase += GOLDEN_RATIO_32;

	/* Both count points, times 2^32. */
	stride = ((u64)points << 32) / samples;
	offset = mul_u64_u32_shr(stride, runs->phase, 32);
	each_ns = wattr_clock_ns((u64)points << wattr_point_shift, wattr_clock_scale) / samples;
	for (i = 0; i < samples; i++, offset += stride) {
		const struct wattr_key *culprit;
		enum wattr_cause cause = find_culprit(runs, &end, last - (offset >> 32), &culprit);

		wattr_table_sample(table, victim, cause, culprit, each_ns);
	}
}

/*
 * While a CPU is busy, the load-tracking clock runs at its frequency over the highest that it has.
 * So time by that clock is scaled by the stamps that have passed over how far the clock has risen.
 */
static u64 stamps_of_throttling(const struct wattr_throttle *throttle, u64 ns, u64 clock_ns,
				u64 now)
{
	u64 passed = wattr_clock_span(throttle->read_at, now),
	    rise_ns = clock_ns - throttle->clock_ns;

	if ((s64)rise_ns <= 0 || rise_ns >= wattr_clock_ns(passed, wattr_clock_scale))
		return wattr_clock_stamps(ns);
	return mul_u64_u64_div_u64(passed, min(ns, rise_ns), rise_ns);
}

/* Returns the last throttling of the current task's cgroup.  The task has run since a stamp. */
static const struct wattr_throttle *update_throttle(u64 since, bool is_switch)
{
	struct wattr_runs *runs = __this_cpu_read(wattr_cpu.runs);
	struct wattr_throttle *throttle;
	unsigned long group;
	u64 total_ns, clock_ns, now;
	s64 more_ns;

	group = wattr_task_throttling(current, &total_ns, &clock_ns);
	if (!group)
		return NULL;
	throttle = &runs->throttles[hash_long(group, WATTR_THROTTLE_BITS)];
	now = wattr_clock_now();
	/* In mid-slice it can read too high, since the task's own copy of the clock is stale. */
	if (!is_switch)
		total_ns -= min_t(u64, wattr_clock_span_ns(since, now), TICK_NSEC);
	/* The ancestor's copy can be stale too.  So it may read too low, and only a new high counts. */
	total_ns = max_t(s64, total_ns, 0);
	more_ns = total_ns - throttle->total_ns;
	if (throttle->group != group || more_ns < -(s64)MAX_STALE_NS) {
		*throttle = (struct wattr_throttle){ .group = group, .total_ns = total_ns };
	} else if (more_ns >= MIN_THROTTLE_NS) {
		throttle->from =
			since - min(stamps_of_throttling(throttle, more_ns, clock_ns, now), since);
		throttle->until = since;
		throttle->total_ns = total_ns;
	}
	throttle->clock_ns = clock_ns;
	throttle->read_at = now;
	return throttle;
}

/*
 * Divides the wait before the current task's slice.  Call it for each slice that
 * covers a point, also without a wait, so that throttling is dated rightly.
 */
void wattr_blame_wait(struct wattr_table *table, const struct wattr_slot *victim, u64 until,
		      u64 wait_ns, bool is_switch)
{
	const struct wattr_throttle *throttle = update_throttle(until, is_switch);
	u64 from = until - min(wattr_clock_stamps(wait_ns), until);

	if (throttle && throttle->until > from && throttle->until <= until) {
		u64 throttled = throttle->until - max(throttle->from, from);

		wattr_table_sample(table, victim, WATTR_WAIT_CPU_MAX, &nobody,
				   wattr_clock_ns(throttled, wattr_clock_scale));
		/* A cgroup is throttled when it stops running, so the rest came afterwards. */
		from += throttled;
	}
	if (wattr_has_point(from, until))
		sample_wait(table, victim, from, until);
}

static noinline void sample_departures(struct wattr_table *table, struct wattr_runs *runs)
{
	u32 taken = runs->departures_taken, i;

	/* Pairs with the release in wattr_blame_departure().  The rest wait for the next slice. */
	for (i = 0; i < 2 && taken != smp_load_acquire(&runs->departures_added); i++) {
		const struct wattr_departure *left = &runs->departures[taken++ % WATTR_DEPARTURES];
		const struct wattr_thread *thread =
			left->task ? wattr_thread_find(left->task) : NULL;

		if (thread && thread->culprits == left->witness.culprits)
			table->witness = left->witness;
		sample_wait(table, wattr_table_slot(table, &left->key),
			    left->until - wattr_clock_stamps(left->wait_ns), left->until);
		table->witness.culprits = NULL;
		/* Pairs with the acquire in wattr_blame_departure(). */
		smp_store_release(&runs->departures_taken, taken);
	}
}

/* Call this after a slice has been noted.  It divides waits that ended in a move to another CPU. */
void wattr_blame_end_slice(struct wattr_table *table)
{
	struct wattr_runs *runs = __this_cpu_read(wattr_cpu.runs);

	if (unlikely(runs->departures_taken != READ_ONCE(runs->departures_added)))
		sample_departures(table, runs);
}

/* Does all of the above for the current slice, which is untagged and covers a point. */
void wattr_blame_untagged(const struct wattr_slot *slot, u64 wait_ns, u64 now, bool is_switch)
{
	struct wattr_table *table = wattr_cpu_table();
	u64 since = __this_cpu_read(wattr_cpu.untagged.since);

	wattr_blame_wait(table, slot, since, wait_ns, is_switch);
	wattr_blame_note_run(&slot->key, since, now);
	wattr_blame_end_slice(table);
}

/*
 * A waiting task is being moved away from a CPU, whose run queue is locked.  That
 * CPU divides the wait, since only it will learn which tags its present slice had.
 * The thread is NULL if the task is not tracked.
 */
void wattr_blame_departure(int cpu, const struct wattr_key *key, u64 wait_ns,
			   const struct wattr_thread *thread)
{
	struct wattr_witness witness = wattr_witness_of(thread, false);
	struct wattr_runs *runs = per_cpu(wattr_cpu, cpu).runs;
	u64 now = wattr_clock_now();
	u32 added = runs->departures_added;

	if (!wattr_slice_has_point(wait_ns, now, now))
		return;
	/* Pairs with the release in sample_departures(). */
	if (added - smp_load_acquire(&runs->departures_taken) == WATTR_DEPARTURES)
		return;
	if (witness.culprits)
		WRITE_ONCE(witness.culprits->left_cpu, cpu + 1);
	runs->departures[added % WATTR_DEPARTURES] =
		(struct wattr_departure){ *key, now, wait_ns,
					  witness.culprits ? thread->task : NULL, witness };
	/* Pairs with the acquire in sample_departures(). */
	smp_store_release(&runs->departures_added, added + 1);
}
