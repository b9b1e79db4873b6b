// SPDX-License-Identifier: GPL-2.0-or-later
/* The charts' data: which groups get a colour, their rates over time, and what changed most. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "answer.h"
#include "duration.h"
#include "number.h"
#include "timeline.h"

/* Of the CHART_GROUPS colours; the others go to the largest totals. */
#define CHANGED_GROUPS 3
#define RECENT_GROUPS 3
#define RECENT_SHARE 20 /* "now" is the last twentieth of the points */

#define CHANGES_TOLD 4
/* A change counts from this share of the selection's mean CPU use. */
#define LEAST_CHANGE 0.002

/* Samples are floats, so a smaller remainder of a point's total is only their rounding. */
#define SAMPLE_PRECISION 1e-5

struct layers {
	struct group *at[CHART_GROUPS];
	size_t count;
};

struct candidate {
	struct group *group;
	double score;
};

void chart_build(struct answer *answer)
{
	double elapsed_ns =
		wattr_snapshot_figure(answer->page->sum->snapshot, WATTR_FIGURE_ELAPSED_NS);
	double least_rate =
		LEAST_CHANGE * answer_totals(answer)[WATTR_CPU_NS] / fmax(elapsed_ns, 1);

	points_read(answer);
	groups_find_changes(&answer->groups, answer->lengths_ns, answer->nr_points, least_rate);
	groups_find_changes(&answer->finer, answer->lengths_ns, answer->nr_points, least_rate);
}

static double score_by_change(const struct answer *answer, const struct group *group,
			      enum measure measure)
{
	return group->changes[measure == MEASURE_POWER ? MEASURE_CPU : measure].weight;
}

static double score_by_recent_use(const struct answer *answer, const struct group *group,
				  enum measure measure)
{
	size_t first = answer->nr_points - answer->nr_points / RECENT_SHARE - 1;
	double amount = 0;

	for (size_t i = group->nr_samples; i-- && group->samples[i].point >= first;)
		amount += group->samples[i].amounts[measure];
	return amount;
}

static double score_by_total(const struct answer *answer, const struct group *group,
			     enum measure measure)
{
	return group_amount(group, measure);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->score != b->score)
		return a->score > b->score ? -1 : 1;
	return (a->group > b->group) - (a->group < b->group);
}

static void add_layer(struct layers *layers, struct group *group)
{
	for (size_t i = 0; i < layers->count; i++)
		if (layers->at[i] == group)
			return;
	if (layers->count < CHART_GROUPS)
		layers->at[layers->count++] = group;
}

/* Only rows of the table get a colour, so that a search shows in the chart. */
static void add_best_layers(struct layers *layers, const struct answer *answer,
			    enum measure measure, size_t count,
			    double (*score)(const struct answer *, const struct group *,
					    enum measure))
{
	struct candidate *candidates = xcalloc(answer->nr_rows + 1, sizeof(*candidates));
	size_t nr_candidates = 0;

	for (size_t i = 0; i < answer->nr_rows; i++) {
		struct candidate candidate = { answer->rows[i],
					       score(answer, answer->rows[i], measure) };

		if (candidate.score > 0)
			candidates[nr_candidates++] = candidate;
	}
	qsort(candidates, nr_candidates, sizeof(*candidates), compare_candidates);
	for (size_t i = 0; i < count && i < nr_candidates; i++)
		add_layer(layers, candidates[i].group);
	free(candidates);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

	return (a > b) - (a < b);
}

static struct layers choose_layers(const struct answer *answer, enum measure measure)
{
	struct layers layers = {};

	add_best_layers(&layers, answer, measure, CHANGED_GROUPS, score_by_change);
	add_best_layers(&layers, answer, measure, RECENT_GROUPS, score_by_recent_use);
	add_best_layers(&layers, answer, measure, CHART_GROUPS, score_by_total);
	qsort(layers.at, layers.count, sizeof(struct group *), compare_addresses);
	return layers;
}

/* Five digits are more than a chart shows, and keep the page small. */
static void put_rate(struct json_writer *json, const char *key, double amount, double length)
{
	char text[NUMBER_BYTES];

	snprintf(text, sizeof(text), "%.5g", length ? amount / length : 0);
	json_put_literal(json, key, text);
}

