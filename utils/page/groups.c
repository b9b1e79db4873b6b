// SPDX-License-Identifier: GPL-2.0-or-later
#include "groups.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "span.h"
#include "too-large.h"

size_t groups_find(const struct groups *groups, const struct wattr_snapshot *snapshot,
		   const struct wattr_work *work)
{
	if (!groups->count)
		return WATTR_NOWHERE;
	return wattr_lookup_find(&groups->by_hash,
				 wattr_query_group(groups->query, work, NULL, snapshot));
}

static void index_groups(struct groups *groups)
{
	wattr_lookup_clear(&groups->by_hash);
	for (size_t i = 0; i < groups->count; i++)
		span_check(wattr_lookup_add(&groups->by_hash,
					    wattr_query_group(groups->query,
							      wattr_row_work(groups->at[i].row),
							      NULL, groups->snapshot),
					    i));
}

static void add_sleep(struct groups *groups, const struct wattr_snapshot *sum,
		      const uint64_t *asleep_ns)
{
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(sum, i)); i++) {
		size_t index = asleep_ns[i] ? groups_find(groups, sum, wattr_row_work(row)) :
					      WATTR_NOWHERE;

		if (index != WATTR_NOWHERE)
			groups->at[index].asleep_ns =
				too_large_add(groups->at[index].asleep_ns, asleep_ns[i]);
	}
}

static int compare_amounts(const void *left, const void *right, void *measure)
{
	uint64_t a = group_amount(left, *(enum measure *)measure);
	uint64_t b = group_amount(right, *(enum measure *)measure);

	return (a < b) - (a > b);
}

void groups_build(struct groups *groups, const struct wattr_snapshot *sum,
		  const uint64_t *asleep_ns, const struct question *question, const char *key)
{
	enum measure measure = question->show;

	*groups = (struct groups){ question_query(question, key) };
	span_check(wattr_snapshot_rollup(sum, groups->query, &groups->snapshot));
	wattr_snapshot_sort(groups->snapshot, WATTR_CPU_NS);
	groups->count = wattr_snapshot_row_count(groups->snapshot);
	groups->at = xcalloc(groups->count + 1, sizeof(*groups->at));
	for (size_t i = 0; i < groups->count; i++)
		groups->at[i].row = wattr_snapshot_row(groups->snapshot, i);
	index_groups(groups);
	add_sleep(groups, sum, asleep_ns);
	if (measure == MEASURE_CPU)
		return;
	qsort_r(groups->at, groups->count, sizeof(*groups->at), compare_amounts, &measure);
	index_groups(groups);
}

void groups_free(struct groups *groups)
{
	for (size_t i = 0; i < groups->count; i++) {
		caption_free(&groups->at[i].caption);
		free(groups->at[i].samples);
	}
	free(groups->at);
	wattr_lookup_clear(&groups->by_hash);
	wattr_snapshot_free(groups->snapshot);
	wattr_query_free(groups->query);
}

void groups_add_sample(struct groups *groups, size_t index, size_t point,
		       const float amounts[NR_MEASURES])
{
	struct group *group;

	if (index == WATTR_NOWHERE)
		return;
	group = &groups->at[index];
	if (!group->nr_samples || group->samples[group->nr_samples - 1].point != point)
		XAPPEND(group->samples, group->nr_samples)->point = point;
	for (int measure = 0; measure < NR_MEASURES; measure++)
		group->samples[group->nr_samples - 1].amounts[measure] += amounts[measure];
}

void group_read_series(const struct group *group, enum measure measure, double *amounts,
		       size_t nr_points)
{
	memset(amounts, 0, nr_points * sizeof(*amounts));
	for (size_t i = 0; i < group->nr_samples; i++)
		amounts[group->samples[i].point] = group->samples[i].amounts[measure];
}

void groups_find_changes(struct groups *groups, const double *lengths_ns, size_t nr_points,
			 double least_rate)
{
	double *amounts = xcalloc(nr_points + 1, sizeof(*amounts));
	/* A group with less than this in all cannot reach that rate for one usual point. */
	double least_amount = nr_points ? least_rate * lengths_ns[nr_points / 2] : 0;

	for (struct group *group = groups->at; group < groups->at + groups->count; group++) {
		for (int state = 0; state < NR_STATES; state++) {
			if (group_amount(group, state) <= least_amount)
				continue;
			group_read_series(group, state, amounts, nr_points);
			group->changes[state] =
				change_find(amounts, lengths_ns, nr_points, least_rate);
		}
	}
	free(amounts);
}

const struct caption *groups_caption(const struct groups *groups, struct group *group)
{
	if (!group->caption.name)
		group->caption = caption_of_group(groups->snapshot, wattr_row_work(group->row),
						  groups->query);
	return &group->caption;
}
