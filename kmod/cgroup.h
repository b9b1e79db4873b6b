/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's mirror of the cgroups, which outlives them.  All of it is under the core lock. */
#ifndef WATTR_CGROUP_H
#define WATTR_CGROUP_H

#include "row.h"

struct wattr_cgroups {
	u32 count;
	u32 nr_removed;
	u64 record_bytes; /* that a dump needs for all of them */
	u64 evictions;
};

extern struct wattr_cgroups wattr_cgroups;

struct wattr_cgroup *wattr_cgroup_find(u32 id);
bool wattr_cgroup_add(u32 id, u32 parent_id, const char *name, u32 scan);
void wattr_cgroup_remove(u32 id);
bool wattr_cgroups_remove_unseen_step(u32 scan);
bool wattr_cgroups_crowded(void);
bool wattr_cgroups_evict_step(void);
void wattr_cgroup_put(struct wattr_cgroup *cgroup);

/* These take the lock. */
int wattr_cgroups_init(void);
void wattr_cgroups_exit(void);

#endif
