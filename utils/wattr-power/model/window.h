/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The latest samples, and the features that a model reads from them. */
#ifndef WATTR_POWER_WINDOW_H
#define WATTR_POWER_WINDOW_H

#include "shape.h"

/* Stored models depend on this order. */
enum statistic {
	MEAN,
	DEVIATION,
	DIFFERENCES,
	LOWER_QUARTILE,
	UPPER_QUARTILE,
	LATEST,
	STATISTICS
};

extern const char *const statistic_names[STATISTICS];

struct window {
	const struct shape *shape;
	double *rows; /* a ring */
	double *scratch;
	size_t width, capacity;
	uint64_t count; /* samples since the last gap */
	uint64_t total; /* samples ever */
	int64_t last_ns;
	double last_power;
};

/* A meter that says 0 has dropped out, and a relative error against it means nothing. */
static inline bool is_power(double value)
{
	return value > 0 && value < 1e30;
}

static inline size_t feature_count(const struct shape *shape)
{
	return shape_series_count(shape) * STATISTICS;
}

void window_init(struct window *window, const struct shape *shape);
void window_free(struct window *window);

/* @values holds the target, then the inputs.  A gap of over 2.5 steps empties the window first. */
void window_push(struct window *window, int64_t time_ns, const double *values);

/*
 * The features of the window that ended @back samples ago, which is at most the
 * shape's distance ahead; false if there was none.  @last receives the prediction
 * of "next = last" from then, or NaN.
 */
bool window_features(struct window *window, size_t back, float *features, double *last);

/* The target in the newest sample, or NaN. */
double window_power(const struct window *window);

#endif
