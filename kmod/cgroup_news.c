// SPDX-License-Identifier: GPL-2.0-only
/*
 * A cgroup can be gone before anyone reads its name, so probes copy the name to a
 * queue.  If that overflows, a scan of the kernel's hierarchy makes up for it.
 */
#include <linux/cgroup.h>

#include "cgroup.h"
#include "cgroup_news.h"
#include "compat.h"
#include "lock.h"
#include "worker.h"

#define QUEUE_ITEMS 512
#define STEP_ITEMS 32

static struct news {
	u32 id;
	u32 parent_id;
	bool is_removal;
	char name[sizeof_field(struct wattr_cgroup, name) + 1];
} queue[QUEUE_ITEMS];

/* The kernel's cgroup_mutex lets one probe add at a time, and the core lock one reader take. */
static u32 added, taken;
static bool needs_scan;
static u32 last_scan = 1;
static struct wattr_job news_job;

#ifdef CONFIG_CGROUPS

static u32 parent_id_of(struct cgroup *cgroup)
{
	return cgroup_parent(cgroup) ? cgroup_id(cgroup_parent(cgroup)) : 0;
}

static void queue_news(struct cgroup *cgroup, bool is_removal)
{
	struct news *news = &queue[added % QUEUE_ITEMS];

	if (cgroup->root != &cgrp_dfl_root)
		return;
	/* Pairs with the release in wattr_cgroup_news_step(). */
	if (added - smp_load_acquire(&taken) == QUEUE_ITEMS) {
		WRITE_ONCE(needs_scan, true);
	} else {
		news->id = cgroup_id(cgroup);
		news->parent_id = parent_id_of(cgroup);
		news->is_removal = is_removal;
		strscpy(news->name, wattr_cgroup_name(cgroup), sizeof(news->name));
		/* Pairs with the acquire in wattr_cgroup_news_step(). */
		smp_store_release(&added, added + 1);
	}
	wattr_job_kick(&news_job);
}

static void add_existing_cgroups(u32 scan)
{
	struct cgroup_subsys_state *css;

	rcu_read_lock();
	css_for_each_descendant_pre(css, &cgrp_dfl_root.cgrp.self) {
		if (!css_tryget(css))
			continue;
		rcu_read_unlock();

		/* Its removal is queued after it goes offline, and applied under this lock. */
		wattr_lock();
		if (READ_ONCE(css->flags) & CSS_ONLINE || !css->parent)
			wattr_cgroup_add(cgroup_id(css->cgroup), parent_id_of(css->cgroup),
					 wattr_cgroup_name(css->cgroup), scan);
		wattr_unlock();
		cond_resched();

		rcu_read_lock();
		css_put(css);
	}
	rcu_read_unlock();
}

#else

static void queue_news(struct cgroup *cgroup, bool is_removal)
{
}

static void add_existing_cgroups(u32 scan)
{
}

#endif

void wattr_probe_cgroup_mkdir(void *unused, struct cgroup *cgroup, const char *path)
{
	queue_news(cgroup, false);
}

void wattr_probe_cgroup_rmdir(void *unused, struct cgroup *cgroup, const char *path)
{
	queue_news(cgroup, true);
}

bool wattr_cgroup_news_step(void)
{
	int count;

	/* Pairs with the release in queue_news(). */
	for (count = 0; taken != smp_load_acquire(&added); count++) {
		const struct news *news = &queue[taken % QUEUE_ITEMS];

		if (count == STEP_ITEMS)
			return false;
		if (news->is_removal) {
			wattr_cgroup_remove(news->id);
		} else if (!wattr_cgroup_add(news->id, news->parent_id, news->name, last_scan)) {
			WRITE_ONCE(needs_scan, true);
			wattr_job_kick(&news_job);
		}
		/* Pairs with the acquire in queue_news(). */
		smp_store_release(&taken, taken + 1);
	}
	return true;
}

static void apply_news(struct work_struct *work)
{
	wattr_lock();
	while (!wattr_cgroup_news_step())
		wattr_lock_break();
	if (READ_ONCE(needs_scan)) {
		/* A cgroup that the scan misses sets it again. */
		smp_store_mb(needs_scan, false);
		last_scan = last_scan + 1 ?: 1;
		wattr_unlock();
		add_existing_cgroups(last_scan);
		wattr_lock();
		while (!wattr_cgroups_remove_unseen_step(last_scan))
			wattr_lock_break();
	}
	wattr_unlock();
}

void wattr_cgroups_rescan(void)
{
	WRITE_ONCE(needs_scan, true);
	wattr_job_run(&news_job);
}

int wattr_cgroup_news_init(void)
{
	wattr_job_open(&news_job, apply_news);
	return 0;
}

void wattr_cgroup_news_exit(void)
{
	wattr_job_close(&news_job);
}
