/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the history: which steps answer for a range, and their sum. */
#ifndef WATTR_HISTORY_PLAN_H
#define WATTR_HISTORY_PLAN_H

#include "database.h"
#include "duration.h"
#include "gap.h"

/* Hours keep more of the fine labels than days do, so a range up to this length uses them. */
#define PLAN_LONGEST_BY_HOURS_NS (35 * NS_PER_DAY)
/* The first step begins a little after the hour, and that is no gap. */
#define PLAN_LATE_START_NS (100 * NS_PER_MS)

struct plan {
	struct step *steps; /* in the order of recording; none covers another */
	size_t nr_steps;
	struct gap *gaps; /* in order */
	size_t nr_gaps;
	bool cuts_a_step;    /* an end of the range lies well inside one */
	bool has_long_steps; /* of plan_make_periods(): a step reaches over a period's end */
	struct range held;   /* from the earliest step to the newest; zeros if there is none */
	double recorded_ns;  /* of the range, without the gaps in which nothing was recorded */
	int64_t twice_ns;    /* the time that two steps cover, since the clock was set back */
	int64_t future_ns;   /* where the first step begins that was left out as future; or 0 */
};

/*
 * Takes the steps whose middle is in @range, so that neighbouring ranges add up;
 * or if there are none, those that reach into it.  They are as coarse as the
 * range allows, but no longer than @longest_ns where finer ones are left.  A range
 * with a start and no end stops at @now_ns, since the clock may once have been ahead.
 */
struct plan plan_make(struct database *database, struct range range, int64_t longest_ns,
		      int64_t now_ns);

/* Likewise, with steps that each stay in one period, as zone_period() counts them. */
struct plan plan_make_periods(struct database *database, struct range range, int64_t period_ns,
			      int64_t now_ns);

void plan_free(struct plan *plan);

/* Adds a gap, and keeps them in order. */
void plan_add_gap(struct plan *plan, struct gap gap);

/* The period that holds the middle of @step, since intervals end a little late. */
int64_t plan_period_of(const struct step *step, int64_t period_ns);

/* Whether its middle is in @range; an end of @range is well inside it; or a period's end is. */
bool plan_is_centred_in(const struct step *step, struct range range);
bool plan_range_cuts_step(struct range range, const struct step *step);
bool plan_crosses_periods(const struct step *step, int64_t period_ns);

/* Adds a step to @sum; or, if it is damaged, its times to @database->damaged_steps. */
void plan_add_step(struct database *database, const struct step *step, struct step_filter filter,
		   struct span *sum);

#endif
