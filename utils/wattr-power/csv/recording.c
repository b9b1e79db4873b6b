// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "pace.h"
#include "trend.h"

const char *const target_unit_names[] = { "auto",	 "watts", "joules", "millijoules",
					  "microjoules", "wh",	  "kwh",    NULL };

enum {
	TIME_COLUMN,
	TARGET_COLUMN,
	FIRST_INPUT_COLUMN
};

static void convert_cells(struct recording *recording, const struct sheet *sheet,
			  const struct spelling *spelling)
{
	size_t width = sheet->columns - TARGET_COLUMN;
	int64_t *times = column_times(sheet, TIME_COLUMN, spelling);

	recording->count = sheet->rows;
	recording->samples = xcalloc(sheet->rows, sizeof(*recording->samples));
	recording->values = xcalloc(sheet->rows, width * sizeof(*recording->values));
	for (size_t row = 0; row < sheet->rows; row++)
		recording->samples[row] = (struct sample){ times[row], sheet->lines[row],
							   recording->values + row * width };
	free(times);
	for (size_t column = TARGET_COLUMN; column < sheet->columns; column++) {
		long double *numbers = column_numbers(sheet, column, spelling);

		for (size_t row = 0; row < sheet->rows; row++)
			recording->samples[row].values[column - TARGET_COLUMN] =
				(double)numbers[row];
		free(numbers);
	}
}

static void report_missing_values(const struct recording *recording, const struct sheet *sheet,
				  bool needs_target)
{
	for (size_t column = TARGET_COLUMN; column < sheet->columns; column++) {
		bool target = column == TARGET_COLUMN;
		size_t missing = 0, line = 0;

		for (size_t row = 0; row < recording->count; row++) {
			double value = recording->samples[row].values[column - TARGET_COLUMN];

			if ((target ? !is_power(value) : isnan(value)) && !missing++)
				line = sheet->lines[row];
		}
		if (missing == recording->count && (!target || needs_target))
			die("%s: column '%s' holds no %s", sheet->path, sheet->names[column],
			    target ? "number above 0" : "number");
		if (missing && missing < recording->count)
			message("%s:%zu: column '%s' is empty%s, which counts as no reading (%zu in all)",
				sheet->path, line, sheet->names[column],
				target ? " or not above 0" : "", missing);
	}
}

/* Rows with equal times keep the file's order, reversed if the file has the newest first. */
static int compare_samples(const void *left, const void *right, void *newest_first)
{
	const struct sample *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->line < b->line) != *(bool *)newest_first ? -1 : 1;
}

static void sort_samples(struct recording *recording, size_t width, const char *path)
{
	struct sample *samples = recording->samples;
	size_t kept = 0, repeats = 0, line = 0;
	bool newest_first;
	long rises = 0;

	for (size_t i = 1; i < recording->count; i++)
		rises += (samples[i].time_ns > samples[i - 1].time_ns) -
			 (samples[i].time_ns < samples[i - 1].time_ns);
	newest_first = rises < 0;
	qsort_r(samples, recording->count, sizeof(*samples), compare_samples, &newest_first);
	for (size_t i = 0; i < recording->count; i++) {
		if (!kept || samples[i].time_ns != samples[kept - 1].time_ns ||
		    memcmp(samples[i].values, samples[kept - 1].values, width * sizeof(double)))
			samples[kept++] = samples[i];
		else if (!repeats++)
			line = samples[i].line;
	}
	recording->count = kept;
	if (repeats)
		message("%s:%zu: the row repeats another, and is left out (%zu in all)", path, line,
			repeats);
}

static void refuse_running_total(const struct recording *recording, const char *path,
				 const char *target)
{
	struct trend trend = { 0 };

	for (size_t i = 0; i < recording->count; i++)
		trend_add(&trend, recording->samples[i].values[0]);
	if (trend_is_running_total(&trend))
		die("%s: column '%s' keeps rising, so it is a running total of energy and not power; "
		    "add '--target-unit joules' (or millijoules, microjoules, wh, kwh) to use its rate, or '--target-unit watts' if it is power",
		    path, target);
}

/*
 * A total that has not moved gives no reading, and the next rise covers that time too.  Nor does
 * one that has fallen, since nothing tells how much came before it wrapped or was reset.
 */
static void convert_total_to_watts(struct recording *recording, enum target_unit unit)
{
	static const double joules[] = {
		[TARGET_JOULES] = 1,
		[TARGET_MILLIJOULES] = 1e-3,
		[TARGET_MICROJOULES] = 1e-6,
		[TARGET_WATT_HOURS] = 3600,
		[TARGET_KILOWATT_HOURS] = 3.6e6,
	};
	double last = NAN;
	int64_t last_ns = 0;

	for (size_t i = 0; i < recording->count; i++) {
		struct sample *sample = &recording->samples[i];
		double total = sample->values[0];
		double seconds = (double)((long double)sample->time_ns - last_ns) / 1e9;

		sample->values[0] = NAN;
		if (isnan(total) || total == last)
			continue;
		if (total > last && seconds > 0)
			sample->values[0] = (total - last) * joules[unit] / seconds;
		last = total;
		last_ns = sample->time_ns;
	}
}

void recording_read(struct recording *recording, const char *path, const char *time_column,
		    const struct shape *shape, bool needs_target, struct spelling spelling)
{
	size_t columns = FIRST_INPUT_COLUMN + shape->inputs.count;
	const char **names = xcalloc(columns, sizeof(*names));
	struct sheet sheet;

	names[TIME_COLUMN] = time_column;
	names[TARGET_COLUMN] = shape->target;
	for (size_t i = 0; i < shape->inputs.count; i++)
		names[FIRST_INPUT_COLUMN + i] = shape->inputs.items[i];
	sheet_read(&sheet, path, names, columns, needs_target ? SIZE_MAX : TARGET_COLUMN);
	if (!sheet.rows)
		die("%s has no rows below its header", path);
	spelling_survey(&spelling, &sheet);
	convert_cells(recording, &sheet, &spelling);
	report_missing_values(recording, &sheet, needs_target);
	sheet_free(&sheet);
	free(names);
	sort_samples(recording, columns - TARGET_COLUMN, path);
	recording->step_ns = pace_find_step(recording, path);
	if (spelling.target_unit == TARGET_AUTO)
		refuse_running_total(recording, path, shape->target);
	else if (spelling.target_unit != TARGET_WATTS)
		convert_total_to_watts(recording, spelling.target_unit);
}

void recording_free(struct recording *recording)
{
	free(recording->samples);
	free(recording->values);
}
