// SPDX-License-Identifier: GPL-2.0-or-later
#include "slow.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "duration.h"
#include "texts.h"
#include "too-large.h"

/* A step's end is read a moment before its calls are. */
#define STEP_SLACK_NS NS_PER_SECOND
/* Samples that fall short by up to this part of a time are stretched over all of it. */
#define SAMPLING_ERROR_PARTS 10

static bool has_wanted_id(const struct slow_request *request, const struct wattr_snapshot *from,
			  const struct wattr_slow_call *call)
{
	const char *label = wattr_snapshot_label(from, call->work.tag, "id");

	for (size_t i = 0; i < request->nr_ids; i++)
		if (!strcmp(call->id, request->ids[i]) ||
		    (label && !strcmp(label, request->ids[i])))
			return true;
	return !request->nr_ids;
}

static int compare_slowest_first(const void *left, const void *right)
{
	const struct wattr_slow_call *a = left, *b = right;

	if (a->duration_ns != b->duration_ns)
		return a->duration_ns > b->duration_ns ? -1 : 1;
	return (a->ended_at_ns > b->ended_at_ns) - (a->ended_at_ns < b->ended_at_ns);
}

void slow_list_finish(struct slow_list *list)
{
	const struct wattr_snapshot *all = list->span.snapshot;
	size_t count = wattr_snapshot_slow_call_count(all), kept = MIN(count, list->request.top);
	struct wattr_slow_call *calls = xcalloc(count + 1, sizeof(*calls));
	struct span slowest = span_new(wattr_snapshot_host(all));

	for (size_t i = 0; i < count; i++)
		calls[i] = *wattr_snapshot_slow_call(all, i);
	qsort(calls, count, sizeof(*calls), compare_slowest_first);
	for (size_t i = 0; i < kept; i++)
		span_add_slow_call(&slowest, all, &calls[i]);
	list->left_out += count - kept;
	if (kept == list->request.top)
		list->least_ns = calls[kept - 1].duration_ns;
	free(calls);
	span_free(&list->span);
	list->span = slowest;
}

static void offer_call(struct slow_list *list, const struct wattr_snapshot *from,
		       const struct wattr_slow_call *call)
{
	const struct slow_request *request = &list->request;

	if (!has_wanted_id(request, from, call) ||
	    !wattr_query_selects(request->query, &call->work, NULL, from))
		return;
	span_add_slow_call(&list->span, from, call);
	if (wattr_snapshot_slow_call_count(list->span.snapshot) / 2 > request->top)
		slow_list_finish(list);
}

void slow_list_add(struct slow_list *list, const struct wattr_snapshot *from)
{
	uint64_t all = wattr_snapshot_figure(from, WATTR_FIGURE_SLOW_CALLS);
	const struct wattr_slow_call *call;
	size_t i;

	for (i = 0; (call = wattr_snapshot_slow_call(from, i)); i++)
		offer_call(list, from, call);
	list->dropped += all - MIN(all, i);
}

/* A coarse step and the finer ones in it may have the same call. */
struct reading {
	struct slow_list *list;
	struct range range;
	struct wattr_lookup seen;
	int64_t counted_until_ns; /* in recorded time: coarser steps have counted all before this */
	uint64_t counted, kept;
	bool overlaps; /* the step that is being read reaches into the range */
};

static bool is_new(struct reading *reading, const struct wattr_slow_call *call)
{
	const uint64_t parts[] = { call->ended_at_ns, call->duration_ns, call->work.tag };

	return !span_check(
		wattr_lookup_add(&reading->seen, wattr_lookup_digest(parts, sizeof(parts)), 0));
}

/* Most calls can be judged before their names and causes are read, which is most of the work. */
static bool skip_call(void *context, const struct wattr_slow_call *call, const struct step_row *row)
{
	struct reading *reading = context;
	struct slow_list *list = reading->list;

	if (!is_new(reading, call))
		return true;
	reading->kept += reading->overlaps;
	if (call->ended_at_ns < (uint64_t)MAX(reading->range.from_ns, 0) ||
	    call->ended_at_ns >= (uint64_t)MAX(reading->range.to_ns, 0) ||
	    !wattr_query_selects(list->request.query, &call->work, step_row_label, row))
		return true;
	if (list->request.nr_ids || call->duration_ns >= list->least_ns)
		return false;
	list->left_out++;
	return true;
}

