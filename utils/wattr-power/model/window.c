// SPDX-License-Identifier: GPL-2.0-or-later
#include "window.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "quantile.h"

#define GAP_STEPS 2.5
#define LARGEST_FEATURE 1e37

const char *const statistic_names[STATISTICS] = {
	"mean", "deviation", "differences", "lower_quartile", "upper_quartile", "latest",
};

/* The columns of a row: the latest power known before the sample, then the sample itself. */
enum {
	EARLIER_POWER,
	POWER,
	FIRST_INPUT
};

void window_init(struct window *window, const struct shape *shape)
{
	*window = (struct window){ .shape = shape,
				   .width = FIRST_INPUT + shape->inputs.count,
				   .capacity = shape->window + shape->ahead };
	window->rows = xcalloc(window->capacity, window->width * sizeof(double));
	window->scratch = xcalloc(shape->window, sizeof(double));
}

void window_free(struct window *window)
{
	free(window->rows);
	free(window->scratch);
}

static double *row_at(const struct window *window, size_t back)
{
	return window->rows + (window->count - 1 - back) % window->capacity * window->width;
}

void window_push(struct window *window, int64_t time_ns, const double *values)
{
	double *row;

	if (!window->count ||
	    (double)(time_ns - window->last_ns) > GAP_STEPS * (double)window->shape->step_ns) {
		window->count = 0;
		window->last_power = NAN;
	}
	window->count++;
	window->total++;
	window->last_ns = time_ns;
	row = row_at(window, 0);
	row[EARLIER_POWER] = window->last_power;
	memcpy(row + POWER, values, (window->width - POWER) * sizeof(*row));
	if (is_power(row[POWER]))
		window->last_power = row[POWER];
	else
		row[POWER] = NAN;
}

static void compute_statistics(double *values, size_t count, float *features)
{
	double result[STATISTICS] = { 0 };

	for (size_t i = 0; i < count; i++)
		result[MEAN] += values[i];
	result[MEAN] /= (double)count;
	for (size_t i = 0; i < count; i++)
		result[DEVIATION] += (values[i] - result[MEAN]) * (values[i] - result[MEAN]);
	result[DEVIATION] = sqrt(result[DEVIATION] / (double)count);
	/* The differences between neighbours add up to this. */
	result[DIFFERENCES] = values[count - 1] - values[0];
	result[LATEST] = values[count - 1];
	quantile_sort(values, count);
	result[LOWER_QUARTILE] = quantile(values, count, 0.25);
	result[UPPER_QUARTILE] = quantile(values, count, 0.75);
	for (int i = 0; i < STATISTICS; i++)
		features[i] = (float)fmax(fmin(result[i], LARGEST_FEATURE), -LARGEST_FEATURE);
}

/* Leaves out missing values.  Returns false if all were missing. */
static bool column_features(struct window *window, size_t back, size_t column, float *features)
{
	size_t count = 0;

	for (size_t age = window->shape->window; age--;) {
		window->scratch[count] = row_at(window, back + age)[column];
		count += !isnan(window->scratch[count]);
	}
	for (int i = 0; i < STATISTICS; i++)
		features[i] = NAN;
	if (count)
		compute_statistics(window->scratch, count, features);
	return count;
}

bool window_features(struct window *window, size_t back, float *features, double *last)
{
	const struct shape *shape = window->shape;
	bool any = false;
	const double *row;

	if (window->count < shape->window + back)
		return false;
	row = row_at(window, back);
	*last = shape->ahead && !isnan(row[POWER]) ? row[POWER] : row[EARLIER_POWER];
	for (size_t i = 0; i < shape->inputs.count; i++, features += STATISTICS)
		any |= column_features(window, back, FIRST_INPUT + i, features);
	if (shape->ahead)
		return column_features(window, back, POWER, features);
	return any;
}

double window_power(const struct window *window)
{
	return row_at(window, 0)[POWER];
}
