/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Learning power from windows of samples, and predicting it. */
#ifndef WATTR_POWER_MODEL_H
#define WATTR_POWER_MODEL_H

#include <math.h>

#include "blend.h"
#include "forest.h"
#include "window.h"

#define DEFAULT_HOLDOUT 0.3
#define MIN_EXAMPLES 20

/* Windows whose outcome is known, oldest first. */
struct examples {
	float *features;
	struct outcome {
		double power, last;
		uint64_t sample; /* the number of the sample that measured the power */
	} * outcomes;
	size_t count;
};

/* Adds the window whose outcome is the newest sample, if there is one. */
void examples_add(struct examples *examples, struct window *window);
void examples_free(struct examples *examples);

/* Mean relative errors: the model's, and that of "next = last" on the same samples. */
struct score {
	double error, persistence_error; /* NaN while count is 0 */
	uint64_t count;
};

#define SCORE_INIT ((struct score){ NAN, NAN, 0 })

void score_add(struct score *score, double predicted, struct outcome outcome);

struct importance {
	const char *input;
	double share, by_statistic[STATISTICS];
};

struct model {
	struct shape shape;
	struct forest *forest;
	double offset; /* the mean label, which the trees leave out */
	bool blended;  /* every forecast is, except those that wattr-power 0.1.0 saved */
	uint64_t trained_on;
	struct score held_out;
	struct importance *importances; /* one for each series, the greatest first */
};

/* Trains on the examples but the last @holdout of them.  NULL and a cause to free on failure. */
struct model *model_train(const struct shape *shape, const struct examples *examples,
			  double holdout, const struct forest_options *options, char **error);
void model_free(struct model *model);

/* Fills in the importances from the forest. */
void model_rank_inputs(struct model *model);

struct prediction model_predict(const struct model *model, const struct blend *blend,
				const float *features, double last);

#endif
