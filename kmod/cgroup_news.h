/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeping the mirror of the cgroups up to date. */
#ifndef WATTR_CGROUP_NEWS_H
#define WATTR_CGROUP_NEWS_H

#include <linux/types.h>

struct cgroup;

void wattr_probe_cgroup_mkdir(void *unused, struct cgroup *cgroup, const char *path);
void wattr_probe_cgroup_rmdir(void *unused, struct cgroup *cgroup, const char *path);

/* Under the core lock: applies some of what the probes have seen.  True if that was all. */
bool wattr_cgroup_news_step(void);

/* Returns when the mirror has all the cgroups that exist. */
void wattr_cgroups_rescan(void);

int wattr_cgroup_news_init(void);
void wattr_cgroup_news_exit(void);

#endif
