/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every sensor, meter and aggregator, sampled together. */
#ifndef WATTR_POWER_SAMPLER_H
#define WATTR_POWER_SAMPLER_H

#include <sys/types.h>

#include "sensor.h"
#include "ticker.h"

/* One series of values. */
struct channel {
	char *name; /* the sensor's, then ".PART" if it has parts */
	const char *sensor, *part;
	const char *kind; /* "sensor", "meter", "aggregator" or "prediction" */
	bool local, aggregated;
	enum {
		SECRET_NONE,
		SECRET_MEAN,   /* reveals a meter: publish only its mean over energy_interval */
		SECRET_LATEST, /* likewise, but publish its latest value: for forecasts */
	} secret;
	int64_t lead_ns; /* how far after its tick a forecast's value applies */
};

struct sampler {
	struct channel *channels;
	double *values; /* of the last tick, by channel; NaN for none */
	size_t count;
	int64_t time_ns, steady_ns; /* of that tick: the date, and a clock that never jumps */

	struct config_list missing, missing_causes;
	bool meter_has_failed;

	struct sensor *sensors;
	struct aggregator *aggregators;
	size_t sensor_count, aggregator_count;
	struct proc_file procs[SOURCES];
	struct meters *meters;
	ssize_t power;
};

/* Logs and skips the sensors that this machine lacks. */
void sampler_open(struct sampler *sampler, const struct sampling_settings *settings);
void sampler_close(struct sampler *sampler);

/* Takes the readings that the first deltas start from. */
void sampler_baseline(struct sampler *sampler);

/* Like ticker_wait(), but keeps up with the meters meanwhile. */
bool sampler_wait(struct sampler *sampler, struct ticker *ticker);
void sampler_tick(struct sampler *sampler);

/* Returns the new channel's index.  What @channel points to must outlive the sampler. */
size_t sampler_add(struct sampler *sampler, struct channel channel);

/* The index of a channel, or -1. */
ssize_t sampler_find(const struct sampler *sampler, const char *name);

/* Reports that @name is skipped.  Takes ownership of @cause. */
void sampler_skip(struct sampler *sampler, const char *name, char *cause);

#endif
