// SPDX-License-Identifier: GPL-2.0-or-later
#include "trend.h"

#include <math.h>

/* Fewer rises could be a load that was stepped up. */
#define MIN_RISES 16
#define RISES_FOR_A_RESTART 8
/* A sum of several counters falls only part of the way when one of them wraps. */
#define RISES_FOR_A_FALL 100

void trend_add(struct trend *trend, double value)
{
	double rise = value - trend->last;

	if (isnan(value))
		return;
	trend->last = value;
	if (!trend->values++ || !rise)
		return;
	if (rise > 0) {
		trend->rises++;
		trend->largest_rise = fmax(trend->largest_rise, rise);
	} else if (value <= 2 * trend->largest_rise) {
		trend->restarts++;
	} else {
		trend->falls++;
	}
}

bool trend_is_running_total(const struct trend *trend)
{
	return trend->rises >= MIN_RISES && trend->rises >= RISES_FOR_A_RESTART * trend->restarts &&
	       trend->rises >= RISES_FOR_A_FALL * trend->falls;
}
