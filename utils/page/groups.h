/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The selected rows, summed by some keys: in all, and at each point of a chart. */
#ifndef WATTR_PAGE_GROUPS_H
#define WATTR_PAGE_GROUPS_H

#include "caption.h"
#include "change.h"
#include "lookup.h"
#include "question.h"

struct group {
	const struct wattr_row *row;
	struct caption caption; /* empty until groups_caption() */
	uint32_t last_sample;	/* its place plus one, or 0 */
	struct change changes[NR_MEASURES];
};

/* What one group had at one point.  Most groups are absent from most points. */
struct sample {
	uint32_t point;
	uint32_t previous; /* of the same group, as in last_sample */
	float amounts[NR_MEASURES];
};

struct groups {
	char **keys;
	size_t nr_keys;
	struct wattr_query *query;
	struct wattr_snapshot *snapshot;
	struct group *at; /* largest first, by the question's measure */
	size_t count;
	struct wattr_lookup places;
	struct sample *samples;
	size_t nr_samples;
};

/* Copies @keys. */
void groups_build(struct groups *groups, const struct wattr_snapshot *sum,
		  const struct question *question, const char *const *keys, size_t nr_keys);
void groups_free(struct groups *groups);

/*
 * The place of the group that a row of @snapshot is summed in; or WATTR_NOWHERE, for the
 * kinds of row and key where only a roll-up can tell.
 */
size_t groups_place_of_row(const struct groups *groups, const struct wattr_snapshot *snapshot,
			   const struct wattr_work *work);

/* Points must come in order. */
void groups_add_sample(struct groups *groups, size_t place, size_t point,
		       const double amounts[NR_MEASURES]);

/* Adds one point's samples, without @idle.  @totals, if not NULL, gets the sum of them all. */
void groups_add_point(struct groups *groups, const struct wattr_snapshot *sum,
		      const struct wattr_snapshot *idle, size_t point, double totals[NR_MEASURES]);

/* Fills in @amounts, which has room for each point. */
void groups_read_series(const struct groups *groups, const struct group *group,
			enum measure measure, double *amounts, size_t nr_points);

/* Fills in each group's changes of state.  Those below @least_rate do not count. */
void groups_find_changes(struct groups *groups, const double *lengths_ns, size_t nr_points,
			 double least_rate);

const struct caption *groups_caption(const struct groups *groups, struct group *group);

static inline uint64_t group_amount(const struct group *group, enum measure measure)
{
	return measure_row_value(group->row, measure_counter(measure));
}

#endif
