// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads each group's use at each point of the chart.
 *
 * A chart covers up to a million stored rows, but only a few thousand different works.  So
 * each work's group is found once, from the range's sum, and its rows then go straight from
 * the history to that group.  Only the few works without such a shortcut are summed and
 * rolled up at each point: untagged and idle work, and what the range's sum lacks.
 */
#include <stdlib.h>

#include "answer.h"
#include "idle.h"
#include "timeline.h"

/* Places in answer->groups and answer->finer; WATTR_NOWHERE for work that is not selected. */
struct shortcut {
	size_t group, finer;
	bool is_closed; /* the work must go through a roll-up */
};

struct point_reader {
	struct answer *answer;
	struct wattr_lookup places;
	struct shortcut *shortcuts;

	/* Of the point that is being read. */
	struct point point;
	uint64_t taken_ns, taken_uj; /* by shortcuts, whether selected or not */
};

static uint64_t digest_without_host(struct wattr_work work)
{
	work.host = NULL;
	return work_digest(work);
}

static struct shortcut *find_shortcut(const struct point_reader *reader,
				      const struct wattr_work *work)
{
	size_t place = wattr_lookup_find(&reader->places, digest_without_host(*work));

	return place == WATTR_NOWHERE ? NULL : &reader->shortcuts[place];
}

static void make_shortcuts(struct point_reader *reader)
{
	struct answer *answer = reader->answer;
	const struct wattr_snapshot *sum = answer->page->sum->snapshot;
	const struct wattr_row *row;

	reader->shortcuts = xcalloc(wattr_snapshot_row_count(sum) + 1, sizeof(*reader->shortcuts));
	for (size_t i = 0; (row = wattr_snapshot_row(sum, i)); i++) {
		span_check(wattr_lookup_add(&reader->places,
					    digest_without_host(*wattr_row_work(row)), i));
		reader->shortcuts[i] = (struct shortcut){ WATTR_NOWHERE, WATTR_NOWHERE };
	}
	for (size_t i = 0; (row = wattr_snapshot_row(answer->selected, i)); i++) {
		const struct wattr_work *work = wattr_row_work(row);
		struct shortcut *shortcut = find_shortcut(reader, work);

		shortcut->group = groups_place_of_row(&answer->groups, answer->selected, work);
		shortcut->is_closed = shortcut->group == WATTR_NOWHERE;
		if (answer->finer.query) {
			shortcut->finer =
				groups_place_of_row(&answer->finer, answer->selected, work);
			shortcut->is_closed |= shortcut->finer == WATTR_NOWHERE;
		}
	}
	for (size_t i = 0; (row = wattr_snapshot_row(answer->idle, i)); i++)
		find_shortcut(reader, wattr_row_work(row))->is_closed = true;
}

static bool take_row(void *context, const struct wattr_work *work, const uint64_t *counters)
{
	struct point_reader *reader = context;
	const struct shortcut *shortcut = find_shortcut(reader, work);
	struct answer *answer = reader->answer;
	double amounts[NR_MEASURES];

	if (!shortcut || shortcut->is_closed)
		return false;
	reader->taken_ns += counters[WATTR_CPU_NS];
	reader->taken_uj += counters[WATTR_ENERGY_UJ];
	if (shortcut->group == WATTR_NOWHERE)
		return true;
	measure_amounts(counters, amounts);
	for (int measure = 0; measure < NR_MEASURES; measure++)
		reader->point.totals[measure] += amounts[measure];
	groups_add_sample(&answer->groups, shortcut->group, answer->nr_points, amounts);
	if (shortcut->finer != WATTR_NOWHERE)
		groups_add_sample(&answer->finer, shortcut->finer, answer->nr_points, amounts);
	return true;
}

static double excess(uint64_t whole, uint64_t part)
{
	return whole > part ? whole - part : 0;
}

static void add_host_remainder(struct point_reader *reader, const struct span *span)
{
	const struct wattr_snapshot *sum = span->snapshot;
	uint64_t listed_ns = reader->taken_ns + wattr_snapshot_total(sum, WATTR_CPU_NS);
	uint64_t listed_uj = reader->taken_uj + wattr_snapshot_total(sum, WATTR_ENERGY_UJ);
	const uint64_t *energy = span->energy;

	reader->point.unlisted_ns =
		excess(wattr_snapshot_figure(sum, WATTR_FIGURE_TAGGED_NS) +
			       wattr_snapshot_figure(sum, WATTR_FIGURE_UNTAGGED_NS),
		       listed_ns);
	reader->point.idle_uj = energy[ENERGY_IDLE_UJ];
	reader->point.unlisted_uj = excess(energy[ENERGY_MEASURED_UJ] + energy[ENERGY_ESTIMATED_UJ],
					   energy[ENERGY_IDLE_UJ] + listed_uj);
}

static void finish_point(void *context, const struct span *span)
{
	struct point_reader *reader = context;
	struct answer *answer = reader->answer;
	const struct wattr_snapshot *sum = span->snapshot;
	struct wattr_snapshot *idle = idle_find(sum);
	struct point *point = &reader->point;
	size_t place = answer->nr_points;

	point->range = (struct range){ span_from_ns(span), span_to_ns(span) };
	point->metered_ns = span_energy_source(span) ? span->energy[ENERGY_COVERED_NS] : 0;
	groups_add_point(&answer->groups, sum, idle, place, point->totals);
	if (answer->finer.query)
		groups_add_point(&answer->finer, sum, idle, place, NULL);
	wattr_snapshot_free(idle);
	/* Under a filter, the host's remainder would mislead. */
	if (!answer->question->nr_filters)
		add_host_remainder(reader, span);

	answer->lengths_ns = xgrow(answer->lengths_ns, place, sizeof(*answer->lengths_ns));
	answer->lengths_ns[place] = wattr_snapshot_figure(sum, WATTR_FIGURE_ELAPSED_NS);
	*XAPPEND(answer->points, answer->nr_points) = *point;
	*point = (struct point){};
	reader->taken_ns = 0;
	reader->taken_uj = 0;
}

void points_read(struct answer *answer)
{
	struct point_reader reader = { answer };

	make_shortcuts(&reader);
	timeline_visit(answer->page->report,
		       &(struct timeline_visitor){ take_row, finish_point, &reader });
	wattr_lookup_clear(&reader.places);
	free(reader.shortcuts);
}
