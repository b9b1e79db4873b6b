/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A range of wall-clock time, as people ask for one. */
#ifndef WATTR_HISTORY_RANGE_H
#define WATTR_HISTORY_RANGE_H

#include <stdint.h>

struct range {
	int64_t from_ns, to_ns;
};

/*
 * Each end is a duration before @now_ns, a local time of day, or a date and time.
 * @since may be "all", which gives 0, or NULL for the last hour up to @until.  An
 * @until of NULL gives INT64_MAX.  Returns NULL, or the cause, which the caller frees.
 */
char *range_parse(const char *since, const char *until, int64_t now_ns, struct range *range);

#endif
