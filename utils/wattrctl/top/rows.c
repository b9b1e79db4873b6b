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
#include "module.h"
#include "text.h"
#include "draw.h"
#include "top.h"

#define MIN_LABEL_CELLS 24
#define GRAPH (-1)
#define OWNER (-2)
#define CPU_PER_CALL (-3)
#define PERCENTILE (-4) /* the one that the heading names */
/* Columns from this rank on appear only if they leave the labels this much room. */
#define FIRST_EXTRA_RANK 9
#define AMPLE_LABEL_CELLS 40
/* So that a graph of next to nothing stays flat. */
#define MIN_PEAK_CPUS 0.01

static const struct top_column {
	const char *heading;
	int counter; /* or GRAPH, OWNER, CPU_PER_CALL or PERCENTILE */
	int width;
	int rank; /* below the number of columns; a narrow terminal loses the highest first */
} columns[] = {
	{ "CPU%", WATTR_CPU_NS, .width = 6, .rank = 0 },
	{ "WAIT%", WATTR_RUNQUEUE_NS, .width = 6, .rank = 1 },
	{ "BLOCK%", WATTR_BLOCKED_NS, .width = 7, .rank = 7 },
	{ "THROT%", WATTR_THROTTLED_NS, .width = 7, .rank = 2 },
	{ "UNITS/S", WATTR_UNITS, .width = 7, .rank = 6 },
	{ "CALLS/S", WATTR_CALLS, .width = 7, .rank = 9 },
	{ "CPU/CALL", CPU_PER_CALL, .width = 8, .rank = 12 },
	{ "P50", PERCENTILE, .width = 7, .rank = 10 },
	{ "P99", PERCENTILE, .width = 7, .rank = 3 },
	{ "MAX", PERCENTILE, .width = 7, .rank = 11 },
	{ "SYS%", WATTR_SYSTEM_NS, .width = 6, .rank = 13 },
	{ "IO%", WATTR_IO_WAIT_NS, .width = 6, .rank = 14 },
	{ "READ/S", WATTR_READ_BYTES, .width = 8, .rank = 15 },
	{ "WRITE/S", WATTR_WRITE_BYTES, .width = 8, .rank = 16 },
	{ "MINFLT/S", WATTR_MINOR_FAULTS, .width = 8, .rank = 17 },
	{ "MAJFLT/S", WATTR_MAJOR_FAULTS, .width = 8, .rank = 18 },
	{ "MEMORY", WATTR_MEMORY_BYTES, .width = 8, .rank = 4 },
	{ "TREND", GRAPH, .width = TOP_GRAPH_INTERVALS, .rank = 5 },
	{ "OWNER", OWNER, .width = 8, .rank = 8 },
};

/* Judged by the totals since the load, so that columns do not come and go. */
static bool is_wanted(const struct top *top, const struct top_column *column)
{
	if (column->counter == OWNER)
		return !top->view.nr_by || view_groups_by(&top->view, "uid");
	if (column->counter == GRAPH)
		return true;
	if (column->counter == PERCENTILE)
		return percentiles_in_use(top->last);
	if (column->counter == CPU_PER_CALL)
		return column_in_use(top->last, WATTR_CALLS);
	return column_in_use(top->last, column->counter) ||
	       wattr_snapshot_total(top->last, column->counter);
}

/* What --sort calls a column, or NULL. */
static const char *sort_name(const struct top_column *column)
{
	if (column->counter == PERCENTILE)
		return percentile_find(column->heading)->quantity.name;
	return column->counter < 0 ? NULL : wattr_counter_describe(column->counter)->name;
}

static bool is_sorted_by(const struct top *top, const struct top_column *column)
{
	if (column->counter == PERCENTILE)
		return percentile_find(column->heading) == view_sort_percentile(&top->view);
	return column->counter >= 0 && column->counter == view_sort_counter(&top->view);
}

void top_rows_sort_by_next(struct top *top)
{
	size_t at = 0;

	while (at < ARRAY_SIZE(columns) - 1 && !is_sorted_by(top, &columns[at]))
		at++;
	do
		at = (at + 1) % ARRAY_SIZE(columns);
	while (!sort_name(&columns[at]) || !is_wanted(top, &columns[at]));
	view_option(&top->view, VIEW_SORT, sort_name(&columns[at]));
	top->cursor_identity = 0;
	top_refresh(top);
}

static bool is_needed(const struct top *top, const struct top_column *column)
{
	if (column->counter == OWNER)
		return view_groups_by(&top->view, "uid");
	return column->counter == WATTR_CPU_NS || is_sorted_by(top, column);
}

