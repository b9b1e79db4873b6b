// SPDX-License-Identifier: GPL-2.0-or-later
/* The recorder and the report, on made-up clocks. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compress.h"
#include "recorder.h"
#include "report.h"
#include "unit.h"
#include "zone.h"

#define MINUTE 60
#define HOUR 3600
#define DAY 86400

static const int64_t midnight = 1798156800;
static char *directory;
static struct recorder_options options = RECORDER_DEFAULTS;
static struct recorder *recorder;
static int64_t off_ns; /* of each interval */
static int tags = 5, value_bytes = 8;

static void reopen_recorder(void)
{
	char *error;

	recorder_close(recorder);
	recorder = recorder_open(&options, &error);
	ck_assert_pstr_eq(error, NULL);
}

static void set_up(void)
{
	zone_use("UTC");
	directory = xstrdup("/dev/shm/wattr-history.XXXXXX");
	ck_assert_ptr_nonnull(mkdtemp(directory));
	/* In a container, /dev/shm is small. */
	options.min_free_megabytes = 0;
	options.path = xasprintf("%s/history.db", directory);
	reopen_recorder();
}

static void tear_down(void)
{
	recorder_close(recorder);
	unlink(options.path);
	free(options.path);
	/* Fails if a log is left beside the file. */
	ck_assert_int_eq(rmdir(directory), 0);
	free(directory);
}

/* Its bytes are random, so that compression hardly shrinks a step. */
static void make_value(char *value, uint64_t seed)
{
	for (int i = 0; i < value_bytes; i++)
		value[i] = (char)(1 + unit_random(&seed) % 255);
	value[value_bytes] = '\0';
}

/* Tag N uses N ns each second, and holds as many bytes as seconds have passed since midnight. */
static char *try_interval(int64_t at, int64_t seconds)
{
	struct span span = span_new("db1");
	char *error;

	span_widen(&span, (midnight + at) * NS_PER_SECOND,
		   (midnight + at + seconds) * NS_PER_SECOND);
	span_add_figure(&span, WATTR_FIGURE_ELAPSED_NS, seconds * NS_PER_SECOND);
	span_add_figure(&span, WATTR_FIGURE_OFF_NS, off_ns);
	for (int n = 1; n <= tags; n++) {
		uint64_t counters[WATTR_NR_COUNTERS] = { n * seconds };
		char value[WATTR_MAX_VALUE_BYTES + 1];
		wattr_tag_t tag;

		counters[WATTR_MEMORY_BYTES] = llabs(at + seconds);
		make_value(value, n);
		wattr_tag_hash(0, "query", value, &tag);
		wattr_snapshot_add_name(span.snapshot, tag, 0, "query", value);
		wattr_snapshot_add_row(span.snapshot, NULL, 0, tag, 0, 0, counters,
				       WATTR_NR_COUNTERS);
	}
	error = recorder_add(recorder, &span, NULL);
	span_free(&span);
	return error;
}

static void store_intervals(int64_t from, int64_t to, int64_t seconds)
{
	for (; from < to; from += seconds)
		ck_assert_pstr_eq(try_interval(from, seconds), NULL);
}

static struct report report_of(int64_t from, int64_t to)
{
	struct range range = { (midnight + from) * NS_PER_SECOND, (midnight + to) * NS_PER_SECOND };
	struct report report;

	report_open(&report, &(struct report_request){ options.path, range, 0, SPAN_ALL });
	ck_assert_pstr_eq(report_close(&report), NULL);
	return report;
}

/* How many seconds of the tags' work a span holds. */
static int64_t seconds_in(const struct span *span)
{
	uint64_t cpu_ns = wattr_snapshot_total(span->snapshot, WATTR_CPU_NS);
	int64_t seconds =
		wattr_snapshot_figure(span->snapshot, WATTR_FIGURE_ELAPSED_NS) / NS_PER_SECOND;

	ck_assert_uint_eq(cpu_ns, seconds * tags * (tags + 1) / 2);
	return seconds;
}

