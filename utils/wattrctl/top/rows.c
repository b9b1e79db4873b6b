// SPDX-License-Identifier: GPL-2.0-or-later
/* top's table. */
#include <curses.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "column.h"
#include "duration.h"
#include "label.h"
#include "text.h"
#include "draw.h"
#include "top.h"

#define MIN_LABEL_CELLS 24
#define GRAPH (-1)
#define OWNER (-2)
/* So that a graph of next to nothing stays flat. */
#define MIN_PEAK_CPUS 0.01

static const struct top_column {
	const char *heading;
	int counter; /* or GRAPH or OWNER */
	int width;
	int rank; /* below the number of columns; a narrow terminal loses the highest first */
} columns[] = {
	{ "CPU%", WATTR_CPU_NS, .width = 6, .rank = 0 },
	{ "WAIT%", WATTR_RUNQUEUE_NS, .width = 6, .rank = 1 },
	{ "BLOCK%", WATTR_BLOCKED_NS, .width = 7, .rank = 6 },
	{ "THROT%", WATTR_THROTTLED_NS, .width = 7, .rank = 2 },
	{ "UNITS/S", WATTR_UNITS, .width = 7, .rank = 5 },
	{ "MEMORY", WATTR_MEMORY_BYTES, .width = 8, .rank = 3 },
	{ "TREND", GRAPH, .width = TOP_GRAPH_INTERVALS, .rank = 4 },
	{ "OWNER", OWNER, .width = 8, .rank = 7 },
};

/* Judged by the totals since the load, so that columns do not come and go. */
static bool is_wanted(const struct top *top, const struct top_column *column)
{
	if (column->counter == OWNER)
		return !top->view.nr_by || view_groups_by(&top->view, "uid");
	return column->counter == GRAPH || column_in_use(top->last, column->counter);
}

void top_rows_sort_by_next(struct top *top)
{
	size_t at = 0;

	while (at < ARRAY_SIZE(columns) - 1 && columns[at].counter != view_sort_counter(&top->view))
		at++;
	do
		at = (at + 1) % ARRAY_SIZE(columns);
	while (columns[at].counter < 0 || !is_wanted(top, &columns[at]));
	view_option(&top->view, VIEW_SORT, wattr_counter_describe(columns[at].counter)->name);
	top->cursor_identity = 0;
	top_refresh(top);
}

static void choose_columns(const struct top *top, bool *shown)
{
	int room = COLS - MIN_LABEL_CELLS;

	for (int rank = 0; rank < (int)ARRAY_SIZE(columns); rank++) {
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
			const struct top_column *column = &columns[i];
			bool needed =
				!rank ||
				(column->counter >= 0 &&
				 column->counter == view_sort_counter(&top->view)) ||
				(column->counter == OWNER && view_groups_by(&top->view, "uid"));

			if (column->rank != rank || !is_wanted(top, column))
				continue;
			shown[i] = needed || room > column->width;
			room -= column->width + 1;
		}
	}
}

static void draw_graph(const struct top *top, const struct wattr_row *row, int y, int x)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const plain[] = { "_", ".", ",", "-", "=", "+", "*", "#" };
	const char *const *steps = text_locale_is_utf8() ? blocks : plain;
	const int highest = ARRAY_SIZE(blocks) - 1;
	double cpus[TOP_GRAPH_INTERVALS], peak = MIN_PEAK_CPUS;

	for (int age = 0; age < TOP_GRAPH_INTERVALS; age++) {
		cpus[age] = top_past_cpus(top, row, age);
		peak = fmax(peak, cpus[age]);
	}
	for (int age = 0; age < TOP_GRAPH_INTERVALS; age++)
		if (cpus[age] > 0)
			top_text_put(y, x + TOP_GRAPH_INTERVALS - 1 - age, "%s",
				     steps[lround(cpus[age] / peak * highest)]);
}