/* Each layer, then all other groups, untagged work without rows, and idle power. */
static void write_stack(struct json_writer *json, const struct answer *answer, enum measure measure,
			size_t index, const double *series, size_t nr_layers)
{
	const struct point *point = &answer->points[index];
	bool is_power = measure == MEASURE_POWER;
	double length = is_power ? point->metered_ns / NS_PER_US : answer->lengths_ns[index];
	double rest = point->totals[measure];

	if (is_power && !length) {
		json_put_null(json, NULL);
		return;
	}
	json_begin_array(json, NULL);
	for (size_t i = 0; i < nr_layers; i++) {
		put_rate(json, NULL, series[i * answer->nr_points + index], length);
		rest -= series[i * answer->nr_points + index];
	}
	put_rate(json, NULL, rest > SAMPLE_PRECISION * point->totals[measure] ? rest : 0, length);
	if (measure == MEASURE_CPU)
		put_rate(json, NULL, point->remainder.unlisted_ns, length);
	if (is_power) {
		put_rate(json, NULL, point->remainder.unlisted_uj, length);
		put_rate(json, NULL, point->remainder.idle_uj, length);
	}
	json_end_array(json);
}

static void write_load(struct json_writer *json, struct answer *answer, enum measure measure)
{
	struct layers layers = choose_layers(answer, measure);
	double *series = xcalloc(CHART_GROUPS * answer->nr_points + 1, sizeof(*series));

	json_begin_object(json, measure_key(measure));
	json_begin_array(json, "groups");
	for (size_t i = 0; i < layers.count; i++) {
		json_begin_object(json, NULL);
		caption_write(json, groups_caption(&answer->groups, layers.at[i]),
			      answer->page->shows_text);
		json_end_object(json);
		group_read_series(layers.at[i], measure, series + i * answer->nr_points,
				  answer->nr_points);
	}
	json_end_array(json);
	json_begin_array(json, "stacks");
	for (size_t i = 0; i < answer->nr_points; i++)
		write_stack(json, answer, measure, i, series, layers.count);
	json_end_array(json);
	json_end_object(json);
	free(series);
}

static void write_points(struct json_writer *json, const struct answer *answer)
{
	json_begin_array(json, "points");
	for (size_t i = 0; i < answer->nr_points; i++) {
		const struct point *point = &answer->points[i];

		json_begin_object(json, NULL);
		timeline_put_range(json, point->range.from_ns, point->range.to_ns);
		json_begin_array(json, "states");
		for (int state = 0; state < NR_STATES; state++)
			put_rate(json, NULL,
				 point->totals[state] +
					 (state == MEASURE_CPU ? point->remainder.unlisted_ns : 0),
				 answer->lengths_ns[i]);
		json_end_array(json);
		calls_write_percentiles(json, point->percentiles_ns);
		json_end_object(json);
	}
	json_end_array(json);
}

struct news {
	struct groups *groups;
	struct group *group;
	enum measure state;
	double score;
};

/* Keeps the best few in @news, best first, and one for each group. */
static void collect_news(struct news news[CHANGES_TOLD], struct groups *groups)
{
	for (struct group *group = groups->at; group < groups->at + groups->count; group++) {
		struct news best = {};

		for (int state = 0; state < NR_STATES; state++) {
			const struct change *change = &group->changes[state];
			/* In an incident, a fall is usually the effect of some rise. */
			double score = change->weight / (change->after > change->before ? 1 : 4);

			if (score > best.score)
				best = (struct news){ groups, group, state, score };
		}
		for (size_t i = 0; i < CHANGES_TOLD; i++) {
			struct news displaced = news[i];

			if (best.score <= displaced.score)
				continue;
			news[i] = best;
			best = displaced;
		}
	}
}

static void write_changes(struct json_writer *json, struct answer *answer)
{
	struct news news[CHANGES_TOLD] = {};

	collect_news(news, &answer->groups);
	collect_news(news, &answer->finer);
	json_begin_array(json, "changes");
	for (size_t i = 0; i < CHANGES_TOLD && news[i].group; i++) {
		const struct change *change = &news[i].group->changes[news[i].state];

		json_begin_object(json, NULL);
		caption_write(json, groups_caption(news[i].groups, news[i].group),
			      answer->page->shows_text);
		json_put_text(json, "measure", measure_key(news[i].state));
		timeline_put_range(json, answer->points[change->first].range.from_ns,
				   answer->points[change->end - 1].range.to_ns);
		json_put_bool(json, "lasts", change->end == answer->nr_points);
		put_rate(json, "before", change->before, 1);
		put_rate(json, "after", change->after, 1);
		json_end_object(json);
	}
	json_end_array(json);
}

void chart_write(struct json_writer *json, struct answer *answer)
{
	json_begin_object(json, "loads");
	for (int measure = 0; measure < NR_MEASURES; measure++)
		if (answer_has_measure(answer, measure))
			write_load(json, answer, measure);
	json_end_object(json);
	if (!answer->page->report)
		return;
	write_points(json, answer);
	write_changes(json, answer);
}
