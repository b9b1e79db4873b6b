/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Predicts at each sample, and scores each prediction when its outcome arrives. */
#ifndef WATTR_POWER_PREDICTOR_H
#define WATTR_POWER_PREDICTOR_H

#include "model.h"

struct predictor {
	struct window window;
	struct score score;
	float *features;
	struct blend blend;
	struct prediction *pending; /* a ring: those that are not due yet */
	double due;		    /* what was predicted for the newest sample, or NaN */
};

void predictor_init(struct predictor *predictor, const struct shape *shape);
void predictor_free(struct predictor *predictor);

/* Forgets the score, the blend and what is not due yet, for a new model. */
void predictor_restart(struct predictor *predictor);

/* Takes a sample as window_push() does.  Returns the prediction, or NaN.  @model may be NULL. */
double predictor_step(struct predictor *predictor, const struct model *model, int64_t time_ns,
		      const double *values);

#endif
