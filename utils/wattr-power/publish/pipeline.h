/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of "wattr-power run", and what it serves of them. */
#ifndef WATTR_POWER_PIPELINE_H
#define WATTR_POWER_PIPELINE_H

#include "backlog.h"
#include "http.h"
#include "mqtt.h"
#include "regressor.h"

struct pipeline {
	struct sampler sampler;
	struct regressor **regressors;
	size_t regressor_count;
	struct backlog backlog; /* its lock guards the regressors and missed_ticks too */
	uint64_t missed_ticks;
	struct mqtt *mqtt;
};

/* Their context is the pipeline. */
extern const struct http_route pipeline_routes[];

/* The caller holds the lock. */
void metrics_write(FILE *out, const struct pipeline *pipeline);

#endif