static int64_t seconds_between(int64_t from, int64_t to)
{
	struct report report = report_of(from, to);
	int64_t seconds = seconds_in(&report.sum);

	report_free(&report);
	return seconds;
}

static int64_t seconds_in_tier(enum tier tier, int64_t end)
{
	struct database database;
	struct step *steps;
	struct span sum = span_new("db1");
	int64_t seconds;
	size_t count;

	database_open(&database, options.path, false);
	steps = database_steps(&database, tier, 0, end * NS_PER_SECOND, &count);
	for (size_t i = 0; i < count; i++)
		plan_add_step(&database, &steps[i], (struct step_filter){ SPAN_ALL }, &sum);
	ck_assert_pstr_eq(database_close(&database), NULL);
	seconds = seconds_in(&sum);
	span_free(&sum);
	free(steps);
	return seconds;
}

UNIT_TEST(totals_are_the_same_in_every_tier_through_cuts_and_restarts)
{
	options.limits.rows = options.limits.totals = 3;
	for (int64_t at = 0; at < HOUR + 5 * MINUTE; at += 650) {
		store_intervals(at, at + 650, 10);
		reopen_recorder();
	}
	for (int tier = 0; tier < TIER_DAYS; tier++)
		ck_assert_int_eq(seconds_in_tier(tier, HOUR), HOUR);
}

UNIT_TEST(each_tier_expires_steps_after_its_retention)
{
	store_intervals(0, 339 * DAY, DAY);
	store_intervals(339 * DAY, 402 * DAY, 4 * HOUR);
	store_intervals(402 * DAY, 405 * DAY, 10 * MINUTE);
	ck_assert_int_eq(seconds_in_tier(TIER_INTERVALS, 999 * DAY), 2 * HOUR);
	ck_assert_int_eq(seconds_in_tier(TIER_MINUTES, 999 * DAY), 2 * DAY - 10 * MINUTE);
	ck_assert_int_eq(seconds_in_tier(TIER_HOURS, 999 * DAY), 62 * DAY - HOUR);
	ck_assert_int_eq(seconds_in_tier(TIER_DAYS, 999 * DAY), 399 * DAY);
	ck_assert_int_eq(seconds_between(-DAY, 999 * DAY), 400 * DAY);
}

UNIT_TEST(any_range_is_answered_by_the_finest_steps_left_and_neighbours_add_up)
{
	uint64_t random = 1;

	options.keep_ns[TIER_INTERVALS] = 10 * NS_PER_MINUTE;
	options.keep_ns[TIER_MINUTES] = 90 * NS_PER_MINUTE;
	store_intervals(0, 3 * HOUR, 20);
	ck_assert_int_eq(seconds_between(3 * HOUR - 100, 3 * HOUR - 40), 60);
	ck_assert_int_eq(seconds_between(2 * HOUR + 50, 2 * HOUR + 190), 120);
	ck_assert_int_eq(seconds_between(10 * MINUTE, 11 * MINUTE), HOUR);
	for (int i = 0; i < 50; i++) {
		int64_t cut = HOUR + unit_random(&random) % (2 * HOUR - MINUTE);

		ck_assert_int_eq(seconds_between(0, cut) + seconds_between(cut, DAY), 3 * HOUR);
	}
}

UNIT_TEST(memory_is_the_level_at_the_end)
{
	store_intervals(0, 2 * HOUR, 30);
	for (int64_t end = HOUR; end <= 2 * HOUR; end += 15 * MINUTE) {
		struct report report = report_of(0, end);

		ck_assert_uint_eq(wattr_snapshot_total(report.sum.snapshot, WATTR_MEMORY_BYTES),
				  tags * end);
		report_free(&report);
	}
}

