// SPDX-License-Identifier: GPL-2.0-or-later
#include "sleep.h"

#include <errno.h>
#include <time.h>

#include "duration.h"
#include "timestamp.h"

int64_t sleep_next_tick(int64_t last_ns, int64_t interval_ns)
{
	int64_t late_ns = timestamp_now(CLOCK_MONOTONIC) - last_ns;

	return last_ns + (late_ns / interval_ns + 1) * interval_ns;
}

void sleep_until(int64_t monotonic_ns)
{
	struct timespec until = { monotonic_ns / NS_PER_SECOND, monotonic_ns % NS_PER_SECOND };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		;
}

void sleep_for(int64_t ns)
{
	sleep_until(timestamp_now(CLOCK_MONOTONIC) + ns);
}
