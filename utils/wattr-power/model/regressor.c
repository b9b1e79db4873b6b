// SPDX-License-Identifier: GPL-2.0-or-later
#include "regressor.h"

#include <inttypes.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "alloc.h"
#include "estimate.h"
#include "model-json.h"
#include "trend.h"

#define TRAINER_NICENESS 19

void regressor_log_model(const struct regressor *regressor, const char *verb)
{
	const struct model *model = regressor->model;
	const char *name = regressor->settings->heading.name;

	message("%s: %s a model: error %.2f %%, next = last %.2f %%, on %" PRIu64
		" held-out samples",
		name, verb, 100 * model->held_out.error, 100 * model->held_out.persistence_error,
		model->held_out.count);
	if (model->shape.ahead && !model->blended)
		message("%s: this model is from wattr-power 0.1.0, and can lose to next = last; retrain it",
			name);
	for (size_t i = 0; i < shape_series_count(&model->shape); i++)
		message("%s: importance %5.1f %%  %s", name, 100 * model->importances[i].share,
			model->importances[i].input);
}

/* The training thread.  No other thread changes the examples until this one sets finished. */
static bool has_running_total(const struct examples *examples)
{
	struct trend trend = { 0 };

	for (size_t i = 0; i < examples->count; i++)
		trend_add(&trend, examples->outcomes[i].power);
	return trend_is_running_total(&trend);
}

static void *run_trainer(void *context)
{
	struct regressor *regressor = context;
	const struct regressor_settings *own = regressor->settings;
	struct forest_options options = own->forest;
	char *error = NULL;

	/* On Linux, this changes the niceness of the calling thread only. */
	setpriority(PRIO_PROCESS, gettid(), TRAINER_NICENESS);
	options.cancel = &regressor->cancel;
	if (has_running_total(&regressor->examples))
		error = xasprintf(
			"the target '%s' keeps rising, so it is a running total and not power; give its sensor 'mode = delta', and a 'scale' that makes watts",
			regressor->shape.target);
	else
		regressor->trained = model_train(&regressor->shape, &regressor->examples,
						 own->holdout, &options, &error);
	if (regressor->trained && own->model)
		error = model_save(regressor->trained, own->model);
	if (error && !regressor->cancel)
		message("%s: %s", own->heading.name, error);
	free(error);
	regressor->finished = true;
	return NULL;
}

static void gather_example(struct regressor *regressor)
{
	int error;

	examples_add(&regressor->examples, &regressor->predictor.window);
	if (regressor->examples.count < regressor->settings->training_samples)
		return;
	regressor->finished = false;
	error = pthread_create(&regressor->trainer, NULL, run_trainer, regressor);
	if (error) {
		message("%s: cannot start training: %s", regressor->settings->heading.name,
			strerror(error));
		regressor_retrain(regressor);
		return;
	}
	regressor->state = TRAINING;
}

static void adopt_trained_model(struct regressor *regressor)
{
	pthread_join(regressor->trainer, NULL);
	if (!regressor->trained) {
		regressor_retrain(regressor);
		return;
	}
	model_free(regressor->model);
	regressor->model = regressor->trained;
	regressor->trained = NULL;
	regressor->state = TRAINED;
	examples_free(&regressor->examples);
	/* Training needs many times the memory that predicting does. */
	malloc_trim(0);
	predictor_restart(&regressor->predictor);
	regressor_log_model(regressor, "trained");
}

static void add_energy(struct regressor *regressor, const struct sampler *sampler, double watts)
{
	int64_t span_ns = sampler->steady_ns - regressor->previous_ns;

	/* Do not extend the first estimate after a gap back over the gap. */
	if (is_power(watts) && regressor->predictor.window.count > 1) {
		regressor->estimated.uj += (uint64_t)llround(watts * (double)span_ns / 1e3);
		regressor->estimated.span_ns += span_ns;
	}
	regressor->previous_ns = sampler->steady_ns;
}

void regressor_release(struct regressor *regressor)
{
	int error;

	regressor->shown_score = regressor->predictor.score;
	if (!regressor->model || !regressor->settings->estimate_file)
		return;
	error = estimate_write(regressor->settings->estimate_file, regressor->run,
			       regressor->estimated);
	if (error && error != regressor->write_error)
		message("cannot write %s: %s", regressor->settings->estimate_file,
			strerror(-error));
	regressor->write_error = error;
}

void regressor_tick(struct regressor *regressor, struct sampler *sampler)
{
	double watts;

	if (regressor->state == TRAINING && regressor->finished)
		adopt_trained_model(regressor);
	for (size_t i = 0; i <= regressor->shape.inputs.count; i++) {
		ssize_t channel = regressor->channels[i];

		regressor->values[i] = channel < 0 ? NAN : sampler->values[channel];
	}
	watts = predictor_step(&regressor->predictor, regressor->model, sampler->steady_ns,
			       regressor->values);
	sampler->values[regressor->output] = watts;
	if (regressor->state == GATHERING)
		gather_example(regressor);
	add_energy(regressor, sampler, watts);
}

const char *regressor_retrain_obstacle(const struct regressor *regressor)
{
	if (regressor->channels[0] < 0)
		return "its target is missing";
	return regressor->state == TRAINING ? "it is training now" : NULL;
}

void regressor_retrain(struct regressor *regressor)
{
	examples_free(&regressor->examples);
	regressor->state = GATHERING;
	message("%s: gathering %" PRIu64 " samples to train on", regressor->settings->heading.name,
		regressor->settings->training_samples);
}
