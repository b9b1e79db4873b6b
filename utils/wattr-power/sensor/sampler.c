// SPDX-License-Identifier: GPL-2.0-or-later
#include "sampler.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "alloc.h"
#include "meters.h"
#include "timestamp.h"

struct aggregator {
	enum operation operation;
	size_t *inputs, count, output;
};

size_t sampler_add(struct sampler *sampler, struct channel channel)
{
	channel.name = channel.part ? xasprintf("%s.%s", channel.sensor, channel.part) :
				      xstrdup(channel.sensor);
	sampler->values = xgrow(sampler->values, sampler->count, sizeof(*sampler->values));
	sampler->values[sampler->count] = NAN;
	*XAPPEND(sampler->channels, sampler->count) = channel;
	return sampler->count - 1;
}

ssize_t sampler_find(const struct sampler *sampler, const char *name)
{
	for (size_t i = 0; i < sampler->count; i++)
		if (!strcmp(sampler->channels[i].name, name))
			return (ssize_t)i;
	return -1;
}

void sampler_skip(struct sampler *sampler, const char *name, char *cause)
{
	message("skipping %s: %s", name, cause);
	*XAPPEND(sampler->missing.items, sampler->missing.count) = xstrdup(name);
	*XAPPEND(sampler->missing_causes.items, sampler->missing_causes.count) = cause;
}

static void open_sensor(struct sampler *sampler, const struct sensor_settings *own,
			const struct sampling_settings *settings)
{
	struct sensor sensor;
	char *cause = sensor_open(&sensor, own, settings, sampler->procs);

	if (cause) {
		sampler_skip(sampler, own->heading.name, cause);
		sensor_close(&sensor);
		return;
	}
	*XAPPEND(sampler->sensors, sampler->sensor_count) = sensor;
	for (size_t i = 0; i < sensor.count; i++)
		sampler_add(sampler, (struct channel){ .sensor = own->heading.name,
						       .part = sensor.probes[i].part,
						       .kind = "sensor",
						       .local = own->heading.local });
}

static void add_meters(struct sampler *sampler, const struct sampling_settings *settings)
{
	struct meters *meters = sampler->meters;
	const char *unmatched =
		meters_choose(meters, settings->meters.items, settings->meters.count);
	struct channel channel = { .kind = "meter", .secret = SECRET_MEAN };

	if (unmatched)
		die("%s: meters: no meter matches '%s'; 'wattr-power record --samples 1' shows their names",
		    settings->path, unmatched);
	for (size_t i = 0; i < meters->count; i++) {
		channel.sensor = meters->all[i].name;
		if (meters->all[i].error)
			sampler_skip(sampler, channel.sensor,
				     xasprintf("cannot open %s: %s", meters->all[i].path,
					       strerror(meters->all[i].error)));
		else
			sampler_add(sampler, channel);
	}
	channel.sensor = POWER_SENSOR;
	sampler->power = meters_missing(meters) ? -1 : (ssize_t)sampler_add(sampler, channel);
	if (sampler->power < 0)
		sampler_skip(sampler, POWER_SENSOR, xstrdup(meters_missing(meters)));
}

static bool matches_any_pattern(const struct config_list *patterns, const struct channel *channel)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (!strcmp(patterns->items[i], channel->sensor) ||
		    !fnmatch(patterns->items[i], channel->name, 0))
			return true;
	return false;
}

static void add_aggregator(struct sampler *sampler, const struct aggregator_settings *own,
			   const struct sampling_settings *settings)
{
	struct channel output = { .sensor = own->heading.name,
				  .kind = "aggregator",
				  .local = own->heading.local };
	struct aggregator aggregator = { own->operation };

	if (!own->inputs.count)
		settings_die(settings, &own->heading, "an aggregator needs inputs");
	for (size_t i = 0; i < own->inputs.count; i++)
		settings_check_reference(settings, &own->heading, own->inputs.items[i]);
	for (size_t i = 0; i < sampler->count; i++) {
		if (!matches_any_pattern(&own->inputs, &sampler->channels[i]))
			continue;
		*XAPPEND(aggregator.inputs, aggregator.count) = i;
		sampler->channels[i].aggregated = true;
		if (sampler->channels[i].secret)
			output.secret = SECRET_MEAN;
	}
	if (!aggregator.count) {
		sampler_skip(sampler, own->heading.name, xstrdup("it has none of its inputs"));
		return;
	}
	aggregator.output = sampler_add(sampler, output);
	*XAPPEND(sampler->aggregators, sampler->aggregator_count) = aggregator;
}

