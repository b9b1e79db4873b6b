// SPDX-License-Identifier: GPL-2.0-or-later
/* The steps of each host that answer for a range, and what each host lacks. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "choose.h"
#include "private.h"

/* A host that has been silent for longer before a range is taken to be gone for good. */
#define MISSED_FOR_NS (7 * NS_PER_DAY)
/* A minute is finished up to an interval after its end, and sent a little later. */
#define SENT_WITHIN_NS (3 * NS_PER_MINUTE)
/* A day of intervals, each of which was switched off for a while. */
#define MAX_OFF_TIMES 8640

struct host {
	char *name; /* the fleet's */
	int64_t latest_ns;
};

/* What a candidate's index leads to. */
struct details {
	struct known_step known;
	struct gap *off_times;
	size_t nr_off_times;
};

struct planner {
	struct fleet *fleet;
	struct report *report;
	struct range range; /* the report's, without the future */
	struct host *hosts; /* in the order of their names */
	size_t nr_hosts, current;
	/* Of the current host. */
	struct candidate *candidates;
	struct details *details;
	size_t count;
};

static void read_host(struct line *line, void *context)
{
	struct planner *planner = context;
	struct fleet *fleet = planner->fleet;
	struct range *held = &planner->report->plan.held;
	char *name = xstrdup(line_text(line));
	int64_t from_ns = line_number(line), to_ns = line_number(line);

	*XAPPEND(fleet->hosts, fleet->nr_hosts) = name;
	held->from_ns = held->to_ns ? MIN(held->from_ns, from_ns) : from_ns;
	held->to_ns = MAX(held->to_ns, to_ns);
	if (from_ns < planner->range.to_ns)
		*XAPPEND(planner->hosts, planner->nr_hosts) = (struct host){ name, to_ns };
}

static void list_hosts(struct planner *planner)
{
	struct sql sql;
	FILE *out = sql_begin(&sql);

	fputs("SELECT host, min(from_ns), max(to_ns) FROM wattr.steps WHERE ", out);
	ask_write_hours(out, (struct range){ planner->range.from_ns - MISSED_FOR_NS, INT64_MAX });
	fputs(" AND ", out);
	labels_write_conditions(out, planner->fleet->query, NULL);
	fputs(" GROUP BY host ORDER BY host", out);
	ask(planner->fleet, &sql, read_host, planner);
}

static void add_gap(struct planner *planner, struct gap gap)
{
	struct plan *plan = &planner->report->plan;
	struct gap *last = plan->nr_gaps ? &plan->gaps[plan->nr_gaps - 1] : NULL;

	gap.host = planner->hosts[planner->current].name;
	if (gap.to_ns - gap.from_ns < NS_PER_MS && !gap.off_ns)
		return;
	if (gap.cause == GAP_UNRECORDED || gap.cause == GAP_LATE)
		plan->recorded_ns -= gap.to_ns - gap.from_ns;
	if (last && last->host == gap.host && last->cause == gap.cause &&
	    last->to_ns == gap.from_ns) {
		last->to_ns = gap.to_ns;
		last->off_ns += gap.off_ns;
	} else {
		*XAPPEND(plan->gaps, plan->nr_gaps) = gap;
	}
}

/* For a time that no chosen step has. */
static void add_missing_time(struct planner *planner, int64_t from_ns, int64_t to_ns)
{
	int64_t latest_ns = planner->hosts[planner->current].latest_ns;

	for (size_t i = 0; i < planner->count; i++) {
		const struct candidate *candidate = &planner->candidates[i];
		const struct step *step = &candidate->step;

		/* An end such as "2h" ago always falls inside some minute, which is no gap. */
		if (step->to_ns <= from_ns || step->from_ns >= to_ns || candidate->is_covered ||
		    (candidate->verdict != STEP_CUT && candidate->tier != TIER_MINUTES))
			continue;
		add_gap(planner, (struct gap){ from_ns, step->from_ns });
		if (candidate->verdict == STEP_CUT)
			add_gap(planner, (struct gap){ MAX(from_ns, step->from_ns),
						       MIN(to_ns, step->to_ns), GAP_CUT });
		from_ns = step->to_ns;
	}
	add_gap(planner,
		(struct gap){ from_ns, to_ns, latest_ns <= from_ns ? GAP_LATE : GAP_UNRECORDED });
}

static void add_step(struct planner *planner, const struct candidate *candidate)
{
	const struct details *details = &planner->details[candidate->index];
	const struct step *step = &candidate->step;
	struct plan *plan = &planner->report->plan;
	struct fleet *fleet = planner->fleet;

	if (candidate->is_damaged) {
		add_gap(planner, (struct gap){ step->from_ns, step->to_ns, GAP_DAMAGED });
		return;
	}
	for (size_t i = 0; i < details->nr_off_times; i++)
		add_gap(planner, details->off_times[i]);
	plan->cuts_a_step |= plan_range_cuts_step(planner->range, step);
	plan->has_long_steps |= plan_crosses_periods(step, planner->report->request.period_ns);
	*XAPPEND(plan->steps, plan->nr_steps) = *step;
	if (!span_check(wattr_lookup_add(&fleet->step_by_id, step->id, fleet->nr_steps)))
		*XAPPEND(fleet->steps, fleet->nr_steps) = details->known;
}

