/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A pool of idle connections is asleep all day, and would bury a lock convoy in every
 * chart.  So the page takes sleep that waits for a client out of blocked time.
 */
#ifndef WATTR_PAGE_IDLE_H
#define WATTR_PAGE_IDLE_H

#include <stdbool.h>
#include <wattr.h>

/*
 * A snapshot with a row for each row of @sum that waited for a client, and only that
 * time, as its blocked time.  The caller frees it.
 */
struct wattr_snapshot *idle_find(const struct wattr_snapshot *sum);

/* The roll-up of @sum, less that of @idle.  The caller frees it. */
struct wattr_snapshot *idle_rollup_without(const struct wattr_snapshot *sum,
					   const struct wattr_snapshot *idle,
					   const struct wattr_query *query, bool needs_names);

/* The same number for the same work, in any snapshot. */
uint64_t work_digest(struct wattr_work work);

#endif
