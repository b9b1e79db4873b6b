/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A random forest, grown by XGBoost. */
#ifndef WATTR_POWER_FOREST_H
#define WATTR_POWER_FOREST_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define DEFAULT_TREES 50
#define DEFAULT_DEPTH 12
#define MAX_TREES 1000
#define MAX_DEPTH 24

struct forest;

struct forest_options {
	uint64_t trees, depth;
	const atomic_bool *cancel; /* optional: looked at between trees */
};

/* Functions that return a forest return NULL on failure, with a cause in @error to free. */
struct forest *forest_grow(const float *features, const float *labels, size_t rows, size_t columns,
			   const struct forest_options *options, char **error);
struct forest *forest_load(const char *text, size_t columns, char **error);
void forest_free(struct forest *forest);

/* XGBoost's own JSON, for forest_load(). */
const char *forest_text(const struct forest *forest);

/* For each column, its share of the error that all splits removed. */
const double *forest_importances(const struct forest *forest);

/* The median of the trees' answers, which suits an absolute error better than their mean. */
double forest_predict(const struct forest *forest, const float *features);

#endif
