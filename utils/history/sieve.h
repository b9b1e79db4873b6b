/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps out of a report's sum what cannot change its answer, so that the sum stays small.
 *
 * Labels below the last one that the report names are left off each row.  And where the
 * report wants only its top groups, the steps can be read twice: first to count each
 * group, in 16 bytes, and then to sum only the winners, with all others in one row.
 */
#ifndef WATTR_HISTORY_SIEVE_H
#define WATTR_HISTORY_SIEVE_H

#include <stdbool.h>
#include <wattr.h>

#include "lookup.h"

enum sieve_pass {
	SIEVE_KEEP_ALL,
	SIEVE_COUNT,
	SIEVE_KEEP_TOP,
};

struct sieve {
	/* The keys that the report names; with none, rows keep all their labels. */
	const char *keys[WATTR_MAX_DEPTH];
	size_t nr_keys;

	/* If @top is not 0, rows are grouped by @keys or else by tag, and are not filtered. */
	size_t top;
	unsigned int counter;
	bool by_owner;	      /* a group is one owner's, and the report may divide it by cgroup */
	bool keeps_all_names; /* even of the rows that lose */

	/*
	 * If not NULL, and with neither @keys nor @top: gets each row first, with
	 * WATTR_NR_COUNTERS counters, and returns true to keep it out of the sum.  Such a sum
	 * does not list its lost values.
	 */
	bool (*take_row)(void *context, const struct wattr_work *work, const uint64_t *counters);
	void *context;

	/* The rest starts as zeros. */
	enum sieve_pass pass;
	bool saw_bare_tag;	    /* any step's names may label it, so none can be left out */
	uint64_t best_loser;	    /* in SIEVE_KEEP_TOP: no group that lost has more */
	struct wattr_lookup groups; /* their totals, and later only the winners */
};

/* The index of @key in @sieve->keys, or -1. */
int sieve_find_key(const struct sieve *sieve, const char *key);

/* In SIEVE_COUNT.  @group is a digest of whatever the report groups by. */
void sieve_count(struct sieve *sieve, uint64_t group, uint64_t value);

/* Goes from SIEVE_COUNT to SIEVE_KEEP_TOP. */
void sieve_choose_top(struct sieve *sieve);

bool sieve_is_top(const struct sieve *sieve, uint64_t group);

/*
 * Whether @sum, from SIEVE_KEEP_TOP, surely has the top groups.  It may not if the winners
 * are spread thinly over cgroups.
 */
bool sieve_found_top(const struct sieve *sieve, const struct wattr_snapshot *sum);

void sieve_free(struct sieve *sieve);

#endif
