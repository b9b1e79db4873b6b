// SPDX-License-Identifier: GPL-2.0-or-later
/* Cutting a span to size, storing it as a step, and naming a range of time. */
#include <errno.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "range.h"
#include "step.h"
#include "alloc.h"
#include "cut.h"
#include "duration.h"
#include "label.h"
#include "timestamp.h"
#include "unit.h"

#define TENANTS 7

static const struct step_filter everything = { SPAN_ALL };

static wattr_tag_t child(struct span *span, wattr_tag_t parent, const char *key, uint64_t number)
{
	char value[LABEL_SHORT_BYTES];
	wattr_tag_t tag;

	ck_assert_int_eq(wattr_tag_hash(parent, key, label_number(value, number), &tag), 0);
	ck_assert_int_eq(wattr_snapshot_add_name(span->snapshot, tag, parent, key, value), 0);
	return tag;
}

static void add(struct span *span, uid_t uid, wattr_tag_t tag, unsigned int flags, uint64_t cpu_ns)
{
	ck_assert_int_eq(
		wattr_snapshot_add_row(span->snapshot, NULL, uid, tag, 0, flags, &cpu_ns, 1), 0);
}

static uint64_t cpu_where(const struct span *span, const char *key, uint64_t number)
{
	const struct wattr_row *row;
	char wanted[LABEL_SHORT_BYTES];
	uint64_t sum = 0;

	label_number(wanted, number);
	for (size_t i = 0; (row = wattr_snapshot_row(span->snapshot, i)); i++)
		if (!strcmp(wattr_snapshot_label(span->snapshot, wattr_row_tag(row), key) ?: "",
			    wanted))
			sum += wattr_row_counter(row, WATTR_CPU_NS);
	return sum;
}

UNIT_LOOP_TEST(a_cut_keeps_the_busiest_rows_and_each_tenants_total, 0, 4)
{
	uint64_t random = _i, expected[TENANTS] = {}, users = 1 + _i * 10;
	struct span span = span_new("db1"), cut;

	for (uint64_t query = 1; query <= 500; query++) {
		uint64_t tenant = unit_random(&random) % TENANTS;
		wattr_tag_t user = child(&span, child(&span, 0, "tenant", tenant), "user",
					 unit_random(&random) % users);

		add(&span, 0, child(&span, user, "query", query), 0, query * 1000);
		expected[tenant] += query * 1000;
	}
	cut = cut_span(&span, &(struct cut_limits){ 40, 11, cut_default_keys, 1 });
	ck_assert_uint_le(wattr_snapshot_row_count(cut.snapshot), 40 + 11);
	for (uint64_t query = 1; query <= 500; query++)
		ck_assert_uint_eq(cpu_where(&cut, "query", query), query > 460 ? query * 1000 : 0);
	for (int tenant = 0; tenant < TENANTS; tenant++)
		ck_assert_uint_eq(cpu_where(&cut, "tenant", tenant), expected[tenant]);
	span_free(&cut);
	span_free(&span);
}

UNIT_TEST(a_cut_is_bounded_however_many_owners_there_are)
{
	struct span span = span_new("db1"), cut;

	for (uid_t uid = 1; uid <= 1000; uid++)
		add(&span, uid, 42, 0, uid);
	cut = cut_span(&span, &(struct cut_limits){ 8, 3, cut_default_keys, 1 });
	ck_assert_uint_eq(wattr_snapshot_row_count(cut.snapshot), 8 + 3);
	ck_assert_uint_eq(wattr_snapshot_total(cut.snapshot, WATTR_CPU_NS), 500500);
	span_free(&cut);
	span_free(&span);
}

UNIT_TEST(a_cut_keeps_the_names_of_dropped_rows)
{
	struct span span = span_new("db1"), cut;
	wattr_tag_t cheap = child(&span, 0, "query", 0);

	add(&span, 0, cheap, 0, 1);
	for (int query = 1; query <= 150; query++)
		add(&span, 0, child(&span, 0, "query", query), 0, 1000);
	cut = cut_span(&span, &(struct cut_limits){ 100, 26, cut_default_keys, 1 });
	ck_assert_uint_eq(cpu_where(&cut, "query", 0), 0);
	ck_assert_pstr_eq(wattr_snapshot_label(cut.snapshot, cheap, "query"), "0x0");
	span_free(&cut);
	span_free(&span);
}

static struct span random_span(uint64_t random)
{
	static const char *const keys[] = { "a", "tenant", "query" };
	static const unsigned int flags[] = { 0, 0, WATTR_ROW_OTHER, WATTR_ROW_REST };
	static const uid_t owners[] = { 0, 105, WATTR_UID_ANY - 1, WATTR_UID_ANY };
	struct span span = span_new("db1");

	for (int row = 0; row < 30; row++) {
		wattr_tag_t tag = row % 5 ? 0 : unit_random(&random);
		uint64_t counters[WATTR_MAX_COUNTERS];

		for (uint64_t depth = unit_random(&random) % 4; depth; depth--)
			tag = child(&span, tag, keys[unit_random(&random) % 3],
				    unit_random(&random) % 3);
		for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
			counters[i] = unit_random(&random) >> 6 >> unit_random(&random) % 64;
		wattr_snapshot_add_row(span.snapshot, NULL, owners[unit_random(&random) % 4], tag,
				       0, flags[unit_random(&random) % 4], counters,
				       ARRAY_SIZE(counters));
	}
	for (int i = 0; wattr_figure_describe(i); i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_STORED)
			span_add_figure(&span, i, unit_random(&random));
	for (int i = 0; i < NR_ENERGY_FIGURES; i++)
		span.energy[i] = unit_random(&random);
	return span;
}

