// SPDX-License-Identifier: GPL-2.0-or-later
#include "blend.h"

#include <math.h>

/* How many independent errors count as recent: enough for a mean, and no more. */
#define RECENT_ERRORS 64
/* How much worse than "next = last" the forecasts may be in all, as a fraction of its error. */
#define ALLOWED_LOSS 0.015

static double relative_error(double predicted, double power)
{
	return fabs(predicted / power - 1);
}

static double apply_weight(int index, double last, double forest)
{
	return last + (forest - last) * index / (BLEND_WEIGHTS - 1);
}

/* A tie goes to the smaller weight. */
static int best_weight(const struct blend *blend)
{
	int best = 0;

	for (int i = 1; i < BLEND_WEIGHTS; i++)
		if (blend->recent_errors[i] < blend->recent_errors[best])
			best = i;
	return best;
}

/* How much more relative error than "next = last" one forecast may risk. */
static double affordable_loss(const struct blend *blend, uint64_t ahead)
{
	double affordable = (1 + ALLOWED_LOSS) * blend->persistence_error - blend->error;
	/* The other forecasts that are not due yet may lose too, and had more to lose: count them twice. */
	double at_risk = 1 + 2 * (double)(ahead - 1);

	return fmax(affordable, 0) / at_risk;
}

struct prediction blend_forecast(const struct blend *blend, uint64_t ahead, double last,
				 double forest)
{
	double proposed = apply_weight(best_weight(blend), last, forest);
	double loss = affordable_loss(blend, ahead);
	/*
	 * A wrong move loses its watts over the power that comes.  After a move down,
	 * that power is about the last or more; after a move up, it may be the lowest.
	 */
	double lowest = blend->lowest_power ? fmin(blend->lowest_power, last) : last;

	return (struct prediction){
		.last = last,
		.forest = forest,
		.published = fmin(fmax(proposed, last - loss * last), last + loss * lowest),
	};
}

void blend_learn(struct blend *blend, uint64_t ahead, const struct prediction *prediction,
		 double power)
{
	/* Forecasts less than @ahead samples apart cover the same events, so their errors are alike. */
	double fading = 1 - 1.0 / (RECENT_ERRORS * (double)ahead);

	if (isnan(power) || !isfinite(prediction->forest))
		return;
	for (int i = 0; i < BLEND_WEIGHTS; i++) {
		double watts = apply_weight(i, prediction->last, prediction->forest);

		blend->recent_errors[i] =
			fading * blend->recent_errors[i] + relative_error(watts, power);
	}
	if (!blend->lowest_power || power < blend->lowest_power)
		blend->lowest_power = power;
	blend->persistence_error += relative_error(prediction->last, power);
	blend->error += relative_error(prediction->published, power);
}
