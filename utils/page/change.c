// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A step is the difference between the rates in two windows, on either side of a point's start.
 * A change is a step that is far larger than the others of its width.  So a daily cycle is none,
 * since all its steps are alike, and it hides none, since they are small.
 */
#include "change.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "alloc.h"

#define LEAST_POINTS 4
#define LEAST_DIFFERENCE 0.2
/* The largest step of pure noise is seldom more than four times the usual one. */
#define LEAST_CLARITY 5
/* A series needs this many windows to show what a usual step is. */
#define LEAST_WINDOWS 20
/* The rates that are told are those of up to this many points. */
#define TOLD_POINTS 15

struct series {
	size_t count;
	double *amounts, *lengths; /* of all points before an index, up to @count */
	double *steps;
};

struct stretch {
	size_t first, end;
	double clarity; /* its largest step, in usual steps */
};

static double length_of(const struct series *series, size_t first, size_t end)
{
	return series->lengths[end] - series->lengths[first];
}

static double rate_of(const struct series *series, size_t first, size_t end)
{
	double length = length_of(series, first, end);

	return length ? (series->amounts[end] - series->amounts[first]) / length : 0;
}

/* Shorter windows are noisier, so their steps count for less. */
static double step_at(const struct series *series, size_t at, size_t width)
{
	size_t first = at - MIN(at, width), end = MIN(at + width, series->count);
	double before = length_of(series, first, at), after = length_of(series, at, end);
	const double *amounts = series->amounts;

	if (!before || !after)
		return 0;
	/* The rates' difference times sqrt(before * after / (before + after)), in one division. */
	return ((amounts[end] - amounts[at]) * before - (amounts[at] - amounts[first]) * after) /
	       sqrt(before * after * (before + after));
}

static bool is_near(size_t a, size_t b, size_t width)
{
	return a <= b + width && b <= a + width;
}

static double usual_step(const struct series *series, struct stretch stretch, size_t width)
{
	double squares = 0;
	size_t count = 0;

	for (size_t at = 1; at < series->count; at++) {
		if (is_near(at, stretch.first, width) ||
		    (stretch.end < series->count && is_near(at, stretch.end, width)))
			continue;
		squares += series->steps[at] * series->steps[at];
		count++;
	}
	return count ? sqrt(squares / count) : INFINITY;
}

/* The largest step is one end.  The other is a step back of about half its size, if there is one. */
static struct stretch find_stretch(struct series *series, size_t width)
{
	const double *steps = series->steps;
	size_t rise = 1, fall = 1, largest;
	struct stretch stretch;

	for (size_t at = 1; at < series->count; at++) {
		series->steps[at] = step_at(series, at, width);
		rise = steps[at] > steps[rise] ? at : rise;
		fall = steps[at] < steps[fall] ? at : fall;
	}
	largest = steps[rise] > -steps[fall] ? rise : fall;
	if (!steps[largest])
		return (struct stretch){};
	if (MIN(steps[rise], -steps[fall]) > fabs(steps[largest]) * 0.45)
		stretch = (struct stretch){ MIN(rise, fall), MAX(rise, fall) };
	else
		stretch = (struct stretch){ largest, series->count };
	/* From few windows, the usual step may come out too small by chance. */
	stretch.clarity = fabs(steps[largest]) / usual_step(series, stretch, width) /
			  (1 + 5.0 * (double)(width - 1) / (double)series->count);
	return stretch;
}

/* Wide windows see through noise, and narrow ones find the ends of what is short. */
static struct change find_clearest(struct series *series)
{
	struct stretch best = find_stretch(series, 1);
	struct change change;

	for (size_t width = 2; width * LEAST_WINDOWS <= series->count; width *= 2) {
		struct stretch stretch = find_stretch(series, width);

		if (stretch.clarity > best.clarity * (best.clarity < LEAST_CLARITY ? 1 : 2))
			best = stretch;
	}
	if (best.clarity < LEAST_CLARITY)
		return (struct change){};
	change = (struct change){ best.first, best.end };
	change.before = rate_of(series, best.first - MIN(best.first, TOLD_POINTS), best.first);
	change.after = rate_of(series, best.first,
			       best.end < series->count ? best.end :
							  MIN(best.end, best.first + TOLD_POINTS));
	change.weight =
		fabs(change.after - change.before) * sqrt(length_of(series, best.first, best.end));
	return change;
}

static bool reaches_rate(const double *amounts, const double *lengths, size_t count, double rate)
{
	for (size_t i = 0; i < count; i++)
		if (amounts[i] > rate * lengths[i])
			return true;
	return false;
}

struct change change_find(const double *amounts, const double *lengths, size_t count,
			  double least_rate)
{
	struct series series = { count };
	struct change change;

	if (count < LEAST_POINTS || !reaches_rate(amounts, lengths, count, least_rate))
		return (struct change){};
	series.amounts = xcalloc(count + 1, sizeof(double));
	series.lengths = xcalloc(count + 1, sizeof(double));
	series.steps = xcalloc(count, sizeof(double));
	for (size_t i = 0; i < count; i++) {
		series.amounts[i + 1] = series.amounts[i] + amounts[i];
		series.lengths[i + 1] = series.lengths[i] + lengths[i];
	}
	change = find_clearest(&series);
	free(series.amounts);
	free(series.lengths);
	free(series.steps);
	if (fabs(change.after - change.before) <
	    fmax(least_rate, LEAST_DIFFERENCE * fmax(change.before, change.after)))
		return (struct change){};
	return change;
}
