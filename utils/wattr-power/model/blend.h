/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Weighs a forest's forecast against "next = last", by errors that are already known.
 *
 * 1. The weight is the one of 0, 1/4, 1/2, 3/4 and 1 that had the least recent error.
 * 2. The result may differ from the last reading only by what it can afford to
 *    lose.  A weight reacts after the fact, so it cannot stop a rare false alarm.
 *
 * Say that the last reading is 100 W, the forest says 140 W, and the best weight is
 * 1/2.  That proposes 120 W.  So far the relative errors of "next = last" add up to
 * 10, and ours to 10.05.  To stay within 1.5 % of 10, we can afford to lose 0.1 more.
 * So the forecast is cut to a tenth above the last reading: 110 W.  Had the power
 * ever been as low as 50 W, it could be so again, and only 105 W would be affordable.
 */
#ifndef WATTR_POWER_BLEND_H
#define WATTR_POWER_BLEND_H

#include <stdint.h>

#define BLEND_WEIGHTS 5

/* Errors are sums of relative errors.  Initialise it to zero, which gives "next = last". */
struct blend {
	double recent_errors[BLEND_WEIGHTS]; /* what each weight would have had; old ones fade */
	double persistence_error, error;     /* of "next = last", and of what was published */
	double lowest_power;		     /* that was measured; 0 before the first */
};

/* In watts. */
struct prediction {
	double last;   /* the last reading when it was made */
	double forest; /* what the forest alone said */
	double published;
};

/* @ahead is the distance of the forecast in samples, at least 1. */
struct prediction blend_forecast(const struct blend *blend, uint64_t ahead, double last,
				 double forest);

/* Call it once the @power that @prediction was for has been measured.  NaN is ignored. */
void blend_learn(struct blend *blend, uint64_t ahead, const struct prediction *prediction,
		 double power);

#endif
