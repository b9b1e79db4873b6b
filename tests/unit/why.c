// SPDX-License-Identifier: GPL-2.0-or-later
/* The answer to "why", from snapshots whose rows and causes are given. */
#include "why.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "why-fixture.h"

static char *output;

static FILE *open_output(void)
{
	static size_t size;

	free(output);
	return open_memstream(&output, &size);
}

static const char *answer_as_text(size_t most_causes)
{
	struct why_text text = why_text_new(answer, most_causes);
	FILE *out = open_output();

	for (size_t i = 0; i < text.nr_lines; i++)
		fprintf(out, "%s\n", text.lines[i]);
	why_text_free(&text);
	fclose(out);
	return output;
}

static const char *causes_as_json(void)
{
	struct json_writer json = { open_output(), JSON_ONE_LINE };

	json_begin_object(&json, NULL);
	why_write_json(&json, answer);
	json_end_object(&json);
	fclose(json.out);
	return strstr(output, "\"waited_for\"");
}

/* The samples are 3 : 1 : 1, and add up to 1,000 ms of a wait of 800. */
static void starve_acme(void)
{
	struct wattr_work acme = tagged("tenant=acme");

	add_counter(acme, WATTR_CPU_NS, 200 * MS);
	add_counter(acme, WATTR_RUNQUEUE_NS, 800 * MS);
	blame(acme, WATTR_WAIT_FOR_WORK, tagged("tenant=bolt,query=a"), 199 * MS);
	blame(acme, WATTR_WAIT_FOR_WORK, untagged("/backup.service", "gzip"), 600 * MS);
	blame(acme, WATTR_WAIT_FOR_WORK, tagged("tenant=bolt,query=b"), 201 * MS);
	add_counter(tagged("tenant=zeta"), WATTR_RUNQUEUE_NS, 5000 * MS);
	blame(tagged("tenant=zeta"), WATTR_WAIT_CPU_MAX, acme, 5000 * MS);
}

UNIT_TEST(culprits_are_scaled_to_the_exact_wait_largest_first)
{
	starve_acme();
	ask("tenant", "acme", NULL);
	ck_assert_str_eq(answer_as_text(2),
			 "  800 ms  80.0%  waiting for a CPU\n"
			 "  480 ms  48.0%    behind unit=backup.service,command=gzip\n"
			 "  161 ms  16.1%    behind tenant=bolt,query=b\n"
			 "  159 ms  15.9%    (1 more)\n"
			 "  200 ms  20.0%  on a CPU\n");
	ask("tenant", "zeta", NULL);
	ck_assert_str_eq(causes_as_json(),
			 "\"waited_for\": [{\"labels\": {}, \"cause\": \"cpu.max\", "
			 "\"ns\": 5000000000}], \"woken_by\": []}");
}

UNIT_TEST(a_culprit_has_its_labels_text)
{
	starve_acme();
	ck_assert(!wattr_snapshot_add_text(snapshot, "query", "b", "SELECT $1"));
	ask("tenant", "acme", "query");
	ck_assert_ptr_nonnull(
		strstr(answer_as_text(3), "behind query=b\n                     SELECT $1\n"));
	ck_assert_ptr_nonnull(strstr(causes_as_json(), "\"b\"}, \"text\": \"SELECT $1\""));

	/* The answer shares the snapshot's texts, and an addition to one stays there. */
	ck_assert(!wattr_snapshot_add_text(snapshot, "query", "a", "later"));
	ck_assert_ptr_null(wattr_snapshot_text(answer, "query", "a"));
	ck_assert_str_eq(wattr_snapshot_text(snapshot, "query", "b"), "SELECT $1");
}

static void add_query(const char *labels, const char *text, uint64_t ns)
{
	struct wattr_work work = tagged(labels);

	add_counter(work, WATTR_CPU_NS, ns);
	ck_assert(!wattr_snapshot_add_tag_text(snapshot, work.tag, text));
	blame(tagged("user=victim"), WATTR_WAIT_FOR_WORK, work, ns);
}

/* Of the group with these labels in a roll-up by their keys, of one user's rows or of all. */
static void expect_group_text(const char *only_user, const char *group, const char *expected)
{
	struct wattr_snapshot *groups;
	struct wattr_query *query;

	ck_assert(!wattr_query_new(&query));
	if (only_user)
		ck_assert(!wattr_query_where(query, "user", only_user, 0));
	if (strstr(group, "user="))
		ck_assert(!wattr_query_by(query, "user"));
	ck_assert(!wattr_query_by(query, "query"));
	ck_assert(!wattr_snapshot_rollup(snapshot, query, &groups));
	ck_assert_pstr_eq(label_text(groups, tagged(group).tag), expected);
	wattr_snapshot_free(groups);
	wattr_query_free(query);
}

