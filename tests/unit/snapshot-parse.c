// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>

#include "dump.h"

#define ACME hash(0, "tenant", "acme")
#define Q7 hash(ACME, "query", "q7")

static struct dump dump;

/* Children before their parents, since a dump has no order. */
static void dump_tenant(void)
{
	dump_start(&dump,
		   (struct wattr_host_record){
			   .load_id = 9, .idle_ns = 77, .cpus = 4, .max_children = { 0, 50 } });
	dump_row(&dump, (struct dump_row){ 4, 3, Q7, "query", "q7", { 100, 2 }, .uid = 105 });
	dump_row(&dump, (struct dump_row){ 3, 2, ACME, "tenant", "acme", .other = { 40 }, 105 });
	dump_row(&dump, (struct dump_row){ 2, 1, .other = { 5 }, 105 });
}

static void dump_thread_and_budget(void)
{
	struct wattr_thread_record thread = {
		{ WATTR_RECORD_THREAD }, Q7, 33, 105, 10, 11, WATTR_THREAD_BASE,
		"sixteen letters!",	 'D'
	};
	struct wattr_label label = { hash(7, "job", "gc"), 3, 2 };
	struct wattr_budget_record budget = { { WATTR_RECORD_BUDGET },
					      label.tag,
					      7,
					      { 1, 2 },
					      { 3, 4 },
					      { 5, 6 },
					      { 7, 8 },
					      9,
					      10,
					      11,
					      4,
					      12,
					      sizeof(label) + 8 };

	dump_record(&dump, &thread, sizeof(thread));
	dump_record(&dump, &budget, sizeof(budget));
	dump_extend(&dump, &label, sizeof(label));
	dump_extend(&dump, "jobgc", 5);
}

UNIT_TEST(rows_get_their_paths_and_other_rows_stand_apart)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	struct wattr_snapshot *snapshot;
	const struct wattr_row *row;
	wattr_tag_t root = 1;

	dump_tenant();
	snapshot = dump_parse(&dump);
	ck_assert_uint_eq(wattr_snapshot_row_count(snapshot), 3);
	row = wattr_snapshot_row(snapshot, 0);
	ck_assert_uint_eq(wattr_row_uid(row), 105);
	ck_assert_uint_eq(wattr_row_birth(row), 4);
	ck_assert_uint_eq(wattr_row_counter(row, WATTR_RUNQUEUE_NS), 2);
	ck_assert_uint_eq(cpu_of(snapshot, Q7, 0), 100);
	ck_assert_uint_eq(cpu_of(snapshot, ACME, WATTR_ROW_OTHER), 40);
	ck_assert_uint_eq(cpu_of(snapshot, 0, WATTR_ROW_OTHER), 5);
	ck_assert_uint_eq(wattr_snapshot_total(snapshot, WATTR_CPU_NS), 145);

	ck_assert_uint_eq(wattr_snapshot_path(snapshot, Q7, path, &root), 2);
	ck_assert_uint_eq(root, 0);
	ck_assert_str_eq(wattr_name_key(path[0]), "tenant");
	ck_assert_str_eq(wattr_name_value(path[1]), "q7");
	ck_assert_uint_eq(wattr_snapshot_figure(snapshot, WATTR_FIGURE_IDLE_NS), 77);
	ck_assert_uint_eq(wattr_snapshot_figure(snapshot, WATTR_FIGURE_CPUS), 4);
	ck_assert_uint_eq(wattr_snapshot_max_children(snapshot, 2), 50);
	ck_assert_uint_eq(wattr_snapshot_max_children(snapshot, 0), 0);
	wattr_snapshot_free(snapshot);
}

UNIT_TEST(a_label_with_a_wrong_hash_is_ignored)
{
	struct wattr_snapshot *snapshot;

	dump_tenant();
	/* A made-up tag, a true tag under other words, and true words under the wrong parent. */
	dump_row(&dump, (struct dump_row){ 5, 2, 0x2a, "tenant", "acme", { 1 } });
	dump_row(&dump, (struct dump_row){ 6, 3, Q7, "query", "harmless", { 1 } });
	dump_row(&dump, (struct dump_row){ 7, 3, hash(0, "job", "x"), "job", "x", { 1 } });
	/* What follows a zero byte is part of the value. */
	dump_row(&dump, (struct dump_row){ 8, 2, hash(0, "job", "y"), "job", "y----", { 1 } });
	dump.data[dump.bytes - 4] = '\0';

	snapshot = dump_parse(&dump);
	ck_assert_uint_eq(wattr_snapshot_name_count(snapshot), 2);
	ck_assert_str_eq(wattr_snapshot_label(snapshot, Q7, "query"), "q7");
	ck_assert_uint_eq(cpu_of(snapshot, 0x2a, 0), 1);
	wattr_snapshot_free(snapshot);
}

