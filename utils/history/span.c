// SPDX-License-Identifier: GPL-2.0-or-later
#include "span.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"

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

int span_add_figure(struct span *span, unsigned int figure, uint64_t value)
{
	if (!wattr_figure_describe(figure)->is_level &&
	    __builtin_add_overflow(value, wattr_snapshot_figure(span->snapshot, figure), &value))
		return -EOVERFLOW;
	wattr_snapshot_set_figure(span->snapshot, figure, value);
	return 0;
}

void span_widen(struct span *span, int64_t from_ns, int64_t to_ns)
{
	if (!span_to_ns(span) || from_ns < span_from_ns(span))
		wattr_snapshot_set_figure(span->snapshot, WATTR_FIGURE_FROM_NS, from_ns);
	if (to_ns > span_to_ns(span))
		wattr_snapshot_set_figure(span->snapshot, WATTR_FIGURE_TO_NS, to_ns);
}

static int add_row(struct span *span, const struct wattr_row *row, enum span_parts parts, uid_t uid,
		   wattr_tag_t tag, unsigned int flags)
{
	const struct wattr_quantity *counter;
	uint64_t counters[WATTR_MAX_COUNTERS];
	unsigned int count = 0;

	for (; (counter = wattr_counter_describe(count)); count++)
		counters[count] = parts & span_part_of(counter) ? wattr_row_counter(row, count) : 0;
	return span_check(wattr_snapshot_add_row(span->snapshot, wattr_row_host(row), uid, tag, 0,
						 flags, counters, count));
}

void span_copy_path(struct span *span, const struct wattr_snapshot *from, wattr_tag_t tag)
{
	const struct wattr_name *name;

	while (!wattr_snapshot_find_name(span->snapshot, tag) &&
	       (name = wattr_snapshot_find_name(from, tag))) {
		span_check(wattr_snapshot_add_name(span->snapshot, tag, wattr_name_parent(name),
						   wattr_name_key(name), wattr_name_value(name)));
		tag = wattr_name_parent(name);
	}
}

static int add_figures(struct span *span, const struct wattr_snapshot *from)
{
	int err = 0;

	span_widen(span, wattr_snapshot_figure(from, WATTR_FIGURE_FROM_NS),
		   wattr_snapshot_figure(from, WATTR_FIGURE_TO_NS));
	for (int i = 0; !err && wattr_figure_describe(i); i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_STORED)
			err = span_add_figure(span, i, wattr_snapshot_figure(from, i));
	return err;
}

static int copy_rows(struct span *span, const struct wattr_snapshot *from, size_t count,
		     enum span_parts parts)
{
	const struct wattr_row *row;
	int err = 0;

	for (size_t i = 0; !err && i < count && (row = wattr_snapshot_row(from, i)); i++) {
		span_copy_path(span, from, wattr_row_tag(row));
		err = add_row(span, row, parts, wattr_row_uid(row), wattr_row_tag(row),
			      wattr_row_flags(row));
	}
	return err;
}

int span_add(struct span *span, const struct wattr_snapshot *from, enum span_parts parts)
{
	return add_figures(span, from) ?: copy_rows(span, from, SIZE_MAX, parts);
}

/* The tag, at most @depth labels deep, whose "other" row takes over from @row. */
static wattr_tag_t ancestor_for_other(const struct wattr_snapshot *snapshot,
				      const struct wattr_row *row, size_t depth, size_t *deepest)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	size_t length = wattr_snapshot_path(snapshot, wattr_row_tag(row), path, NULL);

	if (length && !(wattr_row_flags(row) & WATTR_ROW_OTHER))
		length--;
	if (length > depth)
		length = depth;
	if (length > *deepest)
		*deepest = length;
	return length ? wattr_name_tag(path[length - 1]) : 0;
}

/* Sums the rows from @first on into as fine a set of "other" rows as fits in @room. */
static struct span fold_rest(const struct wattr_snapshot *snapshot, size_t first, size_t room)
{
	struct span rest = span_new(wattr_snapshot_host(snapshot));
	const struct wattr_row *row;
	size_t deepest = 0;

	for (size_t i = first; (row = wattr_snapshot_row(snapshot, i)); i++)
		add_row(&rest, row, SPAN_ALL, wattr_row_uid(row),
			ancestor_for_other(snapshot, row, SIZE_MAX, &deepest), WATTR_ROW_OTHER);
	for (size_t depth = deepest; depth-- && wattr_snapshot_row_count(rest.snapshot) > room;) {
		struct span coarser = span_new(wattr_snapshot_host(snapshot));

		for (size_t i = 0; (row = wattr_snapshot_row(rest.snapshot, i)); i++)
			add_row(&coarser, row, SPAN_ALL, wattr_row_uid(row),
				ancestor_for_other(snapshot, row, depth, &deepest),
				WATTR_ROW_OTHER);
		span_free(&rest);
		rest = coarser;
	}
	/* Only the number of owners is left to exceed it. */
	wattr_snapshot_keep_top(rest.snapshot, room);
	return rest;
}

static void keep_spare_names(struct span *cut, const struct wattr_snapshot *from, size_t rows)
{
	size_t limit = wattr_snapshot_name_count(cut->snapshot) + rows;
	const struct wattr_name *name;
	const struct wattr_row *row;

	for (size_t i = rows; wattr_snapshot_name_count(cut->snapshot) < limit &&
			      (row = wattr_snapshot_row(from, i));
	     i++)
		span_copy_path(cut, from, wattr_row_tag(row));
	for (size_t i = 0; wattr_snapshot_name_count(cut->snapshot) < limit &&
			   (name = wattr_snapshot_name(from, i));
	     i++)
		span_copy_path(cut, from, wattr_name_tag(name));
}

/* Nothing here can overflow, since the sums are those of a snapshot that exists. */
struct span span_cut(const struct span *span, size_t rows)
{
	struct span cut = span_new(wattr_snapshot_host(span->snapshot)), rest;
	const struct wattr_row *row;

	memcpy(cut.energy, span->energy, sizeof(cut.energy));
	cut.lacks_levels = span->lacks_levels;
	add_figures(&cut, span->snapshot);
	if (wattr_snapshot_row_count(span->snapshot) > rows)
		wattr_snapshot_sort(span->snapshot, WATTR_CPU_NS);
	copy_rows(&cut, span->snapshot, rows, SPAN_ALL);

	rest = fold_rest(span->snapshot, rows, rows / 4 + 1);
	for (size_t i = 0; (row = wattr_snapshot_row(rest.snapshot, i)); i++)
		span_copy_path(&cut, span->snapshot, wattr_row_tag(row));
	copy_rows(&cut, rest.snapshot, SIZE_MAX, SPAN_ALL);
	span_free(&rest);
	keep_spare_names(&cut, span->snapshot, rows);
	return cut;
}

void span_limit(struct span *span, size_t rows)
{
	struct span cut;

	if (wattr_snapshot_row_count(span->snapshot) <= rows &&
	    wattr_snapshot_name_count(span->snapshot) / WATTR_MAX_DEPTH <= rows)
		return;
	cut = span_cut(span, rows / 2);
	span_free(span);
	*span = cut;
}