UNIT_TEST(a_group_has_the_text_of_its_own_busiest_member)
{
	add_counter(tagged("user=victim"), WATTR_RUNQUEUE_NS, 100 * MS);
	add_query("user=ann,query=1", "SELECT ann", 10 * MS);
	add_query("user=bob,query=1", "SELECT bob", 30 * MS);
	add_query("user=cat,query=1", "SELECT cat", 20 * MS);
	add_query("user=dan,query=1", NULL, 40 * MS);

	expect_group_text(NULL, "query=1", "SELECT bob");
	expect_group_text("ann", "query=1", "SELECT ann");
	expect_group_text("dan", "query=1", NULL);
	expect_group_text(NULL, "user=cat,query=1", "SELECT cat");
	expect_group_text(NULL, "user=dan,query=1", NULL);
	ask("user", "victim", "query");
	ck_assert_ptr_nonnull(strstr(causes_as_json(), "\"1\"}, \"text\": \"SELECT bob\""));

	/* A label's text stands for the tags that have none. */
	ck_assert(!wattr_snapshot_add_text(snapshot, "query", "1", "SELECT any"));
	expect_group_text(NULL, "query=1", "SELECT any");
	expect_group_text("ann", "query=1", "SELECT ann");
	ck_assert_int_eq(wattr_snapshot_add_tag_text(snapshot, 42, "bare"), -ENOENT);
}

UNIT_TEST(a_culprit_that_lacks_the_keys_keeps_its_own_name)
{
	starve_acme();
	ask("tenant", "acme", "tenant");
	ck_assert_str_eq(
		causes_as_json(),
		"\"waited_for\": [{\"labels\": {\"unit\": \"backup.service\", \"command\": "
		"\"gzip\"}, \"untagged\": true, \"ns\": 480000000}, "
		"{\"labels\": {\"tenant\": \"bolt\"}, \"ns\": 320000000}], \"woken_by\": []}");
}

UNIT_TEST(a_units_tagged_and_untagged_work_are_one_culprit)
{
	struct wattr_work gzip = untagged("/batch", "gzip");

	add_counter(gzip, WATTR_RUNQUEUE_NS, 40 * MS);
	blame(gzip, WATTR_WAIT_FOR_WORK, untagged("/db.service", "postgres"), 10 * MS);
	blame(gzip, WATTR_WAIT_FOR_WORK, tagged("tenant=acme"), 20 * MS);
	blame(gzip, WATTR_WAIT_FOR_WORK, gzip, 10 * MS);
	ask("command", "gzip", "unit");
	ck_assert_str_eq(answer_as_text(9),
			 " 40.0 ms 100.0%  waiting for a CPU\n"
			 " 30.0 ms  75.0%    behind unit=db.service\n"
			 " 10.0 ms  25.0%    behind cgroup=/batch,command=gzip\n");
}

UNIT_TEST(a_few_samples_do_not_explain_a_long_wait)
{
	add_counter(tagged("tenant=acme"), WATTR_RUNQUEUE_NS, 100 * MS);
	blame(tagged("tenant=acme"), WATTR_WAIT_FOR_WORK, tagged("tenant=bolt"), 2 * MS);
	ask("tenant", "acme", NULL);
	ck_assert_str_eq(answer_as_text(9), "  100 ms 100.0%  waiting for a CPU\n"
					    " 98.0 ms  98.0%    for an unknown reason\n"
					    " 2.00 ms   2.0%    behind tenant=bolt\n");
}

