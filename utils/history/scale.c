// SPDX-License-Identifier: GPL-2.0-or-later
#include "scale.h"

#include <math.h>

/* Steps end a little late, and that much is not worth scaling for. */
#define LEAST_SCALING 0.001

/* By how much the steps that were summed are longer than the recorded part of the range. */
static double excess_of_steps(const struct plan *plan)
{
	double summed_ns = 0;

	for (size_t i = 0; i < plan->nr_steps; i++)
		summed_ns += plan->steps[i].to_ns - plan->steps[i].from_ns;
	if (!summed_ns || plan->recorded_ns <= 0)
		return 1;
	return summed_ns / plan->recorded_ns;
}

double scale_between(const struct plan *earlier, const struct plan *later, double length_ratio)
{
	double scale = length_ratio * excess_of_steps(later) / excess_of_steps(earlier);

	return !earlier->nr_steps || fabs(scale - 1) < LEAST_SCALING ? 1 : scale;
}