UNIT_TEST(a_gap_stays_exact_when_only_hours_are_left)
{
	struct report report;

	options.keep_ns[TIER_INTERVALS] = options.keep_ns[TIER_MINUTES] = NS_PER_MINUTE;
	store_intervals(0, 610, 10);
	store_intervals(650, 710, 10);
	store_intervals(710, 710 + 3 * HOUR, 10 * MINUTE);
	report = report_of(0, HOUR);
	ck_assert_uint_eq(report.plan.nr_steps, 2);
	ck_assert_uint_eq(report.plan.nr_gaps, 1);
	ck_assert_int_eq(report.plan.gaps[0].from_ns, (midnight + 610) * NS_PER_SECOND);
	ck_assert_int_eq(report.plan.gaps[0].to_ns, (midnight + 650) * NS_PER_SECOND);
	report_free(&report);
}

static void expect_off_gap(const struct gap *gap, int64_t from, int64_t to, int64_t ns)
{
	ck_assert_int_eq(gap->cause, GAP_OFF);
	ck_assert_int_eq(gap->from_ns, (midnight + from) * NS_PER_SECOND);
	ck_assert_int_eq(gap->to_ns, (midnight + to) * NS_PER_SECOND);
	ck_assert_int_eq(gap->off_ns, ns);
}

static void store_off(int64_t from, int64_t to, int64_t ns)
{
	off_ns = ns;
	store_intervals(from, to, 10);
	off_ns = 0;
}

UNIT_TEST(time_switched_off_is_a_gap_of_its_exact_length_in_every_tier)
{
	struct report report;

	store_intervals(0, 100, 10);
	store_off(100, 110, 1);
	store_intervals(110, 200, 10);
	store_off(200, 210, 3 * NS_PER_SECOND);
	store_off(210, 300, 10 * NS_PER_SECOND);
	reopen_recorder();
	store_off(300, 310, 10 * NS_PER_SECOND);
	store_off(310, 320, 4 * NS_PER_SECOND);
	store_intervals(320, HOUR, 10);

	report = report_of(250, 280);
	ck_assert_uint_eq(report.plan.nr_gaps, 1);
	expect_off_gap(&report.plan.gaps[0], 250, 280, 30 * NS_PER_SECOND);
	report_free(&report);
	report = report_of(110, 200);
	ck_assert_uint_eq(report.plan.nr_gaps, 0);
	report_free(&report);

	store_intervals(HOUR, DAY, HOUR);
	store_intervals(DAY, 70 * DAY, DAY);
	report = report_of(0, DAY);
	ck_assert_uint_eq(report.plan.nr_steps, 1);
	ck_assert_uint_eq(report.plan.nr_gaps, 2);
	expect_off_gap(&report.plan.gaps[0], 100, 110, 1);
	expect_off_gap(&report.plan.gaps[1], 200, 320, 107 * NS_PER_SECOND);
	ck_assert_uint_eq(wattr_snapshot_figure(report.sum.snapshot, WATTR_FIGURE_OFF_NS),
			  107 * NS_PER_SECOND + 1);
	report_free(&report);
}

UNIT_LOOP_TEST(a_clock_that_jumps_loses_nothing, 0, 4)
{
	static const int64_t jumps[] = { 400 * DAY, -400 * DAY, -10 * MINUTE, -25 };
	int64_t jump = jumps[_i];

	store_intervals(0, HOUR, 30);
	store_intervals(HOUR + jump, 2 * HOUR + jump, 30);
	store_intervals(2 * HOUR, 3 * HOUR, 30);
	ck_assert_int_eq(seconds_between(-999 * DAY, 999 * DAY), 3 * HOUR);
	ck_assert_int_eq(seconds_between(0, 30 * MINUTE), 30 * MINUTE);
}

UNIT_TEST(at_the_size_limit_detail_goes_and_totals_stay)
{
	struct stat status;

	tags = 100;
	value_bytes = 256;
	options.max_megabytes = 10;
	store_intervals(0, 6 * HOUR, MINUTE);
	ck_assert_int_eq(stat(options.path, &status), 0);
	ck_assert_int_le(status.st_size, 2200000);
	ck_assert_int_eq(seconds_between(0, DAY), 6 * HOUR);
	ck_assert_int_eq(seconds_between(6 * HOUR - 5 * MINUTE, DAY), 5 * MINUTE);
}

