// SPDX-License-Identifier: GPL-2.0-or-later
#include "span.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "too-large.h"

int span_check(int err)
{
	if (err == -ENOMEM)
		xcheck(NULL);
	return err;
}

struct span span_new(const char *host)
{
	struct span span = {};

	span_check(wattr_snapshot_new(host, &span.snapshot));
	return span;
}

void span_free(struct span *span)
{
	wattr_snapshot_free(span->snapshot);
	lost_free(&span->lost);
	*span = (struct span){};
}

int64_t span_from_ns(const struct span *span)
{
	return wattr_snapshot_figure(span->snapshot, WATTR_FIGURE_FROM_NS);
}

int64_t span_to_ns(const struct span *span)
{
	return wattr_snapshot_figure(span->snapshot, WATTR_FIGURE_TO_NS);
}

void span_add_figure(struct span *span, unsigned int figure, uint64_t value)
{
	if (!wattr_figure_describe(figure)->is_level)
		value = too_large_add(value, wattr_snapshot_figure(span->snapshot, figure));
	wattr_snapshot_set_figure(span->snapshot, figure, value);
}

void span_widen(struct span *span, int64_t from_ns, int64_t to_ns)
{
	if (!span_to_ns(span) || from_ns < span_from_ns(span))
		wattr_snapshot_set_figure(span->snapshot, WATTR_FIGURE_FROM_NS, from_ns);
	if (to_ns > span_to_ns(span))
		wattr_snapshot_set_figure(span->snapshot, WATTR_FIGURE_TO_NS, to_ns);
}

int span_add_timed(struct span *span, struct wattr_work work, const uint64_t *counters,
		   struct wattr_latency latency)
{
	work.birth = 0;
	return span_check(wattr_snapshot_add_timed_work(span->snapshot, &work, counters,
							WATTR_NR_COUNTERS, latency));
}

int span_add_counters(struct span *span, struct wattr_work work, const uint64_t *counters)
{
	return span_add_timed(span, work, counters, (struct wattr_latency){});
}

int span_add_row(struct span *span, struct wattr_work work, const struct wattr_row *row,
		 enum span_parts parts)
{
	uint64_t counters[WATTR_NR_COUNTERS];

	for (unsigned int i = 0; i < WATTR_NR_COUNTERS; i++) {
		counters[i] = wattr_row_counter(row, i);
		if (counters[i] && (parts & SPAN_VALUES) != SPAN_VALUES &&
		    !(parts & span_part_of(wattr_counter_describe(i))))
			counters[i] = 0;
	}
	if (!(parts & SPAN_COUNTERS))
		return span_add_counters(span, work, counters);
	return span_add_timed(span, work, counters, wattr_row_latency(row));
}

static void copy_text(struct span *span, const struct wattr_snapshot *from,
		      const struct wattr_name *name)
{
	const char *key = wattr_name_key(name), *value = wattr_name_value(name);
	const char *text = wattr_snapshot_text(from, key, value);

	if (text)
		span_check(wattr_snapshot_add_text(span->snapshot, key, value, text));
	span_check(wattr_snapshot_add_tag_text(span->snapshot, wattr_name_tag(name),
					       wattr_name_text(name)));
}

void span_copy_path(struct span *span, const struct wattr_snapshot *from, wattr_tag_t tag)
{
	const struct wattr_name *name;

	while (!wattr_snapshot_find_name(span->snapshot, tag) &&
	       (name = wattr_snapshot_find_name(from, tag))) {
		span_check(wattr_snapshot_add_name(span->snapshot, tag, wattr_name_parent(name),
						   wattr_name_key(name), wattr_name_value(name)));
		copy_text(span, from, name);
		tag = wattr_name_parent(name);
	}
}

void span_copy_names(struct span *span, const struct wattr_snapshot *from)
{
	const struct wattr_name *name;

	for (size_t i = 0; (name = wattr_snapshot_name(from, i)); i++) {
		if (wattr_snapshot_find_name(span->snapshot, wattr_name_tag(name)))
			copy_text(span, from, name);
		else
			span_copy_path(span, from, wattr_name_tag(name));
	}
}

void span_copy_texts(struct span *span, const struct wattr_snapshot *from)
{
	const struct wattr_name *name;

	for (size_t i = 0; (name = wattr_snapshot_name(span->snapshot, i)); i++)
		copy_text(span, from, wattr_snapshot_find_name(from, wattr_name_tag(name)) ?: name);
}

void span_add_figures(struct span *span, const struct wattr_snapshot *from)
{
	span_widen(span, wattr_snapshot_figure(from, WATTR_FIGURE_FROM_NS),
		   wattr_snapshot_figure(from, WATTR_FIGURE_TO_NS));
	for (int i = 0; wattr_figure_describe(i); i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_STORED)
			span_add_figure(span, i, wattr_snapshot_figure(from, i));
}

void span_add_cause(struct span *span, const struct wattr_snapshot *from,
		    const struct wattr_cause_info *info)
{
	span_copy_path(span, from, info->victim.tag);
	span_copy_path(span, from, info->culprit.tag);
	span_check(wattr_snapshot_add_cause(span->snapshot, info));
}

void span_add_slow_call(struct span *span, const struct wattr_snapshot *from,
			const struct wattr_slow_call *call)
{
	span_copy_path(span, from, call->work.tag);
	for (size_t i = 0; i < call->nr_causes; i++)
		span_copy_path(span, from, call->causes[i].culprit.tag);
	span_check(wattr_snapshot_add_slow_call(span->snapshot, call));
}

static void add_slow_calls(struct span *span, const struct wattr_snapshot *from)
{
	const struct wattr_slow_call *call;

	span_add_figure(span, WATTR_FIGURE_SLOW_CALLS,
			wattr_snapshot_figure(from, WATTR_FIGURE_SLOW_CALLS));
	for (size_t i = 0; (call = wattr_snapshot_slow_call(from, i)); i++)
		span_add_slow_call(span, from, call);
}

void span_add(struct span *span, const struct wattr_snapshot *from, enum span_parts parts)
{
	const struct wattr_cause_info *info;
	const struct wattr_row *row;

	span_add_figures(span, from);
	for (size_t i = 0; (row = wattr_snapshot_row(from, i)); i++) {
		struct wattr_work work = *wattr_row_work(row);

		if (!(parts & SPAN_WHOLE_HOST)) {
			if (work.flags & WATTR_ROW_UNTAGGED)
				continue;
			work.cgroup = NULL;
		}
		span_copy_path(span, from, work.tag);
		span_add_row(span, work, row, parts);
	}
	for (size_t i = 0; parts & SPAN_CAUSES && (info = wattr_snapshot_cause(from, i)); i++)
		span_add_cause(span, from, info);
	if (parts & SPAN_SLOW_CALLS)
		add_slow_calls(span, from);
}