static void draw_cell(const struct top *top, const struct top_column *column,
		      const struct wattr_row *row, int y, int x)
{
	uint64_t span_ns = column_span_ns(top->selected), value;
	char text[LABEL_SHORT_BYTES];
	enum wattr_unit unit;

	if (column->counter == GRAPH) {
		draw_graph(top, row, y, x);
		return;
	}
	if (column->counter == OWNER) {
		top_text_put(y, x, "%.*s", column->width, label_owner(wattr_row_uid(row)));
		return;
	}
	value = wattr_row_counter(row, column->counter);
	unit = wattr_counter_describe(column->counter)->unit;
	if (unit == WATTR_UNIT_COUNT)
		value = fmin((double)value * NS_PER_SECOND / (span_ns + 1), INT64_MAX);
	if (unit != WATTR_UNIT_NS)
		label_quantity(text, value, unit);
	else if ((int)strlen(label_percent(text, value, span_ns)) > column->width)
		/* A long sleep is counted all at once, on waking. */
		snprintf(text, sizeof(text), ">%.*s", column->width - 2, "99999999");
	top_text_put(y, x, "%*s", column->width, text);
}

/* The label after the first, or NULL. */
static const char *next_label(const char *path)
{
	for (; *path; path++) {
		if (*path == ',')
			return path + 1;
		path += *path == '\\';
	}
	return NULL;
}

/* A group without labels holds the rows that lack the keys, so "(no labels)" would mislead. */
static char *describe_row(const struct top *top, const struct wattr_row *row)
{
	if (wattr_row_tag(row) || wattr_row_flags(row) || !top->view.nr_by)
		return label_row(top->selected, row);
	for (size_t i = 0; i < top->view.nr_by; i++)
		if (column_find(&top->view, top->view.by[i]).kind == COLUMN_KEY)
			return xasprintf("(no %s)", top->view.by[i]);
	return xstrdup("(any)");
}

/* The finest label says the most, so a path that is too long loses its start. */
static void draw_labels(const struct top *top, const struct wattr_row *row, int y, int x)
{
	char *path = describe_row(top, row);
	const char *from = path;

	while (next_label(from) && x + (from > path) + top_text_width(from) > COLS)
		from = next_label(from);
	top_text_put(y, x, "%s%s", from > path ? top_text_ellipsis() : "", from);
	free(path);
}

/* Draws the headings if @row is NULL. */
static void draw_line(const struct top *top, const bool *shown, const struct wattr_row *row, int y,
		      attr_t look)
{
	int x = 0;

	attrset(look);
	mvhline(y, 0, ' ' | look, COLS);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		const struct top_column *column = &columns[i];

		if (!shown[i])
			continue;
		if (row)
			draw_cell(top, column, row, y, x);
		else
			top_text_put(y, x, "%*s", column->counter < 0 ? 0 : column->width,
				     column->heading);
		x += column->width + 1;
	}
	if (row)
		draw_labels(top, row, y, x);
	else
		top_text_put(y, x, "LABELS");
	attrset(A_NORMAL);
}

void top_rows_draw(struct top *top, int y, size_t page)
{
	bool shown[ARRAY_SIZE(columns)] = {};

	if (top->scroll + page > top->nr_rows)
		top->scroll = top->nr_rows > page ? top->nr_rows - page : 0;
	if (top->scroll > top->cursor)
		top->scroll = top->cursor;
	if (top->scroll + page <= top->cursor)
		top->scroll = top->cursor - page + 1;

	choose_columns(top, shown);
	draw_line(top, shown, NULL, y++, A_BOLD | A_UNDERLINE);
	for (size_t i = top->scroll; i < top->nr_rows && i < top->scroll + page; i++)
		draw_line(top, shown, top->rows[i], y++, i == top->cursor ? A_REVERSE : A_NORMAL);
	if (top->nr_rows)
		return;
	if (wattr_snapshot_row_count(top->past[0].diff))
		top_text_put(y, 0, "No row matches.");
	else
		top_text_put(y, 0, "Nothing tagged ran.  Try 'wattrctl run' or 'wattrctl tag'.");
}