static void read_step(struct reading *reading, struct database *database, const struct step *step)
{
	struct span span = span_new(wattr_snapshot_host(reading->list->span.snapshot));
	struct step_filter filter = { .query = reading->list->request.query,
				      .skips_names = true,
				      .skip_call = skip_call,
				      .context = reading };
	const struct wattr_slow_call *call;

	reading->overlaps =
		step->to_ns > reading->range.from_ns && step->from_ns < reading->range.to_ns;
	if (database_add_slow_calls(database, step, filter, &span))
		*XAPPEND(database->damaged_steps, database->nr_damaged_steps) =
			(struct range){ step->from_ns, step->to_ns };
	if (reading->overlaps && step->begin_ns >= reading->counted_until_ns)
		reading->counted = too_large_add(
			reading->counted,
			wattr_snapshot_figure(span.snapshot, WATTR_FIGURE_SLOW_CALLS));
	for (size_t i = 0; (call = wattr_snapshot_slow_call(span.snapshot, i)); i++)
		offer_call(reading->list, span.snapshot, call);
	span_free(&span);
}

/* Reads the steps that begin before any finer tier does. */
static void read_tier(struct reading *reading, struct database *database, enum tier tier)
{
	int64_t finer_ns = INT64_MAX;
	struct step *steps;
	size_t count;

	for (enum tier finer = TIER_INTERVALS; finer < tier; finer++) {
		int64_t begin_ns = database_tier_begin(database, finer);

		finer_ns = MIN(finer_ns, begin_ns);
	}
	steps = database_steps(database, tier, 0, finer_ns, &count);
	for (size_t i = 0; i < count; i++)
		if (steps[i].to_ns > reading->range.from_ns - STEP_SLACK_NS &&
		    steps[i].from_ns - STEP_SLACK_NS < reading->range.to_ns)
			read_step(reading, database, &steps[i]);
	if (count)
		reading->counted_until_ns = MAX(reading->counted_until_ns, steps[count - 1].end_ns);
	free(steps);
}

void slow_list_read(struct slow_list *list, struct database *database, struct range range)
{
	struct reading reading = { list, range };

	for (int tier = NR_TIERS; tier--;)
		read_tier(&reading, database, tier);
	wattr_lookup_clear(&reading.seen);
	list->dropped += reading.counted - MIN(reading.counted, reading.kept);
	slow_list_finish(list);
	if (!list->request.skips_texts)
		texts_read(database, &list->span);
}

/* What the causes leave unexplained must not be laid on the culprits that happen to be known. */
static void add_unexplained(struct span *span, const struct wattr_slow_call *call,
			    unsigned int unknown, uint64_t ns, uint64_t paused_ns)
{
	struct wattr_cause_info rest = { call->work, .ns = ns, .cause = unknown };

	for (size_t i = 0; i < call->nr_causes; i++)
		if ((call->causes[i].cause < WATTR_WOKEN_BY_WORK) ==
		    (unknown < WATTR_WOKEN_BY_WORK))
			rest.ns -= MIN(rest.ns, call->causes[i].ns);
	if (paused_ns || rest.ns > ns / SAMPLING_ERROR_PARTS)
		span_check(wattr_snapshot_add_cause(span->snapshot, &rest));
}

struct span slow_as_span(const struct wattr_snapshot *snapshot, const struct wattr_slow_call *call)
{
	const uint64_t counters[WATTR_NR_COUNTERS] = {
		[WATTR_CPU_NS] = call->cpu_ns,	       [WATTR_RUNQUEUE_NS] = call->runqueue_ns,
		[WATTR_BLOCKED_NS] = call->blocked_ns, [WATTR_THROTTLED_NS] = call->throttled_ns,
		[WATTR_IO_WAIT_NS] = call->io_wait_ns,
	};
	struct span alone = span_new(wattr_snapshot_host(snapshot));

	span_copy_path(&alone, snapshot, call->work.tag);
	span_add_counters(&alone, call->work, counters);
	for (size_t i = 0; i < call->nr_causes; i++) {
		struct wattr_cause_info info = call->causes[i];

		/* No sleep inside a call is a wait for work. */
		if (info.cause == WATTR_ASLEEP_MAYBE_IDLE)
			info.cause = WATTR_WOKEN_UNKNOWN;
		span_add_cause(&alone, snapshot, &info);
	}
	add_unexplained(&alone, call, WATTR_WAIT_UNKNOWN, call->runqueue_ns, 0);
	add_unexplained(&alone, call, WATTR_WOKEN_UNKNOWN,
			call->blocked_ns - MIN(call->io_wait_ns, call->blocked_ns),
			call->paused_ns);
	return alone;
}
