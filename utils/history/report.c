// SPDX-License-Identifier: GPL-2.0-or-later
#include "report.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "duration.h"
#include "label.h"
#include "off.h"
#include "texts.h"
#include "timestamp.h"
#include "zone.h"

void report_adopt_zone(const char *path)
{
	struct database database;
	char *zone;

	if (getenv("TZ"))
		return;
	database_open(&database, path, false);
	zone = database_fact(&database, "zone");
	free(database_close(&database));
	if (zone && zone_exists(zone))
		zone_use(zone);
	free(zone);
}

void report_read_sum(const struct report *report, struct sum *sum)
{
	struct remote *remote = report->request.remote;

	if (remote)
		remote->sum(remote, sum);
	else
		sum_read(sum);
}

struct span report_sum_steps(struct report *report, const struct step *steps, size_t count,
			     struct sum_needs needs, struct step_filter filter)
{
	struct sum_range range = { &report->database, report->host, steps, count, 1 };
	/* If the whole range has been summed, that has the names of all its bare tags. */
	struct sum sum = { needs, filter, &range, 1, .bare.names = report->sum.snapshot };

	sum.filter.parts = report->request.parts;
	report_read_sum(report, &sum);
	sum_free(&sum);
	return range.sum;
}

struct sum_range report_plan(struct report *report, const struct report_request *request)
{
	struct database *database = &report->database;
	struct plan *plan = &report->plan;

	*report = (struct report){ .request = *request,
				   .range = request->range,
				   .now_ns = request->now_ns };
	if (request->remote) {
		request->remote->plan(request->remote, report);
		return (struct sum_range){ database, NULL, plan->steps, plan->nr_steps, 1 };
	}
	database_open(database, request->path, false);
	report->host = database_fact(database, "host") ?: xstrdup("");
	report->zone = database_fact(database, "zone");
	report->no_energy = database_fact(database, "no_energy");
	*plan = plan_make_periods(database, report->range, request->period_ns, request->now_ns);
	return (struct sum_range){ database, report->host, plan->steps, plan->nr_steps, 1 };
}

void report_set_sum(struct report *report, struct span sum)
{
	struct database *database = &report->database;
	struct range range = report->range;

	report->sum = sum;
	texts_read(database, &report->sum);
	off_add_gaps(database, &report->plan);
	for (size_t i = 0; i < database->nr_damaged_steps; i++)
		plan_add_gap(&report->plan,
			     (struct gap){ database->damaged_steps[i].from_ns,
					   database->damaged_steps[i].to_ns, GAP_DAMAGED });
	if (!span_to_ns(&report->sum))
		span_widen(&report->sum, range.from_ns,
			   MAX(range.from_ns, MIN(range.to_ns, report->now_ns)));
}

void report_open(struct report *report, const struct report_request *request)
{
	struct sum_range range = report_plan(report, request);

	report_set_sum(report, report_sum_steps(report, range.steps, range.nr_steps, request->needs,
						(struct step_filter){}));
}

char *report_close(struct report *report)
{
	return database_close(&report->database);
}

void report_free(struct report *report)
{
	wattr_query_free(report->request.needs.query);
	plan_free(&report->plan);
	span_free(&report->sum);
	free(report->host);
	free(report->hosts);
	free(report->zone);
	free(report->no_energy);
}

void report_write_gaps_in(struct json_writer *json, const struct report *report, struct range range)
{
	json_begin_array(json, "gaps");
	for (size_t i = 0; i < report->plan.nr_gaps; i++) {
		const struct gap *gap = &report->plan.gaps[i];

		if (gap->to_ns <= range.from_ns || gap->from_ns >= range.to_ns)
			continue;
		json_begin_object(json, NULL);
		gap_write_members(json, gap);
		json_end_object(json);
	}
	json_end_array(json);
}

void report_write_gaps(struct json_writer *json, const struct report *report)
{
	report_write_gaps_in(json, report, (struct range){ 0, INT64_MAX });
}

void report_write_sources(struct json_writer *json, const struct report *report, struct range range)
{
	if (!report->request.remote)
		return;
	json_begin_array(json, "sources");
	for (const struct report_host *host = report->hosts;
	     host < report->hosts + report->nr_hosts; host++) {
		if (host->range.to_ns <= range.from_ns || host->range.from_ns >= range.to_ns)
			continue;
		json_begin_object(json, NULL);
		json_put_text(json, "host", host->name);
		json_put_time(json, "from", MAX(host->range.from_ns, range.from_ns));
		json_put_time(json, "to", MIN(host->range.to_ns, range.to_ns));
		json_end_object(json);
	}
	json_end_array(json);
}

/* Names the history's zone where the reader's is another, since that is the likely cause. */
static char *explain_cut(const struct report *report)
{
	char from[TIMESTAMP_BYTES], to[TIMESTAMP_BYTES], *local = zone_name(), *text;
	bool same_zone = !report->zone || (local && !strcmp(local, report->zone));
	char *hint = same_zone ?
			     NULL :
			     xasprintf(" The history's days end at midnight in %s.", report->zone);

	if (report->plan.cuts_a_step)
		text = xasprintf("The range cuts a step of the history, so this covers %s to %s.%s",
				 timestamp_format(from, span_from_ns(&report->sum)),
				 timestamp_format(to, span_to_ns(&report->sum)), hint ?: "");
	else
		text = xasprintf(
			"Some periods cut a step of the history; each step is in the period of its middle.%s",
			hint ?: "");
	free(hint);
	free(local);
	return text;
}

/* Frees @sentence.  Either may be NULL. */
static char *append_sentence(char *text, char *sentence)
{
	char *both;

	if (!text || !sentence)
		return text ?: sentence;
	both = xasprintf("%s %s", text, sentence);
	free(text);
	free(sentence);
	return both;
}

static char *explain_clock(const struct plan *plan)
{
	char time[TIMESTAMP_BYTES], length[LABEL_SHORT_BYTES], *text = NULL;

	/* The future is of no concern to a range that has no gap where those steps may belong. */
	if (plan->future_ns && plan->nr_gaps)
		text = xasprintf(
			"The clock was once ahead: steps from %s on are left out, and --since all has them.",
			timestamp_format(time, plan->future_ns));
	if (plan->twice_ns >= NS_PER_SECOND)
		text = append_sentence(
			text,
			xasprintf(
				"The clock was set back, so this range holds %s more than its length.",
				label_quantity(length, plan->twice_ns, WATTR_UNIT_NS)));
	return text;
}

char *report_caveat(const struct report *report)
{
	const struct plan *plan = &report->plan;
	char from[TIMESTAMP_BYTES], to[TIMESTAMP_BYTES], *text = NULL;

	if (!plan->held.to_ns && report->request.remote)
		return xstrdup(
			"No such host has sent anything for this range or the week before; is 'url' set under [fleet]?");
	if (!plan->held.to_ns)
		return xstrdup("The history is still empty; is the wattr module loaded?");
	if (!plan->nr_steps)
		text = xasprintf(
			"Nothing was recorded in this range; the history runs from %s to %s.",
			timestamp_format(from, plan->held.from_ns),
			timestamp_format(to, plan->held.to_ns));
	else if (plan->cuts_a_step || plan->has_long_steps)
		text = explain_cut(report);
	return append_sentence(text, explain_clock(plan));
}
