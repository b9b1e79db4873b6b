/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A sheet's column as numbers or as times.  How they are spelled is decided
 * from all the cells together, since "1,234" or "01/02" alone could be either.
 */
#ifndef WATTR_POWER_SPELLING_H
#define WATTR_POWER_SPELLING_H

#include <stdint.h>

#include "sheet.h"

enum decimal_mark {
	DECIMAL_AUTO,
	DECIMAL_POINT,
	DECIMAL_COMMA
};
enum time_format {
	TIME_AUTO,
	TIME_DMY,
	TIME_MDY,
	TIME_DAYS,
	TIME_S,
	TIME_MS,
	TIME_US,
	TIME_NS
};
/* All but the first two are of a running total of energy. */
enum target_unit {
	TARGET_AUTO,
	TARGET_WATTS,
	TARGET_JOULES,
	TARGET_MILLIJOULES,
	TARGET_MICROJOULES,
	TARGET_WATT_HOURS,
	TARGET_KILOWATT_HOURS
};

extern const char *const decimal_mark_names[], *const time_format_names[];
extern const char *const target_unit_names[];

/* The first three hold the enums above; config_set() needs them to be ints. */
struct spelling {
	int decimal_mark, time_format, target_unit;
	enum decimal_mark usual_mark; /* for a column that gives no clue of its own */
};

void spelling_survey(struct spelling *spelling, const struct sheet *sheet);

/* Each returns one value for each row, which the caller frees, or dies.  An empty number is NaN. */
long double *column_numbers(const struct sheet *sheet, size_t column,
			    const struct spelling *spelling);
int64_t *column_times(const struct sheet *sheet, size_t column, const struct spelling *spelling);

/* Whether the cell is a number under either decimal mark. */
bool column_is_number(const char *cell);

#endif
