/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writing the history: each interval, the coarser steps that it completes, and expiry. */
#ifndef WATTR_HISTORY_RECORDER_H
#define WATTR_HISTORY_RECORDER_H

#include "database.h"
#include "duration.h"

struct recorder_options {
	char *path;
	uint64_t rows;
	uint64_t max_megabytes;
	int64_t keep_ns[NR_TIERS]; /* of recorded time */
};

#define RECORDER_DEFAULTS                                                        \
	{                                                                        \
		.rows = 1000, .max_megabytes = 512,                              \
		.keep_ns = { 2 * NS_PER_HOUR, 2 * NS_PER_DAY, 30 * NS_PER_DAY }, \
	}

struct recorder;

/*
 * Returns NULL, with a cause in @error that the caller frees, if the file is unusable
 * for good.  A full disk is left for recorder_add() to report.  @options must last.
 */
struct recorder *recorder_open(const struct recorder_options *options, char **error);
void recorder_close(struct recorder *recorder);

/*
 * Stores an interval, whose rows it may sort, in one transaction.  @no_energy is
 * NULL or the reason.  Returns NULL, or the cause, which the caller frees: the
 * interval then waits in memory for the next call, as far as there is room.
 */
char *recorder_add(struct recorder *recorder, const struct span *interval, const char *no_energy);

/* The space in use after the last transaction. */
uint64_t recorder_bytes(const struct recorder *recorder);

#endif