static void choose_columns(const struct top *top, bool *shown)
{
	int room = COLS;

	for (int rank = 0; rank < (int)ARRAY_SIZE(columns); rank++) {
		int label_cells = rank < FIRST_EXTRA_RANK ? MIN_LABEL_CELLS : AMPLE_LABEL_CELLS;

		for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
			const struct top_column *column = &columns[i];

			if (column->rank != rank || !is_wanted(top, column))
				continue;
			shown[i] = is_needed(top, column) || room - label_cells > column->width;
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

/* Times are percentages of the interval, and other sums are rates. */
static void format_counter(const struct top *top, const struct top_column *column,
			   const struct wattr_row *row, char text[LABEL_SHORT_BYTES])
{
	const struct wattr_quantity *quantity = wattr_counter_describe(column->counter);
	uint64_t value = wattr_row_counter(row, column->counter);
	uint64_t span_ns = column_span_ns(top->selected);

	if (quantity->unit == WATTR_UNIT_NS) {
		if ((int)strlen(label_percent(text, value, span_ns)) > column->width)
			snprintf(text, LABEL_SHORT_BYTES, ">%.*s", column->width - 2, "99999999");
		return;
	}
	if (!quantity->is_level)
		value = fmin((double)value * NS_PER_SECOND / (span_ns + 1), INT64_MAX);
	label_quantity(text, value, quantity->unit);
}

static void draw_cell(const struct top *top, const struct top_column *column,
		      const struct wattr_row *row, int y, int x)
{
	uint64_t calls = wattr_row_counter(row, WATTR_CALLS);
	char text[LABEL_SHORT_BYTES] = "-";

	if (column->counter == GRAPH) {
		draw_graph(top, row, y, x);
		return;
	}
	if (column->counter == OWNER) {
		top_text_put(y, x, "%.*s", column->width, label_owner(wattr_row_uid(row)));
		return;
	}
	if (column->counter == PERCENTILE && wattr_row_latency(row).count)
		label_quantity(text, percentile_of(percentile_find(column->heading), row),
			       WATTR_UNIT_NS);
	if (column->counter == CPU_PER_CALL && calls)
		label_quantity(text, wattr_row_counter(row, WATTR_CPU_NS) / calls, WATTR_UNIT_NS);
	if (column->counter >= 0 && column_is_counted(top->selected, row, column->counter))
		format_counter(top, column, row, text);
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

/* The finest label says the most, so a path that is too long loses its start. */
static void draw_labels(const struct top *top, const struct wattr_row *row, int y, int x)
{
	const char *text = label_text(top->selected, wattr_row_tag(row));
	int end = text ? COLS - (COLS - x) / 3 : COLS;
	char *path = top_describe_row(top, row);
	const char *from = path;

	while (next_label(from) && x + (from > path) + top_text_width(from) > end)
		from = next_label(from);
	x = top_text_put(y, x, "%s%s", from > path ? top_text_ellipsis() : "", from);
	if (partial_has(top->partial, top->selected, row))
		x = top_text_put(y, x, " (partial)");
	if (text)
		top_text_put(y, x, "  %s", text);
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
		bool is_text = column->counter == GRAPH || column->counter == OWNER;

		if (!shown[i])
			continue;
		if (row)
			draw_cell(top, column, row, y, x);
		else
			top_text_put(y, x, "%*s", is_text ? 0 : column->width, column->heading);
		x += column->width + 1;
	}
	if (row)
		draw_labels(top, row, y, x);
	else
		top_text_put(y, x, "LABELS");
	attrset(A_NORMAL);
}

/* The text of the cursor's row also gets the last line of the page, where more of it fits. */
static bool draw_cursor_text(const struct top *top, int y)
{
	const char *text = NULL;

	if (top->nr_rows)
		text = label_text(top->selected, wattr_row_tag(top->rows[top->cursor]));
	if (text)
		top_text_put(y, 0, "%s", text);
	return text;
}

void top_rows_draw(struct top *top, int y, size_t page)
{
	bool shown[ARRAY_SIZE(columns)] = {};

	if (page > 1 && draw_cursor_text(top, y + (int)page))
		page--;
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
	else if (module_has_flag(top->last, WATTR_HOST_UNTAGGED))
		top_text_put(y, 0,
			     "Nothing that you may see ran.  With sudo, you see the whole host.");
	else
		top_text_put(y, 0, "Nothing tagged ran.  Try 'wattrctl run' or 'wattrctl tag'.");
}