/* Up to when the current host should have sent its steps. */
static int64_t due_until(const struct planner *planner)
{
	int64_t latest_ns = planner->hosts[planner->current].latest_ns;
	int64_t now_ns = planner->report->now_ns, to_ns = planner->report->range.to_ns;

	if (range_end_is_exact(to_ns) && to_ns <= now_ns)
		return to_ns;
	return MIN(to_ns, now_ns - latest_ns > SENT_WITHIN_NS ? now_ns : latest_ns);
}

static void finish_host(struct planner *planner)
{
	struct report *report = planner->report;
	struct report_host host = { planner->hosts[planner->current].name };
	int64_t reached_ns = planner->range.from_ns, due_ns = due_until(planner);

	choose_steps(planner->candidates, planner->count, planner->range,
		     report->request.period_ns);
	for (size_t i = 0; i < planner->count; i++) {
		const struct step *step = &planner->candidates[i].step;

		if (planner->candidates[i].verdict != STEP_CHOSEN)
			continue;
		if (host.range.to_ns ||
		    (reached_ns && step->from_ns - reached_ns > PLAN_LATE_START_NS))
			add_missing_time(planner, reached_ns, step->from_ns);
		if (!host.range.to_ns)
			host.range.from_ns = step->from_ns;
		add_step(planner, &planner->candidates[i]);
		reached_ns = MAX(reached_ns, step->to_ns);
		host.range.to_ns = reached_ns;
	}
	if (reached_ns)
		add_missing_time(planner, reached_ns, due_ns);
	/* The minute that is on its way is no gap, so a comparison makes up for it. */
	report->plan.recorded_ns += report->range.to_ns - report->range.from_ns;
	if (host.range.to_ns)
		*XAPPEND(report->hosts, report->nr_hosts) = host;
	while (planner->count)
		free(planner->details[--planner->count].off_times);
	planner->current++;
}

static void read_off_times(struct line *line, struct details *details)
{
	static uint64_t from_ns[MAX_OFF_TIMES], to_ns[MAX_OFF_TIMES], off_ns[MAX_OFF_TIMES];
	size_t count = line_numbers(line, from_ns, MAX_OFF_TIMES);

	line->failed |= line_numbers(line, to_ns, MAX_OFF_TIMES) != count;
	line->failed |= line_numbers(line, off_ns, MAX_OFF_TIMES) != count;
	for (size_t i = 0; i < count; i++)
		*XAPPEND(details->off_times, details->nr_off_times) =
			(struct gap){ from_ns[i], to_ns[i], GAP_OFF, off_ns[i] };
}

static void read_step(struct line *line, void *context)
{
	struct planner *planner = context;
	const char *host = line_text(line);
	struct candidate candidate = {};
	struct details details = {};

	candidate.tier = line_number(line);
	candidate.step.id = line_number(line);
	candidate.step.from_ns = line_number(line);
	candidate.step.to_ns = line_number(line);
	candidate.step.begin_ns = line_number(line);
	candidate.step.end_ns = line_number(line);
	candidate.is_damaged = line_number(line);
	details.known.tier = candidate.tier;
	details.known.hour = line_number(line);
	details.known.nr_rows = line_number(line);
	details.known.nr_causes = line_number(line);
	details.known.nr_timed = line_number(line);
	details.known.largest = line_number(line);
	read_off_times(line, &details);

	while (planner->current < planner->nr_hosts &&
	       strcmp(planner->hosts[planner->current].name, host) < 0)
		finish_host(planner);
	/* It may have sent its first step since the hosts were listed. */
	if (planner->current == planner->nr_hosts ||
	    strcmp(planner->hosts[planner->current].name, host)) {
		free(details.off_times);
		return;
	}
	details.known.host = planner->hosts[planner->current].name;
	candidate.index = planner->count;
	planner->details = xgrow(planner->details, planner->count, sizeof(details));
	planner->details[planner->count] = details;
	*XAPPEND(planner->candidates, planner->count) = candidate;
}

/* Leaves out the minutes of each whole hour that is sure to be chosen, which is most of them. */
static void write_without_spare_minutes(FILE *out, const struct planner *planner)
{
	if (planner->report->request.period_ns % NS_PER_HOUR)
		return;
	fputs(" AND (tier != 1 OR cityHash64(host, hour) GLOBAL NOT IN"
	      " (SELECT cityHash64(host, hour) FROM wattr.steps WHERE tier = 2 AND ",
	      out);
	ask_write_hours(out, planner->range);
	fprintf(out,
		" AND NOT damaged AND to_ns - from_ns > %" PRId64 " AND from_ns >= %" PRId64
		" AND to_ns <= %" PRId64 "))",
		NS_PER_HOUR - CHOOSE_LATENESS_NS,
		MAX(planner->range.from_ns - CHOOSE_LATENESS_NS, 0),
		MIN(planner->range.to_ns, INT64_MAX - CHOOSE_LATENESS_NS) + CHOOSE_LATENESS_NS);
}

