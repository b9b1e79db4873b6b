/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A model's shape: what it reads, what it predicts, and how far ahead. */
#ifndef WATTR_POWER_SHAPE_H
#define WATTR_POWER_SHAPE_H

#include <stdbool.h>
#include <stdint.h>

#include "config.h"

#define DEFAULT_WINDOW 12
#define DEFAULT_AHEAD 1
#define MAX_WINDOW 1000
#define MAX_AHEAD 10000
#define MAX_INPUTS 1000

struct shape {
	char *target;
	struct config_list inputs; /* never the target: a forecast reads that anyway */
	uint64_t window;	   /* samples */
	uint64_t ahead;		   /* samples; 0 for an estimate, which never reads the target */
	int64_t step_ns;
};

/* Drops repeats, and the target, from the inputs.  Returns NULL, or an error to free. */
char *shape_normalize(struct shape *shape);

/* Returns NULL if a saved @model fits @wanted, or else what differs, which the caller frees. */
char *shape_mismatch(const struct shape *model, const struct shape *wanted);

void shape_copy(struct shape *to, const struct shape *from);
void shape_free(struct shape *shape);

/* The inputs, and for a forecast the target after them. */
size_t shape_series_count(const struct shape *shape);
const char *shape_series_name(const struct shape *shape, size_t series);

#endif
