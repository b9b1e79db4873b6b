/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The busiest tags of the last few minutes, by number, and tags' labels: the two
 * sides of a join across hosts.
 *
 * They are gauges.  A query's series often lives for one scrape, and increase()
 * would miss all that a counter had counted before it was first seen.
 */
#ifndef WATTRD_TOP_TAGS_H
#define WATTRD_TOP_TAGS_H

#include "settings.h"

struct top_tags;

struct top_tags *top_tags_new(const struct settings *settings);
void top_tags_free(struct top_tags *top);

/* @known has every name that the module has, or is NULL.  @now_ns is on CLOCK_MONOTONIC. */
void top_tags_add(struct top_tags *top, const struct span *interval,
		  const struct wattr_snapshot *known, int64_t now_ns);

void top_tags_write(const struct top_tags *top, FILE *out);

#endif
