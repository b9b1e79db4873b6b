/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A CSV file of samples, in order of time. */
#ifndef WATTR_POWER_RECORDING_H
#define WATTR_POWER_RECORDING_H

#include "spelling.h"
#include "window.h"

struct sample {
	int64_t time_ns;
	size_t line;
	double *values; /* the target, then each input; NaN where there is none */
};

struct recording {
	struct sample *samples;
	size_t count;
	int64_t step_ns; /* the median */
	double *values;
};

/* Reads the columns of @shape.  Says what it leaves out, and dies on a bad file. */
void recording_read(struct recording *recording, const char *path, const char *time_column,
		    const struct shape *shape, bool needs_target, struct spelling spelling);
void recording_free(struct recording *recording);

#endif
