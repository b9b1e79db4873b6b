/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The selected rows, summed by some keys: in all, and at each point of a chart. */
#ifndef WATTR_PAGE_GROUPS_H
#define WATTR_PAGE_GROUPS_H

#include "caption.h"
#include "change.h"
#include "lookup.h"
#include "question.h"

/* What one group had at one point.  Most groups are absent from most points. */
struct sample {
	uint32_t point;
	float amounts[NR_MEASURES];
};

struct group {
	const struct wattr_row *row;
	struct caption caption; /* empty until groups_caption() */
	uint64_t asleep_ns;
	double earlier; /* the question's measure, in the range that it compares with */
	struct sample *samples;
	size_t nr_samples;
	struct change changes[NR_MEASURES];
};

struct groups {
	struct wattr_query *query;
	struct wattr_snapshot *snapshot;
	struct group *at; /* largest first, by the question's measure */
	size_t count;
	struct wattr_lookup by_hash; /* of wattr_query_group() */
};

/* @asleep_ns has the time of each row of @sum.  @key is as for question_query(). */
void groups_build(struct groups *groups, const struct wattr_snapshot *sum,
		  const uint64_t *asleep_ns, const struct question *question, const char *key);
void groups_free(struct groups *groups);

/* The index of the group of any snapshot's @work, or WATTR_NOWHERE. */
size_t groups_find(const struct groups *groups, const struct wattr_snapshot *snapshot,
		   const struct wattr_work *work);

/* Points must come in order.  An @index of WATTR_NOWHERE adds nothing. */
void groups_add_sample(struct groups *groups, size_t index, size_t point,
		       const float amounts[NR_MEASURES]);

/* Fills in @amounts, which has room for each point. */
void group_read_series(const struct group *group, enum measure measure, double *amounts,
		       size_t nr_points);

/* Fills in each group's changes of state.  Those below @least_rate do not count. */
void groups_find_changes(struct groups *groups, const double *lengths_ns, size_t nr_points,
			 double least_rate);

const struct caption *groups_caption(const struct groups *groups, struct group *group);

static inline uint64_t group_amount(const struct group *group, enum measure measure)
{
	if (measure == MEASURE_ASLEEP)
		return group->asleep_ns;
	return wattr_row_counter(group->row, measure_index(measure));
}

#endif
