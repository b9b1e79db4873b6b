/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A list of threads, budgets or limits, as a table, JSON or CSV. */
#ifndef WATTRCTL_LISTING_H
#define WATTRCTL_LISTING_H

#include "view.h"

enum field_kind {
	FIELD_TEXT,
	FIELD_COUNT,
	FIELD_NS,
	FIELD_REAL,
	FIELD_FLAG,
	FIELD_OWNER,
	FIELD_TAG,
	FIELD_LABELS, /* of a tag */
};

struct field {
	const char *name; /* for -o and the table; NULL ends the list */
	const char *key;  /* for JSON and CSV */
	enum field_kind kind;
	bool usual; /* in the table without -o */
	const char *help;
};

struct cell {
	const char *text;
	uint64_t number;
	double real;
	bool missing;
};

/* Of a view, a listing heeds only these options. */
/* clang-format off */
#define LISTING_OPTIONS \
	{ "output", required_argument, NULL, 'o' }, \
	{ "no-headings", no_argument, NULL, VIEW_NO_HEADINGS }, \
	{ "format", required_argument, NULL, VIEW_FORMAT }
/* clang-format on */

struct listing {
	const char *title; /* the JSON key of the list */
	const struct field *fields;
	struct view view;

	const struct wattr_snapshot *snapshot;
	struct libscols_table *table;
	size_t *shown;
	size_t nr_shown;
	size_t lines;
};

/* Returns false if @option is not one of LISTING_OPTIONS. */
bool listing_option(struct listing *listing, int option, const char *argument);

/* Reads the options of a command that has only those, --via and --help.  Returns the channel. */
unsigned int listing_parse(struct listing *listing, int argc, char **argv,
			   void (*help)(const struct listing *));

/* The end of a command's --help. */
void listing_help(const struct listing *listing);

void listing_begin(struct listing *listing, const struct wattr_snapshot *snapshot);

/* One cell for each field. */
void listing_add(struct listing *listing, const struct cell *cells);

/* Also frees what the listing holds. */
void listing_end(struct listing *listing);

#endif