/* Five events on each of 256 CPUs are past the usual soft limit. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static double *read_sensors(struct sampler *sampler)
{
	double *values = sampler->values;

	for (enum source source = 0; source < SOURCES; source++)
		proc_file_refresh(&sampler->procs[source]);
	for (size_t i = 0; i < sampler->sensor_count; i++) {
		sensor_read(&sampler->sensors[i], values);
		values += sampler->sensors[i].count;
	}
	return values;
}

void sampler_open(struct sampler *sampler, const struct sampling_settings *settings)
{
	*sampler = (struct sampler){ 0 };
	raise_file_limit();
	for (size_t i = 0; i < settings->sensor_count; i++)
		open_sensor(sampler, &settings->sensors[i], settings);
	sampler->meters = meters_open(settings->sysfs, timestamp_now(METERS_CLOCK));
	add_meters(sampler, settings);
	for (size_t i = 0; i < settings->aggregator_count; i++)
		add_aggregator(sampler, &settings->aggregators[i], settings);
	if (!sampler->count)
		die("%s: there is nothing to sample", settings->path);
}

void sampler_baseline(struct sampler *sampler)
{
	read_sensors(sampler);
	meters_restart(sampler->meters, timestamp_now(METERS_CLOCK));
}

static void read_meters(struct sampler *sampler, double *values)
{
	struct energy energy;
	double sum = 0;
	const char *problem = meters_read(sampler->meters, sampler->steady_ns, &energy);

	for (size_t i = 0; i < sampler->meters->count; i++) {
		const struct meter *meter = &sampler->meters->all[i];

		if (!meter->error)
			*values++ = meter->watts;
		if (meter->summed)
			sum += meter->watts;
	}
	meters_log_changes(sampler->meters);
	if (sampler->power < 0)
		return;
	/* The energy is in whole microjoules, which would turn 22.04 W into 22.039995. */
	if (problem)
		*values = NAN;
	else
		*values = isnan(sum) ? energy_watts(energy) : sum;
	if (problem && !sampler->meter_has_failed)
		message("%s", problem);
	sampler->meter_has_failed |= problem != NULL;
}

/* Over the inputs that have a value: a CPU that went offline must not blank the node. */
static double compute_aggregate(const struct aggregator *aggregator, const double *values)
{
	double sum = 0, least = NAN, most = NAN, count = 0;

	for (size_t i = 0; i < aggregator->count; i++) {
		double value = values[aggregator->inputs[i]];

		if (isnan(value))
			continue;
		sum += value;
		least = fmin(least, value);
		most = fmax(most, value);
		count++;
	}
	if (!count)
		return NAN;
	return (double[]){ [OPERATION_SUM] = sum,
			   [OPERATION_MEAN] = sum / count,
			   [OPERATION_MINIMUM] = least,
			   [OPERATION_MAXIMUM] = most }[aggregator->operation];
}

bool sampler_wait(struct sampler *sampler, struct ticker *ticker)
{
	return meters_wait(sampler->meters, ticker);
}

void sampler_tick(struct sampler *sampler)
{
	double *meter_values;

	sampler->time_ns = timestamp_now(CLOCK_REALTIME);
	meter_values = read_sensors(sampler);
	/* Take the time just before the meters are read, since their joules are divided by it. */
	sampler->steady_ns = timestamp_now(METERS_CLOCK);
	read_meters(sampler, meter_values);
	for (size_t i = 0; i < sampler->aggregator_count; i++)
		sampler->values[sampler->aggregators[i].output] =
			compute_aggregate(&sampler->aggregators[i], sampler->values);
}

void sampler_close(struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->count; i++)
		free(sampler->channels[i].name);
	for (size_t i = 0; i < sampler->sensor_count; i++)
		sensor_close(&sampler->sensors[i]);
	for (size_t i = 0; i < sampler->aggregator_count; i++)
		free(sampler->aggregators[i].inputs);
	for (enum source source = 0; source < SOURCES; source++)
		proc_file_close(&sampler->procs[source]);
	meters_close(sampler->meters);
	config_list_free(&sampler->missing);
	config_list_free(&sampler->missing_causes);
	free(sampler->channels);
	free(sampler->values);
	free(sampler->sensors);
	free(sampler->aggregators);
}
