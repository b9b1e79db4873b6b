/* SPDX-License-Identifier: GPL-2.0-only */
/* Work that is nearly all user time, or nearly all system time. */
#ifndef WATTR_TESTS_MODES_H
#define WATTR_TESTS_MODES_H

#include <stdint.h>

/* Both go on until so much time has passed. */
void work_in_user_mode(int64_t ns);
void work_in_kernel(int64_t ns);

/* System time in percent of CPU time: of a tag with all below it, and by getrusage(). */
double system_percent_of(uint64_t tag);
double own_system_percent(void);

#define EXPECT_POINTS(percent, expected, points)                                    \
	do {                                                                        \
		double seen_ = (percent), due_ = (expected);                        \
		TH_LOG("%s: %.1f %%, for %.1f %%", #percent, seen_, due_);          \
		EXPECT_BETWEEN(10 * (seen_ - due_), -10 * (points), 10 * (points)); \
	} while (0)

#endif
