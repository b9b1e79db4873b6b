/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A random forest, grown and walked by XGBoost.  One thread at a time may use each. */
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

/* XGBoost's own JSON, which the caller frees. */
char *forest_save(struct forest *forest);

/* For each row, the median of the trees' answers. */
void forest_predict(struct forest *forest, const float *features, size_t rows, double *answers);

/* For each column, its share of the error that all splits removed. */
void forest_importances(struct forest *forest, double *shares);

#endif
