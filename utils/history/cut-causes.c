// SPDX-License-Identifier: GPL-2.0-or-later
/* The causes of a span that is cut.  Each side follows its row, and the shortest are dropped. */
#include <stdlib.h>

#include "alloc.h"
#include "cut.h"

uint64_t cut_digest_work(const struct wattr_work *work)
{
	uint64_t parts[] = { work->tag, work->uid, work->flags };

	return wattr_lookup_digest(parts, sizeof(parts));
}

static struct wattr_work find_parents_other(const struct wattr_snapshot *from,
					    struct wattr_work work)
{
	const struct wattr_name *name = wattr_snapshot_find_name(from, work.tag);

	work.tag = name ? wattr_name_parent(name) : 0;
	work.flags |= WATTR_ROW_OTHER;
	return work;
}

static bool has_row(const struct wattr_lookup *rows, const struct wattr_work *work)
{
	return wattr_lookup_find(rows, cut_digest_work(work)) != WATTR_NOWHERE;
}

/* The row that has the time of @work now; or @work itself, if it never had a row. */
static struct wattr_work follow_row(const struct wattr_snapshot *from,
				    const struct wattr_lookup *rows, struct wattr_work work)
{
	struct wattr_work coarser = work;

	for (int depth = 0; depth <= WATTR_MAX_PATH_NAMES; depth++) {
		if (has_row(rows, &coarser))
			return coarser;
		if (!coarser.tag)
			break;
		coarser = find_parents_other(from, coarser);
	}
	return work;
}

static struct wattr_cause_info follow_cause(const struct wattr_snapshot *from,
					    const struct wattr_lookup *rows, bool is_crowded,
					    struct wattr_cause_info info)
{
	const struct wattr_name *name = NULL;

	info.victim = follow_row(from, rows, info.victim);
	info.culprit = follow_row(from, rows, info.culprit);
	/* Culprits that a filter left without rows would be too many to keep by name. */
	if (is_crowded && !has_row(rows, &info.culprit))
		name = wattr_snapshot_find_name(from, info.culprit.tag);
	if (name && wattr_name_parent(name))
		info.culprit = find_parents_other(from, info.culprit);
	return info;
}

static bool is_same_work(const struct wattr_work *a, const struct wattr_work *b)
{
	return a->tag == b->tag && a->flags == b->flags;
}

/* The causes of @from, summed by the rows of @cut, without names; or no span, if none moves. */
static struct span follow_rows(const struct span *cut, const struct wattr_snapshot *from,
			       bool is_crowded)
{
	const struct wattr_cause_info *info;
	struct wattr_lookup rows = {};
	const struct wattr_row *row;
	struct span followed = {};

	for (size_t i = 0; (row = wattr_snapshot_row(cut->snapshot, i)); i++)
		span_check(wattr_lookup_add(&rows, cut_digest_work(wattr_row_work(row)), 0));
	for (size_t i = 0; !followed.snapshot && (info = wattr_snapshot_cause(from, i)); i++) {
		struct wattr_cause_info moved = follow_cause(from, &rows, is_crowded, *info);

		if (!is_same_work(&moved.victim, &info->victim) ||
		    !is_same_work(&moved.culprit, &info->culprit))
			followed = span_new(wattr_snapshot_host(from));
	}
	for (size_t i = 0; followed.snapshot && (info = wattr_snapshot_cause(from, i)); i++) {
		struct wattr_cause_info moved = follow_cause(from, &rows, is_crowded, *info);

		span_check(wattr_snapshot_add_cause(followed.snapshot, &moved));
	}
	wattr_lookup_clear(&rows);
	return followed;
}

int cut_compare_longest_first(const void *left, const void *right)
{
	const struct cut_length *a = left, *b = right;

	if (a->ns != b->ns)
		return a->ns > b->ns ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

/* Idle time is far longer than other sleeps, and those than waits.  So each kind has its own room. */
enum kind {
	KIND_WAIT,
	KIND_TOTAL,
	KIND_SLEEP,
	KIND_IDLE,
	NR_KINDS
};

static enum kind kind_of(unsigned int cause)
{
	if (cause < WATTR_WOKEN_BY_WORK)
		return cause & WATTR_WAIT_TOTAL ? KIND_TOTAL : KIND_WAIT;
	if (cause == WATTR_WOKEN_BY_CLIENT || cause == WATTR_ASLEEP_MAYBE_IDLE)
		return KIND_IDLE;
	return KIND_SLEEP;
}

static void keep_longest(struct span *cut, const struct wattr_snapshot *from,
			 const struct wattr_snapshot *causes, enum kind kind, size_t room)
{
	const struct wattr_cause_info *info;
	struct cut_length *lengths = NULL;
	size_t count = 0;

	for (size_t i = 0; (info = wattr_snapshot_cause(causes, i)); i++)
		if (kind_of(info->cause) == kind)
			*XAPPEND(lengths, count) = (struct cut_length){ info->ns, i };
	if (count > room)
		qsort(lengths, count, sizeof(*lengths), cut_compare_longest_first);
	for (size_t i = 0; i < count && i < room; i++)
		span_add_cause(cut, from, wattr_snapshot_cause(causes, lengths[i].index));
	free(lengths);
}

void cut_causes(struct span *cut, const struct wattr_snapshot *from, size_t count)
{
	struct span followed;

	if (!wattr_snapshot_cause_count(from))
		return;
	followed = follow_rows(cut, from, wattr_snapshot_cause_count(from) > 2 * count);
	for (enum kind kind = 0; kind < NR_KINDS; kind++)
		keep_longest(cut, from, followed.snapshot ?: from, kind, count);
	span_free(&followed);
}
