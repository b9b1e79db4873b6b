/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The machine's power meters, and their sum with nothing counted twice. */
#ifndef WATTR_ENERGY_METERS_H
#define WATTR_ENERGY_METERS_H

#include <stddef.h>
#include <time.h>

#include "meter.h"
#include "ticker.h"

/* Every @now_ns is on this clock, which never jumps, and counts the time spent suspended. */
#define METERS_CLOCK CLOCK_BOOTTIME

struct meters {
	struct meter *all;
	size_t count;
	enum meter_rank rank; /* the best that has given a reading */
	bool by_name;	      /* the user has chosen the meters */
	bool catching_up;     /* the last read failed, but the next will cover its time too */
	bool changed;	      /* the summed meters have not been logged yet */
	int64_t read_ns, sampled_ns; /* the last meters_read(), and the last sample of any kind */
	int64_t reported_ns;	     /* since when energy is unreported */
	char *problem;
};

/*
 * Finds and opens every meter under @sysfs ("/sys"), and takes a first reading.
 * Only this call needs privilege.
 */
struct meters *meters_open(const char *sysfs, int64_t now_ns);
void meters_close(struct meters *meters);

/* Forgets the energy used so far, and takes a first reading again. */
void meters_restart(struct meters *meters, int64_t now_ns);

/*
 * Makes the sum that of the meters that match any of @patterns (shell style),
 * less those that are inside another of them, or copy one.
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

/* Like ticker_wait(), but samples the meters meanwhile, so that no counter wraps unseen. */
bool meters_wait(struct meters *meters, struct ticker *ticker);

/* After a reading: says that @meter is summed, or why it is not.  The caller frees the sentence. */
char *meters_explain(const struct meters *meters, const struct meter *meter);

/* Logs that for every meter, the first time and whenever other meters have come to be summed. */
void meters_log_changes(struct meters *meters);

#endif
