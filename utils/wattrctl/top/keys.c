// SPDX-License-Identifier: GPL-2.0-or-later
/* The keys by which top groups, and the steps down the tree of labels. */
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "label.h"
#include "top.h"

#define MAX_KEYS 64

char *top_keys(const struct top *top)
{
	char list[WATTR_MAX_DEPTH * (WATTR_MAX_KEY_BYTES + 1)] = "", *end = list;

	for (size_t i = 0; i < top->view.nr_by; i++)
		end = stpcpy(stpcpy(end, i ? "," : ""), top->view.by[i]);
	return xstrdup(list);
}

static void set_keys(struct view *view, const char *list)
{
	char *copy = xstrdup(list), *rest = copy;

	while (view->nr_by)
		free(view->by[--view->nr_by]);
	for (char *key; (key = strtok_r(NULL, ", ", &rest));)
		*XAPPEND(view->by, view->nr_by) = xstrdup(key);
	free(copy);
}

/* A mistake here must not end the program, as it would on the command line. */
static bool are_keys(const char *list)
{
	struct wattr_query *query = NULL;
	struct view trial = {};
	int err = wattr_query_new(&query);

	set_keys(&trial, list);
	for (size_t i = 0; !err && i < trial.nr_by; i++)
		err = wattr_query_by(query, trial.by[i]);
	view_free(&trial);
	wattr_query_free(query);
	return !err;
}

void top_group(struct top *top, const char *list)
{
	if (!are_keys(list)) {
		snprintf(top->notice, sizeof(top->notice),
			 "'%.100s' is not a list of distinct keys", list);
		return;
	}
	set_keys(&top->view, list);
	top->cursor_identity = 0;
	top_refresh(top);
}

void top_group_by_default(struct top *top)
{
	if (view_any_row_has(top->last, "container_name"))
		set_keys(&top->view, "unit,namespace,pod,container_name");
	else if (view_any_row_has(top->last, "unit"))
		set_keys(&top->view, "unit");
	else if (view_any_row_has(top->last, "container"))
		set_keys(&top->view, "container");
}

static bool is_fixed(const struct view *view, const char *key)
{
	for (size_t i = 0; i < view->nr_where; i++)
		if (!view_filter_flags(&view->where[i]) && !strcmp(view->where[i].key, key))
			return true;
	return false;
}

static size_t position_of(char *const *keys, size_t count, const char *key)
{
	size_t i = 0;

	while (i < count && strcmp(keys[i], key))
		i++;
	return i;
}

/*
 * The keys that no filter has fixed yet, from the rows that pass the filters: unit and
 * container, and then the labels' keys, the busiest row's first and coarse to fine.
 * They are returned as the --by of a view.
 */
static struct view open_keys(const struct top *top)
{
	struct view flat = { .where = top->view.where, .nr_where = top->view.nr_where }, open = {};
	struct wattr_snapshot *rows = view_select(&flat, top->past[0].diff);

	if (!is_fixed(&top->view, "unit") && !is_fixed(&top->view, "container")) {
		if (view_any_row_has(rows, "unit"))
			*XAPPEND(open.by, open.nr_by) = xstrdup("unit");
		if (view_any_row_has(rows, "container"))
			*XAPPEND(open.by, open.nr_by) = xstrdup("container");
		for (int i = 0; i < VIEW_NR_NAME_KEYS; i++)
			if (view_any_row_has(rows, view_cgroup_keys[i]) &&
			    !is_fixed(&top->view, view_cgroup_keys[i]))
				*XAPPEND(open.by, open.nr_by) = xstrdup(view_cgroup_keys[i]);
	}
	for (size_t n = 0; n < wattr_snapshot_row_count(rows); n++) {
		const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
		size_t count = wattr_snapshot_path(rows, wattr_row_tag(wattr_snapshot_row(rows, n)),
						   path, NULL);

		for (size_t i = 0; i < count && open.nr_by < MAX_KEYS; i++) {
			const char *key = wattr_name_key(path[i]);

			if (!view_groups_by(&open, key) && !is_fixed(&top->view, key))
				*XAPPEND(open.by, open.nr_by) = xstrdup(key);
		}
	}
	wattr_snapshot_free(rows);
	return open;
}

void top_group_by_next_key(struct top *top)
{
	struct view open;
	size_t next = 0;

	if (!top->selected)
		return;
	open = open_keys(top);
	*XAPPEND(open.by, open.nr_by) = xstrdup("uid");
	if (top->view.nr_by)
		next = position_of(open.by, open.nr_by, top->view.by[0]) + 1;
	top_group(top, next < open.nr_by ? open.by[next] : "");
	view_free(&open);
}

static void add_filter(struct view *view, const char *key, const char *value)
{
	*XAPPEND(view->where, view->nr_where) =
		(struct view_filter){ xstrdup(key), xstrdup(value ? value : "") };
}

