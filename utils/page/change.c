// SPDX-License-Identifier: GPL-2.0-or-later
#include "change.h"

#include <math.h>
#include <sys/param.h>

#define LEAST_POINTS 4
#define LEAST_DIFFERENCE 0.2
/* The best of all stretches of pure noise is seldom more than four standard errors off. */
#define LEAST_STANDARD_ERRORS 5
/* A stretch that ends must fit this much better, or noise at the end would cut a step short. */
#define LASTING_BONUS 1.02

struct series {
	const double *amounts, *lengths;
	size_t count;
	double amount, length;
};

/* The better a stretch explains the series, by least squares, the greater its weight. */
static struct change weigh_stretch(const struct series *series, size_t first, size_t end)
{
	struct change change = { first, end };
	double amount = 0, length = 0;

	for (size_t i = first; i < end; i++) {
		amount += series->amounts[i];
		length += series->lengths[i];
	}
	if (!first || !length || length >= series->length)
		return (struct change){};
	change.after = amount / length;
	change.before = fmax(0, series->amount - amount) / (series->length - length);
	change.weight = fabs(change.after - change.before) *
			sqrt(length * (series->length - length) / series->length);
	return change;
}

/* The rate changes where the running sum of its differences from the mean turns round. */
static struct change find_stretch(const struct series *series)
{
	double mean = series->amount / series->length, sum = 0, lowest = 0, highest = 0;
	size_t at_lowest = 0, at_highest = 0;
	struct change rise, fall, passing, lasting;

	for (size_t i = 0; i + 1 < series->count; i++) {
		sum += series->amounts[i] - mean * series->lengths[i];
		if (sum < lowest) {
			lowest = sum;
			at_lowest = i + 1;
		} else if (sum > highest) {
			highest = sum;
			at_highest = i + 1;
		}
	}
	rise = weigh_stretch(series, at_lowest, series->count);
	fall = weigh_stretch(series, at_highest, series->count);
	passing = weigh_stretch(series, MIN(at_lowest, at_highest), MAX(at_lowest, at_highest));
	lasting = rise.weight > fall.weight ? rise : fall;
	return passing.weight > LASTING_BONUS * lasting.weight ? passing : lasting;
}

/* The variance of the rate over one unit of time, once the change is taken out. */
static double noise_variance(const struct series *series, const struct change *change)
{
	double sum = 0;

	for (size_t i = 0; i < series->count; i++) {
		double rate =
			i >= change->first && i < change->end ? change->after : change->before;
		double error = series->amounts[i] - rate * series->lengths[i];

		if (series->lengths[i])
			sum += error * error / series->lengths[i];
	}
	return sum / (series->count - 2);
}

struct change change_find(const double *amounts, const double *lengths, size_t count)
{
	struct series series = { amounts, lengths, count };
	struct change change;

	for (size_t i = 0; i < count; i++) {
		series.amount += amounts[i];
		series.length += lengths[i];
	}
	if (count < LEAST_POINTS || !series.amount || !series.length)
		return (struct change){};
	change = find_stretch(&series);
	if (fabs(change.after - change.before) <
	    LEAST_DIFFERENCE * fmax(change.before, change.after))
		return (struct change){};
	if (change.weight < LEAST_STANDARD_ERRORS * sqrt(noise_variance(&series, &change)))
		return (struct change){};
	return change;
}