UNIT_TEST(an_idle_connection_does_not_explain_a_sleep_that_goes_on)
{
	struct wattr_work idle = tagged("tenant=acme,query=idle");
	struct wattr_work update = tagged("tenant=acme,query=update");

	add_counter(idle, WATTR_BLOCKED_NS, 900 * MS);
	blame(idle, WATTR_WOKEN_BY_CLIENT, idle, 3600000 * MS);
	add_counter(update, WATTR_BLOCKED_NS, 800 * MS);
	add_counter(update, WATTR_IO_WAIT_NS, 200 * MS);
	add_counter(update, WATTR_READ_BYTES, 1 << 20);
	add_counter(update, WATTR_CPU_NS, 200 * MS);
	add_counter(update, WATTR_SYSTEM_NS, 150 * MS);
	add_counter(update, WATTR_CALLS, 4);
	blame(update, WATTR_WOKEN_BY_WORK, tagged("tenant=bolt"), 100 * MS);
	ask("tenant", "acme", NULL);
	ck_assert_str_eq(answer_as_text(9),
			 "  600 ms  60.0%  asleep\n"
			 "  500 ms  50.0%    not woken yet, or by an unknown waker\n"
			 "  100 ms  10.0%    until woken by tenant=bolt\n"
			 "  200 ms  20.0%  on a CPU\n"
			 "  150 ms  15.0%    in the kernel\n"
			 "  200 ms  20.0%  waiting for I/O\n"
			 "  900 ms         idle, waiting for a client\n"
			 "\n"
			 "1.00 MiB read, 4 calls, 50.0 ms of CPU time for each\n");
}

UNIT_TEST(idle_time_is_found_for_each_row_and_adds_up_to_the_answer)
{
	struct wattr_work pool = tagged("tenant=acme,job=pool");
	struct wattr_query *everything;
	uint64_t idle_ns[3];

	add_counter(tagged("tenant=acme,state=idle"), WATTR_BLOCKED_NS, 700 * MS);
	add_counter(pool, WATTR_BLOCKED_NS, 200 * MS);
	blame(pool, WATTR_WOKEN_BY_CLIENT, pool, 190 * MS);
	add_counter(tagged("tenant=acme,job=update"), WATTR_BLOCKED_NS, 10 * MS);
	ask("tenant", "acme", NULL);
	ck_assert_str_eq(answer_as_text(9),
			 " 10.0 ms 100.0%  asleep\n"
			 " 10.0 ms 100.0%    not woken yet, or by an unknown waker\n"
			 "  900 ms         idle, waiting for a client\n");
	ck_assert(!wattr_query_new(&everything) &&
		  !wattr_snapshot_idle(snapshot, everything, idle_ns));
	ck_assert(idle_ns[0] == 700 * MS && idle_ns[1] == 200 * MS && !idle_ns[2]);
	wattr_query_free(everything);
}

UNIT_TEST(idle_time_stays_in_the_cgroup_that_had_it)
{
	struct wattr_work stuck = untagged("/shop.service", "nginx");
	struct wattr_work idle = untagged("/blog.service", "nginx");
	struct wattr_query *everything;
	uint64_t idle_ns[2];

	add_counter(stuck, WATTR_BLOCKED_NS, 500 * MS);
	blame(stuck, WATTR_ASLEEP_FOR_LOCK, stuck, 500 * MS);
	add_counter(idle, WATTR_BLOCKED_NS, 400 * MS);
	blame(idle, WATTR_WOKEN_BY_CLIENT, idle, 400 * MS);
	ck_assert(!wattr_query_new(&everything) &&
		  !wattr_snapshot_idle(snapshot, everything, idle_ns));
	ck_assert_uint_eq(idle_ns[0], 0);
	ck_assert_uint_eq(idle_ns[1], 400 * MS);
	wattr_query_free(everything);
}

static uint64_t blamed_ms(unsigned int cause, const char *culprit)
{
	const struct wattr_cause_info *info;

	for (size_t i = 0; (info = wattr_snapshot_cause(answer, i)); i++)
		if (info->cause == cause &&
		    info->culprit.tag == (culprit ? tagged(culprit).tag : 0))
			return (info->ns + MS / 2) / MS;
	return 0;
}

/* The hog has 80 % of the crowd's wait of 10 s.  Of the rest, the totals have lost half. */
static void fill_crowd(void)
{
	struct wattr_work crowd = { NULL, "/db.service", .flags = WATTR_ROW_OTHER };

	add_counter(tagged("tenant=others"), WATTR_RUNQUEUE_NS, 9000 * MS);
	add_counter(tagged("tenant=acme"), WATTR_RUNQUEUE_NS, 1000 * MS);
	blame(crowd, WATTR_WAIT_TOTAL | WATTR_WAIT_ANY, crowd, 10000 * MS);
	blame(crowd, WATTR_WAIT_TOTAL | WATTR_WAIT_FOR_WORK, tagged("tenant=hog"), 8000 * MS);
	blame(crowd, WATTR_WAIT_TOTAL | WATTR_WAIT_FOR_WORK, tagged("tenant=old"), 1000 * MS);
}

