/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which of one host's steps answer for a range.  The fleet has the same time as minutes, as hours
 * and as days, any of which may be missing; and a restored history adds steps that end early.
 */
#ifndef WATTR_FLEET_CHOOSE_H
#define WATTR_FLEET_CHOOSE_H

#include "duration.h"
#include "plan.h"

/* Steps end a little late. */
#define CHOOSE_LATENESS_NS NS_PER_SECOND

enum verdict {
	STEP_UNUSED, /* finer steps, or a coarser one, have its time */
	STEP_CHOSEN,
	STEP_CUT, /* it lies mostly outside the range, and finer steps do not have all the rest */
};

struct candidate {
	struct step step;
	enum tier tier;
	bool is_damaged;
	size_t index;	      /* the caller's */
	enum verdict verdict; /* the result */
	bool is_covered;      /* it starts as false */
};

/*
 * Sorts the steps by time, and gives each a verdict.  No two that are chosen share any recorded
 * time.  They are as coarse as @range allows, and as @period_ns does unless that is 0.
 */
void choose_steps(struct candidate *steps, size_t count, struct range range, int64_t period_ns);

#endif
