// SPDX-License-Identifier: GPL-2.0-or-later
/* Sums each group's use at each point of the chart. */
#include <stdlib.h>
#include <sys/param.h>

#include "answer.h"
#include "timeline.h"

/* Where the rows of one work go. */
struct target {
	bool is_known, is_selected;
	size_t group, finer; /* in answer->groups and answer->finer, or WATTR_NOWHERE */
};

struct point_reader {
	struct answer *answer;
	struct chart_steps *steps;
	struct target *targets; /* for each work of the steps */
	size_t nr_targets;
	unsigned int generation;
};

static struct target find_target(const struct answer *answer, const struct wattr_snapshot *works,
				 size_t index)
{
	const struct wattr_work *work = wattr_row_work(wattr_snapshot_row(works, index));
	const struct wattr_snapshot *names = answer->page->sum->snapshot;

	/* Only the range's sum has texts, but it may have given this tag up. */
	if (!wattr_snapshot_find_name(names, work->tag))
		names = works;
	if (!wattr_query_selects(answer->question->query, work, NULL, names))
		return (struct target){ true };
	return (struct target){ true, true, groups_find(&answer->groups, names, work),
				groups_find(&answer->finer, names, work) };
}

/* A fine step may have a group that the coarse one over it has given up; it counts in the total. */
static void add_rows(struct point_reader *reader, const struct chart_step *step,
		     struct point *point, struct latency_sum *latency)
{
	const struct wattr_snapshot *works = chart_steps_works(reader->steps);
	struct answer *answer = reader->answer;

	if (reader->generation != chart_steps_generation(reader->steps))
		reader->nr_targets = 0;
	reader->generation = chart_steps_generation(reader->steps);
	while (reader->nr_targets < wattr_snapshot_row_count(works))
		XAPPEND(reader->targets, reader->nr_targets);
	for (const struct chart_row *row = step->rows; row < step->rows + step->nr_rows; row++) {
		struct target *target = &reader->targets[row->work];

		if (!target->is_known)
			*target = find_target(answer, works, row->work);
		if (!target->is_selected)
			continue;
		chart_step_add_latency(step, row, latency);
		for (int measure = 0; measure < NR_MEASURES; measure++)
			point->totals[measure] += row->amounts[measure];
		groups_add_sample(&answer->groups, target->group, answer->nr_points, row->amounts);
		groups_add_sample(&answer->finer, target->finer, answer->nr_points, row->amounts);
	}
}

static void add_point(void *context, const struct step *steps, size_t count)
{
	struct point_reader *reader = context;
	struct answer *answer = reader->answer;
	struct point point = { { steps[0].from_ns, steps[count - 1].to_ns } };
	struct latency_sum latency = {};
	double length_ns = 0;

	for (size_t i = 0; i < count; i++) {
		const struct chart_step *step =
			chart_steps_get(reader->steps, answer->page->report, &steps[i]);

		if (!step)
			continue;
		add_rows(reader, step, &point, &latency);
		length_ns += step->length_ns;
		point.metered_ns += step->metered_ns;
		/* Under a filter, the host's remainder would mislead. */
		if (answer_is_filtered(answer) || answer->question->tagged)
			continue;
		point.remainder.unlisted_ns += step->remainder.unlisted_ns;
		point.remainder.unlisted_uj += step->remainder.unlisted_uj;
		point.remainder.idle_uj += step->remainder.idle_uj;
	}
	calls_find_percentiles(&latency, point.percentiles_ns);
	answer->lengths_ns =
		xgrow(answer->lengths_ns, answer->nr_points, sizeof(*answer->lengths_ns));
	answer->lengths_ns[answer->nr_points] = length_ns;
	*XAPPEND(answer->points, answer->nr_points) = point;
}

void points_read(struct answer *answer)
{
	struct report *report = answer->page->report;
	struct point_reader reader = { answer, answer->page->kept_steps };
	const struct chart_step *last;

	if (!report->plan.nr_steps)
		return;
	if (!reader.steps)
		reader.steps = chart_steps_new(0);
	last = chart_steps_get(reader.steps, report,
			       &report->plan.steps[report->plan.nr_steps - 1]);
	timeline_visit(report, last ? MAX(last->nr_rows, 1) : 1, add_point, &reader);
	if (!answer->page->kept_steps)
		chart_steps_free(reader.steps);
	free(reader.targets);
}
