// SPDX-License-Identifier: GPL-2.0-or-later
#include "choose.h"

#include <stdlib.h>
#include <sys/param.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct chooser {
	struct candidate *steps, *end;
	struct range range;
	int64_t period_ns;
	bool prefers_hours;
};

/* A step comes before all that are inside it. */
static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int result = COMPARE(a->step.from_ns, b->step.from_ns);

	if (!result)
		result = COMPARE(b->tier, a->tier);
	if (!result)
		result = COMPARE(a->is_damaged, b->is_damaged);
	if (!result)
		result = COMPARE(b->step.to_ns, a->step.to_ns);
	return result ?: COMPARE(a->step.id, b->step.id);
}

/*
 * One clock is not enough.  A wall clock that was set back shows the same time twice, and so
 * does the history's own clock after a restore.
 */
static bool share_time(const struct step *a, const struct step *b)
{
	return a->from_ns < b->to_ns && b->from_ns < a->to_ns && a->begin_ns < b->end_ns &&
	       b->begin_ns < a->end_ns;
}

/* The next step after @inner that has some of the time of @outer, or NULL. */
static struct candidate *next_inside(const struct chooser *chooser, const struct candidate *outer,
				     struct candidate *inner)
{
	while (++inner < chooser->end && inner->step.from_ns < outer->step.to_ns)
		if (share_time(&inner->step, &outer->step))
			return inner;
	return NULL;
}

/* Whether finer steps have all of its time that is in the range. */
static bool has_finer(const struct chooser *chooser, struct candidate *outer)
{
	int64_t reached_ns = MAX(outer->step.from_ns, chooser->range.from_ns);

	for (struct candidate *inner = outer; (inner = next_inside(chooser, outer, inner));)
		if (inner->tier < outer->tier && !inner->is_damaged &&
		    inner->step.from_ns <= reached_ns)
			reached_ns = MAX(reached_ns, inner->step.to_ns);
	return reached_ns >= MIN(outer->step.to_ns, chooser->range.to_ns);
}

static bool is_too_coarse(const struct chooser *chooser, struct candidate *outer)
{
	const struct step *step = &outer->step;

	if (outer->is_damaged || (outer->tier == TIER_DAYS && chooser->prefers_hours) ||
	    chooser->range.from_ns - step->from_ns > CHOOSE_LATENESS_NS ||
	    step->to_ns - chooser->range.to_ns > CHOOSE_LATENESS_NS ||
	    plan_crosses_periods(step, chooser->period_ns))
		return true;
	/* A restored history has ended it in the middle of a finer step that was sent before. */
	for (struct candidate *inner = outer; (inner = next_inside(chooser, outer, inner));)
		if (inner->step.to_ns > step->to_ns)
			return true;
	return false;
}

static void choose(const struct chooser *chooser, struct candidate *outer)
{
	outer->verdict = STEP_CHOSEN;
	for (struct candidate *inner = outer; (inner = next_inside(chooser, outer, inner));)
		inner->is_covered = true;
}

void choose_steps(struct candidate *steps, size_t count, struct range range, int64_t period_ns)
{
	struct chooser chooser = { steps, steps + count, range, period_ns };
	bool has_chosen = false;
	int64_t hours_ns = 0;

	if (!count)
		return;
	qsort(steps, count, sizeof(*steps), compare_candidates);
	for (const struct candidate *each = steps; each < chooser.end; each++)
		if (each->tier == TIER_HOURS)
			hours_ns += each->step.to_ns - each->step.from_ns;
	chooser.prefers_hours = hours_ns <= PLAN_LONGEST_BY_HOURS_NS;

	for (struct candidate *each = steps; each < chooser.end; each++) {
		if (each->is_covered)
			continue;
		if (plan_is_centred_in(&each->step, range)) {
			if (!is_too_coarse(&chooser, each) || !has_finer(&chooser, each))
				choose(&chooser, each);
		} else if (plan_range_cuts_step(range, &each->step) && !has_finer(&chooser, each)) {
			each->verdict = STEP_CUT;
		}
		has_chosen |= each->verdict == STEP_CHOSEN;
	}
	/* As on one host, a range that is too short for any step gets the finest that reach into it. */
	for (struct candidate *each = steps; !has_chosen && each < chooser.end; each++) {
		if (each->verdict != STEP_CUT)
			continue;
		if (each->is_covered)
			each->verdict = STEP_UNUSED;
		else
			choose(&chooser, each);
	}
}
