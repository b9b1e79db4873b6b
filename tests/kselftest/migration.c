// SPDX-License-Identifier: GPL-2.0-only
/* Waits of threads that move between four parallel CPUs. */
#include <sched.h>

#include "support/rival.h"
#include "support/suite.h"

/* The hogs have two tags, in the ratio 1 : 3. */
TEST_F(module, victims_that_migrate_blame_the_hogs_by_their_own_clocks)
{
	struct rival rivals[13] = { { RIVAL_NOMAD } };
	wattr_tag_t tag = fresh_tag();
	double error;

	for (int i = 1; i < 13; i++)
		rivals[i] = (struct rival){ RIVAL_NOMAD, tag + (i > 3) };
	error = rivals_blame_error(rivals, 13, 20 * SECOND);
	TH_LOG("the worst share is off by %.2f points", error);
	EXPECT_LT((int)error, 10);
}

static int64_t own_wait_ns(void)
{
	FILE *file = fopen("/proc/self/schedstat", "re");
	char line[128];

	MUST(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strtoll(strchr(line, ' '), NULL, 10);
}

TEST_F(module, an_untagged_thread_keeps_the_wait_from_before_each_move)
{
	int64_t *due_ns = shared_memory(sizeof(*due_ns));
	struct rival rivals[9] = {};
	struct dump dump;

	for (int i = 0; i < 9; i++)
		rivals[i].kind = RIVAL_NOMAD;
	rivals_start(rivals, 9);
	IN_CHILD({
		pthread_setname_np(pthread_self(), "nomad");
		*due_ns = -own_wait_ns();
		burn(2 * SECOND);
		*due_ns += own_wait_ns();
	});
	for (int i = 0; i < 9; i++)
		kill_child(rivals[i].pid);
	dump = dump_take(DUMP_EVERYTHING);
	EXPECT_NEAR(dump_shares(dump, dump_command_birth(dump, "nomad"), 0, WATTR_RUNQUEUE_NS),
		    *due_ns, 3);
}

/* Falls asleep owing its neighbours time, so that Linux 6.12 leaves it queued, and is then moved. */
static void sleep_and_be_moved(wattr_tag_t tag, volatile int64_t *asleep_ns)
{
	wattr_tag_set(tag);
	for (;;) {
		burn(4 * MS);
		*asleep_ns += 100 * MS;
		rest(100 * MS);
	}
}

TEST_F(module, a_long_sleep_is_never_shown_as_a_wait)
{
	volatile int64_t *asleep_ns = shared_memory(sizeof(*asleep_ns));
	struct rival rivals[8] = {};
	wattr_tag_t tag = fresh_tag();
	pid_t sleeper;

	rivals_start(rivals, 8);
	sleeper = fork_child() ?: (sleep_and_be_moved(tag, asleep_ns), 0);
	run_fifo(1);
	for (int round = 0; round < 60; round++) {
		int64_t before_ns = *asleep_ns;
		cpu_set_t set;

		while (*asleep_ns == before_ns)
			rest(200 * US);
		rest(200 * US);
		CPU_ZERO(&set);
		CPU_SET(round % 4, &set);
		ASSERT_EQ(sched_setaffinity(sleeper, sizeof(set), &set), 0);
	}
	/* The last sleep has only begun. */
	kill_child(sleeper);
	EXPECT_GE(count_of(tag, WATTR_BLOCKED_NS), (*asleep_ns - 100 * MS) * 99 / 100);
	for (int i = 0; i < 8; i++)
		kill_child(rivals[i].pid);
}

TEST_HARNESS_MAIN
