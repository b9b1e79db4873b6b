/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Cutting a span to size.  No time is dropped: it moves into "other" rows, and fine
 * labels are given up before coarse ones.
 *
 * Take 2,000 tenants with 20 queries each, and room for 1,000 rows and 5,000 totals.
 * The busiest 1,000 rows stay.  The other 39,000 give up their query, which leaves an
 * "other" row for each tenant.  With 8,000 tenants, the 3,000 least busy of those give
 * up the tenant too.  The span's lost labels tell what was given up.
 */
#ifndef WATTR_HISTORY_CUT_H
#define WATTR_HISTORY_CUT_H

#include "span.h"

struct cut_limits {
	/*
	 * So many of the rows with the most CPU time stay as they are.  So do a quarter
	 * as many of those that waited longest, and up to @rows names that have no row.
	 * Untagged work has a quarter of both limits, beside them.
	 */
	uint64_t rows;
	/* The most rows into which the others are summed. */
	uint64_t totals;
	/* The keys that are given up last. */
	char *const *keys;
	size_t nr_keys;
};

/* Only "tenant". */
extern char *const cut_default_keys[1];

/* A copy within @limits.  It sorts @span. */
struct span cut_span(const struct span *span, const struct cut_limits *limits);

/* Whether cut_span() could make @span any smaller. */
bool cut_is_needed(const struct span *span, const struct cut_limits *limits);

/* Cuts a growing sum in place, once it has twice what @limits allow. */
void cut_growing_sum(struct span *span, const struct cut_limits *limits);

/* For cut_span(): gives @cut the @count longest waits of @from, and as many sleeps. */
void cut_causes(struct span *cut, const struct wattr_snapshot *from, size_t count);

#define CUT_SLOW_CALLS 200

/* For cut_span(): gives @cut up to so many slow calls of @from, and the count of them all. */
void cut_slow_calls(struct span *cut, const struct wattr_snapshot *from);

/* A time, and the index of the row or cause that has it. */
struct cut_length {
	uint64_t ns;
	size_t index;
};

int cut_compare_longest_first(const void *left, const void *right);

/* The same for works that differ at most in their host, birth and cgroup. */
uint64_t cut_digest_work(const struct wattr_work *work);

#endif
