// SPDX-License-Identifier: GPL-2.0-or-later
/* Fitting a regressor's settings, its saved model and the machine's sensors together. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc.h"
#include "model-json.h"
#include "regressor.h"
#include "timestamp.h"

#define TRAINING_LIMIT_MB 2048

static struct model *load_saved(const struct regressor_settings *own,
				const struct sampling_settings *settings)
{
	struct model *model;
	char *error;

	if (!own->model || (access(own->model, F_OK) && errno == ENOENT))
		return NULL;
	model = model_load(own->model, &error);
	if (!model)
		settings_die(settings, &own->heading, error);
	return model;
}

static bool is_present(const struct regressor *regressor, const struct sampling_settings *settings,
		       const struct sampler *sampler, const char *name)
{
	const struct heading *heading = &regressor->settings->heading;

	if (sampler_find(sampler, name) >= 0)
		return true;
	for (size_t i = 0; i < sampler->count; i++)
		if (!strcmp(sampler->channels[i].sensor, name))
			settings_die(
				settings, heading,
				xasprintf(
					"'%s' has parts, such as '%s'; name one, or an aggregator of them",
					name, sampler->channels[i].name));
	return false;
}

static void resolve_shape(struct regressor *regressor, const struct sampling_settings *settings,
			  const struct sampler *sampler)
{
	const struct regressor_settings *own = regressor->settings;
	const struct shape usual = { POWER_SENSOR, .window = DEFAULT_WINDOW,
				     .ahead = DEFAULT_AHEAD };
	const struct shape *saved = regressor->model ? &regressor->model->shape : &usual;
	const struct config_list *inputs =
		own->shape.inputs.count ? &own->shape.inputs : &saved->inputs;
	struct shape *shape = &regressor->shape;

	shape->target = xstrdup(own->shape.target ?: saved->target);
	shape->window = own->shape.window == SHAPE_UNSET ? saved->window : own->shape.window;
	shape->ahead = own->shape.ahead == SHAPE_UNSET ? saved->ahead : own->shape.ahead;
	shape->step_ns = settings->interval_ns;
	if (!regressor->model)
		settings_check_reference(settings, &own->heading, shape->target);
	for (size_t i = 0; i < inputs->count; i++) {
		if (inputs == &own->shape.inputs)
			settings_check_reference(settings, &own->heading, inputs->items[i]);
		if (is_present(regressor, settings, sampler, inputs->items[i]))
			*XAPPEND(shape->inputs.items, shape->inputs.count) =
				xstrdup(inputs->items[i]);
		else
			message("%s: the input '%s' is missing", own->heading.name,
				inputs->items[i]);
	}
}

/* Training anew would overwrite a model that may have come from another machine. */
static void adopt_model(struct regressor *regressor, const struct sampling_settings *settings)
{
	const struct regressor_settings *own = regressor->settings;
	char *mismatch = shape_mismatch(&regressor->model->shape, &regressor->shape);

	if (mismatch)
		settings_die(
			settings, &own->heading,
			xasprintf("the model %s does not fit: %s; move it away to train a new one",
				  own->model, mismatch));
	/* The features must be in the order of the saved inputs, not of the configured ones. */
	shape_free(&regressor->shape);
	shape_copy(&regressor->shape, &regressor->model->shape);
	regressor->shape.step_ns = settings->interval_ns;
	regressor->state = TRAINED;
}

static void validate_shape(struct regressor *regressor, const struct sampling_settings *settings)
{
	const struct regressor_settings *own = regressor->settings;
	char *fault = shape_normalize(&regressor->shape);

	if (!fault && own->estimate_file && regressor->shape.ahead)
		fault = xstrdup("estimate_file needs ahead = 0");
	if (!fault && own->training_samples * feature_count(&regressor->shape) * sizeof(float) >
			      (uint64_t)TRAINING_LIMIT_MB << 20)
		fault = xasprintf("its training samples would take over %d MiB", TRAINING_LIMIT_MB);
	if (fault)
		settings_die(settings, &own->heading, fault);
}

static void connect_channels(struct regressor *regressor, struct sampler *sampler)
{
	const struct heading *heading = &regressor->settings->heading;
	const struct shape *shape = &regressor->shape;
	struct channel output = { .sensor = heading->name,
				  .kind = "prediction",
				  .local = heading->local,
				  .lead_ns = (int64_t)shape->ahead * shape->step_ns };

	regressor->channels = xcalloc(1 + shape->inputs.count, sizeof(*regressor->channels));
	regressor->values = xcalloc(1 + shape->inputs.count, sizeof(*regressor->values));
	for (size_t i = 0; i <= shape->inputs.count; i++) {
		const char *name = i ? shape->inputs.items[i - 1] : shape->target;
		bool model_reads_it = i || shape->ahead;

		regressor->channels[i] = sampler_find(sampler, name);
		if (model_reads_it && sampler->channels[regressor->channels[i]].secret)
			output.secret = SECRET_LATEST;
	}
	regressor->output = sampler_add(sampler, output);
}

/* Warn at start, and not only after hours of gathering samples. */
static void warn_if_unsavable(const struct regressor_settings *own)
{
	char *copy = xstrdup(own->model), *directory = dirname(copy);

	if (access(directory, W_OK))
		message("%s: the model will not be saved: cannot write to %s: %m",
			own->heading.name, directory);
	free(copy);
}

/* Returns NULL, or what the machine lacks. */
static char *fit_to_machine(struct regressor *regressor, const struct sampling_settings *settings,
			    const struct sampler *sampler)
{
	struct shape *shape = &regressor->shape;

	regressor->model = load_saved(regressor->settings, settings);
	resolve_shape(regressor, settings, sampler);
	if (!is_present(regressor, settings, sampler, shape->target) &&
	    (shape->ahead || !regressor->model))
		return xasprintf("its target '%s' is missing%s", shape->target,
				 shape->ahead ? "" : ", and it has no saved model");
	if (!regressor->model && regressor->settings->shape.inputs.count &&
	    !shape_series_count(shape))
		return xstrdup("it has none of its inputs");
	if (shape_series_count(shape) || !regressor->model)
		validate_shape(regressor, settings);
	if (regressor->model)
		adopt_model(regressor, settings);
	else if (regressor->settings->model)
		warn_if_unsavable(regressor->settings);
	return NULL;
}

struct regressor *regressor_new(const struct regressor_settings *own,
				const struct sampling_settings *settings, struct sampler *sampler)
{
	struct regressor *regressor = xcalloc(1, sizeof(*regressor));
	char *lack;

	regressor->settings = own;
	regressor->shown_score = SCORE_INIT;
	regressor->run = timestamp_now(CLOCK_REALTIME);
	lack = fit_to_machine(regressor, settings, sampler);
	if (lack) {
		sampler_skip(sampler, own->heading.name, lack);
		regressor_free(regressor);
		return NULL;
	}
	connect_channels(regressor, sampler);
	predictor_init(&regressor->predictor, &regressor->shape);
	if (regressor->model)
		regressor_log_model(regressor, "loaded");
	else
		regressor_retrain(regressor);
	return regressor;
}

void regressor_free(struct regressor *regressor)
{
	if (regressor->state == TRAINING) {
		regressor->cancel = true;
		pthread_join(regressor->trainer, NULL);
		model_free(regressor->trained);
	}
	predictor_free(&regressor->predictor);
	examples_free(&regressor->examples);
	model_free(regressor->model);
	shape_free(&regressor->shape);
	free(regressor->channels);
	free(regressor->values);
	free(regressor);
}
