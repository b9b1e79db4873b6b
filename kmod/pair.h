/* SPDX-License-Identifier: GPL-2.0-only */
/* Pairs: the sum of the time that one victim lost to one cause.  All of it is under the core lock. */
#ifndef WATTR_PAIR_H
#define WATTR_PAIR_H

#include "row.h"
#include "walk.h"

/* Work in one cgroup.  Either may be NULL. */
struct wattr_party {
	struct wattr_row *row;
	struct wattr_cgroup *cgroup;
};

u32 wattr_pairs_count(void);
void wattr_pair_add(struct wattr_party victim, enum wattr_cause cause, struct wattr_party culprit,
		    u64 ns);

/* Once the capture has all rows.  The step returns true when it has all pairs too. */
void wattr_pairs_start_capture(struct wattr_link *bookmark);
bool wattr_pairs_capture_step(struct wattr_link *bookmark);

/* These take the lock. */
int wattr_pairs_init(void);
void wattr_pairs_exit(void);

#endif
