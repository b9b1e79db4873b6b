/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Points in time, as nanoseconds since 1970 in UTC. */
#ifndef WATTR_BASE_TIMESTAMP_H
#define WATTR_BASE_TIMESTAMP_H

#include <stdint.h>
#include <time.h>

#define TIMESTAMP_BYTES 40

enum timestamp_flags {
	TIMESTAMP_LOCAL = 1,	   /* a time without a zone is local, not UTC */
	TIMESTAMP_DAY_FIRST = 2,   /* 01/02/2026 is in February */
	TIMESTAMP_MONTH_FIRST = 4, /* 01/02/2026 is in January */
};

/*
 * Reads RFC 3339 and its everyday relatives: "2026-12-25 03:10", "25.12.2026
 * 03:10:00,5", "12/25/2026 3:10 AM", "Fri, 25 Dec 2026 03:10:00 +0100", a date
 * alone, and Unix time in s, ms, us or ns, told apart by size.
 *
 * Returns 0, -EINVAL, -ERANGE, or -ENOTUNIQ if day and month could be either
 * way round and @flags do not say.
 */
int timestamp_parse(const char *text, unsigned int flags, int64_t *ns);

/* "2026-12-25T03:10:00.000Z".  Returns @buffer. */
char *timestamp_format(char buffer[TIMESTAMP_BYTES], int64_t ns);

/* Reads CLOCK_REALTIME, CLOCK_MONOTONIC or any other clock. */
int64_t timestamp_now(clockid_t clock);

#endif
