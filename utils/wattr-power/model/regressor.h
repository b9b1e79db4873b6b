/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A live model: it gathers samples, trains beside the sampling, and predicts. */
#ifndef WATTR_POWER_REGRESSOR_H
#define WATTR_POWER_REGRESSOR_H

#include <pthread.h>

#include "energy.h"
#include "predictor.h"
#include "sampler.h"

#define SHAPE_UNSET UINT64_MAX

struct regressor_settings {
	struct heading heading;
	struct shape
		shape; /* a member that is NULL, empty or SHAPE_UNSET comes from the saved model */
	struct forest_options forest;
	uint64_t training_samples;
	double holdout;
	char *model, *estimate_file;
};

enum regressor_state {
	GATHERING,
	TRAINING,
	TRAINED
};

struct regressor {
	const struct regressor_settings *settings;
	struct shape shape;
	ssize_t *channels; /* the target, or -1 without a meter, then the inputs */
	double *values;
	size_t output;
	struct predictor predictor;
	struct model *model; /* NULL until the first is trained; it serves while the next is made */
	enum regressor_state state;
	struct examples examples;
	struct score
		shown_score; /* the live score, updated once an energy_interval to hide the meter */

	pthread_t trainer;
	struct model *trained;
	atomic_bool finished, cancel;

	uint64_t run;
	struct energy estimated;
	int64_t previous_ns;
	int write_error;
};

/* Returns NULL, having said why, if its sensors are missing.  Dies on a model that does not fit. */
struct regressor *regressor_new(const struct regressor_settings *own,
				const struct sampling_settings *settings, struct sampler *sampler);
void regressor_free(struct regressor *regressor);

/* Reads this tick's values, and adds its prediction to them. */
void regressor_tick(struct regressor *regressor, struct sampler *sampler);

/* Publishes its score and its estimate file, once in each energy_interval. */
void regressor_release(struct regressor *regressor);

void regressor_log_model(const struct regressor *regressor, const char *verb);

/* Why it cannot be retrained now, or NULL. */
const char *regressor_retrain_obstacle(const struct regressor *regressor);

/* Starts to gather afresh. */
void regressor_retrain(struct regressor *regressor);

#endif
