// SPDX-License-Identifier: GPL-2.0-or-later
/* /metrics */
#include <math.h>
#include <string.h>

#include "alloc.h"
#include "pipeline.h"
#include "prom.h"

/* What has no reading has no sample: it is never 0. */
static void write_channels(FILE *out, const struct backlog *backlog, const char *name,
			   const char *help, const char *label, const char *kinds)
{
	prom_family(out, name, "gauge", help);
	for (size_t i = 0; i < backlog->width; i++) {
		const struct channel *channel = &backlog->channels[i];
		const struct prom_label labels[] = { { label, channel->sensor },
						     { "part", channel->part } };

		if (strstr(kinds, channel->kind) && !isnan(backlog->latest[i]))
			prom_sample(out, name, labels, ARRAY_SIZE(labels), backlog->latest[i]);
	}
}

static void write_score(FILE *out, const char *name, const struct regressor *regressor,
			const char *samples, const struct score *score)
{
	struct prom_label labels[] = { { "regressor", regressor->settings->heading.name },
				       { "samples", samples },
				       { "predictor", "model" } };

	if (!score->count)
		return;
	prom_sample(out, name, labels, ARRAY_SIZE(labels), score->error);
	labels[2].value = "persistence";
	prom_sample(out, name, labels, ARRAY_SIZE(labels), score->persistence_error);
}

static void write_regressors(FILE *out, const struct pipeline *pipeline)
{
	static const char error[] = "wattr_power_error_ratio",
			  gathered[] = "wattr_power_gathered_ratio";

	prom_family(out, error, "gauge",
		    "Mean relative error of a model, and of next = last on the same samples.");
	for (size_t i = 0; i < pipeline->regressor_count; i++) {
		const struct regressor *regressor = pipeline->regressors[i];

		if (regressor->model)
			write_score(out, error, regressor, "held_out", &regressor->model->held_out);
		write_score(out, error, regressor, "live", &regressor->shown_score);
	}
	prom_family(out, gathered, "gauge",
		    "How much of its training samples a regressor has; 1 once it has trained.");
	for (size_t i = 0; i < pipeline->regressor_count; i++) {
		const struct regressor *regressor = pipeline->regressors[i];
		double ratio = (double)regressor->examples.count /
			       (double)regressor->settings->training_samples;

		prom_sample(out, gathered,
			    &(struct prom_label){ "regressor", regressor->settings->heading.name },
			    1, regressor->state == TRAINED ? 1 : ratio);
	}
}

static void write_health(FILE *out, const struct pipeline *pipeline)
{
	static const char name[] = "wattr_power_sensor_missing";
	const struct config_list *missing = &pipeline->sampler.missing;
	struct mqtt_status mqtt;

	prom_family(out, name, "gauge",
		    "1 for each sensor, aggregator or regressor that was skipped at start.");
	for (size_t i = 0; i < missing->count; i++)
		prom_sample(out, name, &(struct prom_label){ "sensor", missing->items[i] }, 1, 1);
	prom_single(out, "wattr_power_ticks_total", "counter",
		    "Times that the sensors were sampled.", (double)pipeline->backlog.end);
	prom_single(out, "wattr_power_missed_ticks_total", "counter",
		    "Ticks left out for running late.", (double)pipeline->missed_ticks);
	if (!pipeline->mqtt)
		return;
	mqtt = mqtt_status(pipeline->mqtt);
	prom_single(out, "wattr_power_mqtt_connected", "gauge", "1 while the broker is connected.",
		    mqtt.connected);
	prom_single(out, "wattr_power_mqtt_messages_total", "counter",
		    "Messages that the broker took.", (double)mqtt.messages);
	prom_single(out, "wattr_power_mqtt_dropped_ticks_total", "counter",
		    "Ticks that left the backlog unsent.", (double)mqtt.dropped_ticks);
}

void metrics_write(FILE *out, const struct pipeline *pipeline)
{
	const struct backlog *backlog = &pipeline->backlog;

	write_channels(out, backlog, "wattr_power_sensor",
		       "The latest value of a sensor or aggregator.", "sensor",
		       "sensor aggregator");
	write_channels(out, backlog, "wattr_power_meter_watts",
		       "Measured power; the meter named power is the machine's.", "meter", "meter");
	write_channels(out, backlog, "wattr_power_predicted_watts",
		       "The latest forecast or estimate.", "regressor", "prediction");
	write_regressors(out, pipeline);
	write_health(out, pipeline);
}
