// SPDX-License-Identifier: GPL-2.0-or-later
#include "report.h"

#include <stdlib.h>
#include <sys/param.h>

#include "duration.h"
#include "timestamp.h"

void report_open(struct report *report, const char *path, struct range range, int64_t now_ns,
		 size_t rows)
{
	struct database *database = &report->database;
	char *host;

	*report = (struct report){ .range = range, .now_ns = now_ns };
	database_open(database, path, false);
	host = database_fact(database, "host");
	report->no_energy = database_fact(database, "no_energy");
	report->plan = plan_make(database, range, INT64_MAX, now_ns);
	report->sum =
		plan_sum(database, report->plan.steps, report->plan.nr_steps, host ?: "", rows);
	if (!report->plan.nr_steps)
		span_widen(&report->sum, range.from_ns,
			   MAX(range.from_ns, MIN(range.to_ns, now_ns)));
	free(host);
}

char *report_close(struct report *report)
{
	return database_close(&report->database);
}

void report_free(struct report *report)
{
	plan_free(&report->plan);
	span_free(&report->sum);
	free(report->no_energy);
}

void report_write_gaps(struct json_writer *json, const struct report *report)
{
	json_begin_array(json, "gaps");
	for (size_t i = 0; i < report->plan.nr_gaps; i++) {
		json_begin_object(json, NULL);
		json_put_time(json, "from", report->plan.gaps[i].from_ns);
		json_put_time(json, "to", report->plan.gaps[i].to_ns);
		json_end_object(json);
	}
	json_end_array(json);
}

char *report_caveat(const struct report *report)
{
	const struct plan *plan = &report->plan;
	char from[TIMESTAMP_BYTES], to[TIMESTAMP_BYTES];

	if (!plan->held.to_ns)
		return xstrdup("The history is still empty; is the wattr module loaded?");
	if (!plan->nr_steps)
		return xasprintf(
			"Nothing was recorded in this range; the history runs from %s to %s.",
			timestamp_format(from, plan->held.from_ns),
			timestamp_format(to, plan->held.to_ns));
	if (plan->rounding_ns <= NS_PER_MINUTE)
		return NULL;
	return xasprintf("Only long steps are left of that time, so this covers %s to %s.",
			 timestamp_format(from, span_from_ns(&report->sum)),
			 timestamp_format(to, span_to_ns(&report->sum)));
}
