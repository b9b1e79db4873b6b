/* SPDX-License-Identifier: GPL-2.0-only */
/* Bringing the per-CPU tables into the trees. */
#ifndef WATTR_COLLECT_H
#define WATTR_COLLECT_H

#include <linux/time64.h>
#include <linux/types.h>

/* The least time between collections, so that nobody can cause a storm of interrupts. */
#define WATTR_READER_GAP_NS (10 * NSEC_PER_MSEC)
#define WATTR_FLOOD_GAP_NS NSEC_PER_MSEC

/* Each scope includes those before it. */
enum wattr_scope {
	WATTR_COLLECT_CROWDED,	/* tables that are filling up */
	WATTR_COLLECT_SPENDING, /* CPUs on which a thread with a record has run */
	WATTR_COLLECT_TAGS,	/* those threads' time off the CPU, and the machine's totals */
	WATTR_COLLECT_ALL,	/* untagged work */
	WATTR_NR_SCOPES
};

void wattr_collect(enum wattr_scope scope, u64 gap_ns);
void wattr_collect_here(void);
int wattr_collect_dead_cpu(unsigned int cpu);

#endif
