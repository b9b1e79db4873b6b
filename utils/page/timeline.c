// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline.h"

#include <sys/param.h>

#include "cut.h"
#include "duration.h"

/* What is left of a sum that grew large. */
#define KEPT_ROWS 20000
#define KEPT_TOTALS 5000
#define MOST_POINTS 360
#define LEAST_POINTS 12
/* A chart takes finer steps only while they hold about this many rows in all. */
#define CHART_ROWS 300000

/* The keys that the page groups or filters by are given up last, as is the tenant. */
static void cut_sum(struct database *database, const struct wattr_query *query, struct span *sum)
{
	char *keys[2 * WATTR_MAX_DEPTH + 1] = { cut_default_keys[0] };
	struct cut_limits limits = { KEPT_ROWS, KEPT_TOTALS, keys, 1 };
	struct span cut;

	for (size_t i = 0; query && i < WATTR_MAX_DEPTH; i++) {
		keys[limits.nr_keys] = (char *)wattr_query_key(query, i);
		limits.nr_keys += keys[limits.nr_keys] != NULL;
		keys[limits.nr_keys] = (char *)wattr_query_condition(query, i, NULL, NULL);
		limits.nr_keys += keys[limits.nr_keys] != NULL;
	}
	cut = cut_span(sum, &limits);
	span_free(sum);
	*sum = cut;
}

void timeline_narrow(struct report_request *request, struct wattr_query *query)
{
	request->parts |= SPAN_CAUSES | SPAN_LATENCY;
	request->needs = (struct sum_needs){ query, .shrink = cut_sum };
}

bool timeline_open(struct report *report, const struct report_request *request,
		   struct kept_sum *kept)
{
	struct sum_range range = report_plan(report, request);
	struct sum sum = { request->needs, { request->parts }, &range, 1 };
	uint64_t digest = wattr_lookup_digest(range.steps, range.nr_steps * sizeof(*range.steps));
	bool is_filtered = wattr_query_condition(request->needs.query, 0, NULL, NULL);

	if (kept->span.snapshot && digest == kept->steps_digest &&
	    !(is_filtered && kept->lacks_causes)) {
		report_set_sum(report, kept->span);
		kept->span = (struct span){};
		return true;
	}
	sum_read(&sum);
	sum_free(&sum);
	report_set_sum(report, range.sum);
	/* Which rows a large sum loses depends on the question.  Damage shows only in reading. */
	if (sum.filter.drops_unselected ||
	    (sum.has_shrunk && wattr_snapshot_row_count(range.sum.snapshot) >= KEPT_ROWS) ||
	    !range.nr_steps || report->database.nr_damaged_steps || report->database.error)
		return false;
	span_free(&kept->span);
	*kept = (struct kept_sum){ .steps_digest = digest, .lacks_causes = sum.has_shrunk };
	return true;
}

char *timeline_latest(const char *path, int64_t *latest_ns)
{
	struct report report;
	char *error;

	/* A range without steps, so that none is read. */
	report_open(&report, &(struct report_request){ path, { 0, 1 }, 1 });
	*latest_ns = report.plan.held.to_ns;
	error = report_close(&report);
	report_free(&report);
	return error;
}

/* The finest steps that the chart can use and afford, but never too few to show a shape. */
static struct plan plan_chart(struct report *report, int64_t length_ns, size_t most_steps)
{
	int64_t longest_ns = 2 * length_ns / MOST_POINTS;

	for (;; longest_ns = 2 * longest_ns + 1) {
		struct plan plan =
			plan_make(&report->database, report->range, longest_ns, report->now_ns);

		if (plan.nr_steps <= most_steps || longest_ns > length_ns / LEAST_POINTS)
			return plan;
		plan_free(&plan);
	}
}

void timeline_visit(struct report *report, size_t step_rows, timeline_point_fn *visit,
		    void *context)
{
	int64_t length_ns = span_to_ns(&report->sum) - span_from_ns(&report->sum);
	size_t most_steps = MAX(CHART_ROWS / step_rows, LEAST_POINTS);
	struct plan plan = plan_chart(report, length_ns, most_steps);
	int64_t width_ns = length_ns / MIN(MOST_POINTS, 2 * most_steps);

	/* The latest steps are finer than the others, and would only add noise. */
	if (plan.nr_steps)
		width_ns = MAX(width_ns, plan.steps[plan.nr_steps / 2].to_ns -
						 plan.steps[plan.nr_steps / 2].from_ns);
	for (size_t first = 0, end = 1; first < plan.nr_steps; first = end++) {
		const struct step *steps = plan.steps;

		while (end < plan.nr_steps && steps[end].from_ns == steps[end - 1].to_ns &&
		       steps[end].to_ns - steps[first].from_ns <= width_ns + width_ns / 8)
			end++;
		visit(context, steps + first, end - first);
	}
	plan_free(&plan);
}

void timeline_put_range(struct json_writer *json, int64_t from_ns, int64_t to_ns)
{
	json_put_i64(json, "from", from_ns / NS_PER_MS);
	json_put_i64(json, "to", to_ns / NS_PER_MS);
}

static void write_range(struct json_writer *json, const char *key, int64_t from_ns, int64_t to_ns)
{
	json_begin_object(json, key);
	timeline_put_range(json, from_ns, to_ns);
	json_end_object(json);
}

/* A live range begins anywhere, and its sum at the nearest end of a step. */
static bool begins_in_a_step(const struct report *report)
{
	const struct plan *plan = &report->plan;

	for (size_t i = 0; i < plan->nr_gaps; i++)
		if (plan->gaps[i].cause != GAP_CUT &&
		    plan->gaps[i].from_ns < span_from_ns(&report->sum))
			return false;
	return plan->nr_steps;
}

void timeline_write(struct json_writer *json, const struct report *report)
{
	const struct plan *plan = &report->plan;
	struct range axis = { span_from_ns(&report->sum), span_to_ns(&report->sum) };
	struct range asked = report->range;

	json_begin_array(json, "gaps");
	for (size_t i = 0; i < plan->nr_gaps; i++) {
		/* That time was recorded, and report_caveat() tells of it. */
		if (plan->gaps[i].cause == GAP_CUT)
			continue;
		json_begin_object(json, NULL);
		timeline_put_range(json, plan->gaps[i].from_ns, plan->gaps[i].to_ns);
		if (plan->gaps[i].off_ns)
			json_put_i64(json, "off_ns", plan->gaps[i].off_ns);
		json_end_object(json);
		/* The time before the history began would only squeeze the chart. */
		axis.from_ns = MIN(axis.from_ns, MAX(plan->gaps[i].from_ns, plan->held.from_ns));
		axis.to_ns = MAX(axis.to_ns, MIN(plan->gaps[i].to_ns, report->now_ns));
	}
	json_end_array(json);
	write_range(json, "axis", axis.from_ns, axis.to_ns);
	/* With both ends fixed, so that asking for it again gives the same steps. */
	if (!asked.from_ns || (asked.to_ns == INT64_MAX && begins_in_a_step(report)))
		asked.from_ns = axis.from_ns;
	if (asked.to_ns == INT64_MAX)
		asked.to_ns = MAX(axis.to_ns, asked.from_ns + NS_PER_MS);
	write_range(json, "range", asked.from_ns, asked.to_ns);
	json_put_text(json, "zone", report->zone);
	json_put_i64(json, "now", report->now_ns / NS_PER_MS);
	json_put_i64(json, "latest", plan->held.to_ns / NS_PER_MS);
}