static int64_t steps_in_tier(enum tier tier)
{
	struct database database;
	size_t count;

	database_open(&database, options.path, false);
	free(database_steps(&database, tier, 0, INT64_MAX, &count));
	ck_assert_pstr_eq(database_close(&database), NULL);
	return count;
}

/* A restart empties the log into the file. */
static int64_t file_bytes(void)
{
	struct stat status;

	reopen_recorder();
	ck_assert_int_eq(stat(options.path, &status), 0);
	return status.st_size;
}

/* Steps of 5 kB, in 2 MB: the days alone would fill it. */
UNIT_TEST(at_the_size_limit_each_tier_keeps_a_floor)
{
	const int64_t end = 400 * DAY + 3 * HOUR + 5 * MINUTE;

	tags = 18;
	value_bytes = 256;
	options.max_megabytes = 10;
	store_intervals(0, 100 * DAY, DAY);
	ck_assert(!recorder_status(recorder).is_at_max);
	store_intervals(100 * DAY, 397 * DAY, DAY);
	store_intervals(397 * DAY, 400 * DAY, HOUR);
	store_intervals(400 * DAY, end - 10 * MINUTE, MINUTE);
	store_intervals(end - 10 * MINUTE, end, 10);
	ck_assert(recorder_status(recorder).is_at_max);
	ck_assert_int_le(file_bytes(), 2000000);
	ck_assert_int_eq(seconds_between(end - 330, end - 320), 10);
	ck_assert_int_ge(steps_in_tier(TIER_MINUTES), 40);
	ck_assert_int_ge(steps_in_tier(TIER_HOURS), 40);
	ck_assert_int_ge(steps_in_tier(TIER_DAYS), 150);

	options.max_megabytes = 100;
	store_intervals(end, end + 2 * HOUR, HOUR);
	ck_assert(!recorder_status(recorder).is_at_max);
}

UNIT_TEST(on_a_low_disk_the_file_stops_growing_and_keeps_every_day)
{
	const int64_t start = 100 * DAY + 12 * HOUR, end = start + 2 * DAY;
	int64_t bytes;

	store_intervals(0, 80 * DAY, DAY);
	store_intervals(80 * DAY, 100 * DAY, HOUR);
	store_intervals(100 * DAY, start - HOUR, MINUTE);
	store_intervals(start - HOUR, start, 10);
	bytes = file_bytes();
	/* No disk has an exabyte free. */
	options.min_free_megabytes = 1000000000000;
	for (int64_t at = start; at < end; at += 12 * HOUR) {
		store_intervals(at, at + 12 * HOUR, MINUTE);
		ck_assert(recorder_status(recorder).disk_is_low);
		ck_assert_int_le(file_bytes(), bytes);
	}
	ck_assert_int_eq(steps_in_tier(TIER_DAYS), 102);
	ck_assert_int_eq(seconds_between(0, end), end);
	ck_assert_int_eq(seconds_between(end - 5 * HOUR - MINUTE, end - 5 * HOUR), MINUTE);

	options.min_free_megabytes = 0;
	store_intervals(end, end + DAY, MINUTE);
	ck_assert(!recorder_status(recorder).disk_is_low);
	ck_assert_int_gt(file_bytes(), bytes);
}

UNIT_TEST(on_a_low_disk_a_new_history_still_gets_its_floors)
{
	options.min_free_megabytes = 1000000000000;
	store_intervals(0, 70 * DAY, DAY);
	store_intervals(70 * DAY, 70 * DAY + HOUR, 10);
	ck_assert_int_eq(seconds_between(0, 70 * DAY), 70 * DAY);
	ck_assert_int_eq(steps_in_tier(TIER_DAYS), 69);
	ck_assert_int_eq(seconds_between(70 * DAY + 46 * MINUTE, 70 * DAY + 46 * MINUTE + 10), 10);
	ck_assert_int_le(steps_in_tier(TIER_INTERVALS), 91);
}

