// SPDX-License-Identifier: GPL-2.0-or-later
#include "predictor.h"

#include <math.h>
#include <stdlib.h>

#include "alloc.h"

static const struct prediction no_prediction = { NAN, NAN, NAN };

void predictor_init(struct predictor *predictor, const struct shape *shape)
{
	window_init(&predictor->window, shape);
	predictor->features = xcalloc(feature_count(shape), sizeof(*predictor->features));
	predictor->pending = xcalloc(shape->ahead + 1, sizeof(*predictor->pending));
	predictor_restart(predictor);
}

void predictor_free(struct predictor *predictor)
{
	window_free(&predictor->window);
	free(predictor->features);
	free(predictor->pending);
}

void predictor_restart(struct predictor *predictor)
{
	predictor->score = SCORE_INIT;
	predictor->blend = (struct blend){ 0 };
	for (size_t i = 0; i <= predictor->window.shape->ahead; i++)
		predictor->pending[i] = no_prediction;
}

double predictor_step(struct predictor *predictor, const struct model *model, int64_t time_ns,
		      const double *values)
{
	struct window *window = &predictor->window;
	uint64_t ahead = window->shape->ahead;
	struct prediction *made;
	const struct prediction *due;
	double last;

	window_push(window, time_ns, values);
	/* For an estimate, these two are the same. */
	made = &predictor->pending[(window->count + ahead) % (ahead + 1)];
	due = &predictor->pending[window->count % (ahead + 1)];
	/* A prediction from before the last gap is for a sample that never came. */
	if (window->count <= ahead)
		due = &no_prediction;
	if (model && model->blended)
		blend_learn(&predictor->blend, ahead, due, window_power(window));
	*made = no_prediction;
	if (model && window_features(window, 0, predictor->features, &last))
		*made = model_predict(model, &predictor->blend, predictor->features, last);
	predictor->due = due->published;
	score_add(&predictor->score, due->published,
		  (struct outcome){ window_power(window), due->last });
	return made->published;
}
