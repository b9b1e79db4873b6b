/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The time zone in which hours and days end.  A process has one: the C library's. */
#ifndef WATTR_HISTORY_ZONE_H
#define WATTR_HISTORY_ZONE_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the system has a zone such as "Europe/Berlin".  TZ takes any unknown one for UTC. */
bool zone_exists(const char *name);

/* Makes @name the local zone.  Call it before starting any thread. */
void zone_use(const char *name);

/* The local zone's name, which the caller frees; or NULL if it has none. */
char *zone_name(void);

/*
 * A number that is the same for all times in one local period, and for no other.
 * @length_ns divides a day, or is a whole number of days; weeks begin on Monday.
 */
int64_t zone_period(int64_t time_ns, int64_t length_ns);

#endif
