/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the history: which steps answer for a range, and their sum. */
#ifndef WATTR_HISTORY_PLAN_H
#define WATTR_HISTORY_PLAN_H

#include "database.h"
#include "range.h"

struct plan {
	struct step *steps; /* in the order of recording; none covers another */
	size_t nr_steps;
	struct range *gaps; /* where nothing was recorded, since the history began */
	size_t nr_gaps;
	int64_t rounding_ns; /* the most by which an end of the range moved, to that of a step */
	struct range held;   /* what the whole history covers; zeros if it is empty */
};

/*
 * Takes the steps whose middle is in @range, so that neighbouring ranges add up;
 * or if there are none, those that reach into it.  They are as coarse as the
 * range allows, but no longer than @longest_ns where finer ones are left.
 */
struct plan plan_make(struct database *database, struct range range, int64_t longest_ns,
		      int64_t now_ns);
void plan_free(struct plan *plan);

/* The sum of some steps, kept to about @rows rows.  The caller frees it. */
struct span plan_sum(struct database *database, const struct step *steps, size_t count,
		     const char *host, size_t rows);

#endif
