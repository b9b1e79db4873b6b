// SPDX-License-Identifier: GPL-2.0-or-later
#include "backlog.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "duration.h"
#include "zone.h"

struct step_data backlog_encode(const struct span *span, const struct cut_limits *limits)
{
	struct step_data data;
	struct span cut;

	if (!cut_is_needed(span, limits))
		return step_encode(span);
	cut = cut_span(span, limits);
	data = step_encode(&cut);
	span_free(&cut);
	return data;
}

void backlog_add(struct backlog *backlog, const struct span *interval,
		 const struct cut_limits *limits)
{
	int64_t elapsed_ns = wattr_snapshot_figure(interval->snapshot, WATTR_FIGURE_ELAPSED_NS);
	int64_t off_ns = wattr_snapshot_figure(interval->snapshot, WATTR_FIGURE_OFF_NS);
	/* The same rows, with lost labels of its own. */
	struct span explained = *interval;

	explained.lost = (struct lost_labels){};
	lost_add_unexplained(&explained.lost, interval->snapshot);
	*XAPPEND(backlog->intervals, backlog->count) =
		(struct waiting){ backlog_encode(&explained, limits), span_from_ns(interval),
				  span_to_ns(interval), elapsed_ns ?: 1, off_ns };
	lost_free(&explained.lost);
}

static void remove_interval(struct backlog *backlog, size_t index)
{
	struct waiting *gone = &backlog->intervals[index];

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): memmove() has replaced what was freed. */
	free(gone->data.bytes);
	memmove(gone, gone + 1, (--backlog->count - index) * sizeof(*gone));
}

static int64_t hour_of(const struct waiting *interval)
{
	return zone_period(interval->from_ns + (interval->to_ns - interval->from_ns) / 2,
			   NS_PER_HOUR);
}

/* Adds the interval after @index to it, if they touch and share an hour. */
static bool join_with_next(struct backlog *backlog, size_t index, const struct cut_limits *limits)
{
	struct waiting *first = &backlog->intervals[index], *second = first + 1;
	struct span sum;

	if (first->to_ns != second->from_ns || hour_of(first) != hour_of(second))
		return false;
	sum = span_new(NULL);
	step_decode_whole(first->data, SPAN_STORED & ~SPAN_LEVELS, &sum);
	step_decode_whole(second->data, SPAN_STORED, &sum);
	free(first->data.bytes);
	first->data = backlog_encode(&sum, limits);
	first->to_ns = second->to_ns;
	first->elapsed_ns += second->elapsed_ns;
	first->off_ns += second->off_ns;
	remove_interval(backlog, index + 1);
	span_free(&sum);
	return true;
}

size_t backlog_bytes(const struct backlog *backlog)
{
	size_t bytes = 0;

	for (size_t i = 0; i < backlog->count; i++) {
		struct step_data data = backlog->intervals[i].data;

		bytes += data.size + data.latency_size + data.slow_size;
	}
	return bytes;
}

void backlog_shrink(struct backlog *backlog, size_t bytes, const struct cut_limits *limits)
{
	size_t index = 0;

	while (backlog->count > 1 && backlog_bytes(backlog) > bytes) {
		if (index + 1 >= backlog->count)
			remove_interval(backlog, 0);
		else if (!join_with_next(backlog, index, limits))
			index++;
	}
}

void backlog_clear(struct backlog *backlog)
{
	for (size_t i = 0; i < backlog->count; i++)
		free(backlog->intervals[i].data.bytes);
	free(backlog->intervals);
	*backlog = (struct backlog){};
}
