/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What only a look at the victims' threads can add to a live "why". */
#ifndef WATTRCTL_WATCHER_H
#define WATTRCTL_WATCHER_H

#include "holder.h"

/* It starts as zeros. */
struct watcher {
	struct tasks before;
	struct holders holders;
	char *saturated_thread; /* in words, or NULL */
};

/* Notes the threads that @query selects, at the start of a span.  @now has TASKS_DUMP_FLAGS. */
void watcher_begin(struct watcher *watcher, const struct wattr_snapshot *now,
		   const struct wattr_query *query);

/*
 * At the end of @span, adds to it the sleeps of untagged threads that have not ended, and the
 * holders of the locks that are being waited for.  It also begins the next span.
 */
void watcher_end(struct watcher *watcher, const struct wattr_snapshot *now,
		 const struct wattr_query *query, struct wattr_snapshot *span);

void watcher_free(struct watcher *watcher);

#endif
