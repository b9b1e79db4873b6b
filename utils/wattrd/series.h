/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A bounded set of counters, one for each group.  They are sums of intervals, so
 * nothing that the module forgets can make one fall.
 */
#ifndef WATTRD_SERIES_H
#define WATTRD_SERIES_H

#include "settings.h"

struct series_table;

struct series_options {
	const char *part; /* what the metrics' names have after "wattr_" */
	const struct config_list *by;
	uint64_t max_series;
	int64_t idle_ns;
	bool whole_host; /* with untagged work, and the keys that a cgroup gives */
};

struct series_table *series_new(struct series_options options);
void series_free(struct series_table *table);

/* @now_ns is on CLOCK_MONOTONIC. */
void series_add(struct series_table *table, const struct span *interval, int64_t now_ns);

void series_write(const struct series_table *table, FILE *out);

#endif
