/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page's range in the history: its sum, its gaps, and the steps of its chart. */
#ifndef WATTR_PAGE_TIMELINE_H
#define WATTR_PAGE_TIMELINE_H

#include "report.h"

/* Makes @request read what the page shows for @query, in bounded memory.  It takes @query over. */
void timeline_narrow(struct report_request *request, struct wattr_query *query);

/* The sum of the latest page's range.  It starts as zeros. */
struct kept_sum {
	struct span span;
	uint64_t steps_digest;
	bool lacks_causes; /* the shortest, which a filter may want */
};

/*
 * As report_open(), but the sum may come from @kept.  Returns whether the sum would do for other
 * questions too; the caller then moves it into @kept->span before it frees the report.
 */
bool timeline_open(struct report *report, const struct report_request *request,
		   struct kept_sum *kept);

/* Sets @latest_ns to where the history ends, or 0.  Returns NULL, or the cause, to be freed. */
char *timeline_latest(const char *path, int64_t *latest_ns);

/* Gets the steps of one point.  There is no gap between them. */
typedef void timeline_point_fn(void *context, const struct step *steps, size_t count);

/* Visits the points of a chart, in the order of recording.  A step has about @step_rows rows. */
void timeline_visit(struct report *report, size_t step_rows, timeline_point_fn *visit,
		    void *context);

/* Writes the members "now", "latest", "range", "axis" and "gaps". */
void timeline_write(struct json_writer *json, const struct report *report);

/* Writes the members "from" and "to", in milliseconds. */
void timeline_put_range(struct json_writer *json, int64_t from_ns, int64_t to_ns);

#endif
