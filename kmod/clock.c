// SPDX-License-Identifier: GPL-2.0-only
#include <linux/log2.h>
#include <linux/time64.h>

#include "clock.h"
#include "params.h"
#include "status.h"

/* Points are at most this far apart, and at least half of it. */
#define MAX_POINT_NS (200 * NSEC_PER_USEC)

DEFINE_STATIC_KEY_TRUE(wattr_clock_counts);
u64 wattr_clock_scale __read_mostly = 1ULL << 32;
u64 wattr_clock_rate __read_mostly = 1 << WATTR_RATE_SHIFT;
u64 wattr_short_stamps __read_mostly;
u64 wattr_point_stamps __read_mostly;
unsigned int wattr_point_shift __read_mostly;

/*
 * Whether a thread that attaches now may write stamps.  If the counter turns
 * unstable later, older journals go on: stamps only divide up a slice.
 */
bool wattr_clock_shared(void)
{
	return static_branch_likely(&wattr_clock_counts) && wattr_counter_hz();
}

int wattr_clock_init(void)
{
	u64 hz = wattr_counter_hz();

	if (!wattr_params.stamps || hz < USEC_PER_SEC) {
		static_branch_disable(&wattr_clock_counts);
	} else {
		wattr_clock_scale = div64_u64((u64)NSEC_PER_SEC << 32, hz);
		wattr_clock_rate = div64_u64(hz << WATTR_RATE_SHIFT, NSEC_PER_SEC);
		wattr_status->stamp_khz = div_u64(hz, 1000);
	}
	wattr_short_stamps = wattr_clock_stamps(NSEC_PER_SEC);
	wattr_point_shift = ilog2(wattr_clock_stamps(MAX_POINT_NS));
	wattr_point_stamps = 1ULL << wattr_point_shift;
	return 0;
}
