/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Meters that measure the same energy: one inside another, or two that show one counter. */
#ifndef WATTR_ENERGY_OVERLAP_H
#define WATTR_ENERGY_OVERLAP_H

#include "meters.h"

bool overlap_contains(const struct meter *outer, const struct meter *inner);

static inline bool overlap_is_copy(const struct meter *meter)
{
	return meter->twin_votes > 0;
}

/*
 * Call it after reading every meter, @span_ns after the last time.  It finds the
 * copies, and marks as lost the reading of a meter that shows less than its parts.
 */
void overlap_compare_readings(struct meters *meters, int64_t span_ns);

#endif
