/* SPDX-License-Identifier: GPL-2.0-only */
/* Moving what the probes have counted into the rows, and keeping the rows within their limits. */
#ifndef WATTR_COLLECT_H
#define WATTR_COLLECT_H

#include <linux/time64.h>
#include <linux/types.h>

#include "budget.h"
#include "sched.h"

/* Bringing the per-CPU tables into the trees. */

/* The least time between collections, so that nobody can cause a storm of interrupts. */
#define WATTR_READER_GAP_NS (10 * NSEC_PER_MSEC)
#define WATTR_FLOOD_GAP_NS NSEC_PER_MSEC

/* What a collection is for.  Each scope includes those before it. */
enum wattr_scope {
	WATTR_COLLECT_CROWDED,	/* tables that are filling up */
	WATTR_COLLECT_SPENDING, /* CPUs on which a tracked thread has run */
	WATTR_COLLECT_TAGS,	/* those threads' time off the CPU, and the machine's totals */
	WATTR_COLLECT_ALL,	/* untagged work */
	WATTR_NR_SCOPES
};

void wattr_collect(enum wattr_scope scope, u64 gap_ns);
void wattr_collect_soon(void);
void wattr_collect_here(void);
void wattr_collect_here_if_due(void);
int wattr_collect_dead_cpu(unsigned int cpu);
int wattr_collect_init(void);
void wattr_collect_exit(void);

/* Adding what the probes have counted to the trees, meters and budgets. */

/* What the trees do not hold. */
struct wattr_totals {
	struct wattr_machine machine; /* at the last collection for a reader; under the core lock */
	atomic64_t held_ns;
	atomic64_t overflow_ns;
};

extern struct wattr_totals wattr_totals;

/* Under the core lock. */
void wattr_fold_slot(const struct wattr_slot *slot);
void wattr_fold_cause(const struct wattr_key *victim, enum wattr_cause cause,
		      const struct wattr_key *culprit, u64 ns);
/* The row and the cgroup of a key, which may be NULL or empty.  The row is made if need be. */
struct wattr_party wattr_fold_party(const struct wattr_key *key);

/* Both take the slot's entry in first_bin, which must not be 0. */
bool wattr_bins_try_fold(struct wattr_table *table, u16 *first, const struct wattr_share *share);
void wattr_bins_fold(struct wattr_table *table, u16 *first, struct wattr_share *share);

void wattr_fold_spare(int cpu, unsigned int flip, bool has_cooled);
int wattr_fold_init(void);

/* Bringing the trees back within their limits. */

/* Each trims what is past a limit in an owner's rows, or in all, and at the host's roots. */
bool wattr_trim(u32 uid);
void wattr_trim_if_crowded(u32 uid);
void wattr_trim_if_overdue(u32 uid);

int wattr_trim_init(void);
void wattr_trim_exit(void);

#endif
