/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module's counters, interval by interval, while the module comes and goes. */
#ifndef WATTRD_SAMPLER_H
#define WATTRD_SAMPLER_H

#include "containers.h"
#include "span.h"
#include "trouble.h"

/* Start from zeros, @host, and a @last_dump of -1. */
struct sampler {
	const char *host; /* NULL for the machine's name */
	struct wattr_snapshot *latest;
	int last_dump; /* from wattr_snapshot_open_last(), or negative */
	struct containers containers;
	bool saw_no_module;
	struct trouble module, privilege;
};

/*
 * What happened since the last call, with the names that are in use or new; the
 * caller frees it.  The first call, and one that fails, give a span with no times.
 */
struct span sampler_next(struct sampler *sampler);

void sampler_free(struct sampler *sampler);

#endif
