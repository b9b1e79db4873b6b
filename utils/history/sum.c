// SPDX-License-Identifier: GPL-2.0-or-later
#include "sum.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "percentile.h"
#include "too-large.h"

/* These are summed beside the top groups, since a ranking rounds, and breaks ties its own way. */
#define SPARE_GROUPS 1024

/* One reading of a range's steps. */
struct pass {
	struct sum *sum;
	const struct sum_range *range;
	/* The rest row has the work of its first member, so that it meets the query's conditions. */
	struct wattr_work rest;
	uint64_t rest_counters[WATTR_NR_COUNTERS];
	struct latency_sum rest_calls;
};

static bool drop_row(void *context, const struct step_row *row)
{
	return true;
}

static bool rank_row(void *context, const struct step_row *row)
{
	const struct pass *pass = context;
	const struct sum_needs *needs = &pass->sum->needs;
	/* CPU time is worth less than 1 here, so it only breaks ties. */
	double amount = row->counters[needs->counter] + row->counters[WATTR_CPU_NS] * 0x1p-64;

	if (row->is_selected)
		ranking_add(&pass->sum->ranking,
			    wattr_query_group(needs->query, &row->work, step_row_label, row),
			    pass->range->weight * amount);
	return true;
}

/* "Other" rows tell which groups are partial, and untagged ones what the rest is made of. */
static bool take_loser(void *context, const struct step_row *row)
{
	struct pass *pass = context;
	const struct sum *sum = pass->sum;

	if (row->work.flags ||
	    ranking_is_chosen(&sum->ranking,
			      wattr_query_group(sum->needs.query, &row->work, step_row_label, row)))
		return false;
	if (!pass->rest.flags) {
		pass->rest = row->work;
		pass->rest.tag = step_row_add_names(row);
		pass->rest.cgroup = xstrdup(row->work.cgroup ?: "");
		pass->rest.flags = WATTR_ROW_REST;
	}
	for (int i = 0; i < WATTR_NR_COUNTERS; i++)
		pass->rest_counters[i] = too_large_add(pass->rest_counters[i], row->counters[i]);
	latency_sum_add(&pass->rest_calls, row->latency);
	return true;
}

static bool is_large(const struct sum *sum, const struct span *span)
{
	return wattr_snapshot_row_count(span->snapshot) * sum->nr_ranges > SUM_LARGE_ROWS ||
	       wattr_snapshot_cause_count(span->snapshot) / 2 > SUM_LARGE_ROWS;
}

/* Any step may have the labels of another's bare tag, so they must be found before any is left out. */
static bool lacks_names(const struct sum *sum)
{
	return sum->bare.tags.count && !sum->bare.names;
}

/* With @may_stop, returns false as soon as it is clear that sum_read() must start again. */
static bool read_range(struct sum *sum, struct sum_range *range, struct step_filter filter,
		       bool may_stop)
{
	struct database *database = range->database;
	enum span_parts parts = filter.parts | SPAN_VALUES;
	struct pass pass = { sum, range };

	if (!filter.context)
		filter.context = &pass;
	span_free(&range->sum);
	range->sum = span_new(range->host);
	database->nr_damaged_steps = 0;
	for (size_t i = 0; i < range->nr_steps && !database->error; i++) {
		/* A level is what it was at the end. */
		filter.parts = i + 1 < range->nr_steps ? parts & ~SPAN_LEVELS : parts;
		plan_add_step(database, &range->steps[i], filter, &range->sum);
		if (may_stop &&
		    (is_large(sum, &range->sum) || (filter.trims_labels && lacks_names(sum))))
			return false;
		if (sum->needs.shrink && is_large(sum, &range->sum)) {
			sum->needs.shrink(database, filter.query, &range->sum);
			sum->has_shrunk = true;
		}
	}
	if (pass.rest.flags)
		span_add_timed(&range->sum, pass.rest, pass.rest_counters,
			       latency_sum_view(&pass.rest_calls));
	free((char *)pass.rest.cgroup);
	return true;
}

static bool read_ranges(struct sum *sum, struct step_filter filter, bool may_stop)
{
	for (size_t i = 0; i < sum->nr_ranges; i++)
		if (!read_range(sum, &sum->ranges[i], filter, may_stop))
			return false;
	return true;
}

/* The first reading finds all the bare tags, and the second their names. */
static void name_bare_tags(struct sum *sum)
{
	struct step_filter filter = { .skips_names = true,
				      .take_row = drop_row,
				      .bare = &sum->bare };

	read_ranges(sum, filter, false);
	sum->bare.is_complete = true;
	read_ranges(sum, filter, false);
	sum->bare_names = span_new(NULL);
	for (size_t i = 0; i < sum->nr_ranges; i++)
		span_copy_names(&sum->bare_names, sum->ranges[i].sum.snapshot);
	sum->bare.names = sum->bare_names.snapshot;
}

/* Reads the steps without what the query does not need.  Returns whether bare tags allowed that. */
static bool read_large(struct sum *sum)
{
	struct step_filter filter = sum->filter;

	if (sum->needs.top) {
		filter.parts &= ~SPAN_LATENCY;
		filter.take_row = rank_row;
		filter.skips_names = true;
	}
	ranking_free(&sum->ranking);
	read_ranges(sum, filter, false);
	return !lacks_names(sum);
}

void sum_read(struct sum *sum)
{
	struct sum_needs *needs = &sum->needs;
	const struct wattr_query *query = needs->query;
	/* Steps have no texts, so rows can be grouped by those only after the sum. */
	bool needs_texts = step_find_key(query, "label-text") >= 0;
	bool has_conditions = query && wattr_query_condition(query, 0, NULL, NULL);
	struct step_filter *filter = &sum->filter;
	bool may_stop;

	if (needs_texts)
		needs->top = 0;
	may_stop = has_conditions || needs->top;
	filter->query = query;
	filter->bare = &sum->bare;
	filter->trims_labels = query && !needs->shrink && wattr_query_key(query, 0) &&
			       step_find_key(query, "tag") < 0 && !needs_texts;
	if (read_ranges(sum, *filter, may_stop) &&
	    !(lacks_names(sum) && (filter->trims_labels || sum->has_shrunk)))
		return;
	if (lacks_names(sum)) {
		name_bare_tags(sum);
		if (read_ranges(sum, *filter, may_stop))
			return;
	}
	filter->drops_unselected = has_conditions;
	filter->skips_names = has_conditions;
	while (!read_large(sum))
		name_bare_tags(sum);
	sum->is_ranked = needs->top;
	if (sum->is_ranked)
		sum_read_next(sum, MIN(needs->top, SIZE_MAX / 2) + SPARE_GROUPS);
}

void sum_read_next(struct sum *sum, size_t count)
{
	struct step_filter filter = sum->filter;

	filter.take_row = take_loser;
	filter.skips_names |= !sum->needs.all_names;
	ranking_choose_next(&sum->ranking, count);
	read_ranges(sum, filter, false);
}

void sum_free(struct sum *sum)
{
	wattr_lookup_clear(&sum->bare.tags);
	span_free(&sum->bare_names);
	ranking_free(&sum->ranking);
}
