/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that the page reads from the history: a range, its gaps, and its sums over time. */
#ifndef WATTR_PAGE_TIMELINE_H
#define WATTR_PAGE_TIMELINE_H

#include "report.h"

/* Makes @request read what the page shows for @query, in bounded memory.  It takes @query over. */
void timeline_narrow(struct report_request *request, struct wattr_query *query);

/* Sets @latest_ns to where the history ends, or 0.  Returns NULL, or the cause, to be freed. */
char *timeline_latest(const char *path, int64_t *latest_ns);

struct timeline_visitor {
	/* Gets each stored row of a point, and returns whether it has dealt with it. */
	bool (*take_row)(void *context, const struct step_row *row);
	bool (*skip_cause)(void *context, unsigned int cause, const struct step_row *victim);
	/* Then gets the point's figures, and the sum of the other rows and causes. */
	void (*finish_point)(void *context, const struct span *sum);
	void *context;
};

/* Visits the points of a chart, in the order of recording. */
void timeline_visit(struct report *report, const struct timeline_visitor *visitor);

/* Writes the members "now", "latest", "range", "axis" and "gaps". */
void timeline_write(struct json_writer *json, const struct report *report);

/* Writes the members "from" and "to", in milliseconds. */
void timeline_put_range(struct json_writer *json, int64_t from_ns, int64_t to_ns);

#endif
