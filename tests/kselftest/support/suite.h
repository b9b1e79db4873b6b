/* SPDX-License-Identifier: GPL-2.0-only */
/* What every suite includes.  Each TEST_F(module, ...) starts with the default parameters. */
#ifndef WATTR_TESTS_SUITE_H
#define WATTR_TESTS_SUITE_H

#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <wattr.h>

#include <kselftest_harness.h>

#include "module.h"
#include "work.h"

/* Uids that the guest does not otherwise use. */
#define ALICE 4001
#define BOB 4002

/* Only against a hang: a debug kernel under emulation is slow. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

#define EXPECT_BETWEEN(actual, low, high)            \
	do {                                         \
		int64_t actual_ = (int64_t)(actual); \
		EXPECT_GE(actual_, (int64_t)(low));  \
		EXPECT_LE(actual_, (int64_t)(high)); \
	} while (0)

/* Also reports the figure, so that a run shows how much room is left. */
#define EXPECT_WITHIN(actual, expected, percent, slack_ns)                              \
	do {                                                                            \
		double seen_ = (double)(actual), due_ = (double)(expected);             \
		double room_ = due_ * (percent) / 100 + (double)(slack_ns);             \
		TH_LOG("%s: %.0f, %+.4f %%", #actual, seen_, (seen_ / due_ - 1) * 100); \
		EXPECT_BETWEEN(seen_, due_ - room_, due_ + room_);                      \
	} while (0)

/*
 * The debug kernel is there to find faults.  Reading a clock on it takes as
 * long as a test's whole step, so times are given 3 % and 1 ms more room.
 */
#define EXPECT_NEAR(actual, expected, percent) \
	EXPECT_WITHIN(actual, expected, (percent) + 3 * on_debug_kernel(), MS * on_debug_kernel())

/* What a test must allow for the end of a process.  Only on the debug kernel is it long. */
#define exit_ns() (20 * MS * on_debug_kernel())

/* A page that is read from the host in mid-test would stall it for as long as the host likes. */
__attribute__((constructor)) static void read_pages_in(void)
{
	if (getenv("WATTR_ICOUNT") && !getenv("WATTR_PAGED_IN") && !mlockall(MCL_CURRENT))
		munlockall();
	/* Some tests run this program again. */
	setenv("WATTR_PAGED_IN", "1", 1);
}

/* clang-format off */
FIXTURE(module) {};
/* clang-format on */

FIXTURE_SETUP(module)
{
	module_reset();
}

FIXTURE_TEARDOWN(module)
{
}

/* Returns the thread's own measure of it. */
static inline int64_t burn_as(wattr_tag_t tag, int64_t ns)
{
	wattr_tag_t before = wattr_tag_set(tag);

	ns = burn(ns);
	wattr_tag_set(before);
	return ns;
}

#endif
