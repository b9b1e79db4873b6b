// SPDX-License-Identifier: GPL-2.0-or-later
#include "quantile.h"

#include <math.h>
#include <stdlib.h>

static int compare_values(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

void quantile_sort(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_values);
}

double quantile(const double *sorted, size_t count, double part)
{
	double place = part * (double)(count - 1);
	size_t below = (size_t)place;

	return sorted[below] +
	       (place - (double)below) * (sorted[(size_t)ceil(place)] - sorted[below]);
}
