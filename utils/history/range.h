/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A range of wall-clock time, as people ask for one. */
#ifndef WATTR_HISTORY_RANGE_H
#define WATTR_HISTORY_RANGE_H

#include <stdbool.h>
#include <stdint.h>

struct range {
	int64_t from_ns, to_ns;
};

/*
 * Each end is a duration before @now_ns, a local time of day, a date and time, a month
 * or a year.  @since may be "all", which gives 0, or NULL for the last hour up to @until.
 * An @until of NULL gives the end of the month or year that @since names, or else INT64_MAX.
 * Returns NULL, or the cause, which the caller frees.
 */
char *range_parse(const char *since, const char *until, int64_t now_ns, struct range *range);

/* A range to compare another with. */
struct earlier_range {
	struct range range;
	double length_ratio; /* the other's length over its own; 1 for a whole month or year */
};

/*
 * Reads it for @later: earlier by a duration, or starting at a time, and as long; or a whole month
 * or year.  Days and weeks keep the times of the local clock, so the length may differ where that
 * was changed.  A @later without an end counts up to @now_ns.  Returns as range_parse() does.
 */
char *range_parse_earlier(const char *text, struct range later, int64_t now_ns,
			  struct earlier_range *earlier);

/* Whether an end was named, as "03:10" is.  One such as "2h" ago falls at no exact time. */
bool range_end_is_exact(int64_t end_ns);

#endif
