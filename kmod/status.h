/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module says about itself: the mapped status area, and counts of trouble. */
#ifndef WATTR_STATUS_H
#define WATTR_STATUS_H

#include <linux/atomic.h>

#include "uapi/wattr.h"

struct vm_area_struct;

/* As in struct wattr_host_record. */
struct wattr_stats {
	atomic64_t refused_labels;
	atomic64_t refused_threads;
	atomic64_t missed_forks;
	atomic64_t interrupts;
};

extern struct wattr_status *wattr_status;
extern struct wattr_stats wattr_stats;

/* Under the core lock. */
void wattr_status_evicted(u64 tag);
void wattr_status_budgets_changed(void);

int wattr_status_map(struct vm_area_struct *vma);
int wattr_status_init(void);
void wattr_status_exit(void);

#endif
