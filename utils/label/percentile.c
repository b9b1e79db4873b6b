// SPDX-License-Identifier: GPL-2.0-or-later
#include "percentile.h"

#include <strings.h>

#include "too-large.h"

const struct percentile percentiles[NR_PERCENTILES] = {
	{ { "p50_ns", "p50", "the median duration of timed calls", WATTR_UNIT_NS, true }, 50 },
	{ { "p99_ns", "p99", "the duration that 99 % did not exceed", WATTR_UNIT_NS, true }, 99 },
	{ { "max_ns", "max", "the longest timed call", WATTR_UNIT_NS, true }, 100 },
};

void latency_sum_add(struct latency_sum *sum, struct wattr_latency more)
{
	uint64_t *calls = sum->calls + more.first;

	for (unsigned int i = 0; i < more.count; i++)
		calls[i] = too_large_add(calls[i], more.calls[i]);
}

struct wattr_latency latency_sum_view(const struct latency_sum *sum)
{
	return (struct wattr_latency){ 0, WATTR_LATENCY_BUCKETS, sum->calls };
}

const struct percentile *percentile_find(const char *word)
{
	for (int i = 0; i < NR_PERCENTILES; i++)
		if (!strcasecmp(word, percentiles[i].quantity.key) ||
		    !strcasecmp(word, percentiles[i].quantity.name))
			return &percentiles[i];
	return NULL;
}

uint64_t percentile_of(const struct percentile *percentile, const struct wattr_row *row)
{
	return row ? wattr_latency_percentile(wattr_row_latency(row), percentile->percent) : 0;
}

bool percentiles_in_use(const struct wattr_snapshot *snapshot)
{
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++)
		if (wattr_row_latency(row).count)
			return true;
	return false;
}

void percentiles_write_json(struct json_writer *json, const char *prefix,
			    const struct wattr_row *row)
{
	for (int i = 0; i < NR_PERCENTILES; i++) {
		uint64_t ns = percentile_of(&percentiles[i], row);
		char key[32];

		snprintf(key, sizeof(key), "%s%s", prefix, percentiles[i].quantity.key);
		json_put_u64_or_null(json, key, ns, ns);
	}
}
