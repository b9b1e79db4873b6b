// SPDX-License-Identifier: GPL-2.0-or-later
#include "sheet.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "cursor.h"
#include "file.h"
#include "suggest.h"
#include "text.h"

#define FILE_LIMIT_MB 1024
#define HEADER_WITHIN_LINES 200
#define ABSENT SIZE_MAX

/* Tools mark a header with '#', and each of several joined files may bring a byte order mark. */
static const char *column_heading(const struct cursor *cursor, size_t field)
{
	const char *text = text_skip_mark(cursor->fields[field]);

	return field ? text : text + strspn(text, "# ");
}

/* Returns how many of the names are in this row. */
static size_t locate_columns(const struct sheet *sheet, const struct cursor *cursor, size_t *places)
{
	size_t found = 0;

	for (size_t c = 0; c < sheet->columns; c++) {
		places[c] = ABSENT;
		for (size_t f = 0; f < cursor->count; f++) {
			bool exact = !strcmp(cursor->fields[f], sheet->names[c]);

			if (exact || (places[c] == ABSENT &&
				      !strcasecmp(column_heading(cursor, f), sheet->names[c])))
				places[c] = f;
			if (exact)
				break;
		}
		found += places[c] != ABSENT;
	}
	return found;
}

/*
 * Chooses the delimiter, and returns the line of the header: the first row with
 * the most of the wanted names.  If no row has any, it is the widest row.
 */
static size_t find_header(struct sheet *sheet, const char *text, size_t *places)
{
	size_t best_found = 0, best_width = 0, line = 0;
	struct cursor cursor;

	for (const char *delimiter = ",;\t| "; *delimiter; delimiter++) {
		cursor_start(&cursor, text, *delimiter);
		while (cursor_next(&cursor) && cursor.line <= HEADER_WITHIN_LINES) {
			size_t found = locate_columns(sheet, &cursor, places);

			/* Titles are full of spaces, so a space must find every name. */
			if (*delimiter == ' ' && found < sheet->columns)
				continue;
			if (found > best_found || (!best_found && cursor.count > best_width)) {
				best_found = found;
				best_width = cursor.count;
				sheet->delimiter = *delimiter;
				line = cursor.line;
			}
		}
		cursor_end(&cursor);
	}
	return line;
}

static bool is_utf8(const struct cursor *cursor)
{
	for (size_t f = 0; f < cursor->count; f++)
		if (!text_is_utf8(cursor->fields[f]))
			return false;
	return true;
}

static void check_header(const struct sheet *sheet, const struct cursor *cursor,
			 const size_t *places, size_t optional)
{
	for (size_t c = 0; c < sheet->columns; c++) {
		struct suggestion nearest = { .word = sheet->names[c] };

		for (size_t f = 0; f < cursor->count; f++) {
			suggest_consider(&nearest, cursor->fields[f]);
			if (f > places[c] && !strcmp(cursor->fields[f], cursor->fields[places[c]]))
				die("%s:%zu: two columns are named '%s'", sheet->path, cursor->line,
				    sheet->names[c]);
		}
		if (places[c] == ABSENT && c != optional && !is_utf8(cursor))
			die("%s:%zu: the header is not UTF-8, and has no column '%s'; save it as CSV in UTF-8",
			    sheet->path, cursor->line, sheet->names[c]);
		if (places[c] == ABSENT && c != optional)
			die("%s:%zu: the header has no column '%s'%s", sheet->path, cursor->line,
			    sheet->names[c], suggest_hint(&nearest));
	}
}

static size_t filled_width(const struct cursor *cursor)
{
	size_t width = cursor->count;

	while (width && !*cursor->fields[width - 1])
		width--;
	return width;
}

static bool is_summary(const char *cell)
{
	return !fnmatch("?(grand )@(total|totals|sum|average|avg|mean|min|max)?(:)", cell,
			FNM_EXTMATCH | FNM_CASEFOLD);
}

/* A comment, a total, or a row in which no wanted cell has a digit, such as one of units. */
static bool is_remark(const struct sheet *sheet, const struct cursor *cursor, const size_t *places)
{
	if (*cursor->fields[0] == '#' && strncmp(cursor->fields[0], "#N/A", 4))
		return true;
	if (places[0] < cursor->count && !strpbrk(cursor->fields[places[0]], "0123456789") &&
	    (is_summary(cursor->fields[0]) || is_summary(cursor->fields[places[0]])))
		return true;
	if (filled_width(cursor) == 1 && isalpha((unsigned char)*cursor->fields[0]))
		return true;
	for (size_t c = 0; c < sheet->columns; c++)
		if (places[c] < cursor->count && strpbrk(cursor->fields[places[c]], "0123456789"))
			return false;
	return true;
}