/* The victim has no pair, or only one from before the hog came, or only the hog's. */
UNIT_LOOP_TEST(what_a_victims_pairs_lack_is_divided_as_its_crowds_wait, 0, 3)
{
	fill_crowd();
	if (_i == 1)
		blame(tagged("tenant=acme"), WATTR_WAIT_FOR_WORK, tagged("tenant=old"), 100 * MS);
	if (_i == 2)
		blame(tagged("tenant=acme"), WATTR_WAIT_FOR_WORK, tagged("tenant=hog"), 800 * MS);
	blame(tagged("tenant=others"), WATTR_WAIT_FOR_WORK, tagged("tenant=hog"), 6000 * MS);
	for (int of_unit = 0; of_unit < 2; of_unit++) {
		uint64_t times = of_unit ? 10 : 1;

		ask(of_unit ? "unit" : "tenant", of_unit ? "db.service" : "acme", NULL);
		ck_assert_uint_eq(blamed_ms(WATTR_WAIT_FOR_WORK, "tenant=hog"), 800 * times);
		ck_assert_uint_eq(blamed_ms(WATTR_WAIT_FOR_WORK, "tenant=old"), 100 * times);
		ck_assert_uint_eq(blamed_ms(WATTR_WAIT_UNKNOWN, NULL), 100 * times);
	}
}

static void fill_large_crowd(void)
{
	struct wattr_work crowd = { NULL, "/db.service", .flags = WATTR_ROW_OTHER };
	char labels[32];

	fill_crowd();
	for (int i = 0; i < 50; i++) {
		snprintf(labels, sizeof(labels), "tenant=t%d", i);
		blame(crowd, WATTR_WAIT_TOTAL | WATTR_WAIT_FOR_WORK, tagged(labels), 10 * MS);
	}
}

/* Its samples agree with a large crowd's; or put another first; or are too many to be chance. */
UNIT_LOOP_TEST(a_victims_few_samples_give_way_only_to_a_crowd_that_agrees, 0, 3)
{
	uint64_t own_ms = _i == 1 ? 400 : 600;

	fill_large_crowd();
	add_counter(tagged("tenant=acme"), WATTR_SWITCHES, _i == 2 ? 500 : 3);
	blame(tagged("tenant=acme"), WATTR_WAIT_FOR_WORK, tagged("tenant=hog"), own_ms * MS);
	blame(tagged("tenant=acme"), WATTR_WAIT_FOR_WORK, tagged("tenant=old"),
	      (1000 - own_ms) * MS);
	ask("tenant", "acme", NULL);
	ck_assert_uint_eq(blamed_ms(WATTR_WAIT_FOR_WORK, "tenant=hog"), _i ? own_ms : 800);
}

/* Of the victim's pairs, only a small one is left.  The hog's others are lost too, or are all known. */
UNIT_LOOP_TEST(a_stray_pair_does_not_outweigh_the_crowd, 0, 2)
{
	fill_large_crowd();
	add_counter(tagged("tenant=acme"), WATTR_SWITCHES, 3);
	blame(tagged("tenant=acme"), WATTR_WAIT_FOR_WORK, tagged("tenant=old"), 330 * MS);
	if (_i)
		blame(tagged("tenant=others"), WATTR_WAIT_FOR_WORK, tagged("tenant=hog"),
		      8000 * MS);
	ask("tenant", "acme", NULL);
	ck_assert_uint_eq(blamed_ms(WATTR_WAIT_FOR_WORK, "tenant=hog"), _i ? 0 : 800);
}

/*
 * One sample stands for a wait of 600 ms.  It hit a tenant that ran for 1 ms; or one that ran that
 * long; or one that did so after its first row was evicted.
 */
UNIT_LOOP_TEST(in_a_crowd_nobody_is_blamed_for_far_more_than_it_ran, 0, 3)
{
	struct wattr_work reborn = tagged("tenant=old");

	fill_large_crowd();
	add_counter(tagged("tenant=acme"), WATTR_SWITCHES, 2);
	add_counter(tagged("tenant=old"), WATTR_CPU_NS, (_i == 1 ? 600 : 1) * MS);
	reborn.birth = 7;
	if (_i == 2)
		add_counter(reborn, WATTR_CPU_NS, 600 * MS);
	blame(tagged("tenant=acme"), WATTR_WAIT_FOR_WORK, tagged("tenant=old"), 600 * MS);
	ask("tenant", "acme", NULL);
	if (_i)
		ck_assert_uint_eq(blamed_ms(WATTR_WAIT_FOR_WORK, "tenant=old"), 600);
	else
		ck_assert_uint_ge(blamed_ms(WATTR_WAIT_FOR_WORK, "tenant=hog"), 750);
}

