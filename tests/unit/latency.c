// SPDX-License-Identifier: GPL-2.0-or-later
/* Histograms and slow calls in snapshots, and the calls that a step of the history keeps. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "backlog.h"
#include "dump.h"
#include "duration.h"

static struct dump dump;

static int compare_numbers(const void *left, const void *right)
{
	return (*(const uint64_t *)left > *(const uint64_t *)right) -
	       (*(const uint64_t *)left < *(const uint64_t *)right);
}

static void add_call(struct wattr_snapshot *snapshot, wattr_tag_t tag, uint64_t ns)
{
	struct wattr_latency one = { wattr_latency_bucket(ns), 1, &(uint64_t){ 1 } };

	ck_assert_int_eq(wattr_snapshot_add_timed_work(snapshot, &(struct wattr_work){ .tag = tag },
						       NULL, 0, one),
			 0);
}

static void expect_near(uint64_t actual, uint64_t expected)
{
	ck_assert_double_eq_tol(actual, expected, expected * 0.08);
}

/* The calls are spread over 50 rows, from 10 microseconds to an hour, and then summed again. */
UNIT_LOOP_TEST(percentiles_of_any_sum_are_within_8_percent_of_the_sorted_calls, 1, 60)
{
	uint64_t seed = _i, ns[2000];
	size_t count = 1 + unit_random(&seed) % 2000;
	struct wattr_snapshot *snapshot;
	struct wattr_latency all;

	ck_assert_int_eq(wattr_snapshot_new("db1", &snapshot), 0);
	for (size_t i = 0; i < count; i++) {
		ns[i] = 1e4 * pow(3.6e8, unit_random(&seed) % 10000 / 1e4);
		add_call(snapshot, 1 + i % 50, ns[i]);
	}
	qsort(ns, count, sizeof(*ns), compare_numbers);
	wattr_snapshot_sort_by_percentile(snapshot, 100);
	expect_near(
		wattr_latency_percentile(wattr_row_latency(wattr_snapshot_row(snapshot, 0)), 100),
		ns[count - 1]);
	wattr_snapshot_keep_top(snapshot, 0);
	all = wattr_row_latency(wattr_snapshot_row(snapshot, 0));
	expect_near(wattr_latency_percentile(all, 50), ns[(count + 1) / 2 - 1]);
	expect_near(wattr_latency_percentile(all, 99), ns[(99 * count + 99) / 100 - 1]);
	wattr_snapshot_free(snapshot);
}

UNIT_TEST(a_second_is_the_end_of_a_bucket_and_no_calls_have_no_percentile)
{
	ck_assert_uint_eq(wattr_latency_start_ns(100), NS_PER_SECOND);
	ck_assert_uint_eq(wattr_latency_bucket(NS_PER_SECOND), 99);
	ck_assert_uint_eq(wattr_latency_bucket(NS_PER_SECOND + 1), 100);
	ck_assert_uint_eq(wattr_latency_bucket(0), 0);
	ck_assert_uint_eq(wattr_latency_bucket(UINT64_MAX), WATTR_LATENCY_BUCKETS - 1);
	ck_assert_uint_eq(wattr_latency_percentile((struct wattr_latency){}, 50), 0);
}

static void dump_slow_call(uint64_t birth, struct wattr_call_end call)
{
	struct wattr_slow_call_record record = {
		{ WATTR_RECORD_SLOW_CALL }, birth, .call = call, .nr_parties = 2
	};
	struct wattr_call_party own = { .root = 7, .cgroup_bytes = 11 };
	struct wattr_call_party culprit = { 5, .is_command = 1, .label_bytes = 32 };

	dump_record(&dump, &record, sizeof(record));
	dump_extend(&dump, &own, sizeof(own));
	dump_extend(&dump, "/db.service", 11);
	dump_extend(&dump, &culprit, sizeof(culprit));
	dump_extend(&dump, &(struct wattr_label){ 1, 7, 4 }, sizeof(struct wattr_label));
	dump_extend(&dump, "commandgzip", 11);
}

