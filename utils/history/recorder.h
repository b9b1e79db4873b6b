/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writing the history, and carrying on when its file is full, held, damaged or deleted. */
#ifndef WATTR_HISTORY_RECORDER_H
#define WATTR_HISTORY_RECORDER_H

#include "cut.h"
#include "database.h"
#include "duration.h"

struct recorder_options {
	char *path;
	struct cut_limits limits; /* of each step */
	uint64_t max_megabytes;
	uint64_t min_free_megabytes; /* with less free on its disk, the file stops growing */
	int64_t keep_ns[NR_TIERS];   /* of recorded time */
};

#define RECORDER_DEFAULT_KEEP_NS                                                   \
	{                                                                          \
		2 * NS_PER_HOUR, 2 * NS_PER_DAY, 62 * NS_PER_DAY, 400 * NS_PER_DAY \
	}

#define RECORDER_DEFAULTS                                                             \
	{                                                                             \
		.limits = { 1000, 5000, cut_default_keys, 1 }, .max_megabytes = 2500, \
		.min_free_megabytes = 1000, .keep_ns = RECORDER_DEFAULT_KEEP_NS,      \
	}

struct recorder_status {
	uint64_t bytes;	   /* in use after the last transaction */
	uint64_t restarts; /* how often the file was damaged or gone, and a new one begun */
	bool is_at_max;	   /* steps are deleted early, to stay within max_megabytes */
	bool disk_is_low;  /* the file has stopped growing, and steps may be deleted early */
	int64_t kept_ns[NR_TIERS]; /* how far each tier goes back, in recorded time */
};

struct recorder;

/*
 * Returns NULL, with a cause in @error that the caller frees, if the file is unusable
 * for good.  A full disk is left for recorder_add() to report.  @options must last.
 * Hours and days end by the local zone.
 */
struct recorder *recorder_open(const struct recorder_options *options, char **error);
void recorder_close(struct recorder *recorder);

/*
 * Stores an interval, whose rows it may sort, in one transaction.  @no_energy is
 * NULL or the reason.  Returns NULL, or the cause, which the caller frees: the
 * interval then waits in memory for the next call, as far as there is room.
 */
char *recorder_add(struct recorder *recorder, const struct span *interval, const char *no_energy);

/* A text on the machine's idle power, which is stored with each interval from now on. */
void recorder_set_idle_power(struct recorder *recorder, const char *text);

/* The last such text in the file, which the caller frees; or NULL. */
char *recorder_idle_power(struct recorder *recorder);

struct recorder_status recorder_status(const struct recorder *recorder);

#endif