UNIT_LOOP_TEST(a_step_reads_back_as_it_was, 0, 8)
{
	struct span span = random_span(_i), back = span_new("db1");
	struct step_data data = step_encode(&span);
	const struct wattr_row *row;

	ck_assert_int_eq(step_decode(data.bytes, data.size, everything, &back), 0);
	ck_assert_mem_eq(back.energy, span.energy, sizeof(span.energy));
	for (int i = 0; wattr_figure_describe(i); i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_STORED)
			ck_assert_uint_eq(wattr_snapshot_figure(back.snapshot, i),
					  wattr_snapshot_figure(span.snapshot, i));
	ck_assert_uint_eq(wattr_snapshot_row_count(back.snapshot),
			  wattr_snapshot_row_count(span.snapshot));
	for (size_t i = 0; (row = wattr_snapshot_row(span.snapshot, i)); i++) {
		const struct wattr_row *twin = wattr_snapshot_row(back.snapshot, i);
		char *expected = label_row(span.snapshot, row),
		     *actual = label_row(back.snapshot, twin);

		ck_assert_str_eq(actual, expected);
		ck_assert_uint_eq(wattr_row_uid(twin), wattr_row_uid(row));
		for (int counter = 0; wattr_counter_describe(counter); counter++)
			ck_assert_uint_eq(wattr_row_counter(twin, counter),
					  wattr_row_counter(row, counter));
		free(expected);
		free(actual);
	}
	free(data.bytes);
	span_free(&span);
	span_free(&back);
}

/* With the checksum made right again, the sanitizers watch the decoder itself. */
UNIT_TEST(a_corrupted_step_is_refused_without_a_crash)
{
	struct span span = random_span(1);
	struct step_data data = step_encode(&span);
	unsigned char *copy = xcalloc(data.size, 1);
	uint64_t random = 2, checksum;

	for (size_t i = 0; i < data.size; i++) {
		struct span back = span_new("db1");
		int err;

		memcpy(copy, data.bytes, data.size);
		copy[i] ^= 1 + unit_random(&random) % 255;
		ck_assert_int_eq(step_decode(copy, data.size, everything, &back), -EBADMSG);
		ck_assert_int_eq(step_decode(data.bytes, i, everything, &back), -EBADMSG);
		checksum = htole64(XXH3_64bits(copy, data.size - 8));
		memcpy(copy + data.size - 8, &checksum, 8);
		err = step_decode(copy, data.size, everything, &back);
		ck_assert(!err || err == -EBADMSG);
		span_free(&back);
	}
	free(copy);
	free(data.bytes);
	span_free(&span);
}

/* At 09:30 on 1 March in a zone one hour east. */
static const char *const ranges[][4] = {
	{ "90m", "now", "2027-03-01T07:00:00.000Z", "2027-03-01T08:30:00.000Z" },
	{ "2d", "-1h", "2027-02-27T08:30:00.000Z", "2027-03-01T07:30:00.000Z" },
	{ "03:10", "3:20", "2027-03-01T02:10:00.000Z", "2027-03-01T02:20:00.000Z" },
	{ "23:50", "00:10", "2027-02-28T22:50:00.000Z", "2027-02-28T23:10:00.000Z" },
	{ "09:00", "10:00", "2027-03-01T08:00:00.000Z", "2027-03-01T09:00:00.000Z" },
	{ "yesterday", "today", "2027-02-27T23:00:00.000Z", "2027-02-28T23:00:00.000Z" },
	{ "yesterday 03:10", "03:11", "2027-02-28T02:10:00.000Z", "2027-02-28T02:11:00.000Z" },
	{ "2026-12-25 03:10", "2026-12-25T04:00:00Z", "2026-12-25T02:10:00.000Z",
	  "2026-12-25T04:00:00.000Z" },
	{ NULL, "03:10", "2027-03-01T01:10:00.000Z", "2027-03-01T02:10:00.000Z" },
	{ "20261225", "20261226", "2026-12-24T23:00:00.000Z", "2026-12-25T23:00:00.000Z" },
	{ "all", "1798168200", "1970-01-01T00:00:00.000Z", "2026-12-25T03:10:00.000Z" },
};

UNIT_LOOP_TEST(a_range_is_read_as_people_say_it, 0, ARRAY_SIZE(ranges))
{
	char text[TIMESTAMP_BYTES];
	struct range range;

	setenv("TZ", "CET-1", 1);
	tzset();
	ck_assert_pstr_eq(
		range_parse(ranges[_i][0], ranges[_i][1], 1803889800 * NS_PER_SECOND, &range),
		NULL);
	ck_assert_str_eq(timestamp_format(text, range.from_ns), ranges[_i][2]);
	ck_assert_str_eq(timestamp_format(text, range.to_ns), ranges[_i][3]);
}
