// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "number.h"
#include "spelling.h"

#define DIGITS "0123456789"
#define CELL_BYTES 128
#define MINUS_SIGN "\xe2\x88\x92"

const char *const decimal_mark_names[] = { "auto", "point", "comma", NULL };

static bool is_blank(const char *cell)
{
	static const char *const words[] = { "",	  "-",	     "--",	"?",	 "na",
					     "n/a",	  "#n/a",    "nan",	"-nan",	 "null",
					     "none",	  "inf",     "-inf",	"+inf",	 "\\N",
					     "undefined", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!" };

	for (size_t i = 0; cell && i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(cell, words[i]))
			return true;
	return !cell;
}

/* The length of a thousands separator at @text, or 0. */
static size_t separator_length(const char *text, enum decimal_mark mark)
{
	const char *const separators[] = { mark == DECIMAL_POINT ? "," : ".",
					   " ",
					   "'",
					   "\xc2\xa0",
					   "\xe2\x80\xaf",
					   "\xe2\x80\x99" };

	for (size_t i = 0; i < ARRAY_SIZE(separators); i++) {
		size_t length = strlen(separators[i]);

		if (!strncmp(text, separators[i], length) && strspn(text + length, DIGITS) == 3)
			return length;
	}
	return 0;
}

/* A long double, because it holds a time in nanoseconds exactly. */
static bool parse_cell(const char *cell, enum decimal_mark mark, long double *value)
{
	char plain[CELL_BYTES], *out = plain;
	size_t digits, skip;
	double checked;
	bool grouped;

	if (strlen(cell) >= sizeof(plain))
		return false;
	if (*cell == '-' || *cell == '+') {
		*out++ = *cell++;
	} else if (!strncmp(cell, MINUS_SIGN, strlen(MINUS_SIGN))) {
		*out++ = '-';
		cell += strlen(MINUS_SIGN);
	}
	digits = strspn(cell, DIGITS);
	grouped = digits >= 1 && digits <= 3 && *cell != '0';
	for (;; digits = 3) {
		out = mempcpy(out, cell, digits);
		cell += digits;
		skip = grouped ? separator_length(cell, mark) : 0;
		if (!skip)
			break;
		cell += skip;
	}
	if (strchr(cell, mark == DECIMAL_POINT ? ',' : '.'))
		return false;
	memcpy(out, cell, strlen(cell) + 1);
	if (*out == ',')
		*out = '.';
	if (number_parse_double(plain, &checked))
		return false;
	*value = strtold(plain, NULL);
	return true;
}

bool column_is_number(const char *cell)
{
	long double value;

	return parse_cell(cell, DECIMAL_POINT, &value) || parse_cell(cell, DECIMAL_COMMA, &value);
}

/* Counts 1 for each cell that needs a decimal point, and -1 for each that needs a comma. */
static long column_vote(const struct sheet *sheet, size_t column)
{
	long double value;
	long vote = 0;

	for (size_t row = 0; row < sheet->rows; row++) {
		const char *cell = sheet_cell(sheet, row, column);

		if (cell && strpbrk(cell, ".,"))
			vote += parse_cell(cell, DECIMAL_POINT, &value) -
				parse_cell(cell, DECIMAL_COMMA, &value);
	}
	return vote;
}

static enum decimal_mark mark_from_vote(long vote, enum decimal_mark otherwise)
{
	if (!vote)
		return otherwise;
	return vote > 0 ? DECIMAL_POINT : DECIMAL_COMMA;
}

void spelling_survey(struct spelling *spelling, const struct sheet *sheet)
{
	long vote = 0;

	for (size_t column = 0; column < sheet->columns; column++)
		vote += column_vote(sheet, column);
	spelling->usual_mark = mark_from_vote(vote, DECIMAL_AUTO);
}

static long double cell_number(const struct sheet *sheet, size_t row, size_t column,
			       enum decimal_mark mark)
{
	const char *cell = sheet_cell(sheet, row, column);
	long double value;

	if (is_blank(cell))
		return NAN;
	if (parse_cell(cell, mark, &value))
		return value;
	sheet_die(sheet, row, column,
		  column_is_number(cell) ? "has another decimal mark than the rest" :
					   "is not a number");
}

/*
 * For a file in which every mark is ambiguous, as in "1.234".  If every cell has the mark,
 * a wrong guess only changes the column's unit; otherwise it would mix two units.
 */
static enum decimal_mark resolve_ambiguous_mark(const struct sheet *sheet, size_t column)
{
	/* A point is likely to group thousands only in a file separated by semicolons. */
	const char *marks = sheet->delimiter == ';' ? ".," : ",";
	size_t first = 0, marked = 0, plain = 0;
	const char *cell;

	for (size_t row = sheet->rows; row--;) {
		cell = sheet_cell(sheet, row, column);
		if (is_blank(cell) || !column_is_number(cell))
			continue;
		if (strpbrk(cell, marks)) {
			first = row;
			marked++;
		} else {
			plain++;
		}
	}
	if (!marked)
		return DECIMAL_POINT;
	if (plain)
		sheet_die(
			sheet, first, column,
			"could have a decimal mark or a thousands separator; give --decimal point or --decimal comma");
	cell = sheet_cell(sheet, first, column);
	message("%s:%zu: '%s' in column '%s' is taken to have a decimal mark; --decimal %s says otherwise",
		sheet->path, sheet->lines[first], cell, sheet->names[column],
		strchr(cell, ',') ? "point" : "comma");
	return strchr(cell, ',') ? DECIMAL_COMMA : DECIMAL_POINT;
}

long double *column_numbers(const struct sheet *sheet, size_t column,
			    const struct spelling *spelling)
{
	enum decimal_mark mark = spelling->decimal_mark;
	long double *values = xcalloc(sheet->rows, sizeof(*values));

	if (mark == DECIMAL_AUTO)
		mark = mark_from_vote(column_vote(sheet, column), spelling->usual_mark);
	if (mark == DECIMAL_AUTO)
		mark = resolve_ambiguous_mark(sheet, column);
	for (size_t row = 0; row < sheet->rows; row++)
		values[row] = cell_number(sheet, row, column, mark);
	return values;
}
