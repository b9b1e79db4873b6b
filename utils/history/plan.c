// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "zone.h"

/* A step is not yet in the future by so much, since hosts' clocks differ a little. */
#define CLOCK_SLACK_NS NS_PER_MINUTE

struct planner {
	struct database *database;
	struct range range;
	int64_t longest_ns;
	int64_t period_ns; /* 0 for none */
	bool prefers_hours;
	int64_t tier_begin_ns[NR_TIERS];
	struct plan plan;
};

static int64_t middle_of(const struct step *step)
{
	return step->from_ns + (step->to_ns - step->from_ns) / 2;
}

int64_t plan_period_of(const struct step *step, int64_t period_ns)
{
	return zone_period(middle_of(step), period_ns);
}

bool plan_crosses_periods(const struct step *step, int64_t period_ns)
{
	int64_t lateness_ns = MIN((step->to_ns - step->from_ns) / 2, NS_PER_SECOND);

	return period_ns && zone_period(step->from_ns + lateness_ns, period_ns) !=
				    zone_period(step->to_ns - lateness_ns, period_ns);
}

static bool is_too_coarse(const struct planner *planner, enum tier tier, const struct step *step)
{
	if (step->from_ns < planner->range.from_ns || step->to_ns > planner->range.to_ns)
		return true;
	if (tier == TIER_DAYS && planner->prefers_hours)
		return true;
	return step->to_ns - step->from_ns > planner->longest_ns ||
	       plan_crosses_periods(step, planner->period_ns);
}

/* Collects the steps that reach into the range, in one stretch of the history's clock. */
static void collect_steps(struct planner *planner, enum tier tier, int64_t begin_ns, int64_t end_ns)
{
	struct range range = planner->range;
	size_t count;
	struct step *steps = database_steps(planner->database, tier, begin_ns, end_ns, &count);

	for (size_t i = 0; i < count; i++) {
		const struct step *step = &steps[i];
		bool has_finer = tier && planner->tier_begin_ns[tier - 1] <= step->begin_ns;

		begin_ns = step->end_ns;
		if (step->to_ns <= range.from_ns || step->from_ns >= range.to_ns)
			continue;
		if (has_finer && is_too_coarse(planner, tier, step))
			collect_steps(planner, tier - 1, step->begin_ns, step->end_ns);
		else
			*XAPPEND(planner->plan.steps, planner->plan.nr_steps) = *step;
	}
	free(steps);
	/* The latest time is not rolled up into this tier yet. */
	if (tier && begin_ns < end_ns)
		collect_steps(planner, tier - 1, begin_ns, end_ns);
}

