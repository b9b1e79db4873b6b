// SPDX-License-Identifier: GPL-2.0-or-later
/* The lines around top's rows. */
#include <curses.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "alloc.h"
#include "duration.h"
#include "label.h"
#include "module.h"
#include "option.h"
#include "draw.h"
#include "top.h"
#include "verdict.h"
#include "why.h"

#define HEADER_LINES 3
#define MIN_BAR_CELLS 10

static const struct part {
	enum wattr_figure figure;
	char symbol;
	short colour;
	bool even_if_zero;
} parts[] = {
	{ WATTR_FIGURE_TAGGED_NS, '#', COLOR_GREEN, true },
	{ WATTR_FIGURE_HIDDEN_NS, '=', COLOR_CYAN },
	{ WATTR_FIGURE_HELD_NS, '~', COLOR_BLUE },
	{ WATTR_FIGURE_OVERFLOW_NS, '!', COLOR_RED },
	{ WATTR_FIGURE_UNTAGGED_NS, '+', COLOR_YELLOW, true },
	{ WATTR_FIGURE_IDLE_NS, '.', -1, true },
};

static const char *const help_lines[] = {
	"Up, Down, PgUp, PgDn, Home, End   move",
	"Enter, Right      go down into the row: from a unit to its tenants, queries and processes",
	"Backspace, Left   go back up",
	"w                 why: where the row's time goes, and who makes it wait",
	"t                 the row's processes and threads",
	"Tab               group by the next key",
	"g                 group by keys that you type; none shows whole paths",
	"/                 show only rows that hold a text; Esc shows all again",
	"s                 sort by the next column",
	"p, Space          pause, or go on",
	"q                 quit",
	"",
	"Percentages in the rows are of one CPU; in the header, of the machine.",
	"Each graph shows the last intervals, scaled to its own peak.",
};

static void close_screen(void)
{
	if (!isendwin())
		endwin();
}

void top_screen_open(void)
{
	if (!newterm(NULL, stdout, stdin))
		die("this terminal is unknown; set TERM, or use 'wattrctl watch'");
	atexit(close_screen);
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(50);
	if (!option_may_use_colour() || !has_colors())
		return;
	start_color();
	use_default_colors();
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		init_pair(i + 1, parts[i].colour, -1);
}

/* A terminal of a few lines is better spent on rows. */
static int header_lines(void)
{
	return LINES > 2 * HEADER_LINES ? HEADER_LINES : 0;
}

int top_screen_page(void)
{
	int lines = LINES - header_lines() - 2;

	return lines > 1 ? lines : 1;
}

static void draw_title(const struct top *top)
{
	time_t seconds = wattr_snapshot_figure(top->last, WATTR_FIGURE_TO_NS) / NS_PER_SECOND;
	uint64_t cpus = wattr_snapshot_figure(top->last, WATTR_FIGURE_CPUS);
	char clock[16] = "", interval[DURATION_BYTES];
	struct tm local;
	int x = 0;

	if (localtime_r(&seconds, &local))
		strftime(clock, sizeof(clock), "%T", &local);
	attrset(A_BOLD);
	if (top->paused)
		x = top_text_put(0, x, "PAUSED  ");
	x = top_text_put(0, x, "%s", wattr_snapshot_host(top->last));
	attrset(A_NORMAL);
	top_text_put(0, x, "  %s  every %s  %" PRIu64 " CPU%s  %zu row%s", clock,
		     duration_format(interval, top->interval_ns), cpus, cpus == 1 ? "" : "s",
		     top->nr_rows, top->nr_rows == 1 ? "" : "s");
}

/* Splits @whole among the parts.  Rounding the running sum makes the shares add up. */
static void share_out(const struct wattr_snapshot *diff, int whole, int *shares)
{
	double total = 0, sum = 0;
	int given = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		total += wattr_snapshot_figure(diff, parts[i].figure);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		sum += wattr_snapshot_figure(diff, parts[i].figure);
		shares[i] = (total ? lround(whole * sum / total) : 0) - given;
		given += shares[i];
	}
}

