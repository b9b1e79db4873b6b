// SPDX-License-Identifier: GPL-2.0-or-later
#include "model.h"

#include <math.h>
#include <stdlib.h>

#include "alloc.h"

void examples_add(struct examples *examples, struct window *window)
{
	size_t columns = feature_count(window->shape);
	struct outcome outcome = { .power = window_power(window), .sample = window->total };

	if (isnan(outcome.power))
		return;
	examples->features = xgrow(examples->features, examples->count, columns * sizeof(float));
	if (window_features(window, window->shape->ahead,
			    examples->features + examples->count * columns, &outcome.last))
		*XAPPEND(examples->outcomes, examples->count) = outcome;
}

void examples_free(struct examples *examples)
{
	free(examples->features);
	free(examples->outcomes);
	*examples = (struct examples){ 0 };
}

static void add_to_mean(double *mean, uint64_t count, double value)
{
	*mean = count == 1 ? value : *mean + (value - *mean) / (double)count;
}

void score_add(struct score *score, double predicted, struct outcome outcome)
{
	if (isnan(predicted) || isnan(outcome.power) || isnan(outcome.last))
		return;
	score->count++;
	add_to_mean(&score->error, score->count, fabs(predicted / outcome.power - 1));
	add_to_mean(&score->persistence_error, score->count,
		    fabs(outcome.last / outcome.power - 1));
}

/*
 * Trees learn log(power / base power), so that they minimise the relative error.
 * A tree cannot predict a value beyond those that it was trained on.  With the
 * last reading as its base, a forecast still follows the machine to new levels.
 */
static double base_power(const struct shape *shape, double last)
{
	return shape->ahead ? last : 1;
}

struct prediction model_predict(const struct model *model, const struct blend *blend,
				const float *features, double last)
{
	double watts = base_power(&model->shape, last) *
		       exp(forest_predict(model->forest, features) + model->offset);

	if (model->blended)
		return blend_forecast(blend, model->shape.ahead, last, watts);
	return (struct prediction){ last, watts, watts };
}

static void grow_forest(struct model *model, const struct examples *examples,
			const struct forest_options *options, char **error)
{
	float *labels = xcalloc(model->trained_on, sizeof(*labels));

	for (size_t i = 0; i < model->trained_on; i++) {
		const struct outcome *outcome = &examples->outcomes[i];

		labels[i] = (float)(log(outcome->power) -
				    log(base_power(&model->shape, outcome->last)));
		add_to_mean(&model->offset, i + 1, labels[i]);
	}
	/* XGBoost compares gains as floats, in which a large mean would drown them. */
	for (size_t i = 0; i < model->trained_on; i++)
		labels[i] -= (float)model->offset;
	model->forest = forest_grow(examples->features, labels, model->trained_on,
				    feature_count(&model->shape), options, error);
	free(labels);
}

/* In time order, as if live: the blend learns only outcomes measured before each forecast. */
static void score_held_out(struct model *model, const struct examples *examples, size_t first)
{
	struct prediction *predictions = xcalloc(examples->count, sizeof(*predictions));
	const struct outcome *outcomes = examples->outcomes;
	uint64_t ahead = model->shape.ahead;
	struct blend blend = { 0 };
	size_t known = first;

	model->held_out = SCORE_INIT;
	for (size_t i = first; i < examples->count; i++) {
		const float *features = examples->features + i * feature_count(&model->shape);

		for (; model->blended && outcomes[known].sample + ahead <= outcomes[i].sample;
		     known++)
			blend_learn(&blend, ahead, &predictions[known], outcomes[known].power);
		predictions[i] = model_predict(model, &blend, features, outcomes[i].last);
		score_add(&model->held_out, predictions[i].published, outcomes[i]);
	}
	free(predictions);
}

struct model *model_train(const struct shape *shape, const struct examples *examples,
			  double holdout, const struct forest_options *options, char **error)
{
	size_t first_held = (size_t)((double)examples->count * (1 - holdout));
	/* Examples to leave out, since their outcomes come after the first held-out forecast. */
	size_t overlap = shape->ahead ? shape->ahead - 1 : 0;
	struct model *model;

	if (examples->count < MIN_EXAMPLES || first_held <= overlap ||
	    first_held == examples->count) {
		*error = xasprintf(
			"only %zu windows have an outcome and cross no gap, too few to train on and hold out; record for longer",
			examples->count);
		return NULL;
	}
	model = xcalloc(1, sizeof(*model));
	shape_copy(&model->shape, shape);
	model->blended = shape->ahead > 0;
	model->trained_on = first_held - overlap;
	grow_forest(model, examples, options, error);
	if (!model->forest) {
		model_free(model);
		return NULL;
	}
	score_held_out(model, examples, first_held);
	model_rank_inputs(model);
	return model;
}

static int compare_importances(const void *left, const void *right)
{
	const struct importance *a = left, *b = right;

	return (a->share < b->share) - (a->share > b->share);
}

void model_rank_inputs(struct model *model)
{
	size_t count = shape_series_count(&model->shape);
	const double *shares = forest_importances(model->forest);

	model->importances = xcalloc(count, sizeof(*model->importances));
	for (size_t series = 0; series < count; series++) {
		struct importance *importance = &model->importances[series];

		importance->input = shape_series_name(&model->shape, series);
		for (int i = 0; i < STATISTICS; i++) {
			importance->by_statistic[i] = shares[series * STATISTICS + i];
			importance->share += importance->by_statistic[i];
		}
	}
	qsort(model->importances, count, sizeof(*model->importances), compare_importances);
}

void model_free(struct model *model)
{
	if (!model)
		return;
	forest_free(model->forest);
	shape_free(&model->shape);
	free(model->importances);
	free(model);
}
