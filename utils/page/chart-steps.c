// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A chart has up to a million stored rows, but only a few thousand different works.  So most rows
 * go straight from the decoder into the step.  The others are summed in a span first: those of a
 * new work, for its names, and those that may have idle time, which only their causes can tell.
 */
#include "chart-steps.h"

#include <stdlib.h>
#include <sys/param.h>

#include "cut.h"
#include "leb128.h"
#include "too-large.h"

#define HISTOGRAM_MAX_BYTES ((2 + WATTR_LATENCY_BUCKETS) * LEB128_MAX_BYTES)

struct chart_steps {
	size_t bytes, most_bytes;
	struct chart_step *at;
	size_t count;
	struct wattr_lookup by_step;

	struct wattr_query *by_work; /* it has no keys, so each work is a group */
	struct span works;
	struct wattr_lookup work_by_group;
	unsigned int generation;
	/* Sets of cut_digest_work(), since idle time is found for all of a tag's cgroups together. */
	struct wattr_lookup have_slept, have_idled;
};

struct step_reader {
	struct chart_steps *steps;
	struct chart_step step;
	size_t histogram_room;
	uint64_t listed_ns, listed_uj;
	bool must_start_again;
};

struct chart_steps *chart_steps_new(size_t most_bytes)
{
	struct chart_steps *steps = xcalloc(1, sizeof(*steps));

	steps->most_bytes = most_bytes;
	steps->works = span_new(NULL);
	span_check(wattr_query_new(&steps->by_work));
	return steps;
}

static void free_step(struct chart_step *step)
{
	free(step->rows);
	free(step->histograms);
}

static void forget_steps(struct chart_steps *steps)
{
	while (steps->count)
		free_step(&steps->at[--steps->count]);
	wattr_lookup_clear(&steps->by_step);
	steps->bytes = 0;
}

static void forget_works(struct chart_steps *steps)
{
	forget_steps(steps);
	span_free(&steps->works);
	steps->works = span_new(NULL);
	wattr_lookup_clear(&steps->work_by_group);
	wattr_lookup_clear(&steps->have_slept);
	wattr_lookup_clear(&steps->have_idled);
	steps->generation++;
}

void chart_steps_free(struct chart_steps *steps)
{
	if (!steps)
		return;
	forget_works(steps);
	span_free(&steps->works);
	wattr_query_free(steps->by_work);
	free(steps->at);
	free(steps);
}

const struct wattr_snapshot *chart_steps_works(const struct chart_steps *steps)
{
	return steps->works.snapshot;
}

unsigned int chart_steps_generation(const struct chart_steps *steps)
{
	return steps->generation;
}

static size_t find_work(const struct chart_steps *steps, const struct wattr_work *work)
{
	return wattr_lookup_find(&steps->work_by_group,
				 wattr_query_group(steps->by_work, work, NULL, NULL));
}

static size_t add_work(struct chart_steps *steps, const struct wattr_snapshot *from,
		       const struct wattr_work *work)
{
	size_t index = steps->work_by_group.count;

	span_check(wattr_lookup_add(&steps->work_by_group,
				    wattr_query_group(steps->by_work, work, NULL, NULL), index));
	span_copy_path(&steps->works, from, work->tag);
	span_add_counters(&steps->works, *work, (uint64_t[WATTR_NR_COUNTERS]){ 1 });
	return index;
}

/* As the history has it: the count of buckets, the first of them, and their calls. */
static void put_histogram(struct step_reader *reader, struct wattr_latency latency)
{
	struct chart_step *step = &reader->step;
	unsigned char *at;

	if (step->histogram_bytes + HISTOGRAM_MAX_BYTES > reader->histogram_room) {
		reader->histogram_room = 2 * reader->histogram_room + HISTOGRAM_MAX_BYTES;
		step->histograms = xreallocarray(step->histograms, reader->histogram_room, 1);
	}
	at = leb128_put(step->histograms + step->histogram_bytes, latency.count);
	at = leb128_put(at, latency.first);
	for (unsigned int i = 0; i < latency.count; i++)
		at = leb128_put(at, latency.calls[i]);
	step->histogram_bytes = at - step->histograms;
}

void chart_step_add_latency(const struct chart_step *step, const struct chart_row *row,
			    struct latency_sum *sum)
{
	const unsigned char *at = step->histograms + row->latency_at;
	const unsigned char *end = step->histograms + step->histogram_bytes;
	uint64_t count = 0, first = 0, calls = 0;

	leb128_get(&at, end, &count);
	leb128_get(&at, end, &first);
	for (uint64_t *total = sum->calls + first; count-- && leb128_get(&at, end, &calls); total++)
		*total = too_large_add(*total, calls);
}

static void add_row(struct step_reader *reader, size_t work, const uint64_t *counters,
		    uint64_t asleep_ns, struct wattr_latency latency)
{
	struct chart_row *row = XAPPEND(reader->step.rows, reader->step.nr_rows);

	*row = (struct chart_row){ work, reader->step.histogram_bytes };
	for (int measure = 0; measure < NR_MEASURES; measure++)
		row->amounts[measure] =
			measure == MEASURE_ASLEEP ? asleep_ns : counters[measure_index(measure)];
	put_histogram(reader, latency);
	reader->listed_ns = too_large_add(reader->listed_ns, counters[WATTR_CPU_NS]);
	reader->listed_uj = too_large_add(reader->listed_uj, counters[WATTR_ENERGY_UJ]);
}

static uint64_t sleep_ns_of(const uint64_t *counters)
{
	return measure_sleep_ns(counters[WATTR_BLOCKED_NS], counters[WATTR_IO_WAIT_NS]);
}

