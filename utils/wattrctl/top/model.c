// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "column.h"
#include "label.h"
#include "module.h"
#include "top.h"

/* An old interval up to this size is kept, to redraw the graphs under a new grouping. */
#define MAX_KEPT_ITEMS 20000
#define MAX_POINTS 2000

struct top_point {
	uint64_t identity;
	double cpus;
};

static uint64_t row_identity(const struct top *top, const struct wattr_snapshot *selected,
			     const struct wattr_row *row)
{
	return wattr_query_group(top->query, wattr_row_work(row), NULL, selected);
}

static int compare_points(const void *left, const void *right)
{
	const struct top_point *a = left, *b = right;

	return (a->identity > b->identity) - (a->identity < b->identity);
}

static double cpus_of(const struct wattr_snapshot *selected, const struct wattr_row *row)
{
	return wattr_row_counter(row, WATTR_CPU_NS) / (column_span_ns(selected) + 1.0);
}

static void keep_graph_points(const struct top *top, struct top_past *past,
			      const struct wattr_snapshot *selected)
{
	size_t count = wattr_snapshot_row_count(selected);

	past->nr_points = count < MAX_POINTS ? count : MAX_POINTS;
	past->points = xreallocarray(past->points, past->nr_points, sizeof(*past->points));
	for (size_t i = 0; i < past->nr_points; i++) {
		const struct wattr_row *row = wattr_snapshot_row(selected, i);

		past->points[i] = (struct top_point){ row_identity(top, selected, row),
						      cpus_of(selected, row) };
	}
	qsort(past->points, past->nr_points, sizeof(*past->points), compare_points);
}

double top_past_cpus(const struct top *top, const struct wattr_row *row, size_t age)
{
	const struct top_past *past = &top->past[age];
	struct top_point wanted = { row_identity(top, top->selected, row) };
	const struct top_point *point;

	if (!age)
		return cpus_of(top->selected, row);
	if (!past->points)
		return -1;
	point = bsearch(&wanted, past->points, past->nr_points, sizeof(wanted), compare_points);
	return point ? point->cpus : -1;
}

/* The first of the view's keys that a group lacks, or NULL. */
static const char *find_missing_key(const struct top *top, const struct wattr_row *row)
{
	for (size_t i = 0; i < top->view.nr_by; i++) {
		const char *key = top->view.by[i];

		if (column_find(&top->view, key).kind == COLUMN_KEY &&
		    !wattr_snapshot_work_label(top->selected, wattr_row_work(row), key))
			return key;
	}
	return NULL;
}

/* A group without labels holds the rows that lack the keys, so "(no labels)" would mislead. */
static char *describe_empty_group(const struct top *top, const struct wattr_row *row)
{
	const char *key = find_missing_key(top, row);

	if (!key)
		return xstrdup("(any)");
	if (wattr_row_flags(row) & WATTR_ROW_UNTAGGED && !view_is_cgroup_key(key))
		return xstrdup("(untagged)");
	return xasprintf("(no %s)", key);
}

char *top_describe_row(const struct top *top, const struct wattr_row *row)
{
	const char *key = "container_name", *value;
	char *labels, *text;

	if (top->view.nr_by && !wattr_row_tag(row) && !(wattr_row_flags(row) & WATTR_ROW_OTHER))
		return describe_empty_group(top, row);
	labels = label_row(top->selected, row);
	if (!label_from_cgroup(top->selected, row, key))
		key = "container";
	if (!label_from_cgroup(top->selected, row, key))
		key = "unit";
	value = label_from_cgroup(top->selected, row, key);
	if (!value)
		return labels;
	text = xasprintf("%s=%s,%s", key, value, labels);
	free(labels);
	return text;
}

static bool matches_search(const struct top *top, const struct wattr_row *row)
{
	char *text;
	bool found;

	if (!*top->search)
		return true;
	text = top_describe_row(top, row);
	found = strcasestr(text, top->search) ||
		strcasestr(label_text(top->selected, wattr_row_tag(row)) ?: "", top->search);
	free(text);
	return found;
}

static void forget_grouping(struct top *top)
{
	if (top->partial)
		partial_free(top->partial);
	wattr_query_free(top->query);
	lost_free(&top->interval.lost);
}

