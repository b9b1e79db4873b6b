// SPDX-License-Identifier: GPL-2.0-or-later
#include "history.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "alloc.h"
#include "timestamp.h"

#define HISTORY_LIMIT_MB 512

/* RAPL read finely enough gives away what other users compute, keys included. */
struct held {
	double sum, count;
};

void history_init(struct history *history, const struct sampler *sampler,
		  const struct settings *settings)
{
	int64_t span_ns =
		MAX(settings->history_ns, settings->mqtt.host ? 2 * settings->mqtt.batch_ns : 0);

	*history = (struct history){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.channels = sampler->channels,
		.width = sampler->count,
		.capacity = span_ns / settings->interval_ns + 1,
		/* Ticks jitter, and the one that is a moment early should count. */
		.hold_ns = settings->energy_interval_ns - settings->interval_ns / 2,
		.released_ns = timestamp_now(CLOCK_BOOTTIME),
	};
	if (history->capacity * history->width * sizeof(double) > (uint64_t)HISTORY_LIMIT_MB << 20)
		die("%s: the history would take over %d MiB; shorten it", settings->path,
		    HISTORY_LIMIT_MB);
	history->times = xcalloc(history->capacity, sizeof(*history->times));
	history->rows = xcalloc(history->capacity, history->width * sizeof(double));
	history->latest = xcalloc(history->width, sizeof(*history->latest));
	history->held = xcalloc(history->width, sizeof(*history->held));
	for (size_t i = 0; i < history->width; i++)
		history->latest[i] = NAN;
}

void history_free(struct history *history)
{
	free(history->times);
	free(history->rows);
	free(history->latest);
	free(history->held);
}

static double hold(struct held *held, const struct channel *channel, double value, bool release)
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

bool history_add(struct history *history, const struct sampler *sampler)
{
	size_t slot = history->end++ % history->capacity;
	double *row = history->rows + slot * history->width;
	bool release = sampler->steady_ns - history->released_ns >= history->hold_ns;

	history->first = history->end - MIN(history->end, history->capacity);
	history->times[slot] = sampler->time_ns;
	if (release)
		history->released_ns = sampler->steady_ns;
	for (size_t i = 0; i < history->width; i++) {
		const struct channel *channel = &history->channels[i];

		row[i] = channel->local ? NAN : sampler->values[i];
		if (channel->secret)
			row[i] = hold(&history->held[i], channel, row[i], release);
		if (!channel->secret || release)
			history->latest[i] = row[i];
	}
	return release;
}

size_t history_read(const struct history *history, size_t channel, uint64_t from, uint64_t to,
		    struct reading *readings)
{
	size_t count = 0;

	for (uint64_t tick = MAX(from, history->first); tick < to; tick++) {
		size_t slot = tick % history->capacity;
		double value = history->rows[slot * history->width + channel];

		if (isfinite(value))
			readings[count++] = (struct reading){
				history->times[slot] + history->channels[channel].lead_ns, value
			};
	}
	return count;
}

struct json_object *readings_describe(const struct channel *channel, const struct reading *readings,
				      size_t count)
{
	struct json_object *document = document_new(), *list;

	document_set(document, "sensor", document_text(channel->name));
	list = document_set(document, "readings", json_object_new_array());
	for (size_t i = 0; i < count; i++) {
		struct json_object *entry = document_append(list, json_object_new_object());

		document_set(entry, "time", document_time(readings[i].time_ns));
		document_set(entry, "value", document_number(readings[i].value));
	}
	return document;
}