static void drop_filters(struct view *view, size_t keep)
{
	while (view->nr_where > keep) {
		view->nr_where--;
		free(view->where[view->nr_where].key);
		free(view->where[view->nr_where].value);
	}
}

/* The filters of the command line may offer several values; a step picks one. */
static void narrow_to_value(struct top *top, const char *key, const struct wattr_row *row)
{
	char number[LABEL_SHORT_BYTES];
	const char *value = number;

	if (!strcmp(key, "uid"))
		snprintf(number, sizeof(number), "%u", wattr_row_uid(row));
	else if (!strcmp(key, "tag"))
		label_number(number, wattr_row_tag(row));
	else if (!strcmp(key, "host"))
		value = wattr_row_host(row);
	else
		value = wattr_snapshot_work_label(top->selected, wattr_row_work(row), key);

	for (size_t i = 0, count = top->view.nr_where; i < count; i++) {
		struct view_filter other = top->view.where[i];

		if (view_filter_flags(&other) || strcmp(other.key, key) ||
		    !strcmp(other.value, value ? value : "") || !strcmp(key, "uid") ||
		    !strcmp(key, "tag"))
			continue;
		add_filter(&top->view, key, other.value);
		top->view.where[top->view.nr_where - 1].negated = true;
	}
	add_filter(&top->view, key, value);
	top->view.where[top->view.nr_where - 1].replaces_prefixes = true;
}

/* A group is narrowed to all its keys, and a plain row to its first open one. */
static void narrow_to_row(struct top *top, const struct wattr_row *row)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	size_t count = wattr_snapshot_path(top->selected, wattr_row_tag(row), path, NULL);

	for (size_t i = 0; i < top->view.nr_by; i++)
		if (strcmp(top->view.by[i], "uid") || wattr_row_uid(row) != WATTR_UID_ANY)
			narrow_to_value(top, top->view.by[i], row);
	for (size_t i = 0; !top->view.nr_by && i < count; i++) {
		if (!is_fixed(&top->view, wattr_name_key(path[i]))) {
			narrow_to_value(top, wattr_name_key(path[i]), row);
			break;
		}
	}
}

/* The first open key that comes after the present grouping, or else the first of all. */
static const char *key_below(const struct top *top, const struct view *before,
			     const struct view *open)
{
	size_t start = 0;

	for (size_t i = 0; i < before->nr_by; i++)
		if (is_fixed(&top->view, before->by[i]))
			start = i + 1;
	for (size_t i = start; i < before->nr_by; i++)
		if (view_groups_by(open, before->by[i]))
			return before->by[i];
	return open->nr_by ? open->by[0] : "";
}

void top_drill_down(struct top *top)
{
	size_t nr_where = top->view.nr_where;
	struct view before, open;

	if (!top->nr_rows)
		return;
	before = open_keys(top);
	narrow_to_row(top, top->rows[top->cursor]);
	open = open_keys(top);
	if (top->view.nr_where == nr_where || !open.nr_by) {
		drop_filters(&top->view, nr_where);
		top_open_pane(top, PANE_PROCESSES);
	} else {
		*XAPPEND(top->levels, top->nr_levels) =
			(struct top_level){ top_keys(top), nr_where, top->cursor_identity };
		*top->search = '\0';
		top_group(top, key_below(top, &before, &open));
	}
	view_free(&open);
	view_free(&before);
}

void top_drill_up(struct top *top)
{
	struct top_level level;

	if (!top->nr_levels)
		return;
	level = top->levels[--top->nr_levels];
	drop_filters(&top->view, level.nr_where);
	set_keys(&top->view, level.by);
	free(level.by);
	top->cursor_identity = level.cursor_identity;
	top_refresh(top);
}

void top_open_pane(struct top *top, enum top_pane pane)
{
	static const char *const plain_keys[] = { "uid", "tag", "unit", "container" };
	size_t nr_where = top->view.nr_where;
	const struct wattr_row *row;
	struct view victims;
	char *subject;

	if (!top->nr_rows)
		return;
	row = top->rows[top->cursor];
	if (top->view.nr_by)
		narrow_to_row(top, row);
	for (size_t i = 0; !top->view.nr_by && i < ARRAY_SIZE(plain_keys); i++)
		narrow_to_value(top, plain_keys[i], row);
	victims = (struct view){ .where = top->view.where, .nr_where = top->view.nr_where };
	top->subject = view_query(&victims);
	drop_filters(&top->view, nr_where);

	subject = top_describe_row(top, row);
	snprintf(top->subject_name, sizeof(top->subject_name), "%s", subject);
	free(subject);
	top->pane = pane;
	top->first_line = 0;
	top_update_pane(top);
}

void top_close_pane(struct top *top)
{
	wattr_query_free(top->subject);
	top->subject = NULL;
	top->pane = PANE_ROWS;
	watcher_free(&top->watcher);
	top_processes_free(top);
}
