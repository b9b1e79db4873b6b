// SPDX-License-Identifier: GPL-2.0-only
/* wattr_defer() */
#include <sched.h>

#include "support/suite.h"

FIXTURE(deferring)
{
	wattr_tag_t fallback, next;
};

FIXTURE_SETUP(deferring)
{
	module_reset();
	self->fallback = fresh_tag();
	self->next = fresh_tag();
	ASSERT_EQ(wattr_attach(), 0);
}

FIXTURE_TEARDOWN(deferring)
{
}

TEST_F(deferring, held_time_goes_to_the_next_tag)
{
	wattr_defer(self->fallback);
	EXPECT_EQ(wattr_tag_get(), self->fallback);
	burn(4 * MS);
	wattr_tag_set(self->next);
	burn(2 * MS);
	wattr_tag_set(0);
	EXPECT_NEAR(cpu_of(self->next), 6 * MS, 1);
	EXPECT_EQ(cpu_of(self->fallback), 0);
}

TEST_F(deferring, only_ten_milliseconds_are_held)
{
	wattr_defer(self->fallback);
	burn(50 * MS);
	wattr_tag_set(self->next);
	wattr_tag_set(0);
	EXPECT_NEAR(cpu_of(self->next), 10 * MS, 1);
	EXPECT_NEAR(cpu_of(self->fallback), 40 * MS, 1);
}

TEST_F(deferring, wait_is_held_and_sleep_is_not)
{
	pid_t rival;

	run_fifo(1);
	rival = fork_child();
	if (!rival) {
		spin(20 * MS);
		_exit(0);
	}
	wattr_defer(self->fallback);
	sched_yield();
	rest(30 * MS);
	wattr_tag_set(self->next);
	wattr_tag_set(0);
	reap(rival);
	EXPECT_GE(count_of(self->next, WATTR_RUNQUEUE_NS), 20 * MS);
	EXPECT_EQ(count_of(self->next, WATTR_BLOCKED_NS), 0);
	EXPECT_GE(count_of(self->fallback, WATTR_BLOCKED_NS), 29 * MS);
	EXPECT_EQ(count_of(self->fallback, WATTR_RUNQUEUE_NS), 0);
}

TEST_F(deferring, a_snapshot_shows_it_as_held)
{
	wattr_defer(self->fallback);
	burn(4 * MS);
	EXPECT_BETWEEN(host_now().held_ns, 4 * MS, 6 * MS);
	EXPECT_EQ(cpu_of(self->fallback), 0);
	wattr_tag_set(0);
	EXPECT_EQ(host_now().held_ns, 0);
	EXPECT_GT(cpu_of(self->fallback), 4 * MS);
}

TEST_F(deferring, a_second_defer_gives_it_to_the_first_fallback)
{
	wattr_defer(self->fallback);
	burn(4 * MS);
	wattr_defer(self->fallback + 1);
	burn(2 * MS);
	wattr_tag_set(self->next);
	wattr_tag_set(0);
	EXPECT_NEAR(cpu_of(self->fallback), 4 * MS, 1);
	EXPECT_NEAR(cpu_of(self->next), 2 * MS, 1);
}

TEST_F(deferring, exit_gives_it_to_the_fallback)
{
	IN_CHILD(wattr_defer(self->fallback), burn(4 * MS));
	rest(MS);
	EXPECT_GE(cpu_of(self->fallback), 4 * MS);
	EXPECT_EQ(host_now().held_ns, 0);
}

TEST_F(deferring, so_does_exec)
{
	IN_CHILD(wattr_defer(self->fallback), burn(4 * MS), execlp("true", "true", NULL), _exit(1));
	EXPECT_GE(cpu_of(self->fallback), 4 * MS);
	EXPECT_EQ(host_now().held_ns, 0);
}

TEST_HARNESS_MAIN
