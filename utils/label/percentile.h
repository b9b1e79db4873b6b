/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The percentiles of calls that the tools show. */
#ifndef WATTR_LABEL_PERCENTILE_H
#define WATTR_LABEL_PERCENTILE_H

#include <stdbool.h>
#include <wattr.h>

#include "json-writer.h"

struct percentile {
	struct wattr_quantity quantity;
	double percent;
};

#define NR_PERCENTILES 3
extern const struct percentile percentiles[NR_PERCENTILES];

/* A sum of histograms.  Zeros are an empty one. */
struct latency_sum {
	uint64_t calls[WATTR_LATENCY_BUCKETS];
};

void latency_sum_add(struct latency_sum *sum, struct wattr_latency more);

/* The result points into @sum. */
struct wattr_latency latency_sum_view(const struct latency_sum *sum);

/* By key or name, in either case; or NULL. */
const struct percentile *percentile_find(const char *word);

/* 0 if the row, which may be NULL, has no timed call. */
uint64_t percentile_of(const struct percentile *percentile, const struct wattr_row *row);

/* Whether any row has a timed call. */
bool percentiles_in_use(const struct wattr_snapshot *snapshot);

/* Writes each as a member whose key has @prefix before it; null without calls. */
void percentiles_write_json(struct json_writer *json, const char *prefix,
			    const struct wattr_row *row);

#endif
