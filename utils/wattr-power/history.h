/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What may be published, tick by tick: for readers now, and for a broker that was away. */
#ifndef WATTR_POWER_HISTORY_H
#define WATTR_POWER_HISTORY_H

#include <pthread.h>

#include "document.h"
#include "sampler.h"

struct history {
	/* Guards the history, and with it all else that the sampling thread shares. */
	pthread_mutex_t lock;
	const struct channel *channels;
	size_t width, capacity;
	uint64_t first, end; /* the ticks that it holds */
	int64_t *times;
	double *rows, *latest;

	struct held *held;
	int64_t hold_ns, released_ns;
};

struct reading {
	int64_t time_ns;
	double value;
};

/* The sampler must have all its channels by now. */
void history_init(struct history *history, const struct sampler *sampler,
		  const struct settings *settings);
void history_free(struct history *history);

/* Returns whether this tick ends an energy_interval. */
bool history_add(struct history *history, const struct sampler *sampler);

/* Copies a channel's readings from those of ticks @from to @to that it holds.  Returns how many. */
size_t history_read(const struct history *history, size_t channel, uint64_t from, uint64_t to,
		    struct reading *readings);

struct json_object *readings_describe(const struct channel *channel, const struct reading *readings,
				      size_t count);

#endif