UNIT_TEST(a_culprit_whose_victims_are_all_known_is_blamed_for_no_other)
{
	fill_crowd();
	blame(tagged("tenant=others"), WATTR_WAIT_FOR_WORK, tagged("tenant=hog"), 8000 * MS);
	blame(tagged("tenant=others"), WATTR_WAIT_FOR_WORK, tagged("tenant=old"), 1000 * MS);
	ask("tenant", "acme", NULL);
	ck_assert_uint_eq(blamed_ms(WATTR_WAIT_UNKNOWN, NULL), 1000);
}

UNIT_TEST(a_holder_takes_the_place_of_what_readers_booked_while_the_wait_lasted)
{
	struct wattr_work acme = tagged("tenant=acme");

	add_counter(acme, WATTR_BLOCKED_NS, 5000 * MS);
	blame(acme, WATTR_WOKEN_BY_CLIENT, acme, 3000 * MS);
	blame(acme, WATTR_ASLEEP_FOR_LOCK, acme, 1900 * MS);
	blame(acme, WATTR_WOKEN_BY_HOLDER, tagged("tenant=bolt"), 1500 * MS);
	ask("tenant", "acme", NULL);
	ck_assert_uint_eq(blamed_ms(WATTR_WOKEN_BY_HOLDER, "tenant=bolt"), 1500);
	ck_assert_uint_eq(blamed_ms(WATTR_ASLEEP_FOR_LOCK, NULL), 500);

	/* A sleep that began long before the span does not push out the idle time. */
	blame(acme, WATTR_WOKEN_BY_HOLDER, tagged("tenant=bolt"), 60000 * MS);
	ask("tenant", "acme", NULL);
	ck_assert_uint_eq(blamed_ms(WATTR_WOKEN_BY_HOLDER, "tenant=bolt"), 2000);
	ck_assert_uint_eq(blamed_ms(WATTR_WOKEN_BY_CLIENT, NULL), 3000);
}

UNIT_TEST(a_wait_that_hardly_matters_lists_no_culprits)
{
	starve_acme();
	add_counter(tagged("tenant=acme"), WATTR_CPU_NS, 99000 * MS);
	ask("tenant", "acme", NULL);
	ck_assert_str_eq(answer_as_text(9), "  99.2 s  99.2%  on a CPU\n"
					    "  800 ms   0.8%  waiting for a CPU\n");
}

UNIT_TEST(a_selection_that_matches_nothing_has_no_row)
{
	starve_acme();
	ask("tenant", "nobody", NULL);
	ck_assert_uint_eq(wattr_snapshot_row_count(answer), 0);
	ck_assert_uint_eq(wattr_snapshot_cause_count(answer), 0);
}

UNIT_LOOP_TEST(the_causes_add_up_to_the_counters_exactly, 0, 48)
{
	static const char *const tags[] = { "tenant=a,query=1", "tenant=a,query=2", "tenant=b" };
	uint64_t seed = _i, sums[2] = {}, expected[2] = {};
	const struct wattr_cause_info *info;

	for (int i = 0; i < 30; i++) {
		size_t victim = unit_random(&seed) % 3, is_sleep = unit_random(&seed) % 2;
		uint64_t ns = unit_random(&seed) % (1ULL << (10 + _i));

		add_counter(tagged(tags[victim]), is_sleep ? WATTR_BLOCKED_NS : WATTR_RUNQUEUE_NS,
			    ns);
		if (victim < 2)
			expected[is_sleep] += ns;
		blame(tagged(tags[victim]), 16 * is_sleep + unit_random(&seed) % 16,
		      tagged(tags[unit_random(&seed) % 3]), ns / 4 * (_i % 7));
	}
	ask("tenant", "a", NULL);
	for (size_t i = 0; (info = wattr_snapshot_cause(answer, i)); i++)
		sums[info->cause >= WATTR_WOKEN_BY_WORK] += info->ns;
	ck_assert_uint_eq(sums[0], expected[0]);
	ck_assert_uint_eq(sums[1], expected[1]);
}

UNIT_FIXTURE(set_up, tear_down)