static bool has_never_idled(const struct chart_steps *steps, const struct wattr_work *work)
{
	uint64_t key = cut_digest_work(work);

	return wattr_lookup_find(&steps->have_slept, key) != WATTR_NOWHERE &&
	       wattr_lookup_find(&steps->have_idled, key) == WATTR_NOWHERE;
}

static bool take_row(void *context, const struct step_row *row)
{
	struct step_reader *reader = context;
	size_t work = find_work(reader->steps, &row->work);
	uint64_t sleep_ns = sleep_ns_of(row->counters);

	if (work == WATTR_NOWHERE || (sleep_ns && !has_never_idled(reader->steps, &row->work)))
		return false;
	add_row(reader, work, row->counters, sleep_ns, row->latency);
	return true;
}

static bool skip_cause(void *context, unsigned int cause, const struct step_row *victim)
{
	struct step_reader *reader = context;

	if (cause < WATTR_WOKEN_BY_WORK)
		return true;
	if (!has_never_idled(reader->steps, &victim->work))
		return false;
	/* Its rows came first, and were taken as if they had no idle time. */
	if (cause == WATTR_WOKEN_BY_CLIENT) {
		span_check(wattr_lookup_add(&reader->steps->have_idled,
					    cut_digest_work(&victim->work), 0));
		reader->must_start_again = true;
	}
	return true;
}

static void add_summed_rows(struct step_reader *reader, const struct wattr_snapshot *sum)
{
	struct chart_steps *steps = reader->steps;
	uint64_t *asleep_ns = measure_find_sleep(sum, steps->by_work);
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(sum, i)); i++) {
		size_t work = find_work(steps, wattr_row_work(row));
		uint64_t counters[WATTR_NR_COUNTERS];

		if (work == WATTR_NOWHERE)
			work = add_work(steps, sum, wattr_row_work(row));
		for (int counter = 0; counter < WATTR_NR_COUNTERS; counter++)
			counters[counter] = wattr_row_counter(row, counter);
		if (sleep_ns_of(counters))
			span_check(wattr_lookup_add(asleep_ns[i] == sleep_ns_of(counters) ?
							    &steps->have_slept :
							    &steps->have_idled,
						    cut_digest_work(wattr_row_work(row)), 0));
		add_row(reader, work, counters, asleep_ns[i], wattr_row_latency(row));
	}
	free(asleep_ns);
}

static double excess(uint64_t whole, uint64_t part)
{
	return whole > part ? whole - part : 0;
}

static void add_figures(struct step_reader *reader, const struct span *span)
{
	const struct wattr_snapshot *sum = span->snapshot;
	struct chart_step *step = &reader->step;
	const uint64_t *energy = span->energy;

	step->length_ns = wattr_snapshot_figure(sum, WATTR_FIGURE_ELAPSED_NS);
	step->metered_ns = span_energy_source(span) ? energy[ENERGY_COVERED_NS] : 0;
	step->remainder = (struct host_remainder){
		excess(wattr_snapshot_figure(sum, WATTR_FIGURE_TAGGED_NS) +
			       wattr_snapshot_figure(sum, WATTR_FIGURE_UNTAGGED_NS),
		       reader->listed_ns),
		excess(energy[ENERGY_MEASURED_UJ] + energy[ENERGY_ESTIMATED_UJ],
		       energy[ENERGY_IDLE_UJ] + reader->listed_uj),
		energy[ENERGY_IDLE_UJ],
	};
}

/* Returns false if the step is damaged. */
static bool read_step(struct step_reader *reader, struct report *report, const struct step *step)
{
	struct step_filter filter = { .skips_names = true,
				      .skips_lost_values = true,
				      .take_row = take_row,
				      .skip_cause = skip_cause,
				      .context = reader };
	struct span span = {};

	do {
		span_free(&span);
		free_step(&reader->step);
		*reader = (struct step_reader){ reader->steps };
		span = report_sum_steps(report, step, 1, (struct sum_needs){}, filter);
	} while (reader->must_start_again);
	add_summed_rows(reader, span.snapshot);
	add_figures(reader, &span);
	span_free(&span);
	return !report->database.error && !report->database.nr_damaged_steps;
}

static const struct chart_step *keep_step(struct chart_steps *steps, uint64_t key,
					  struct chart_step step)
{
	/* Both grew by doubling. */
	step.rows = xreallocarray(step.rows, MAX(step.nr_rows, 1), sizeof(*step.rows));
	step.histograms = xreallocarray(step.histograms, MAX(step.histogram_bytes, 1), 1);
	steps->bytes += sizeof(step) + step.nr_rows * sizeof(*step.rows) + step.histogram_bytes;
	span_check(wattr_lookup_add(&steps->by_step, key, steps->count));
	*XAPPEND(steps->at, steps->count) = step;
	return &steps->at[steps->count - 1];
}

const struct chart_step *chart_steps_get(struct chart_steps *steps, struct report *report,
					 const struct step *step)
{
	/* A stored step never changes.  Its id can be used again, but not with the same times. */
	uint64_t key = wattr_lookup_digest(step, sizeof(*step));
	size_t index = wattr_lookup_find(&steps->by_step, key);
	struct step_reader reader = { steps };

	if (index != WATTR_NOWHERE)
		return &steps->at[index];
	if (steps->work_by_group.count > SUM_LARGE_ROWS)
		forget_works(steps);
	if (steps->bytes > steps->most_bytes)
		forget_steps(steps);
	if (read_step(&reader, report, step))
		return keep_step(steps, key, reader.step);
	free_step(&reader.step);
	return NULL;
}