UNIT_TEST(parts_add_up_even_if_two_clocks_disagree_a_little)
{
	const struct wattr_slow_call *call;
	struct wattr_snapshot *snapshot;

	dump_start(&dump, (struct wattr_host_record){});
	dump_slow_call(1, (struct wattr_call_end){ 1000, { 100, 200, 300, 50 }, 25 });
	dump_slow_call(2, (struct wattr_call_end){ 1000, { 5, 1000 } });
	dump_slow_call(3, (struct wattr_call_end){ 1000, { UINT64_MAX, 2 } });
	snapshot = dump_parse(&dump);

	call = wattr_snapshot_slow_call(snapshot, 0);
	ck_assert_uint_eq(call->cpu_ns, 325);
	ck_assert_uint_eq(call->blocked_ns, 525);
	ck_assert_str_eq(wattr_snapshot_work_label(snapshot, &call->work, "unit"), "db.service");
	ck_assert_uint_eq(call->causes[0].culprit.tag, hash(0, "command", "gzip"));
	call = wattr_snapshot_slow_call(snapshot, 1);
	ck_assert_uint_eq(call->cpu_ns + call->runqueue_ns + call->blocked_ns, 1000);
	ck_assert_uint_eq(wattr_snapshot_slow_call(snapshot, 2)->flags, WATTR_CALL_NO_PARTS);
	wattr_snapshot_free(snapshot);
}

UNIT_LOOP_TEST(a_damaged_record_is_refused_or_read_within_its_bounds, 1, 30)
{
	struct wattr_latency_record latency = { { WATTR_RECORD_LATENCY }, 1, 0, 190, 10 };
	struct wattr_snapshot *snapshot;
	uint64_t seed = _i;

	for (int round = 0; round < 200; round++) {
		size_t start, at;
		int err;

		dump_start(&dump, (struct wattr_host_record){});
		dump_row(&dump, (struct dump_row){ 1, 0, 7 });
		start = dump.bytes;
		dump_record(&dump, &latency, sizeof(latency));
		dump_extend(&dump, (uint64_t[10]){ 1, 2, 3 }, sizeof(uint64_t[10]));
		dump_slow_call(1, (struct wattr_call_end){ 1000, .id_bytes = 64 });
		at = start + unit_random(&seed) % (dump.bytes - start);
		dump.data[at] = (char)unit_random(&seed);
		err = wattr_snapshot_parse(dump.data, dump.bytes, &snapshot);
		ck_assert(!err || err == -EBADMSG);
		if (!err)
			wattr_snapshot_free(snapshot);
	}
}

static wattr_tag_t name(struct span *span, wattr_tag_t parent, const char *key, int number)
{
	char value[16];

	snprintf(value, sizeof(value), "%d", number);
	wattr_snapshot_add_name(span->snapshot, hash(parent, key, value), parent, key, value);
	return hash(parent, key, value);
}

/* Tenant 0 floods with a new query each time.  The others are less slow, and have one call each. */
UNIT_TEST(a_step_keeps_each_tenants_only_call_and_the_slowest_of_a_flood)
{
	struct span span = span_new("db1"), stored = span_new("db1");
	wattr_tag_t database = name(&span, 0, "database", 1);
	const struct wattr_slow_call *call;
	struct step_data data;
	size_t quiet = 0;

	for (int i = 0; i < 3000; i++) {
		int tenant = i % 100 ? 0 : 1 + i;
		struct wattr_slow_call slow = {
			{ .tag = name(&span, name(&span, database, "tenant", tenant), "query", i) },
			tenant ? "quiet" : "flood",
			.duration_ns = tenant ? 1 : 1000 + i,
		};

		ck_assert_int_eq(wattr_snapshot_add_slow_call(span.snapshot, &slow), 0);
	}
	span_add_figure(&span, WATTR_FIGURE_SLOW_CALLS, 5000);
	data = backlog_encode(&span, &(struct cut_limits){ 1000, 5000 });
	step_decode_whole(data, SPAN_STORED, &stored);

	ck_assert_uint_eq(wattr_snapshot_figure(stored.snapshot, WATTR_FIGURE_SLOW_CALLS), 5000);
	ck_assert_uint_eq(wattr_snapshot_slow_call_count(stored.snapshot), CUT_SLOW_CALLS);
	for (size_t i = 0; (call = wattr_snapshot_slow_call(stored.snapshot, i)); i++) {
		quiet += !strcmp(call->id, "quiet");
		ck_assert(call->duration_ns == 1 || call->duration_ns >= 4000 - 171);
		ck_assert_ptr_nonnull(
			wattr_snapshot_label(stored.snapshot, call->work.tag, "query"));
	}
	ck_assert_uint_eq(quiet, 30);
	free(data.bytes);
	span_free(&stored);
	span_free(&span);
}