static void add_row(struct sheet *sheet, const struct cursor *cursor, const size_t *places)
{
	char **cells;

	sheet->cells = xgrow(sheet->cells, sheet->rows, sheet->columns * sizeof(*cells));
	cells = sheet->cells + sheet->rows * sheet->columns;
	for (size_t c = 0; c < sheet->columns; c++)
		if (places[c] != ABSENT)
			cells[c] =
				xstrdup(places[c] < cursor->count ? cursor->fields[places[c]] : "");
	*XAPPEND(sheet->lines, sheet->rows) = cursor->line;
}

static void read_rows(struct sheet *sheet, struct cursor *cursor, size_t *places, size_t optional)
{
	size_t *again = xcalloc(sheet->columns, sizeof(*again)), width = 0, filled = 0;
	size_t wanted = locate_columns(sheet, cursor, places), remarks = 0, remark_line = 0,
	       short_rows = 0, short_line = 0;

	do {
		if (!filled_width(cursor))
			continue;
		/* Files joined end to end repeat the header, maybe in another order. */
		if (locate_columns(sheet, cursor, again) >= wanted) {
			memcpy(places, again, sheet->columns * sizeof(*places));
			check_header(sheet, cursor, places, optional);
			width = cursor->count;
			filled = filled_width(cursor);
		} else if (is_remark(sheet, cursor, places)) {
			if (!remarks++)
				remark_line = cursor->line;
		} else if (filled_width(cursor) > width) {
			die("%s:%zu: %zu cells, but the header has %zu; is there a '%c' inside a value without quotes?",
			    sheet->path, cursor->line, filled_width(cursor), width,
			    sheet->delimiter);
		} else if (cursor->count < filled && !*cursor->at) {
			message("%s:%zu: the last row is cut short, and is left out", sheet->path,
				cursor->line);
		} else {
			if (cursor->count < filled && !short_rows++)
				short_line = cursor->line;
			add_row(sheet, cursor, places);
		}
	} while (cursor_next(cursor));
	if (cursor->line)
		die("%s:%zu: a quote opens here and never closes", sheet->path, cursor->line);
	if (remarks)
		message("%s:%zu: a row that is no sample is left out (%zu in all)", sheet->path,
			remark_line, remarks);
	if (short_rows)
		message("%s:%zu: the row is shorter than the header; its last cells count as empty (%zu in all)",
			sheet->path, short_line, short_rows);
	free(again);
}

void sheet_read(struct sheet *sheet, const char *path, const char *const *names, size_t count,
		size_t optional)
{
	size_t size, line, *places = xcalloc(count, sizeof(*places));
	char *data = file_read(strcmp(path, "-") ? path : "/dev/stdin", (size_t)FILE_LIMIT_MB << 20,
			       &size);
	const char *text;
	struct cursor cursor;

	*sheet = (struct sheet){ .path = path, .names = names, .columns = count };
	if (!data && errno == EFBIG)
		die("%s is over the limit of %d MiB; use a part of it", path, FILE_LIMIT_MB);
	if (!data)
		die("cannot read %s: %m", path);
	if (strlen(data) != size)
		die("%s holds a zero byte, as UTF-16, workbooks and archives do; save it as CSV in UTF-8",
		    path);
	text = text_skip_mark(data);
	line = find_header(sheet, text, places);
	if (!line)
		die("%s has no header row", path);
	cursor_start(&cursor, text, sheet->delimiter);
	while (cursor.line < line && cursor_next(&cursor))
		continue;
	read_rows(sheet, &cursor, places, optional);
	cursor_end(&cursor);
	free(places);
	free(data);
}

void sheet_free(struct sheet *sheet)
{
	for (size_t i = 0; i < sheet->rows * sheet->columns; i++)
		free(sheet->cells[i]);
	free(sheet->cells);
	free(sheet->lines);
}

void sheet_die(const struct sheet *sheet, size_t row, size_t column, const char *cause)
{
	die("%s:%zu: '%.60s' in column '%s' %s", sheet->path, sheet->lines[row],
	    sheet_cell(sheet, row, column), sheet->names[column], cause);
}
