/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options, columns and help that the lists of threads, budgets and limits share. */
#ifndef WATTRCTL_LISTING_H
#define WATTRCTL_LISTING_H

#include "sheet.h"

/* Of a view, a listing heeds only these options. */
/* clang-format off */
#define LISTING_OPTIONS \
	{ "output", required_argument, NULL, 'o' }, \
	{ "no-headings", no_argument, NULL, VIEW_NO_HEADINGS }, \
	{ "format", required_argument, NULL, VIEW_FORMAT }
/* clang-format on */

struct listing {
	const char *title;	    /* the JSON key of the list */
	const struct field *fields; /* ends with one that has no name */
	struct view view;

	struct sheet sheet;
	struct json_writer json;
	size_t *shown; /* for each of the sheet's fields, its index in @fields */
	size_t nr_shown;
};

/* For one of LISTING_OPTIONS, or --where. */
void listing_option(struct listing *listing, int option, const char *argument);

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
