/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The machine's power meters, and their sum with nothing counted twice. */
#ifndef WATTR_ENERGY_METERS_H
#define WATTR_ENERGY_METERS_H

#include <stddef.h>

#include "meter.h"

struct meters {
	struct meter *all;
	size_t count;
	enum meter_rank rank; /* the best that has given a reading */
	char *problem;
};

/*
 * Finds and opens every meter under @sysfs ("/sys"), and takes a first reading.
 * Only this call needs privilege.  @now_ns is on any clock that never jumps.
 */
struct meters *meters_open(const char *sysfs, int64_t now_ns);
void meters_close(struct meters *meters);

/* Forgets the energy used so far, and takes a first reading again. */
void meters_restart(struct meters *meters, int64_t now_ns);

/*
 * Makes the sum that of the meters that match any of @patterns (shell style).
 * Returns NULL, or a pattern that matches none.
 */
const char *meters_choose(struct meters *meters, char *const *patterns, size_t count);

/* NULL if there are meters to add up; otherwise why not, and what to do, in words. */
const char *meters_missing(struct meters *meters);

/*
 * Reads every meter.  Returns NULL with the machine's energy, never 0, since the
 * last call that did so; or why there is no reading, valid until the next call.
 */
const char *meters_read(struct meters *meters, int64_t now_ns, struct energy *energy);

/* Whether @meter is part of that sum. */
bool meters_counts(const struct meters *meters, const struct meter *meter);

#endif