UNIT_TEST(intervals_wait_for_a_full_disk)
{
	struct rlimit limit, none;
	int failures = 0;

	store_intervals(0, 5 * MINUTE, 10);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &none);
	limit = (struct rlimit){ 1, none.rlim_max };
	/* Check writes to a file at each assertion. */
	setrlimit(RLIMIT_FSIZE, &limit);
	for (int64_t at = 5 * MINUTE; at < 10 * MINUTE; at += 10) {
		char *error = try_interval(at, 10);

		failures += error != NULL;
		free(error);
	}
	setrlimit(RLIMIT_FSIZE, &none);
	ck_assert_int_eq(failures, 30);
	ck_assert_int_eq(seconds_between(0, DAY), 5 * MINUTE);
	store_intervals(10 * MINUTE, 11 * MINUTE, 10);
	ck_assert_int_eq(seconds_between(0, DAY), 11 * MINUTE);
	ck_assert_int_eq(seconds_in_tier(TIER_MINUTES, DAY), 10 * MINUTE);
}

UNIT_TEST(intervals_that_outgrow_their_memory_are_joined_and_not_dropped)
{
	char *path = options.path;

	tags = 1000;
	value_bytes = 256;
	/* A directory in the file's place fails every write. */
	ck_assert_int_eq(unlink(path), 0);
	ck_assert_int_eq(mkdir(path, 0700), 0);
	for (int64_t at = 0; at < 200; at += 10) {
		char *error = try_interval(at, 10);

		ck_assert_ptr_nonnull(error);
		free(error);
	}
	ck_assert_int_eq(rmdir(path), 0);
	store_intervals(200, 210, 10);
	ck_assert_int_eq(seconds_between(0, DAY), 210);
}

UNIT_TEST(a_reader_cannot_grow_the_log_past_the_limit_and_nothing_is_lost)
{
	struct stat file, log;
	struct database reader;
	int64_t at = 10;
	char *error = NULL;

	tags = 1000;
	value_bytes = 256;
	options.max_megabytes = 12;
	store_intervals(0, at, 10);
	database_open(&reader, options.path, false);
	for (; !error && at < HOUR; at += 10)
		error = try_interval(at, 10);
	ck_assert_ptr_nonnull(strstr(error ?: "", "a reader keeps it open"));
	ck_assert_int_eq(stat(options.path, &file), 0);
	ck_assert_int_eq(stat(database_log_path(&reader), &log), 0);
	ck_assert_int_le(file.st_size + log.st_size, 12000000);
	ck_assert_pstr_eq(database_close(&reader), NULL);
	store_intervals(at, at + 10, 10);
	ck_assert_int_eq(seconds_between(0, DAY), at + 10);
	free(error);
}

UNIT_TEST(a_flood_of_texts_keeps_only_the_latest)
{
	struct report report;

	/* That leaves room for 610 texts. */
	options.max_megabytes = 10;
	for (int at = 0; at < 4; at++) {
		struct span span = span_new("db1");

		span_widen(&span, (midnight + at) * NS_PER_SECOND,
			   (midnight + at + 1) * NS_PER_SECOND);
		for (int n = 0; n < 300; n++) {
			char value[32];
			wattr_tag_t tag;

			snprintf(value, sizeof(value), "%d.%d", at, n);
			wattr_tag_hash(0, "query", value, &tag);
			wattr_snapshot_add_name(span.snapshot, tag, 0, "query", value);
			wattr_snapshot_add_text(span.snapshot, "query", value, "SELECT \xff");
		}
		ck_assert_pstr_eq(recorder_add(recorder, &span, NULL), NULL);
		span_free(&span);
	}
	report = report_of(0, MINUTE);
	ck_assert_pstr_eq(wattr_snapshot_text(report.sum.snapshot, "query", "0.299"), NULL);
	ck_assert_pstr_eq(wattr_snapshot_text(report.sum.snapshot, "query", "2.0"), "SELECT \xff");
	report_free(&report);
}

