// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "duration.h"
#include "timestamp.h"

struct planner {
	struct database *database;
	struct range range;
	int64_t longest_ns;
	int64_t tier_begin_ns[NR_TIERS];
	struct plan plan;
};

/* Collects the steps that reach into the range, in one stretch of the history's clock. */
static void collect_steps(struct planner *planner, enum tier tier, int64_t begin_ns, int64_t end_ns)
{
	struct range range = planner->range;
	size_t count;
	struct step *steps = database_steps(planner->database, tier, begin_ns, end_ns, &count);

	for (const struct step *step = steps; count--; begin_ns = step++->end_ns) {
		bool has_finer = tier && planner->tier_begin_ns[tier - 1] <= step->begin_ns;

		if (step->to_ns <= range.from_ns || step->from_ns >= range.to_ns)
			continue;
		if (has_finer && (step->from_ns < range.from_ns || step->to_ns > range.to_ns ||
				  step->to_ns - step->from_ns > planner->longest_ns))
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

static void add_gap(struct plan *plan, int64_t from_ns, int64_t to_ns)
{
	if (to_ns - from_ns >= NS_PER_MS)
		*XAPPEND(plan->gaps, plan->nr_gaps) = (struct range){ from_ns, to_ns };
}

static void find_gaps(struct plan *plan, int64_t from_ns, int64_t to_ns)
{
	struct step *sorted = xcalloc(plan->nr_steps + 1, sizeof(*sorted));

	for (size_t i = 0; i < plan->nr_steps; i++)
		sorted[i] = plan->steps[i];
	qsort(sorted, plan->nr_steps, sizeof(*sorted), compare_starts);
	for (size_t i = 0; i < plan->nr_steps; i++) {
		add_gap(plan, from_ns, sorted[i].from_ns);
		from_ns = MAX(from_ns, sorted[i].to_ns);
	}
	add_gap(plan, from_ns, to_ns);
	free(sorted);
}

/* The time up to which a missing step is a gap.  The interval that is still running is none. */
static int64_t recording_due_until(struct database *database, struct range range, struct range held,
				   int64_t now_ns)
{
	int64_t interval_ns =
		database_run(database,
			     "SELECT max(length) FROM (SELECT to_ns - from_ns AS length FROM steps"
			     " WHERE tier = 0 ORDER BY begin_ns DESC LIMIT 3)",
			     NULL, 0);
	bool overdue = range.from_ns && (now_ns - held.to_ns - NS_PER_MINUTE) / 2 > interval_ns;

	return MIN(range.to_ns, overdue ? now_ns : held.to_ns);
}

static int64_t distance_into_step(struct step step, int64_t time_ns)
{
	return MIN(time_ns - step.from_ns, step.to_ns - time_ns);
}

static void keep_steps_centred_in(struct plan *plan, struct range range)
{
	size_t kept = 0;

	for (size_t i = 0; i < plan->nr_steps; i++) {
		struct step step = plan->steps[i];
		int64_t middle_ns = step.from_ns + (step.to_ns - step.from_ns) / 2;

		plan->rounding_ns =
			MAX(plan->rounding_ns, MAX(distance_into_step(step, range.from_ns),
						   distance_into_step(step, range.to_ns)));
		if (middle_ns >= range.from_ns && middle_ns < range.to_ns)
			plan->steps[kept++] = step;
	}
	if (kept)
		plan->nr_steps = kept;
}

struct plan plan_make(struct database *database, struct range range, int64_t longest_ns,
		      int64_t now_ns)
{
	struct planner planner = { database, range, longest_ns };
	struct plan *plan = &planner.plan;

	for (int tier = 0; tier < NR_TIERS; tier++)
		planner.tier_begin_ns[tier] = database_tier_begin(database, tier);
	plan->held.from_ns =
		database_run(database, "SELECT max(0, min(from_ns)) FROM steps", NULL, 0);
	plan->held.to_ns = database_run(database, "SELECT max(0, max(to_ns)) FROM steps", NULL, 0);
	collect_steps(&planner, TIER_HOURS, 0, INT64_MAX);
	if (plan->held.to_ns)
		find_gaps(plan, MAX(range.from_ns, plan->held.from_ns),
			  recording_due_until(database, range, plan->held, now_ns));
	keep_steps_centred_in(plan, range);
	return *plan;
}

void plan_free(struct plan *plan)
{
	free(plan->steps);
	free(plan->gaps);
	*plan = (struct plan){};
}

struct span plan_sum(struct database *database, const struct step *steps, size_t count,
		     const char *host, size_t rows)
{
	struct span sum = span_new(host);

	for (size_t i = 0; i < count && !database->error; i++) {
		int err = database_add_step(database, &steps[i],
					    i + 1 < count ? SPAN_COUNTERS : SPAN_ALL, &sum);
		char from[TIMESTAMP_BYTES], to[TIMESTAMP_BYTES];

		if (err == -EOVERFLOW)
			database_fail(database,
				      "the sum overflows 64 bits; choose a shorter range");
		else if (err)
			database_fail(
				database,
				"the step from %s to %s is damaged; choose a range without it",
				timestamp_format(from, steps[i].from_ns),
				timestamp_format(to, steps[i].to_ns));
		span_limit(&sum, rows);
	}
	return sum;
}
