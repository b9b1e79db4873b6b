/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lines of cells under headings, written as a table, as CSV, or as JSON objects.
 * Every list that wattrctl prints goes through here, so users' text is made safe
 * in one place.
 *
 *	struct sheet sheet = { stdout, FORMAT_CSV, .headings = true };
 *
 *	sheet_add_field(&sheet, field);		for each column
 *	sheet_begin(&sheet);
 *	sheet_add_line(&sheet, cells, NULL);	for each line
 *	sheet_end(&sheet);
 */
#ifndef WATTRCTL_SHEET_H
#define WATTRCTL_SHEET_H

#include "view.h"

enum field_kind {
	FIELD_TEXT,    /* cell.text */
	FIELD_TREE,    /* cell.text, indented in a table below the line's parent */
	FIELD_PERCENT, /* cell.text, which holds a number */
	FIELD_REAL,    /* cell.real */
	/* The others are in cell.number. */
	FIELD_COUNT,	/* exact in a table too */
	FIELD_NS,	/* "1.20 s" in a table */
	FIELD_QUANTITY, /* likewise, in the field's unit */
	FIELD_FLAG,
	FIELD_OWNER,
	FIELD_TAG,
	FIELD_LABELS, /* the path of a tag */
};

struct field {
	const char *name; /* for -o and the table */
	const char *key;  /* for JSON and CSV */
	enum field_kind kind;
	bool usual; /* in a listing's table without -o */
	const char *help;
	enum wattr_unit unit; /* of a FIELD_QUANTITY */
};

struct cell {
	const char *text;
	uint64_t number;
	double real;
	bool missing;
};

struct sheet {
	FILE *out;
	enum view_format format; /* FORMAT_TABLE, FORMAT_CSV or FORMAT_JSON */
	bool headings;
	const struct wattr_snapshot *snapshot; /* has the names for FIELD_LABELS */
	struct json_writer *json;	       /* for FORMAT_JSON: inside an array */

	/* The rest starts as zeros. */
	struct field *fields;
	size_t nr_fields;
	struct libscols_table *table;
};

/* The field's texts must last until sheet_begin(), and for JSON until sheet_end(). */
void sheet_add_field(struct sheet *sheet, struct field field);

void sheet_begin(struct sheet *sheet);

/* One cell for each field.  In a table, returns the line, which can be a later one's @parent. */
struct libscols_line *sheet_add_line(struct sheet *sheet, const struct cell *cells,
				     struct libscols_line *parent);

/* Prints a table, with its headings even if it has no lines, and frees what the sheet holds. */
void sheet_end(struct sheet *sheet);

#endif