static int compare_starts(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

void plan_add_gap(struct plan *plan, struct gap gap)
{
	size_t index = plan->nr_gaps;

	if (gap.to_ns - gap.from_ns < NS_PER_MS && !gap.off_ns)
		return;
	XAPPEND(plan->gaps, plan->nr_gaps);
	for (; index && plan->gaps[index - 1].from_ns > gap.from_ns; index--)
		plan->gaps[index] = plan->gaps[index - 1];
	plan->gaps[index] = gap;
}

static void find_gaps(struct plan *plan, int64_t from_ns, int64_t to_ns)
{
	struct step *sorted = xcalloc(plan->nr_steps + 1, sizeof(*sorted));

	for (size_t i = 0; i < plan->nr_steps; i++)
		sorted[i] = plan->steps[i];
	qsort(sorted, plan->nr_steps, sizeof(*sorted), compare_starts);
	for (size_t i = 0; i < plan->nr_steps; i++) {
		if (i || sorted[i].from_ns - from_ns > PLAN_LATE_START_NS)
			plan_add_gap(plan, (struct gap){ from_ns, sorted[i].from_ns });
		if (i && sorted[i].from_ns < from_ns)
			plan->twice_ns += MIN(from_ns, sorted[i].to_ns) - sorted[i].from_ns;
		from_ns = MAX(from_ns, sorted[i].to_ns);
	}
	plan_add_gap(plan, (struct gap){ from_ns, to_ns });
	free(sorted);
}

/* Up to when a missing step is a gap.  In a range up to now, the running interval is none. */
static int64_t recording_due_until(struct database *database, struct range range, struct range held,
				   int64_t now_ns)
{
	int64_t interval_ns =
		database_run(database,
			     "SELECT max(length) FROM (SELECT to_ns - from_ns AS length FROM steps"
			     " WHERE tier = 0 ORDER BY begin_ns DESC LIMIT 3)",
			     NULL, 0);
	bool overdue = range.from_ns && (now_ns - held.to_ns - NS_PER_MINUTE) / 2 > interval_ns;

	if (range_end_is_exact(range.to_ns))
		return range.to_ns;
	if (range.from_ns && held.to_ns > now_ns && range.from_ns < now_ns)
		return MIN(range.to_ns, now_ns);
	return MIN(range.to_ns, overdue ? now_ns : held.to_ns);
}

/* Steps end a little late.  An end such as "2h" ago is always inside some short step. */
static bool end_cuts_step(int64_t end_ns, const struct step *step)
{
	int64_t depth_ns = MIN(end_ns - step->from_ns, step->to_ns - end_ns);

	return depth_ns > (range_end_is_exact(end_ns) ? NS_PER_SECOND : NS_PER_MINUTE);
}

bool plan_range_cuts_step(struct range range, const struct step *step)
{
	return end_cuts_step(range.from_ns, step) || end_cuts_step(range.to_ns, step);
}

bool plan_is_centred_in(const struct step *step, struct range range)
{
	return middle_of(step) >= range.from_ns && middle_of(step) < range.to_ns;
}

static void keep_steps_centred_in(struct plan *plan, struct range range)
{
	bool any_is_centred = false;
	size_t kept = 0;

	for (size_t i = 0; i < plan->nr_steps; i++)
		any_is_centred |= plan_is_centred_in(&plan->steps[i], range);
	for (size_t i = 0; i < plan->nr_steps; i++) {
		struct step step = plan->steps[i];
		bool is_cut = plan_range_cuts_step(range, &step);
		/* The step before the range reaches into it by its lateness alone. */
		bool only_touches = !is_cut && range_end_is_exact(range.from_ns) &&
				    step.from_ns < range.from_ns && step.to_ns < range.to_ns;

		plan->cuts_a_step |= is_cut;
		if (plan_is_centred_in(&step, range) || (!any_is_centred && !only_touches))
			plan->steps[kept++] = step;
		else if (is_cut)
			plan_add_gap(plan, (struct gap){ MAX(step.from_ns, range.from_ns),
							 MIN(step.to_ns, range.to_ns), GAP_CUT });
	}
	plan->nr_steps = kept;
}

/* Ends an open range soon after @now_ns, if the history has steps that claim to be later. */
static void leave_out_future(struct planner *planner, int64_t now_ns)
{
	struct range *range = &planner->range;
	/* An odd number, so that it is no exact end: the time up to it is not due yet. */
	int64_t end_ns = (now_ns + CLOCK_SLACK_NS) | 1;

	if (!range->from_ns || range->from_ns > now_ns || range->to_ns != INT64_MAX)
		return;
	planner->plan.future_ns = database_run(planner->database,
					       "SELECT min(from_ns) FROM steps WHERE from_ns >= ?1",
					       ARGUMENTS(end_ns));
	if (planner->plan.future_ns)
		range->to_ns = end_ns;
}

static struct plan make_plan(struct planner *planner, int64_t now_ns)
{
	struct database *database = planner->database;
	struct plan *plan = &planner->plan;
	struct range range;

	leave_out_future(planner, now_ns);
	range = planner->range;
	for (int tier = 0; tier < NR_TIERS; tier++)
		planner->tier_begin_ns[tier] = database_tier_begin(database, tier);
	plan->held.from_ns =
		database_run(database, "SELECT max(0, min(from_ns)) FROM steps", NULL, 0);
	plan->held.to_ns = database_run(
		database, "SELECT max(0, to_ns) FROM steps ORDER BY end_ns DESC LIMIT 1", NULL, 0);
	planner->prefers_hours = database_run(
		database,
		"SELECT total(to_ns - from_ns) <= ?4 FROM steps"
		" WHERE tier = ?1 AND to_ns > ?2 AND from_ns < ?3",
		ARGUMENTS(TIER_HOURS, range.from_ns, range.to_ns, PLAN_LONGEST_BY_HOURS_NS));

	collect_steps(planner, TIER_DAYS, 0, INT64_MAX);
	if (range.from_ns || plan->held.to_ns)
		find_gaps(plan, range.from_ns ?: plan->held.from_ns,
			  recording_due_until(database, range, plan->held, now_ns));
	plan->recorded_ns = range.to_ns - range.from_ns;
	for (size_t i = 0; i < plan->nr_gaps; i++)
		plan->recorded_ns -= gap_length_ns(&plan->gaps[i]);
	keep_steps_centred_in(plan, range);
	for (size_t i = 0; i < plan->nr_steps; i++)
		plan->has_long_steps |= plan_crosses_periods(&plan->steps[i], planner->period_ns);
	return *plan;
}

struct plan plan_make(struct database *database, struct range range, int64_t longest_ns,
		      int64_t now_ns)
{
	return make_plan(&(struct planner){ database, range, longest_ns }, now_ns);
}

struct plan plan_make_periods(struct database *database, struct range range, int64_t period_ns,
			      int64_t now_ns)
{
	return make_plan(&(struct planner){ database, range, INT64_MAX, period_ns }, now_ns);
}

void plan_free(struct plan *plan)
{
	free(plan->steps);
	free(plan->gaps);
	*plan = (struct plan){};
}

void plan_add_step(struct database *database, const struct step *step, struct step_filter filter,
		   struct span *sum)
{
	if (database_add_step(database, step, filter, sum) == -EBADMSG)
		*XAPPEND(database->damaged_steps, database->nr_damaged_steps) =
			(struct range){ step->from_ns, step->to_ns };
}
