/* SPDX-License-Identifier: GPL-2.0-only */
/* Moving the per-CPU tables into the tree. */
#ifndef WATTR_COLLECT_H
#define WATTR_COLLECT_H

#include <linux/time64.h>

#include "machine.h"

/* The least time between collections, so that nobody can cause a storm of interrupts. */
#define WATTR_READER_GAP_NS (10 * NSEC_PER_MSEC)
#define WATTR_FLOOD_GAP_NS NSEC_PER_MSEC

/* What the tree does not hold.  Under the tree lock. */
struct wattr_totals {
	struct wattr_machine machine; /* at the last collection */
	s64 held_ns;
	u64 overflow_ns;
};

extern struct wattr_totals wattr_totals;

void wattr_collect(u64 gap_ns);
void wattr_collect_here(void);
void wattr_collect_soon(void);
void wattr_collect_exit(void);

#endif
