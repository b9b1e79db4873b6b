// SPDX-License-Identifier: GPL-2.0-or-later
#include "predictor.h"

#include <math.h>
#include <stdlib.h>

#include "alloc.h"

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
	for (size_t i = 0; i <= predictor->window.shape->ahead; i++)
		predictor->pending[i].predicted = NAN;
}

double predictor_step(struct predictor *predictor, const struct model *model, int64_t time_ns,
		      const double *values)
{
	struct window *window = &predictor->window;
	uint64_t ahead = window->shape->ahead;
	struct prediction *made, *due;

	window_push(window, time_ns, values);
	made = &predictor->pending[(window->count + ahead) % (ahead + 1)];
	due = &predictor->pending[window->count % (ahead + 1)];
	made->predicted = NAN;
	if (model && window_features(window, 0, predictor->features, &made->last))
		made->predicted = model_predict(model, predictor->features, made->last);
	/* Anything older was made before the last gap. */
	predictor->due = window->count > ahead ? due->predicted : NAN;
	score_add(&predictor->score, predictor->due,
		  (struct outcome){ window_power(window), due->last });
	return made->predicted;
}
