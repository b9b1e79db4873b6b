/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A ring of the latest ticks' public values, for HTTP readers and for an MQTT broker that was away. */
#ifndef WATTR_POWER_BACKLOG_H
#define WATTR_POWER_BACKLOG_H

#include <pthread.h>

#include "document.h"
#include "sampler.h"

struct backlog {
	/* Guards the backlog, and everything else that the sampling thread shares. */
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

/* Keeps the ticks of the last @span_ns.  The sampler must have all its channels by now. */
void backlog_init(struct backlog *backlog, const struct sampler *sampler,
		  const struct sampling_settings *settings, int64_t span_ns,
		  int64_t energy_interval_ns);
void backlog_free(struct backlog *backlog);

/* Returns whether this tick ends an energy_interval. */
bool backlog_add(struct backlog *backlog, const struct sampler *sampler);

/* Copies a channel's readings of ticks @from to @to, as far as they are kept.  Returns how many. */
size_t backlog_read(const struct backlog *backlog, size_t channel, uint64_t from, uint64_t to,
		    struct reading *readings);

void readings_write_json(FILE *out, const struct channel *channel, const struct reading *readings,
			 size_t count);

#endif
