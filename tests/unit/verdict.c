// SPDX-License-Identifier: GPL-2.0-or-later
/* The first line of "why", from snapshots of five seconds whose rows and causes are given. */
#include "verdict.h"

#include <stdlib.h>
#include <string.h>

#include "label.h"
#include "why-fixture.h"

static struct verdict verdict;

static void lose(struct wattr_work victim, unsigned int cause, const char *culprit, uint64_t ms)
{
	add_counter(victim, cause < WATTR_WOKEN_BY_WORK ? WATTR_RUNQUEUE_NS : WATTR_BLOCKED_NS,
		    ms * MS);
	blame(victim, cause, culprit ? tagged(culprit) : victim, ms * MS);
}

static void expect_verdict(const char *key, const char *value, const char *state,
			   const char *culprit, const char *thread)
{
	struct wattr_query *query;
	char *labels;

	wattr_snapshot_set_figure(snapshot, WATTR_FIGURE_ELAPSED_NS, 5000 * MS);
	ask(key, value, NULL);
	ck_assert(!wattr_query_new(&query) && !wattr_query_where(query, key, value, 0));
	free(verdict.text);
	verdict = verdict_reach(&(struct verdict_evidence){ answer, snapshot, query, thread });
	labels = label_path(answer, verdict.culprit.tag);
	ck_assert_msg(!strcmp(verdict.state, state) && !strcmp(labels, culprit), "%s, '%s': %s",
		      verdict.state, labels, verdict.text);
	free(labels);
	wattr_query_free(query);
}

#define ACME tagged("db=1,tenant=acme,query=a")
#define expect_of_acme(state, culprit) expect_verdict("tenant", "acme", state, culprit, NULL)

UNIT_TEST(a_holder_is_named_by_what_sets_it_apart)
{
	add_counter(ACME, WATTR_CPU_NS, 60 * MS);
	lose(ACME, WATTR_WOKEN_BY_HOLDER, "db=1,tenant=migration,query=m", 940);
	expect_of_acme("lock", "db=1,tenant=migration,query=m");
	ck_assert_str_eq(verdict.text,
			 "Waits for a lock that tenant=migration,query=m holds (94 %)");
}

UNIT_TEST(a_tenant_is_named_when_its_queries_share_the_blame)
{
	add_counter(ACME, WATTR_CPU_NS, 500 * MS);
	lose(ACME, WATTR_WAIT_FOR_WORK, "db=1,tenant=hog,query=1", 440);
	lose(ACME, WATTR_WAIT_FOR_WORK, "db=1,tenant=hog,query=2", 400);
	lose(ACME, WATTR_WAIT_FOR_WORK, "db=1,tenant=small,query=1", 160);
	expect_of_acme("runqueue", "db=1,tenant=hog");
	expect_verdict("unit", "db.service", "runqueue", "db=1,tenant=hog", NULL);
}

UNIT_TEST(nobody_is_named_among_equals_or_beside_a_larger_unknown)
{
	char labels[64];

	for (int i = 0; i < 10; i++) {
		snprintf(labels, sizeof(labels), "db=1,tenant=t%d", i);
		lose(ACME, WATTR_WAIT_FOR_WORK, labels, 100);
	}
	expect_of_acme("runqueue", "");
	ck_assert_str_eq(verdict.text, "Waits for a CPU (100 %), with no single culprit");

	lose(tagged("tenant=bolt"), WATTR_WAIT_FOR_WORK, "tenant=seen", 400);
	lose(tagged("tenant=bolt"), WATTR_WAIT_HIDDEN, NULL, 600);
	expect_verdict("tenant", "bolt", "runqueue", "", NULL);

	lose(tagged("tenant=brief"), WATTR_WAIT_FOR_WORK, "tenant=once", 3);
	expect_verdict("tenant", "brief", "runqueue", "", NULL);
}

UNIT_TEST(work_that_waits_behind_itself_is_heavy)
{
	add_counter(ACME, WATTR_CPU_NS, 5000 * MS);
	lose(ACME, WATTR_WAIT_FOR_WORK, "db=1,tenant=acme,query=a", 15000);
	expect_of_acme("cpu", "");
}

UNIT_TEST(idle_threads_do_not_outvote_a_busy_one)
{
	add_counter(ACME, WATTR_CPU_NS, 4990 * MS);
	lose(ACME, WATTR_WOKEN_BY_CLIENT, NULL, 10000);
	lose(ACME, WATTR_ASLEEP_MAYBE_IDLE, NULL, 10000);
	expect_of_acme("cpu", "");
	/* Nor do those that read their next request, if a look at the threads says so. */
	lose(ACME, WATTR_WOKEN_BY_WORK, "tenant=client", 20000);
	expect_verdict("tenant", "acme", "cpu", "", "main (tid 7)");
	ck_assert_ptr_nonnull(strstr(verdict.text, "One thread is saturated: main (tid 7)"));
}

UNIT_TEST(a_brief_wait_accuses_nobody_while_the_rest_is_idle_or_in_doubt)
{
	add_counter(ACME, WATTR_CPU_NS, 10 * MS);
	lose(ACME, WATTR_WAIT_FOR_WORK, "tenant=bystander", 40);
	lose(ACME, WATTR_WOKEN_BY_CLIENT, NULL, 4950);
	expect_of_acme("idle", "");
	lose(ACME, WATTR_WAIT_FOR_WORK, "tenant=bystander", 200);
	expect_of_acme("runqueue", "tenant=bystander");
	lose(ACME, WATTR_ASLEEP_MAYBE_IDLE, NULL, 20000);
	expect_of_acme("unknown", "");
}

UNIT_TEST(a_sleep_that_nothing_explains_is_unknown)
{
	add_counter(ACME, WATTR_CPU_NS, 2000 * MS);
	add_counter(ACME, WATTR_BLOCKED_NS, 3000 * MS);
	expect_of_acme("unknown", "");
	blame(ACME, WATTR_ASLEEP_FOR_LOCK, ACME, 3000 * MS);
	expect_of_acme("lock", "");
	expect_verdict("tenant", "misspelt", "unknown", "", NULL);
}

UNIT_TEST(a_quota_a_disk_and_a_budget_are_nobodys_fault)
{
	lose(ACME, WATTR_WAIT_FOR_WORK, "tenant=bystander", 100);
	lose(ACME, WATTR_WAIT_CPU_MAX, NULL, 200);
	expect_of_acme("cpu.max", "");
	add_counter(ACME, WATTR_BLOCKED_NS, 400 * MS);
	add_counter(ACME, WATTR_IO_WAIT_NS, 400 * MS);
	expect_of_acme("io", "");
	add_counter(ACME, WATTR_THROTTLED_NS, 800 * MS);
	expect_of_acme("throttled", "");
}

UNIT_FIXTURE(set_up, tear_down)