static wattr_tag_t query_of_user(struct span *span, int user)
{
	char value[16];
	wattr_tag_t parent, tag;

	snprintf(value, sizeof(value), "%d", user);
	wattr_tag_hash(0, "user", value, &parent);
	wattr_tag_hash(parent, "query", "1", &tag);
	if (span) {
		wattr_snapshot_add_name(span->snapshot, parent, 0, "user", value);
		wattr_snapshot_add_name(span->snapshot, tag, parent, "query", "1");
	}
	return tag;
}

/* An interval in which each of 300 users has the same label, with one of @distinct texts. */
static void store_users_texts(int at, int first_text, int distinct)
{
	struct span span = span_new("db1");

	span_widen(&span, (midnight + at) * NS_PER_SECOND, (midnight + at + 1) * NS_PER_SECOND);
	for (int n = 0; n < 300; n++) {
		char text[32];

		snprintf(text, sizeof(text), "SELECT %d", first_text + n % distinct);
		wattr_snapshot_add_tag_text(span.snapshot, query_of_user(&span, 300 * at + n),
					    text);
	}
	ck_assert_pstr_eq(recorder_add(recorder, &span, NULL), NULL);
	span_free(&span);
}

static void expect_users_text(int user, const char *expected)
{
	struct report report = report_of(0, MINUTE);
	const struct wattr_name *name =
		wattr_snapshot_find_name(report.sum.snapshot, query_of_user(NULL, user));

	ck_assert_pstr_eq(wattr_name_text(name), expected);
	report_free(&report);
}

UNIT_TEST(tags_keep_their_own_texts_and_equal_ones_count_once)
{
	/* That leaves room for 610 texts. */
	options.max_megabytes = 10;
	for (int at = 0; at < 4; at++)
		store_users_texts(at, 0, 50);
	expect_users_text(7, "SELECT 7");
	expect_users_text(1199, "SELECT 49");

	for (int at = 4; at < 7; at++)
		store_users_texts(at, 1000 * at, 300);
	expect_users_text(7, NULL);
	expect_users_text(1500, "SELECT 5000");
	expect_users_text(2099, "SELECT 6299");
}

/* With the checksum made right again, the sanitizers watch what follows it. */
UNIT_TEST(a_damaged_compressed_step_is_refused_without_a_crash)
{
	const struct step_filter everything = { SPAN_ALL };
	struct step_data plain, data;
	struct report report;
	uint64_t random = 3;

	store_intervals(0, 10, 10);
	report = report_of(0, 10);
	plain = step_encode(&report.sum);
	data = compress_step(plain);
	for (size_t i = 0; i < data.size - STEP_CHECKSUM_BYTES; i++) {
		struct step_data copy = { xcalloc(data.size, 1), data.size - STEP_CHECKSUM_BYTES };
		struct span back = span_new("db1");
		int err;

		memcpy(copy.bytes, data.bytes, data.size);
		copy.bytes[i] ^= 1 + unit_random(&random) % 255;
		ck_assert_int_eq(compress_decode(copy.bytes, data.size, everything, &back),
				 -EBADMSG);
		ck_assert_int_eq(compress_decode(data.bytes, i, everything, &back), -EBADMSG);
		ck_assert_uint_eq(wattr_snapshot_row_count(back.snapshot), 0);
		step_append_checksum(&copy);
		err = compress_decode(copy.bytes, copy.size, everything, &back);
		ck_assert(!err || err == -EBADMSG);
		span_free(&back);
		free(copy.bytes);
	}
	free(plain.bytes);
	free(data.bytes);
	report_free(&report);
}

UNIT_FIXTURE(set_up, tear_down)
