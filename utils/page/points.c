// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads each group's use at each point of the chart.
 *
 * A chart has up to a million stored rows, but only a few thousand different works.  So the
 * group of each work in the range's sum is found once, and its rows go straight to that group.
 * Only idle work, which needs a point's causes, and work that the sum lacks are summed first.
 */
#include <stdlib.h>

#include "answer.h"
#include "timeline.h"

/* Indexes in answer->groups and answer->finer, or WATTR_NOWHERE. */
struct target {
	bool is_selected;
	size_t group, finer;
};

struct point_reader {
	struct answer *answer;
	struct wattr_query *by_work; /* it has no keys, so each work is a group */
	struct wattr_lookup known;
	struct target *targets;
	/* Of the point that is being read. */
	struct point point;
	struct latency_sum latency;
	uint64_t taken_ns, taken_uj; /* by take_row(), whether selected or not */
};

static struct target find_target(const struct answer *answer, const struct wattr_snapshot *sum,
				 const struct wattr_work *work)
{
	if (!wattr_query_selects(answer->question->query, work, NULL, sum))
		return (struct target){};
	return (struct target){ true, groups_find(&answer->groups, sum, work),
				groups_find(&answer->finer, sum, work) };
}

static void find_known_targets(struct point_reader *reader)
{
	const struct answer *answer = reader->answer;
	const struct wattr_snapshot *sum = answer->page->sum->snapshot;
	const struct wattr_row *row;

	reader->targets = xcalloc(wattr_snapshot_row_count(sum) + 1, sizeof(*reader->targets));
	for (size_t i = 0; (row = wattr_snapshot_row(sum, i)); i++) {
		uint64_t sleep_ns = measure_sleep_ns(wattr_row_counter(row, WATTR_BLOCKED_NS),
						     wattr_row_counter(row, WATTR_IO_WAIT_NS));

		reader->targets[i] = find_target(answer, sum, wattr_row_work(row));
		if (!reader->targets[i].is_selected || answer->asleep_ns[i] == sleep_ns)
			span_check(wattr_lookup_add(
				&reader->known,
				wattr_query_group(reader->by_work, wattr_row_work(row), NULL, sum),
				i));
	}
}

/* A fine step may have a group that the coarse one over it has given up; it counts in the total. */
static void add_sample(struct point_reader *reader, struct target target, const double *amounts,
		       struct wattr_latency latency)
{
	struct answer *answer = reader->answer;

	if (!target.is_selected)
		return;
	latency_sum_add(&reader->latency, latency);
	for (int measure = 0; measure < NR_MEASURES; measure++)
		reader->point.totals[measure] += amounts[measure];
	groups_add_sample(&answer->groups, target.group, answer->nr_points, amounts);
	groups_add_sample(&answer->finer, target.finer, answer->nr_points, amounts);
}

static size_t find_known(const struct point_reader *reader, const struct step_row *row)
{
	return wattr_lookup_find(&reader->known, wattr_query_group(reader->by_work, &row->work,
								   step_row_label, row));
}

/* A point needs causes only to tell the idle time of the rows that take_row() leaves. */
static bool skip_cause(void *reader, unsigned int cause, const struct step_row *victim)
{
	return cause < WATTR_WOKEN_BY_WORK ||
	       (cause != WATTR_WOKEN_BY_CLIENT && find_known(reader, victim) != WATTR_NOWHERE);
}

static bool take_row(void *context, const struct step_row *row)
{
	struct point_reader *reader = context;
	size_t index = find_known(reader, row);
	double amounts[NR_MEASURES];

	if (index == WATTR_NOWHERE)
		return false;
	reader->taken_ns += row->counters[WATTR_CPU_NS];
	reader->taken_uj += row->counters[WATTR_ENERGY_UJ];
	for (int measure = 0; measure < NR_MEASURES; measure++)
		if (measure != MEASURE_ASLEEP)
			amounts[measure] = row->counters[measure_index(measure)];
	amounts[MEASURE_ASLEEP] =
		measure_sleep_ns(row->counters[WATTR_BLOCKED_NS], row->counters[WATTR_IO_WAIT_NS]);
	add_sample(reader, reader->targets[index], amounts, row->latency);
	return true;
}

static void add_summed_rows(struct point_reader *reader, const struct wattr_snapshot *sum)
{
	uint64_t *asleep_ns = measure_find_sleep(sum, reader->answer->question->query);
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(sum, i)); i++) {
		double amounts[NR_MEASURES];

		for (int measure = 0; measure < NR_MEASURES; measure++)
			amounts[measure] = wattr_row_counter(row, measure_index(measure));
		amounts[MEASURE_ASLEEP] = asleep_ns[i];
		add_sample(reader, find_target(reader->answer, sum, wattr_row_work(row)), amounts,
			   wattr_row_latency(row));
	}
	free(asleep_ns);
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
	struct point *point = &reader->point;
	size_t index = answer->nr_points;

	point->range = (struct range){ span_from_ns(span), span_to_ns(span) };
	point->metered_ns = span_energy_source(span) ? span->energy[ENERGY_COVERED_NS] : 0;
	add_summed_rows(reader, sum);
	/* Under a filter, the host's remainder would mislead. */
	if (!answer_is_filtered(answer) && !answer->question->tagged)
		add_host_remainder(reader, span);
	calls_find_percentiles(&reader->latency, point->percentiles_ns);

	answer->lengths_ns = xgrow(answer->lengths_ns, index, sizeof(*answer->lengths_ns));
	answer->lengths_ns[index] = wattr_snapshot_figure(sum, WATTR_FIGURE_ELAPSED_NS);
	*XAPPEND(answer->points, answer->nr_points) = *point;
	*point = (struct point){};
	reader->latency = (struct latency_sum){};
	reader->taken_ns = 0;
	reader->taken_uj = 0;
}

void points_read(struct answer *answer)
{
	struct point_reader reader = { answer };

	span_check(wattr_query_new(&reader.by_work));
	find_known_targets(&reader);
	timeline_visit(answer->page->report,
		       &(struct timeline_visitor){ take_row, skip_cause, finish_point, &reader });
	wattr_lookup_clear(&reader.known);
	free(reader.targets);
	wattr_query_free(reader.by_work);
}
