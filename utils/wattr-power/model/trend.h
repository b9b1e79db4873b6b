/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Telling power from a running total of energy, which any model would predict almost perfectly. */
#ifndef WATTR_POWER_TREND_H
#define WATTR_POWER_TREND_H

#include <stdbool.h>
#include <stddef.h>

/* It starts as zeros. */
struct trend {
	double last, largest_rise;
	size_t values, rises, falls;
	size_t restarts; /* falls to about 0, as when a counter wraps or is reset */
};

/* In order of time.  NaN is skipped. */
void trend_add(struct trend *trend, double value);
bool trend_is_running_total(const struct trend *trend);

#endif
