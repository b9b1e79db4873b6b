/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slow calls in spans and in the history. */
#ifndef WATTR_HISTORY_SLOW_H
#define WATTR_HISTORY_SLOW_H

#include "database.h"

/* Which calls a reader wants. */
struct slow_request {
	const struct wattr_query *query;
	char *const *ids; /* if there are any, a call needs one as its id, or as its label "id" */
	size_t nr_ids;
	size_t top;	  /* how many of the slowest; not 0 */
	bool skips_texts; /* of the history's labels, such as a query's SQL */
};

/* The calls that a reader has found so far.  Start with only @request and @span set. */
struct slow_list {
	struct slow_request request;
	struct span span;
	uint64_t dropped;  /* slow calls of any work that were only counted */
	uint64_t left_out; /* calls that were wanted, but are not among the slowest */
	uint64_t least_ns; /* a shorter call cannot be among them any more */
};

/* Adds the wanted calls of @from.  Its figure WATTR_FIGURE_SLOW_CALLS says how many it lacks. */
void slow_list_add(struct slow_list *list, const struct wattr_snapshot *from);

/* Adds those that ended in @range, each from the finest step that still has it. */
void slow_list_read(struct slow_list *list, struct database *database, struct range range);

/* Leaves only the slowest, with the slowest first. */
void slow_list_finish(struct slow_list *list);

/* One call of @snapshot as a row and its causes, for wattr_snapshot_why(). */
struct span slow_as_span(const struct wattr_snapshot *snapshot, const struct wattr_slow_call *call);

#endif
