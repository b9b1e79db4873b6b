// SPDX-License-Identifier: GPL-2.0-or-later
#include "listing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "label.h"
#include "option.h"
#include "suggest.h"
#include "table.h"
#include "text.h"
#include "writer.h"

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

bool listing_option(struct listing *listing, int option, const char *argument)
{
	struct view *view = &listing->view;

	if (option == VIEW_FORMAT)
		view->format = view_parse_format(argument, FORMAT_CSV);
	else if (!view_option(view, option, argument))
		return false;
	for (size_t i = 0; i < view->nr_columns; i++)
		find_field(listing->fields, view->columns[i]);
	return true;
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

	while ((option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1) {
		if (option == 'v')
			via = option_parse_via(optarg);
		else if (option == 'h')
			help(listing);
		else if (!listing_option(listing, option, optarg))
			die_option(option, argv, options);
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

static bool is_number(const struct field *field)
{
	return field->kind == FIELD_COUNT || field->kind == FIELD_NS || field->kind == FIELD_REAL;
}

void listing_begin(struct listing *listing, const struct wattr_snapshot *snapshot)
{
	const struct view *view = &listing->view;

	listing->snapshot = snapshot;
	choose_fields(listing);
	if (view->format == FORMAT_JSON)
		printf("{\"version\": %d, \"%s\": [", LISTING_JSON_VERSION, listing->title);
	else if (view->format == FORMAT_TABLE)
		listing->table = table_new(stdout, !view->no_headings);

	for (size_t i = 0; i < listing->nr_shown; i++) {
		const struct field *field = &listing->fields[listing->shown[i]];

		if (listing->table)
			table_add_column(listing->table, field->name,
					 is_number(field) ? SCOLS_FL_RIGHT : 0);
		else if (view->format == FORMAT_CSV && !view->no_headings)
			printf("%s%c", field->key, i + 1 < listing->nr_shown ? ',' : '\n');
	}
}

static bool is_missing(const struct field *field, const struct cell *cell)
{
	return cell->missing || (field->kind == FIELD_OWNER && cell->number == WATTR_UID_ANY);
}

static char *exact_text(const struct listing *listing, const struct field *field,
			const struct cell *cell)
{
	char number[LABEL_SHORT_BYTES];

	if (is_missing(field, cell))
		return xstrdup("");
	switch (field->kind) {
	case FIELD_TEXT:
		return xstrdup(cell->text);
	case FIELD_REAL:
		return xasprintf("%.15g", cell->real);
	case FIELD_FLAG:
		return xstrdup(cell->number ? "true" : "false");
	case FIELD_TAG:
		return xstrdup(label_number(number, cell->number));
	case FIELD_LABELS:
		return label_path(listing->snapshot, cell->number);
	default:
		return xasprintf("%" PRIu64, cell->number);
	}
}

static char *readable_text(const struct listing *listing, const struct field *field,
			   const struct cell *cell)
{
	char text[LABEL_SHORT_BYTES];

	if (cell->missing)
		return xstrdup("");
	switch (field->kind) {
	case FIELD_NS:
		return xstrdup(label_quantity(text, cell->number, WATTR_UNIT_NS));
	case FIELD_REAL:
		return xasprintf(cell->real < 100 ? "%.3g" : "%.0f", cell->real);
	case FIELD_FLAG:
		return xstrdup(cell->number ? "yes" : "no");
	case FIELD_OWNER:
		return xstrdup(cell->number == WATTR_UID_ANY ? "(all)" : label_owner(cell->number));
	default:
		return exact_text(listing, field, cell);
	}
}

static void write_json_value(const struct listing *listing, const struct field *field,
			     const struct cell *cell, const char *text)
{
	if (is_missing(field, cell))
		fputs("null", stdout);
	else if (field->kind == FIELD_LABELS)
		write_json_labels(listing->snapshot, cell->number, stdout);
	else if (field->kind == FIELD_TEXT || field->kind == FIELD_TAG)
		text_write_json(stdout, text);
	else
		fputs(text, stdout);
}

void listing_add(struct listing *listing, const struct cell *cells)
{
	struct libscols_line *line =
		listing->table ? xcheck(scols_table_new_line(listing->table, NULL)) : NULL;
	bool json = listing->view.format == FORMAT_JSON;

	if (json)
		fputs(listing->lines++ ? ",\n  {" : "\n  {", stdout);
	for (size_t i = 0; i < listing->nr_shown; i++) {
		const struct field *field = &listing->fields[listing->shown[i]];
		const struct cell *cell = &cells[listing->shown[i]];
		char *text = (line ? readable_text : exact_text)(listing, field, cell);
		bool last = i + 1 == listing->nr_shown;

		if (line) {
			table_set(line, i, text);
		} else if (json) {
			printf("\"%s\": ", field->key);
			write_json_value(listing, field, cell, text);
			fputs(last ? "}" : ", ", stdout);
		} else {
			text_write_csv(stdout, text);
			putchar(last ? '\n' : ',');
		}
		free(text);
	}
}

void listing_end(struct listing *listing)
{
	if (listing->table)
		table_finish(listing->table);
	else if (listing->view.format == FORMAT_JSON)
		puts("]}");
	free(listing->shown);
	view_free(&listing->view);
	/* Remarks on standard error belong below the list. */
	fflush(stdout);
}
