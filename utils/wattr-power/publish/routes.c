// SPDX-License-Identifier: GPL-2.0-or-later
/* The HTTP interface. */
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "model-json.h"
#include "number.h"
#include "pipeline.h"
#include "prom.h"

static int get_metrics(struct http_request *request, FILE *body, void *context)
{
	struct pipeline *pipeline = context;

	pthread_mutex_lock(&pipeline->backlog.lock);
	metrics_write(body, pipeline);
	pthread_mutex_unlock(&pipeline->backlog.lock);
	return MHD_HTTP_OK;
}

static int get_sensors(struct http_request *request, FILE *body, void *context)
{
	struct pipeline *pipeline = context;
	const struct sampler *sampler = &pipeline->sampler;
	struct json_writer json = document_begin(body, DOCUMENT_VERSION);

	json_begin_array(&json, "sensors");
	pthread_mutex_lock(&pipeline->backlog.lock);
	for (size_t i = 0; i < sampler->count; i++) {
		json_begin_object(&json, NULL);
		json_put_text(&json, "name", sampler->channels[i].name);
		json_put_text(&json, "kind", sampler->channels[i].kind);
		json_put_bool(&json, "local", sampler->channels[i].local);
		json_put_double(&json, "value", pipeline->backlog.latest[i]);
		json_end_object(&json);
	}
	pthread_mutex_unlock(&pipeline->backlog.lock);
	json_end_array(&json);
	json_begin_array(&json, "missing");
	for (size_t i = 0; i < sampler->missing.count; i++) {
		json_begin_object(&json, NULL);
		json_put_text(&json, "name", sampler->missing.items[i]);
		json_put_text(&json, "cause", sampler->missing_causes.items[i]);
		json_end_object(&json);
	}
	json_end_array(&json);
	document_end(&json);
	return MHD_HTTP_OK;
}

static int get_readings(struct http_request *request, FILE *body, void *context)
{
	struct pipeline *pipeline = context;
	struct backlog *backlog = &pipeline->backlog;
	const char *name = http_parameter(request, "sensor"),
		   *last = http_parameter(request, "last");
	ssize_t channel = name ? sampler_find(&pipeline->sampler, name) : -1;
	uint64_t wanted = UINT64_MAX;
	struct reading *readings;
	size_t count, skipped;

	if (!name || (last && number_parse_u64(last, &wanted)))
		return http_fail(request, MHD_HTTP_BAD_REQUEST,
				 "give ?sensor=NAME, and optionally &last=COUNT");
	if (channel < 0)
		return http_fail(request, MHD_HTTP_NOT_FOUND,
				 "no sensor '%s'; /v1/sensors lists them", name);
	if (backlog->channels[channel].local)
		return http_fail(request, MHD_HTTP_FORBIDDEN, "'%s' is kept local", name);
	readings = xcalloc(backlog->capacity, sizeof(*readings));
	pthread_mutex_lock(&backlog->lock);
	count = backlog_read(backlog, channel, 0, backlog->end, readings);
	pthread_mutex_unlock(&backlog->lock);
	skipped = count > wanted ? count - wanted : 0;
	readings_write_json(body, &backlog->channels[channel], readings + skipped, count - skipped);
	free(readings);
	return MHD_HTTP_OK;
}

static void describe_regressor(const struct regressor *regressor, struct json_writer *json)
{
	static const char *const states[] = {
		[GATHERING] = "gathering", [TRAINING] = "training", [TRAINED] = "trained"
	};

	json_begin_object(json, NULL);
	json_put_text(json, "name", regressor->settings->heading.name);
	json_put_text(json, "state", states[regressor->state]);
	json_put_u64(json, "gathered", regressor->examples.count);
	json_put_u64(json, "training_samples", regressor->settings->training_samples);
	json_begin_object(json, "live");
	score_describe(&regressor->shown_score, json);
	json_end_object(json);
	if (regressor->model) {
		json_begin_object(json, "model");
		model_describe(regressor->model, json);
		json_end_object(json);
	} else {
		json_put_null(json, "model");
	}
	json_end_object(json);
}

static bool is_named(const struct regressor *regressor, const char *name)
{
	return !name || !strcmp(name, regressor->settings->heading.name);
}

/* Either all that the request names are retrained, or none. */
static int retrain_named(struct http_request *request, struct pipeline *pipeline, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < pipeline->regressor_count; i++) {
		const struct regressor *regressor = pipeline->regressors[i];
		const char *obstacle = regressor_retrain_obstacle(regressor);

		if (is_named(regressor, name) && obstacle)
			return http_fail(request, MHD_HTTP_CONFLICT, "cannot retrain %s: %s",
					 regressor->settings->heading.name, obstacle);
		count += is_named(regressor, name);
	}
	for (size_t i = 0; i < pipeline->regressor_count; i++)
		if (is_named(pipeline->regressors[i], name))
			regressor_retrain(pipeline->regressors[i]);
	return count ? MHD_HTTP_ACCEPTED :
		       http_fail(request, MHD_HTTP_NOT_FOUND, "no such regressor is running");
}

static int answer_regressors(struct http_request *request, FILE *body, struct pipeline *pipeline,
			     bool retrain)
{
	struct json_writer json = document_begin(body, DOCUMENT_VERSION);
	const char *name = http_parameter(request, "regressor");
	int status = MHD_HTTP_OK;
	bool found = false;

	json_begin_array(&json, "regressors");
	pthread_mutex_lock(&pipeline->backlog.lock);
	if (retrain)
		status = retrain_named(request, pipeline, name);
	for (size_t i = 0; i < pipeline->regressor_count; i++) {
		if (is_named(pipeline->regressors[i], name)) {
			describe_regressor(pipeline->regressors[i], &json);
			found = true;
		}
	}
	pthread_mutex_unlock(&pipeline->backlog.lock);
	json_end_array(&json);
	document_end(&json);
	if (name && !found)
		status = http_fail(request, MHD_HTTP_NOT_FOUND, "no such regressor is running");
	return status;
}

static int get_regressors(struct http_request *request, FILE *body, void *context)
{
	return answer_regressors(request, body, context, false);
}

static int post_retrain(struct http_request *request, FILE *body, void *context)
{
	return answer_regressors(request, body, context, true);
}

static int get_index(struct http_request *request, FILE *body, void *context)
{
	for (const struct http_route *route = pipeline_routes; route->path; route++)
		fprintf(body, "%s %s\n", route->method, route->path);
	return MHD_HTTP_OK;
}

const struct http_route pipeline_routes[] = { { "GET", "/", HTTP_TEXT, get_index },
					      { "GET", "/metrics", PROM_CONTENT_TYPE, get_metrics },
					      { "GET", "/v1/sensors", HTTP_JSON, get_sensors },
					      { "GET", "/v1/readings", HTTP_JSON, get_readings },
					      { "GET", "/v1/regressors", HTTP_JSON,
						get_regressors },
					      { "POST", "/v1/retrain", HTTP_JSON, post_retrain },
					      {} };