UNIT_TEST(labels_below_a_bare_tag_join_those_above_it)
{
	wattr_tag_t step = hash(Q7, "step", "scan");
	struct wattr_snapshot *snapshot;

	dump_tenant();
	dump_row(&dump, (struct dump_row){ 6, 5, Q7, .own = { 900 }, .uid = 200 });
	dump_row(&dump, (struct dump_row){ 7, 6, step, "step", "scan", { 1 }, .uid = 200 });
	snapshot = dump_parse(&dump);
	ck_assert_uint_eq(cpu_of(snapshot, Q7, 0), 1000);
	ck_assert_str_eq(wattr_snapshot_label(snapshot, step, "tenant"), "acme");
	wattr_snapshot_free(snapshot);
}

UNIT_TEST(threads_and_budgets_keep_every_field)
{
	const struct wattr_thread_info *thread;
	const struct wattr_budget_info *budget;
	struct wattr_snapshot *snapshot;

	dump_tenant();
	dump_thread_and_budget();
	snapshot = dump_parse(&dump);
	thread = wattr_snapshot_thread(snapshot, 0);
	ck_assert_str_eq(wattr_thread_info_name(thread), "sixteen letters");
	ck_assert(wattr_thread_info_tag(thread) == Q7 &&
		  wattr_thread_info_off_cpu_ns(thread) == 33);
	ck_assert(wattr_thread_info_pid(thread) == 10 && wattr_thread_info_tid(thread) == 11);
	ck_assert(wattr_thread_info_uid(thread) == 105 && wattr_thread_info_state(thread) == 'D');
	ck_assert_ptr_null(wattr_snapshot_thread(snapshot, 1));

	budget = wattr_snapshot_budget(snapshot, 0);
	ck_assert_str_eq(wattr_snapshot_label(snapshot, wattr_budget_info_tag(budget), "job"),
			 "gc");
	ck_assert(wattr_budget_info_rate(budget, 1) == 2 &&
		  wattr_budget_info_burst(budget, 0) == 3);
	ck_assert(wattr_budget_info_used(budget, 1) == 6 && wattr_budget_info_debt(budget, 0) == 7);
	ck_assert(wattr_budget_info_delay_ns(budget) == 9 && wattr_budget_info_paces(budget) == 10);
	ck_assert(wattr_budget_info_uid(budget) == 11 && wattr_budget_info_workers(budget) == 12);
	ck_assert_uint_eq(wattr_budget_info_rate(budget, WATTR_NR_RESOURCES), 0);
	wattr_snapshot_free(snapshot);
}

UNIT_TEST(a_dump_from_a_newer_module_is_read)
{
	struct wattr_row_record row = { { WATTR_RECORD_ROW }, ACME, 3, 2, 0, 40, 6, 4 };
	uint64_t counters[2][40] = { { [WATTR_CPU_NS] = 100, [WATTR_NR_COUNTERS] = 555 },
				     { [WATTR_CPU_NS] = 40, [39] = 555 } };
	struct wattr_record unknown = { 99 };
	struct wattr_snapshot *snapshot;

	dump_start(&dump, (struct wattr_host_record){ .cpus = 4 });
	dump_extend(&dump, "more of the host", 16);
	dump_record(&dump, &unknown, sizeof(unknown));
	dump_extend(&dump, "news", 4);
	dump_record(&dump, &row, sizeof(row));
	dump_extend(&dump, counters, sizeof(counters));
	dump_extend(&dump, "tenantacme", 10);
	dump_extend(&dump, "more of the row", 15);

	snapshot = dump_parse(&dump);
	ck_assert_uint_eq(cpu_of(snapshot, ACME, 0), 100);
	ck_assert_uint_eq(cpu_of(snapshot, ACME, WATTR_ROW_OTHER), 40);
	ck_assert_uint_eq(wattr_snapshot_total(snapshot, wattr_counter_find("energy")), 0);
	ck_assert_str_eq(wattr_snapshot_label(snapshot, ACME, "tenant"), "acme");
	wattr_snapshot_free(snapshot);
}

UNIT_TEST(counters_that_an_older_module_lacks_read_zero)
{
	struct wattr_row_record row = { { WATTR_RECORD_ROW }, ACME, 3, 2, 0, 2, 6, 4 };
	uint64_t counters[2][2] = { { 100, 7 }, { 40, 9 } };
	struct wattr_snapshot *snapshot;

	dump_start(&dump, (struct wattr_host_record){ .cpus = 4 });
	dump_record(&dump, &row, sizeof(row));
	dump_extend(&dump, counters, sizeof(counters));
	dump_extend(&dump, "tenantacme", 10);

	snapshot = dump_parse(&dump);
	ck_assert_uint_eq(cpu_of(snapshot, ACME, 0), 100);
	ck_assert_uint_eq(counter_of(snapshot, ACME, WATTR_ROW_OTHER, WATTR_RUNQUEUE_NS), 9);
	for (unsigned int counter = 2; counter < wattr_counter_count(); counter++)
		ck_assert_uint_eq(wattr_snapshot_total(snapshot, counter), 0);
	ck_assert_str_eq(wattr_snapshot_label(snapshot, ACME, "tenant"), "acme");
	wattr_snapshot_free(snapshot);
}

