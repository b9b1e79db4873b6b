/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the charts can show: the five states of a thread, and power. */
#ifndef WATTR_PAGE_MEASURE_H
#define WATTR_PAGE_MEASURE_H

#include <wattr.h>

enum measure {
	MEASURE_CPU,
	MEASURE_WAIT,
	MEASURE_IO,
	MEASURE_BLOCKED,
	MEASURE_THROTTLED,
	MEASURE_POWER,
	NR_MEASURES
};

#define NR_STATES MEASURE_POWER

unsigned int measure_counter(enum measure measure);

/* Its counter's key, such as "runqueue_ns". */
const char *measure_key(enum measure measure);

/* Takes a counter's key or name.  Returns the measure, or -ENOENT. */
int measure_find(const char *word);

/* A row's counter, except that blocked time leaves out I/O, so that no two states overlap. */
uint64_t measure_row_value(const struct wattr_row *row, unsigned int counter);

/* The same for each measure, from all of a row's counters. */
void measure_amounts(const uint64_t *counters, double amounts[NR_MEASURES]);

/* Adds each measure_row_value() of @row to @values. */
void measure_add_row(uint64_t values[WATTR_MAX_COUNTERS], const struct wattr_row *row);

#endif
