// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "duration.h"
#include "spelling.h"
#include "timestamp.h"

/* Spreadsheets count days from 1899-12-30. */
#define DAY_OF_1970 25569
#define DAY_OF_2100 73051

const char *const time_format_names[] = {
	"auto", "dmy", "mdy", "days", "s", "ms", "us", "ns", NULL
};

/* Whether a date and time are written as one number, such as 20261225151000. */
static bool is_compact(const char *cell)
{
	return strlen(cell) == 14 && !fnmatch("20[0-9][0-9][01]+([0-9])", cell, FNM_EXTMATCH);
}

/* One unit for the whole column, by the size that Unix time has in each. */
static enum time_format guess_unit(const struct sheet *sheet, const long double *values)
{
	long double least = INFINITY, most = 0;

	for (size_t row = 0; row < sheet->rows; row++) {
		least = fminl(least, values[row]);
		most = fmaxl(most, values[row]);
	}
	/* Read as seconds, these times would mean over 200 samples a second. */
	if (least > DAY_OF_1970 && most < DAY_OF_2100 && (most - least) * 200 < sheet->rows) {
		message("%s: the times are taken as a spreadsheet's days; --time-format s says otherwise",
			sheet->path);
		return TIME_DAYS;
	}
	if (most < 9e9)
		return TIME_S;
	if (most < 9e12)
		return TIME_MS;
	return most < 9e15 ? TIME_US : TIME_NS;
}

static void read_counts(const struct sheet *sheet, size_t column, const struct spelling *spelling,
			int64_t *times)
{
	static const int64_t unit_ns[] = {
		[TIME_DAYS] = NS_PER_DAY, NS_PER_SECOND, NS_PER_MS, NS_PER_US, 1
	};
	long double *values = column_numbers(sheet, column, spelling);
	enum time_format unit = spelling->time_format;

	if (unit < TIME_DAYS)
		unit = guess_unit(sheet, values);
	for (size_t row = 0; row < sheet->rows; row++) {
		long double ns =
			(values[row] - (unit == TIME_DAYS ? DAY_OF_1970 : 0)) * unit_ns[unit];

		if (!(ns > -1e17 && ns < 9e18))
			sheet_die(sheet, row, column, "is not a time");
		/* A spreadsheet keeps milliseconds; the digits beyond are noise. */
		times[row] =
			unit == TIME_DAYS ? llroundl(ns / NS_PER_MS) * NS_PER_MS : llroundl(ns);
	}
	free(values);
}

static int parse_date(const char *cell, unsigned int order, const int64_t *before, int64_t *ns)
{
	char whole[96];
	int error;

	if (is_compact(cell)) {
		snprintf(whole, sizeof(whole), "%.8sT%s", cell, cell + 8);
		return timestamp_parse(whole, 0, ns);
	}
	if (fnmatch("?([0-9])[0-9]:*", cell, FNM_EXTMATCH))
		return column_is_number(cell) ? -EINVAL : timestamp_parse(cell, order, ns);
	/* A time of day alone belongs to whichever day is nearest the row before. */
	snprintf(whole, sizeof(whole), "1970-01-02 %s", cell);
	error = timestamp_parse(whole, 0, ns);
	if (!error && before)
		*ns += llround((double)(*before - *ns) / NS_PER_DAY) * NS_PER_DAY;
	return error;
}

/* Returns how many rows fit @order before one does not, and the time that they span. */
static size_t try_dates(const struct sheet *sheet, size_t column, unsigned int order,
			int64_t *times, int64_t *span_ns)
{
	int64_t first = INT64_MAX, last = 0;
	size_t row;

	for (row = 0; row < sheet->rows; row++) {
		if (parse_date(sheet_cell(sheet, row, column), order, row ? &times[row - 1] : NULL,
			       &times[row]) ||
		    times[row] < 0)
			break;
		first = MIN(first, times[row]);
		last = MAX(last, times[row]);
	}
	*span_ns = last - first;
	return row;
}

static void read_dates(const struct sheet *sheet, size_t column, enum time_format format,
		       int64_t *times)
{
	size_t bytes = sheet->rows * sizeof(*times), dmy_rows = 0, mdy_rows = 0;
	int64_t *mdy = xcalloc(bytes, 1), dmy_span = 0, mdy_span = 0;
	bool month_first;

	if (format != TIME_MDY)
		dmy_rows = try_dates(sheet, column, TIMESTAMP_DAY_FIRST, times, &dmy_span);
	if (format != TIME_DMY)
		mdy_rows = try_dates(sheet, column, TIMESTAMP_MONTH_FIRST, mdy, &mdy_span);
	if (MAX(dmy_rows, mdy_rows) < sheet->rows)
		sheet_die(
			sheet, MAX(dmy_rows, mdy_rows), column,
			"is not a time like the others; write 2026-12-25 03:10:00, or seconds since 1970");
	/* If both orders fit, take the one that makes the recording shorter. */
	month_first = dmy_rows == mdy_rows ? mdy_span < dmy_span : mdy_rows > dmy_rows;
	if (dmy_rows == mdy_rows && memcmp(times, mdy, bytes))
		message("%s:%zu: dates such as '%s' are taken as %s first; --time-format %s says otherwise",
			sheet->path, sheet->lines[0], sheet_cell(sheet, 0, column),
			month_first ? "month" : "day", month_first ? "dmy" : "mdy");
	if (month_first)
		memcpy(times, mdy, bytes);
	free(mdy);
}

int64_t *column_times(const struct sheet *sheet, size_t column, const struct spelling *spelling)
{
	int64_t *times = xcalloc(sheet->rows, sizeof(*times));
	const char *first = sheet_cell(sheet, 0, column);

	if (spelling->time_format >= TIME_DAYS || (column_is_number(first) && !is_compact(first)))
		read_counts(sheet, column, spelling, times);
	else
		read_dates(sheet, column, spelling->time_format, times);
	return times;
}
