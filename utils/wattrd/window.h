/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The dearest tags of the last few minutes, by number, and tags' labels: the two
 * sides of a join across hosts.
 *
 * They are gauges.  A query's series often lives for one scrape, and increase()
 * would miss all that a counter had counted before it was first seen.
 */
#ifndef WATTRD_WINDOW_H
#define WATTRD_WINDOW_H

#include "settings.h"

struct window;

struct window *window_new(const struct settings *settings);
void window_free(struct window *window);

/* @known has every name that the module has, or is NULL.  @now_ns is on CLOCK_MONOTONIC. */
void window_add(struct window *window, const struct span *interval,
		const struct wattr_snapshot *known, int64_t now_ns);

void window_write(const struct window *window, FILE *out);

#endif
