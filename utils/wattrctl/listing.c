// SPDX-License-Identifier: GPL-2.0-or-later
#include "listing.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "option.h"
#include "suggest.h"

#define LISTING_JSON_VERSION 1

static size_t find_field(const struct field *fields, const char *name)
{
	struct suggestion nearest = { .word = name };

	for (size_t i = 0; fields[i].name; i++) {
		if (!strcasecmp(name, fields[i].name) || !strcasecmp(name, fields[i].key))
			return i;
		suggest_consider(&nearest, fields[i].name);
	}
	die_usage("there is no column '%s'%s", name, suggest_hint(&nearest));
}

void listing_option(struct listing *listing, int option, const char *argument)
{
	struct view *view = &listing->view;

	if (option == VIEW_FORMAT)
		view->format = view_parse_format(argument, FORMAT_CSV);
	else
		view_option(view, option, argument);
	for (size_t i = 0; i < view->nr_columns; i++)
		find_field(listing->fields, view->columns[i]);
}

unsigned int listing_parse(struct listing *listing, int argc, char **argv,
			   void (*help)(const struct listing *))
{
	static const struct option options[] = {
		{ "via", required_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		LISTING_OPTIONS,
		{},
	};
	unsigned int via = 0;
	int option;

	while ((option = next_option(argc, argv, ":ho:", options)) != -1) {
		if (option == 'v')
			via = option_parse_via(optarg);
		else if (option == 'h')
			help(listing);
		else
			listing_option(listing, option, optarg);
	}
	return via;
}

void listing_help(const struct listing *listing)
{
	puts("  -o, --output LIST      the columns; +LIST adds to the usual ones\n"
	     "      --no-headings      only the rows\n"
	     "      --format FORMAT    table, json, csv\n"
	     "  -h, --help             show this help\n"
	     "\n"
	     "Columns:");
	for (const struct field *field = listing->fields; field->name; field++)
		printf("  %-12s %s\n", field->name, field->help);
}

static void choose_fields(struct listing *listing)
{
	const struct view *view = &listing->view;
	bool usual = !view->nr_columns || view->more_columns;

	for (size_t i = 0; usual && listing->fields[i].name; i++)
		if (listing->fields[i].usual || view->format != FORMAT_TABLE)
			*XAPPEND(listing->shown, listing->nr_shown) = i;
	if (usual && view->format != FORMAT_TABLE)
		return;
	for (size_t i = 0; i < view->nr_columns; i++)
		*XAPPEND(listing->shown, listing->nr_shown) =
			find_field(listing->fields, view->columns[i]);
}

void listing_begin(struct listing *listing, const struct wattr_snapshot *snapshot)
{
	const struct view *view = &listing->view;

	listing->json = (struct json_writer){ stdout };
	listing->sheet = (struct sheet){ stdout, view->format, !view->no_headings, snapshot,
					 &listing->json };
	choose_fields(listing);
	for (size_t i = 0; i < listing->nr_shown; i++)
		sheet_add_field(&listing->sheet, listing->fields[listing->shown[i]]);
	if (view->format == FORMAT_JSON) {
		json_begin_object(&listing->json, NULL);
		json_put_u64(&listing->json, "version", LISTING_JSON_VERSION);
		json_begin_array(&listing->json, listing->title);
	}
	sheet_begin(&listing->sheet);
}

void listing_add(struct listing *listing, const struct cell *cells)
{
	struct cell *shown = xcalloc(listing->nr_shown, sizeof(*shown));

	for (size_t i = 0; i < listing->nr_shown; i++)
		shown[i] = cells[listing->shown[i]];
	sheet_add_line(&listing->sheet, shown, NULL);
	free(shown);
}

void listing_end(struct listing *listing)
{
	sheet_end(&listing->sheet);
	if (listing->view.format == FORMAT_JSON) {
		json_end_array(&listing->json);
		json_end_object(&listing->json);
		putchar('\n');
	}
	free(listing->shown);
	view_free(&listing->view);
	/* Remarks on standard error belong below the list. */
	fflush(stdout);
}
