// SPDX-License-Identifier: GPL-2.0-only
/* System time.  For one CPU that counts instructions; parallel.c has the tickless CPU. */
#include "support/modes.h"
#include "support/suite.h"

/*
 * The kernel's work is slow to emulate, so a test has only some dozens of ticks, and room to match.
 * slow/system-time.sh gives the first test four seconds, and so the limits that the manual states.
 */
#define SECONDS setting("WATTR_SYSTEM_SECONDS", 1)
#define POINTS(in_four_seconds) (SECONDS < 4 ? 15 : (in_four_seconds))
#define FEW_TICKS_POINTS 30

TEST_F(module, two_tags_that_alternate_every_100_us_get_their_own_system_time)
{
	wattr_tag_t both = fresh_tenant();
	wattr_tag_t computing = numbered_child(both, "query", 1);
	wattr_tag_t calling = numbered_child(both, "query", 2);

	for (int64_t until_ns = wall_ns() + SECONDS * SECOND; wall_ns() < until_ns;) {
		wattr_tag_set(computing);
		/* A round of one length can fall into step with the tick, which misleads getrusage(). */
		work_in_user_mode(50 * US + random() % (100 * US));
		wattr_tag_set(calling);
		work_in_kernel(100 * US);
	}
	wattr_tag_set(0);
	EXPECT_POINTS(system_percent_of(computing), 0, POINTS(5));
	/* Between its calls, that one reads the clock in user mode. */
	EXPECT_POINTS(system_percent_of(calling), 98, POINTS(5));
	EXPECT_POINTS(system_percent_of(both), own_system_percent(), POINTS(2));
}

TEST_F(module, untagged_work_agrees_with_getrusage)
{
	struct dump dump;
	uint64_t birth;

	pthread_setname_np(pthread_self(), "in-two-modes");
	work_in_kernel(100 * MS);
	work_in_user_mode(300 * MS);
	dump = dump_take(DUMP_EVERYTHING);
	birth = dump_command_birth(dump, "in-two-modes");
	EXPECT_POINTS(100.0 * dump_shares(dump, birth, 0, WATTR_SYSTEM_NS) /
			      dump_shares(dump, birth, 0, WATTR_CPU_NS),
		      own_system_percent(), 2);
}

TEST_F(module, system_time_in_a_defer_goes_to_the_tag_that_ends_it)
{
	wattr_tag_t idle = fresh_tag(), reading = fresh_tag(), computing = fresh_tag();

	for (int i = 0; i < 400; i++) {
		wattr_defer(idle);
		work_in_kernel(300 * US);
		wattr_tag_set(reading);
		/* More entries than the short replay takes. */
		for (int calls = 0; calls < i % 12; calls++)
			wattr_count_call();
		wattr_defer(idle);
		work_in_user_mode(310 * US);
		wattr_tag_set(computing);
	}
	wattr_tag_set(0);
	EXPECT_POINTS(system_percent_of(reading), 100, FEW_TICKS_POINTS);
	EXPECT_POINTS(system_percent_of(computing), 0, FEW_TICKS_POINTS);
}

TEST_F(module, a_tag_is_found_behind_a_journal_full_of_calls)
{
	wattr_tag_t computing = fresh_tag(), calling = fresh_tag();

	for (int i = 0; i < 300; i++) {
		wattr_tag_set(computing);
		work_in_user_mode(300 * US);
		wattr_tag_set(calling);
		for (int calls = 0; calls < 20; calls++)
			wattr_count_call();
		work_in_kernel(310 * US);
	}
	wattr_tag_set(0);
	EXPECT_POINTS(system_percent_of(computing), 0, FEW_TICKS_POINTS);
	EXPECT_POINTS(system_percent_of(calling), 100, FEW_TICKS_POINTS);
}

TEST_F(module, a_flood_of_brief_tags_keeps_its_system_time_through_eviction)
{
	wattr_tag_t tenant = fresh_tenant();

	ASSERT_TRUE(module_set("max_owner_rows", "512"));
	for (int i = 0; i < 2000; i++) {
		wattr_tag_set(numbered_child(tenant, "query", i));
		work_in_kernel(200 * US);
	}
	wattr_tag_set(0);
	EXPECT_GT(host_now().evictions, 1000);
	EXPECT_POINTS(system_percent_of(tenant), own_system_percent(), 15);
}

TEST_HARNESS_MAIN