static void draw_machine(const struct wattr_snapshot *diff)
{
	int shares[ARRAY_SIZE(parts)], x = 0;

	share_out(diff, 1000, shares);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		enum wattr_figure figure = parts[i].figure;

		if (!shares[i] && !parts[i].even_if_zero)
			continue;
		attrset(COLOR_PAIR(i + 1));
		x = top_text_put(1, x, "%s%s %.1f%%", x ? "  " : "",
				 wattr_figure_describe(figure)->name, shares[i] / 10.0);
	}
	/* Where the longest usual text ends, so that the bar stands still. */
	x = x < 42 ? 44 : x + 2;
	share_out(diff, COLS - x, shares);
	for (size_t i = 0, fits = COLS - x >= MIN_BAR_CELLS; fits && i < ARRAY_SIZE(parts); i++) {
		mvhline(1, x, parts[i].symbol | COLOR_PAIR(i + 1), shares[i]);
		x += shares[i];
	}
	attrset(A_NORMAL);
}

static void draw_choice(const struct top *top)
{
	char *keys = top_keys(top), *losses = top->selected ? label_losses(top->selected) : NULL;
	int x = 0;

	for (size_t i = 0; i < top->view.nr_where; i++)
		x = top_text_put(2, x, "%s%s%s > ", top->view.where[i].key,
				 label_operator(view_filter_flags(&top->view.where[i])),
				 top->view.where[i].value);
	x = top_text_put(2, x, "%s%s, sorted by %s", *keys ? "by " : "all rows", keys,
			 top->view.sort ? top->view.sort : "cpu");
	if (*top->search)
		x = top_text_put(2, x, ", holding '%s'", top->search);
	attrset(A_BOLD);
	if (losses)
		top_text_put(2, x, "  %s", losses);
	attrset(A_NORMAL);
	free(losses);
	free(keys);
}

static void draw_footer(const struct top *top)
{
	const char *alert = *top->notice ? top->notice : top->trouble;

	if (!alert && !module_has_flag(top->last, WATTR_HOST_ENABLED))
		alert = module_explain(-ESHUTDOWN);
	attrset(alert && !top->prompt ? A_BOLD : A_NORMAL);
	if (top->prompt)
		top_text_put(LINES - 1, 0, "%s%s", top->prompt, top->input);
	else if (alert)
		top_text_put(LINES - 1, 0, "%s", alert);
	else if (top->pane != PANE_ROWS)
		top_text_put(LINES - 1, 0, "%sp pause  Any other key goes back",
			     top->pane == PANE_PROCESSES ? "Up, Down scroll  " : "");
	else if (LINES > 2)
		top_text_put(
			LINES - 1, 0,
			"q quit  ? help  Enter down  Left up  w why  Tab group  / filter  s sort  p pause");
	attrset(A_NORMAL);
	curs_set(top->prompt != NULL);
}

static void draw_why(const struct top *top, int y)
{
	const char *lack = module_explain_lack(top->last, WATTR_HOST_CAUSES);
	/* Two lists of causes share what the heading, the parts and the amounts leave. */
	int most_causes = (LINES - y - 14) / 2;
	struct wattr_snapshot *answer;
	struct verdict verdict;
	struct why_text text;

	if (wattr_snapshot_why(top->watched, top->subject, &answer))
		xcheck(NULL);
	text = why_text_new(answer, most_causes > 2 ? most_causes : 2);
	verdict = verdict_reach(&(struct verdict_evidence){ answer, top->watched, top->subject,
							    top->watcher.saturated_thread });
	attrset(A_BOLD);
	top_text_put(y++, 0, "%s", verdict.text);
	free(verdict.text);
	top_text_put(y++, 0, "Where the time of %s went", top->subject_name);
	attrset(A_NORMAL);
	for (size_t i = 0; i < text.nr_lines && y < LINES - 1; i++)
		top_text_put(y++, 0, "%s", text.lines[i]);
	if (!text.nr_lines)
		top_text_put(y++, 0, "It had no time in this interval.");
	if (lack && y + 1 < LINES - 1)
		top_text_put(y + 1, 0, "%s", lack);
	why_text_free(&text);
	wattr_snapshot_free(answer);
}

void top_screen_draw(struct top *top)
{
	int y = header_lines();

	erase();
	if (y) {
		draw_title(top);
		if (top->selected)
			draw_machine(top->selected);
		draw_choice(top);
	}
	if (top->helping) {
		for (size_t i = 0; i < ARRAY_SIZE(help_lines) && y + 2 < LINES; i++)
			top_text_put(++y, 0, "%s", help_lines[i]);
	} else if (top->pane == PANE_WHY) {
		draw_why(top, y);
	} else if (top->pane == PANE_PROCESSES) {
		top_processes_draw(top, y);
	} else if (top->selected) {
		top_rows_draw(top, y, top_screen_page());
	}
	draw_footer(top);
	refresh();
}
