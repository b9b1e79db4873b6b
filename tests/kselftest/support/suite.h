/* SPDX-License-Identifier: GPL-2.0-only */
/* What every suite includes.  Each TEST_F(module, ...) starts with the default parameters. */
#ifndef WATTR_TESTS_SUITE_H
#define WATTR_TESTS_SUITE_H

#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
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
#define EXPECT_NEAR(actual, expected, percent)                                          \
	do {                                                                            \
		double seen_ = (double)(actual), due_ = (double)(expected);             \
		TH_LOG("%s: %.0f, %+.4f %%", #actual, seen_, (seen_ / due_ - 1) * 100); \
		EXPECT_BETWEEN(seen_, due_ *(1 - (percent) / 100.0),                    \
			       due_ *(1 + (percent) / 100.0));                          \
	} while (0)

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

static inline wattr_tag_t numbered_child(wattr_tag_t parent, const char *key, uint64_t number)
{
	char value[24];

	snprintf(value, sizeof(value), "%llu", (unsigned long long)number);
	return wattr_tag_child(parent, key, value);
}

static inline wattr_tag_t fresh_tenant(void)
{
	return numbered_child(0, "tenant", fresh_tag());
}

/* Returns the thread's own measure of it. */
static inline int64_t burn_as(wattr_tag_t tag, int64_t ns)
{
	wattr_tag_t before = wattr_set(tag);

	ns = burn(ns);
	wattr_set(before);
	return ns;
}

#endif