/* Users' scripts rely on the columns, and their histories on the ids. */
UNIT_TEST(released_counters_keep_their_columns_and_ids)
{
	static const struct {
		const char *key;
		int id;
	} released[] = {
		{ "cpu_ns", 1 },       { "runqueue_ns", 2 },   { "blocked_ns", 3 },
		{ "switches", 4 },     { "sets", 5 },	       { "units", 6 },
		{ "throttled_ns", 7 }, { "memory_bytes", 8 },  { "energy_uj", 0 },
		{ "calls", 9 },	       { "io_wait_ns", 10 },   { "read_bytes", 11 },
		{ "write_bytes", 12 }, { "minor_faults", 13 }, { "major_faults", 14 },
		{ "system_ns", 15 },
	};

	for (size_t column = 0; column < sizeof(released) / sizeof(*released); column++) {
		int counter = wattr_counter_find(released[column].key);

		ck_assert_int_eq(wattr_counter_of_column(column), counter);
		ck_assert_int_eq(wattr_counter_id(counter), released[column].id);
	}
	ck_assert_int_eq(wattr_counter_of_column(wattr_counter_count()), -ENOENT);
	ck_assert_int_eq(wattr_counter_id(wattr_counter_count()), -ENOENT);
}

/* wattrd makes a metric's name by replacing the unit at the end of the key. */
UNIT_TEST(each_counter_has_unique_names_and_a_key_that_ends_in_its_unit)
{
	static const char *const suffixes[] = { [WATTR_UNIT_COUNT] = "",
						[WATTR_UNIT_NS] = "_ns",
						[WATTR_UNIT_BYTES] = "_bytes",
						[WATTR_UNIT_UJ] = "_uj" };

	for (int counter = 0; wattr_counter_describe(counter); counter++) {
		const struct wattr_quantity *quantity = wattr_counter_describe(counter);
		const char *suffix = suffixes[quantity->unit];

		ck_assert_int_eq(wattr_counter_find(quantity->key), counter);
		ck_assert_int_eq(wattr_counter_find(quantity->name), counter);
		ck_assert_str_eq(strchr(quantity->key, 0) - strlen(suffix), suffix);
	}
}

/* From memory of just that size, so that the sanitizer sees a read past the end. */
static int parse_copy(const char *data, size_t bytes)
{
	struct wattr_snapshot *snapshot = NULL, *diff = NULL;
	char *copy = malloc(bytes + 1);
	int err = wattr_snapshot_parse(memcpy(copy + 1, data, bytes), bytes, &snapshot);

	if (!err)
		err = wattr_snapshot_diff(snapshot, snapshot, &diff);
	wattr_snapshot_free(diff);
	wattr_snapshot_free(snapshot);
	free(copy);
	return err;
}

UNIT_TEST(a_malformed_dump_is_refused)
{
	size_t host = sizeof(struct wattr_host_record), whole = 0;

	dump_tenant();
	for (size_t bytes = 0; bytes <= dump.bytes; bytes++)
		whole += parse_copy(dump.data, bytes) != -EBADMSG;
	ck_assert_uint_eq(whole, 4);
	ck_assert_int_eq(parse_copy(dump.data + host, dump.bytes - host), -EBADMSG);

	dump_row(&dump, (struct dump_row){ 4, 3, 1 });
	ck_assert_int_eq(parse_copy(dump.data, dump.bytes), -EBADMSG);
	dump_tenant();
	dump_row(&dump, (struct dump_row){ 8, 8, 1 });
	ck_assert_int_eq(parse_copy(dump.data, dump.bytes), -EBADMSG);
}

UNIT_TEST(a_randomly_damaged_dump_is_read_or_refused)
{
	uint64_t seed = 1;
	int refused = 0;

	for (int round = 0; round < 5000; round++) {
		int err;

		dump_tenant();
		dump_thread_and_budget();
		for (int i = 0; i < 3; i++)
			dump.data[unit_random(&seed) % dump.bytes] = unit_random(&seed);
		err = parse_copy(dump.data, dump.bytes);
		ck_assert(!err || err == -EBADMSG);
		refused += !!err;
	}
	ck_assert_int_gt(refused, 100);
}

UNIT_TEST(huge_values_from_one_user_do_not_spoil_the_snapshot)
{
	struct wattr_snapshot *snapshot;

	dump_tenant();
	dump_row(&dump, (struct dump_row){ 5, 2, 1, .own = { [WATTR_UNITS] = UINT64_MAX - 1 } });
	dump_row(&dump, (struct dump_row){ 6, 2, 2, .own = { [WATTR_UNITS] = 7 } });
	snapshot = dump_parse(&dump);
	ck_assert_uint_eq(wattr_snapshot_total(snapshot, WATTR_UNITS), UINT64_MAX);
	wattr_snapshot_free(snapshot);
}
