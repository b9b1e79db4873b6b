/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What top shows, apart from how it is drawn. */
#ifndef WATTRCTL_TOP_H
#define WATTRCTL_TOP_H

#include "partial.h"
#include "view.h"
#include "watcher.h"

#define TOP_GRAPH_INTERVALS 12
#define TOP_TEXT_BYTES 256

/* One interval. */
struct top_past {
	struct wattr_snapshot *diff; /* NULL once it is old, if it is large */
	struct top_point *points;    /* of the present view's first rows, by identity */
	size_t nr_points;
};

/* The view as it was before a step down. */
struct top_level {
	char *by;
	size_t nr_where;
	uint64_t cursor_identity;
};

/* What takes the place of the rows. */
enum top_pane {
	PANE_ROWS,
	PANE_WHY,
	PANE_PROCESSES,
};

struct top {
	struct view view;
	unsigned int flags; /* for wattr_snapshot_take() */
	int64_t interval_ns;
	int64_t due_ns; /* the end of this interval, on CLOCK_MONOTONIC */
	bool paused;
	char search[TOP_TEXT_BYTES];
	char notice[TOP_TEXT_BYTES]; /* until the next key */
	const char *trouble;	     /* why there is no new interval, or NULL */

	struct wattr_snapshot *before, *last;	   /* the ends of the newest interval */
	struct top_past past[TOP_GRAPH_INTERVALS]; /* the newest first */
	struct top_level *levels;
	size_t nr_levels;

	struct wattr_snapshot *selected; /* NULL before the first interval */
	const struct wattr_row **rows;	 /* those of it that match the search */
	size_t nr_rows;
	struct span interval;	   /* the newest diff, which it does not own, and what that lost */
	struct wattr_query *query; /* that made @selected */
	struct partial *partial;   /* for @selected */
	size_t cursor;
	uint64_t cursor_identity; /* 0 while the cursor stays on the first row */
	size_t scroll;

	const char *prompt; /* not NULL while a line is being typed */
	char input[TOP_TEXT_BYTES];
	bool helping;

	enum top_pane pane;
	struct wattr_query *subject; /* the work that another pane than the rows' is about */
	char subject_name[TOP_TEXT_BYTES];
	struct watcher watcher;
	struct wattr_snapshot *watched; /* the last interval, with what the watcher has added */
	struct tasks tasks;
	struct top_process *processes;
	size_t nr_processes;
	long first_line;
};

/* model.c */

/* Ends an interval. */
void top_sample(struct top *top);

/* Brings the pane of a subject up to date. */
void top_update_pane(struct top *top);

/* After a change of the view or the search. */
void top_refresh(struct top *top);

void top_move(struct top *top, long rows);

/* CPUs that a row used @age intervals ago, or a negative number if that is not known. */
double top_past_cpus(const struct top *top, const struct wattr_row *row, size_t age);

/* What the column LABELS says of a row.  The caller frees it. */
char *top_describe_row(const struct top *top, const struct wattr_row *row);

void top_free(struct top *top);

/* keys.c: grouping and drilling */

/* "tenant,query", or "".  The caller frees it. */
char *top_keys(const struct top *top);

/* Groups by a list of keys, or by none; or leaves a notice. */
void top_group(struct top *top, const char *list);

/* Opens on units, or else on containers, if the host has any. */
void top_group_by_default(struct top *top);

void top_group_by_next_key(struct top *top);
void top_drill_down(struct top *top);
void top_drill_up(struct top *top);

/* Shows why the row under the cursor is slow, or its processes, until top_close_pane(). */
void top_open_pane(struct top *top, enum top_pane pane);
void top_close_pane(struct top *top);

/* processes.c */

/* Reads the subject's threads again. */
void top_processes_update(struct top *top);
void top_processes_draw(struct top *top, int y);
void top_processes_free(struct top *top);

/* rows.c */

/* Draws the headings at line @y, and up to @page rows below them. */
void top_rows_draw(struct top *top, int y, size_t page);

void top_rows_sort_by_next(struct top *top);

/* screen.c */

void top_screen_open(void);
void top_screen_draw(struct top *top);

/* How many rows fit. */
int top_screen_page(void);

#endif
