// SPDX-License-Identifier: GPL-2.0-or-later
#include "sheet.h"

#include <ctype.h>
#include <libsmartcols/libsmartcols.h>
#include <stdlib.h>

#include "alloc.h"
#include "label.h"
#include "number.h"
#include "text.h"
#include "too-large.h"

void sheet_add_field(struct sheet *sheet, struct field field)
{
	*XAPPEND(sheet->fields, sheet->nr_fields) = field;
}

static int table_column_flags(enum field_kind kind)
{
	switch (kind) {
	case FIELD_TREE:
		return SCOLS_FL_TREE;
	case FIELD_PERCENT:
	case FIELD_REAL:
	case FIELD_COUNT:
	case FIELD_NS:
	case FIELD_QUANTITY:
		return SCOLS_FL_RIGHT;
	default:
		return 0;
	}
}

static void begin_table(struct sheet *sheet)
{
	struct libscols_table *table = xcheck(scols_new_table());

	scols_table_set_stream(table, sheet->out);
	scols_table_enable_noheadings(table, !sheet->headings);
	scols_table_set_column_separator(table, "  ");
	/* On a terminal the library would cut labels short, or drop columns. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	/* It would escape our escapes.  In other locales it knows better what can be printed. */
	scols_table_enable_noencoding(table, text_locale_is_utf8());

	for (size_t i = 0; i < sheet->nr_fields; i++) {
		const struct field *field = &sheet->fields[i];
		char *heading = xstrdup(field->name);

		for (char *at = heading; *at; at++)
			*at = toupper((unsigned char)*at);
		xcheck(scols_table_new_column(table, heading, 0, table_column_flags(field->kind)));
		free(heading);
	}
	sheet->table = table;
}

void sheet_begin(struct sheet *sheet)
{
	if (sheet->format == FORMAT_TABLE)
		begin_table(sheet);
	if (sheet->format != FORMAT_CSV || !sheet->headings)
		return;
	for (size_t i = 0; i < sheet->nr_fields; i++)
		fprintf(sheet->out, "%s%c", sheet->fields[i].key,
			i + 1 < sheet->nr_fields ? ',' : '\n');
}

static bool is_missing(const struct field *field, const struct cell *cell)
{
	return cell->missing || (field->kind == FIELD_OWNER && cell->number == WATTR_UID_ANY);
}

/* As programs read it.  The caller frees it. */
static char *exact_text(const struct sheet *sheet, const struct field *field,
			const struct cell *cell)
{
	char tag[LABEL_SHORT_BYTES], number[NUMBER_BYTES];

	if (is_missing(field, cell))
		return xstrdup("");
	switch (field->kind) {
	case FIELD_TEXT:
	case FIELD_TREE:
	case FIELD_PERCENT:
		return xstrdup(cell->text);
	case FIELD_REAL:
		return xasprintf("%.15g", cell->real);
	case FIELD_FLAG:
		return xstrdup(cell->number ? "true" : "false");
	case FIELD_TAG:
		return xstrdup(label_number(tag, cell->number));
	case FIELD_LABELS:
		return label_path(sheet->snapshot, cell->number);
	default:
		return xstrdup(number_format_u64(number, cell->number));
	}
}

/* As people read it.  The caller frees it. */
static char *readable_text(const struct sheet *sheet, const struct field *field,
			   const struct cell *cell)
{
	char text[LABEL_SHORT_BYTES];

	if (cell->missing)
		return xstrdup("");
	switch (field->kind) {
	case FIELD_NS:
		return xstrdup(label_quantity(text, cell->number, WATTR_UNIT_NS));
	case FIELD_QUANTITY:
		return xstrdup(too_large_quantity(text, cell->number, field->unit));
	case FIELD_REAL:
		return xasprintf(cell->real < 100 ? "%.3g" : "%.0f", cell->real);
	case FIELD_FLAG:
		return xstrdup(cell->number ? "yes" : "no");
	case FIELD_OWNER:
		return xstrdup(cell->number == WATTR_UID_ANY ? "(all)" : label_owner(cell->number));
	default:
		return exact_text(sheet, field, cell);
	}
}

static struct libscols_line *add_table_line(struct sheet *sheet, const struct cell *cells,
					    struct libscols_line *parent)
{
	struct libscols_line *line = xcheck(scols_table_new_line(sheet->table, parent));
	bool escape = text_locale_is_utf8();

	for (size_t i = 0; i < sheet->nr_fields; i++) {
		char *text = readable_text(sheet, &sheet->fields[i], &cells[i]);
		/* So that awk finds every field on every line. */
		const char *shown = *text ? text : "-";

		scols_line_refer_data(line, i, escape ? text_terminal(shown) : xstrdup(shown));
		free(text);
	}
	return line;
}

static void write_csv_line(struct sheet *sheet, const struct cell *cells)
{
	for (size_t i = 0; i < sheet->nr_fields; i++) {
		char *text = exact_text(sheet, &sheet->fields[i], &cells[i]);

		/* Readers skip an empty line. */
		if (!*text && sheet->nr_fields == 1)
			fputs("\"\"", sheet->out);
		else
			text_write_csv(sheet->out, text);
		putc(i + 1 < sheet->nr_fields ? ',' : '\n', sheet->out);
		free(text);
	}
}

static void write_json_line(struct sheet *sheet, const struct cell *cells)
{
	struct json_writer *json = sheet->json;

	json_break_line(json);
	json_begin_object(json, NULL);
	for (size_t i = 0; i < sheet->nr_fields; i++) {
		const struct field *field = &sheet->fields[i];
		char *text = exact_text(sheet, field, &cells[i]);

		if (is_missing(field, &cells[i]))
			json_put_null(json, field->key);
		else if (field->kind == FIELD_LABELS)
			label_write_json(json, field->key, sheet->snapshot, cells[i].number);
		else if (field->kind == FIELD_TEXT || field->kind == FIELD_TREE ||
			 field->kind == FIELD_TAG)
			json_put_text(json, field->key, text);
		else
			json_put_literal(json, field->key, text);
		free(text);
	}
	json_end_object(json);
}

struct libscols_line *sheet_add_line(struct sheet *sheet, const struct cell *cells,
				     struct libscols_line *parent)
{
	if (sheet->format == FORMAT_TABLE)
		return add_table_line(sheet, cells, parent);
	if (sheet->format == FORMAT_CSV)
		write_csv_line(sheet, cells);
	else
		write_json_line(sheet, cells);
	return NULL;
}

/* libsmartcols prints nothing at all for a table without lines. */
static void print_headings_alone(const struct sheet *sheet)
{
	for (size_t i = 0; i < sheet->nr_fields; i++) {
		struct libscols_cell *heading =
			scols_column_get_header(scols_table_get_column(sheet->table, i));

		fprintf(sheet->out, "%s%s", scols_cell_get_data(heading),
			i + 1 < sheet->nr_fields ? "  " : "\n");
	}
}

void sheet_end(struct sheet *sheet)
{
	if (sheet->table && scols_table_get_nlines(sheet->table))
		scols_print_table(sheet->table);
	else if (sheet->table && sheet->headings)
		print_headings_alone(sheet);
	scols_unref_table(sheet->table);
	free(sheet->fields);
}
