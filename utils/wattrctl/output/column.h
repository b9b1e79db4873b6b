/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The columns of a view, for tables and CSV. */
#ifndef WATTRCTL_COLUMN_H
#define WATTRCTL_COLUMN_H

#include "percentile.h"
#include "suggest.h"
#include "view.h"

enum column_kind {
	COLUMN_COUNTER,
	COLUMN_PERCENT,
	COLUMN_OWN,
	COLUMN_PER_CALL,
	COLUMN_PERCENTILE,
	COLUMN_LABELS,
	COLUMN_LABEL_TEXT,
	COLUMN_KEY,
	COLUMN_HOST,
	COLUMN_UID,
	COLUMN_OWNER,
	COLUMN_TAG,
	COLUMN_BIRTH,
	COLUMN_OTHER,
	COLUMN_REST,
	COLUMN_PARTIAL,
	COLUMN_UNTAGGED,
	COLUMN_FROM,
	COLUMN_TO,
};

struct column {
	const char *name;
	enum column_kind kind;
	unsigned int counter;
	const char *help;
	const struct percentile *percentile; /* of a COLUMN_PERCENTILE */
};

/* A name that is no other column's, or that the view groups by, is a label's key. */
struct column column_find(const struct view *view, const char *name);

/* Those of -o, or the format's own.  The caller frees the array. */
struct column *column_list(const struct view *view, const struct wattr_snapshot *selected,
			   size_t *count);

/* Whether tables and profiles show a counter without being asked to. */
bool column_in_use(const struct wattr_snapshot *snapshot, unsigned int counter);

/* Whether JSON and CSV have a counter. */
bool column_is_exported(const struct wattr_snapshot *snapshot, unsigned int counter);

/* False if the module did not count it, so that its 0 would mislead.  No format shows that 0. */
bool column_is_measured(const struct wattr_snapshot *snapshot, const struct wattr_row *row,
			unsigned int counter);

/* For tables: also false for the counters that untagged work cannot have. */
bool column_is_counted(const struct wattr_snapshot *snapshot, const struct wattr_row *row,
		       unsigned int counter);

/* Untagged CPU time that is in no row, such as that of interrupts on an idle CPU. */
uint64_t column_unattributed_ns(const struct wattr_snapshot *snapshot);

/* What 100 % of one CPU is. */
uint64_t column_span_ns(const struct wattr_snapshot *snapshot);

/* Whether the column shows a percentile, or a counter as it is or divided by something. */
bool column_is_number(const struct column *column);

/* Whether -o names it. */
bool column_is_chosen(const struct view *view, const char *name);

/* The value of any other column; empty if there is none.  The caller frees it. */
char *column_text(const struct column *column, const struct wattr_snapshot *snapshot,
		  const struct wattr_row *row);

void column_suggest(struct suggestion *suggestion);
void column_help(void);

#endif