static void select_rows(struct top *top)
{
	size_t count;

	wattr_snapshot_free(top->selected);
	top->selected = view_select(&top->view, top->past[0].diff);
	forget_grouping(top);
	top->interval.snapshot = top->past[0].diff;
	lost_add_unexplained(&top->interval.lost, top->interval.snapshot);
	top->query = view_select_query(&top->view);
	top->partial = partial_new(&top->interval, view_query(&top->view));
	keep_graph_points(top, &top->past[0], top->selected);

	count = wattr_snapshot_row_count(top->selected);
	top->rows = xreallocarray(top->rows, count, sizeof(*top->rows));
	top->nr_rows = 0;
	for (size_t i = 0; i < count; i++) {
		const struct wattr_row *row = wattr_snapshot_row(top->selected, i);

		if (!matches_search(top, row))
			continue;
		/* The cursor follows its row, so that Enter opens what was chosen. */
		if (row_identity(top, top->selected, row) == top->cursor_identity)
			top->cursor = top->nr_rows;
		top->rows[top->nr_rows++] = row;
	}
	if (top->cursor >= top->nr_rows)
		top->cursor = top->nr_rows ? top->nr_rows - 1 : 0;
}

static void forget_points(struct top_past *past)
{
	free(past->points);
	past->points = NULL;
}

void top_refresh(struct top *top)
{
	top->cursor = 0;
	if (!top->past[0].diff)
		return;
	select_rows(top);
	for (size_t age = 1; age < TOP_GRAPH_INTERVALS; age++) {
		struct top_past *past = &top->past[age];
		struct wattr_snapshot *selected;

		forget_points(past);
		if (!past->diff)
			continue;
		selected = view_select(&top->view, past->diff);
		keep_graph_points(top, past, selected);
		wattr_snapshot_free(selected);
	}
}

static size_t count_items(const struct wattr_snapshot *diff)
{
	return wattr_snapshot_row_count(diff) + wattr_snapshot_name_count(diff) +
	       wattr_snapshot_cause_count(diff);
}

static void push_interval(struct top *top, struct wattr_snapshot *diff)
{
	struct top_past *newest = &top->past[0], *oldest = &top->past[TOP_GRAPH_INTERVALS - 1];

	if (newest->diff && count_items(newest->diff) > MAX_KEPT_ITEMS) {
		wattr_snapshot_free(newest->diff);
		newest->diff = NULL;
	}
	wattr_snapshot_free(oldest->diff);
	forget_points(oldest);
	memmove(newest + 1, newest, (TOP_GRAPH_INTERVALS - 1) * sizeof(*newest));
	*newest = (struct top_past){ diff };
}

void top_update_pane(struct top *top)
{
	if (top->pane == PANE_PROCESSES)
		top_processes_update(top);
	if (top->pane != PANE_WHY)
		return;
	wattr_snapshot_free(top->watched);
	top->watched = module_diff(top->before, top->last);
	watcher_end(&top->watcher, top->last, top->subject, top->watched);
}

void top_sample(struct top *top)
{
	struct wattr_snapshot *now;
	int err = module_try_take(top->flags, &now);

	top->trouble = err ? module_explain_take(err, top->flags) : NULL;
	if (err)
		return;
	push_interval(top, module_diff(top->last, now));
	wattr_snapshot_free(top->before);
	top->before = top->last;
	top->last = now;
	select_rows(top);
	top_update_pane(top);
}

void top_move(struct top *top, long rows)
{
	long cursor = (long)top->cursor + rows;

	if (cursor >= (long)top->nr_rows)
		cursor = (long)top->nr_rows - 1;
	top->cursor = cursor < 0 ? 0 : cursor;
	top->cursor_identity =
		top->cursor ? row_identity(top, top->selected, top->rows[top->cursor]) : 0;
}

void top_free(struct top *top)
{
	for (size_t age = 0; age < TOP_GRAPH_INTERVALS; age++) {
		wattr_snapshot_free(top->past[age].diff);
		forget_points(&top->past[age]);
	}
	for (size_t i = 0; i < top->nr_levels; i++)
		free(top->levels[i].by);
	free(top->levels);
	wattr_snapshot_free(top->watched);
	wattr_snapshot_free(top->before);
	forget_grouping(top);
	free(top->rows);
	wattr_snapshot_free(top->selected);
	wattr_snapshot_free(top->last);
	view_free(&top->view);
}