static void list_steps(struct planner *planner)
{
	struct sql sql;
	FILE *out = sql_begin(&sql);

	fputs("SELECT host, tier, step, from_ns, to_ns, begin_ns, end_ns, damaged, toUInt32(hour),"
	      " nr_rows, nr_causes, nr_timed, largest, off_from_ns, off_to_ns, off_for_ns"
	      " FROM wattr.steps WHERE ",
	      out);
	ask_write_hours(out, planner->range);
	fprintf(out, " AND to_ns > %" PRId64 " AND from_ns < %" PRId64 " AND ",
		planner->range.from_ns, planner->range.to_ns);
	labels_write_conditions(out, planner->fleet->query, NULL);
	write_without_spare_minutes(out, planner);
	fputs(" ORDER BY host", out);
	ask(planner->fleet, &sql, read_step, planner);
	while (planner->current < planner->nr_hosts)
		finish_host(planner);
}

struct census {
	struct fleet *fleet;
	enum table table;
	bool *is_whole; /* for each of the fleet's steps */
};

static uint32_t count_of(const struct known_step *step, enum table table)
{
	return table == TABLE_USAGE ? step->nr_rows : step->nr_causes;
}

static void read_census(struct line *line, void *context)
{
	const struct census *census = context;
	struct fleet *fleet = census->fleet;
	size_t position = wattr_lookup_find(&fleet->step_by_id, line_number(line));
	uint64_t count = line_number(line);

	if (position == WATTR_NOWHERE)
		return;
	census->is_whole[position] = count >= count_of(&fleet->steps[position], census->table);
	fleet->needs_final |= count > count_of(&fleet->steps[position], census->table);
}

static void take_census(struct census *census, const struct plan *plan)
{
	struct sum_range range = { .steps = plan->steps, .nr_steps = plan->nr_steps };
	struct selection selection = selection_new(census->fleet, &range, 1);
	struct sql sql;

	fputs("SELECT step, count()", selection_begin(&selection, &sql));
	sql.nr_sets = 1;
	selection_write_source(sql.out, census->fleet, &selection, census->table);
	fputs(" GROUP BY step", sql.out);
	ask(census->fleet, &sql, read_census, census);
	selection_free(&selection);
}

/*
 * Counts each step's rows.  With too many, there are twins.  With too few, a server has lost
 * some, or a replica is behind; the step is then a gap, and not a smaller sum.
 */
static void check_steps(struct fleet *fleet, struct plan *plan, enum table table)
{
	struct census census = { fleet, table, xcalloc(fleet->nr_steps + 1, sizeof(bool)) };
	size_t kept = 0;

	take_census(&census, plan);
	for (size_t i = 0; i < plan->nr_steps; i++) {
		struct step step = plan->steps[i];
		const struct known_step *known = fleet_find_step(fleet, &step);

		if (census.is_whole[known - fleet->steps] || !count_of(known, table))
			plan->steps[kept++] = step;
		else
			*XAPPEND(plan->gaps, plan->nr_gaps) =
				(struct gap){ step.from_ns, step.to_ns, GAP_DAMAGED,
					      .host = known->host };
	}
	plan->nr_steps = kept;
	free(census.is_whole);
}

/* Names are kept by day.  A gateway may have named a tag the day before it was used elsewhere. */
static void widen_days(struct fleet *fleet, const struct plan *plan)
{
	for (size_t i = 0; i < plan->nr_steps; i++) {
		fleet->first_day = MIN(fleet->first_day, plan->steps[i].from_ns / NS_PER_DAY - 1);
		fleet->last_day = MAX(fleet->last_day, plan->steps[i].to_ns / NS_PER_DAY);
	}
	fleet->hops = -1;
}

void fleet_plan(struct remote *remote, struct report *report)
{
	struct planner planner = { (struct fleet *)remote, report, report->range };

	/* A host's clock may once have been ahead.  The end is odd, so that it is no exact one. */
	if (planner.range.from_ns && planner.range.from_ns <= report->now_ns &&
	    planner.range.to_ns == INT64_MAX)
		planner.range.to_ns = (report->now_ns + NS_PER_MINUTE) | 1;
	schema_check_version(&planner.fleet->client);
	list_hosts(&planner);
	list_steps(&planner);
	check_steps(planner.fleet, &report->plan, TABLE_USAGE);
	if (report->request.parts & SPAN_CAUSES)
		check_steps(planner.fleet, &report->plan, TABLE_CAUSES);
	widen_days(planner.fleet, &report->plan);
	free(planner.hosts);
	free(planner.candidates);
	free(planner.details);
}
