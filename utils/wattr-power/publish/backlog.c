// SPDX-License-Identifier: GPL-2.0-or-later
#include "backlog.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "alloc.h"
#include "timestamp.h"

#define BACKLOG_LIMIT_MB 512

/*
 * The values of a secret channel since it was last published.  Frequent RAPL
 * readings reveal what other users compute, even their cryptographic keys.
 */
struct held {
	double sum, count;
};

void backlog_init(struct backlog *backlog, const struct sampler *sampler,
		  const struct sampling_settings *settings, int64_t span_ns,
		  int64_t energy_interval_ns)
{
	*backlog = (struct backlog){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.channels = sampler->channels,
		.width = sampler->count,
		.capacity = span_ns / settings->interval_ns + 1,
		/* Ticks jitter, and the one that is a moment early should count. */
		.hold_ns = energy_interval_ns - settings->interval_ns / 2,
		.released_ns = timestamp_now(CLOCK_BOOTTIME),
	};
	if (backlog->capacity * backlog->width * sizeof(double) > (uint64_t)BACKLOG_LIMIT_MB << 20)
		die("%s: the history would take over %d MiB; shorten it", settings->path,
		    BACKLOG_LIMIT_MB);
	backlog->times = xcalloc(backlog->capacity, sizeof(*backlog->times));
	backlog->rows = xcalloc(backlog->capacity, backlog->width * sizeof(double));
	backlog->latest = xcalloc(backlog->width, sizeof(*backlog->latest));
	backlog->held = xcalloc(backlog->width, sizeof(*backlog->held));
	for (size_t i = 0; i < backlog->width; i++)
		backlog->latest[i] = NAN;
}

void backlog_free(struct backlog *backlog)
{
	free(backlog->times);
	free(backlog->rows);
	free(backlog->latest);
	free(backlog->held);
}

static double hold_until_release(struct held *held, const struct channel *channel, double value,
				 bool release)
{
	if (channel->secret == SECRET_MEAN && !isnan(value)) {
		held->sum += value;
		held->count++;
	}
	if (!release)
		return NAN;
	if (held->count)
		value = held->sum / held->count;
	*held = (struct held){ 0 };
	return value;
}

bool backlog_add(struct backlog *backlog, const struct sampler *sampler)
{
	size_t slot = backlog->end++ % backlog->capacity;
	double *row = backlog->rows + slot * backlog->width;
	bool release = sampler->steady_ns - backlog->released_ns >= backlog->hold_ns;

	backlog->first = backlog->end - MIN(backlog->end, backlog->capacity);
	backlog->times[slot] = sampler->time_ns;
	if (release)
		backlog->released_ns = sampler->steady_ns;
	for (size_t i = 0; i < backlog->width; i++) {
		const struct channel *channel = &backlog->channels[i];

		row[i] = channel->local ? NAN : sampler->values[i];
		if (channel->secret)
			row[i] = hold_until_release(&backlog->held[i], channel, row[i], release);
		if (!channel->secret || release)
			backlog->latest[i] = row[i];
	}
	return release;
}

size_t backlog_read(const struct backlog *backlog, size_t channel, uint64_t from, uint64_t to,
		    struct reading *readings)
{
	size_t count = 0;

	for (uint64_t tick = MAX(from, backlog->first); tick < to; tick++) {
		size_t slot = tick % backlog->capacity;
		double value = backlog->rows[slot * backlog->width + channel];

		if (isfinite(value))
			readings[count++] = (struct reading){
				backlog->times[slot] + backlog->channels[channel].lead_ns, value
			};
	}
	return count;
}

void readings_write_json(FILE *out, const struct channel *channel, const struct reading *readings,
			 size_t count)
{
	struct json_writer json = document_begin(out, DOCUMENT_VERSION);

	json_put_text(&json, "sensor", channel->name);
	json_begin_array(&json, "readings");
	for (size_t i = 0; i < count; i++) {
		json_begin_object(&json, NULL);
		json_put_time(&json, "time", readings[i].time_ns);
		json_put_double(&json, "value", readings[i].value);
		json_end_object(&json);
	}
	json_end_array(&json);
	document_end(&json);
}
