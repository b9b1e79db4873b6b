/* SPDX-License-Identifier: MIT */
/* Reading what wattr_call_end() recorded: each row's histogram, and the slow calls that were kept. */
#ifndef WATTR_LATENCY_H
#define WATTR_LATENCY_H

#include <wattr/snapshot.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * struct wattr_latency - how many calls ended in each bucket; see WATTR_LATENCY_BUCKETS
 * @first: the bucket of @calls[0]
 * @count: of buckets; all the others are empty
 * @calls: for each bucket
 *
 * Every host and release has the same buckets, so histograms add up.
 */
struct wattr_latency {
	unsigned int first;
	unsigned int count;
	const uint64_t *calls;
};

/* It lasts as long as the row.  Its first and last buckets are not empty, unless it has none. */
struct wattr_latency wattr_row_latency(const struct wattr_row *row);

/* Where a bucket begins.  @bucket may be WATTR_LATENCY_BUCKETS, for the end of the last. */
uint64_t wattr_latency_start_ns(unsigned int bucket);

/* The bucket that a duration is counted in. */
unsigned int wattr_latency_bucket(uint64_t ns);

/**
 * wattr_latency_percentile() - the duration that some part of the calls did not exceed
 * @latency: the histogram
 * @percent: 50 for the median, or 100 for the longest call
 *
 * Return: the middle of that call's bucket, which is within 8 % of the truth; or 0 without calls.
 */
uint64_t wattr_latency_percentile(struct wattr_latency latency, double percent);

/**
 * wattr_snapshot_add_timed_work() - wattr_snapshot_add_work(), with a histogram to add too
 * @snapshot: the snapshot
 * @work: as for wattr_snapshot_add_work()
 * @counters: likewise
 * @count: likewise
 * @latency: is copied
 *
 * Return: as for wattr_snapshot_add_work(); -EINVAL also for a bucket that does not exist.
 */
int wattr_snapshot_add_timed_work(struct wattr_snapshot *snapshot, const struct wattr_work *work,
				  const uint64_t *counters, size_t count,
				  struct wattr_latency latency);

/* As wattr_snapshot_sort(), by wattr_latency_percentile(). */
void wattr_snapshot_sort_by_percentile(struct wattr_snapshot *snapshot, double percent);

/**
 * struct wattr_slow_call - one call, and where its time went
 * @work: whose it was; it has no birth
 * @id: as given to wattr_call_end(), or empty.  It may hold any bytes
 * @ended_at_ns: CLOCK_REALTIME
 * @duration_ns: the sum of @cpu_ns, @runqueue_ns, @blocked_ns and @throttled_ns
 * @cpu_ns: on a CPU, with any interrupts and stolen time meanwhile
 * @runqueue_ns: waiting for one
 * @blocked_ns: asleep, or paused
 * @throttled_ns: asleep for a budget
 * @io_wait_ns: a part of @blocked_ns
 * @paused_ns: another part: see wattr_call_pause()
 * @causes: estimates, as a snapshot's own are; their victim is @work
 * @nr_causes: how many
 * @flags: with WATTR_CALL_NO_PARTS, only the duration is known, and the other times are 0
 */
struct wattr_slow_call {
	struct wattr_work work;
	const char *id;
	uint64_t ended_at_ns;
	uint64_t duration_ns;
	uint64_t cpu_ns;
	uint64_t runqueue_ns;
	uint64_t blocked_ns;
	uint64_t throttled_ns;
	uint64_t io_wait_ns;
	uint64_t paused_ns;
	const struct wattr_cause_info *causes;
	size_t nr_causes;
	unsigned int flags;
};

/*
 * A snapshot has slow calls if it was taken with WATTR_DUMP_SLOW_CALLS, and a diff has those that
 * ended in between.  WATTR_FIGURE_SLOW_CALLS also counts those that were not kept.
 */
size_t wattr_snapshot_slow_call_count(const struct wattr_snapshot *snapshot);
const struct wattr_slow_call *wattr_snapshot_slow_call(const struct wattr_snapshot *snapshot,
						       size_t index);

/**
 * wattr_snapshot_add_slow_call() - add a copy of a call
 * @snapshot: the snapshot
 * @call: its works are taken as by wattr_snapshot_add_work()
 *
 * Return: 0, or -EINVAL for an unknown flag or an id that is too long.
 */
int wattr_snapshot_add_slow_call(struct wattr_snapshot *snapshot,
				 const struct wattr_slow_call *call);

#ifdef __cplusplus
}
#endif

#endif
