// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hash.h>
#include <linux/string.h>

#include "rows.h"

#define BUCKET_BITS 16

/* How many shares there may be for each row that a limit allows. */
#define SHARES_FOR_OWNER_ROW 8
#define SHARES_FOR_HOST_ROW 3

static struct hlist_head buckets[1 << BUCKET_BITS];
static struct wattr_pool pool;

static struct hlist_head *bucket_of(const struct wattr_row *row, const struct wattr_cgroup *cgroup,
				    bool is_other)
{
	return &buckets[hash_long((unsigned long)row + 33 * (unsigned long)cgroup + is_other,
				  BUCKET_BITS)];
}

struct wattr_share *wattr_share_find(const struct wattr_row *row, const struct wattr_cgroup *cgroup,
				     bool is_other)
{
	struct wattr_share *share;

	if (!READ_ONCE(row->shares.first))
		return NULL;
	hlist_for_each_entry_rcu(share, bucket_of(row, cgroup, is_other), node)
		if (share->row == row && share->cgroup == cgroup && share->is_other == is_other)
			return share;
	return NULL;
}

static void count_share(struct wattr_row *row, int change)
{
	struct wattr_root *root;

	row->nr_shares += change;
	wattr_for_each_root(root, row->root)
		root->nr_shares += change;
}

static __always_inline void link_share(struct wattr_share *share, struct wattr_row *row,
				       struct wattr_cgroup *cgroup, bool is_other)
{
	share->row = row;
	share->cgroup = cgroup;
	share->cgroup_id = cgroup ? cgroup->id : 0;
	share->is_other = is_other;
	hlist_add_head_rcu(&share->in_row, &row->shares);
	hlist_add_head_rcu(&share->node, bucket_of(row, cgroup, is_other));
	if (cgroup)
		hlist_add_head(&share->in_cgroup, &cgroup->shares);
	count_share(row, 1);
	if (share->latency)
		wattr_latency_count(share, 1);
}

static void unlink_share(struct wattr_share *share)
{
	wattr_lock_exclusive();
	__hlist_del(&share->in_row);
	__hlist_del(&share->node);
	if (share->cgroup)
		__hlist_del(&share->in_cgroup);
	count_share(share->row, -1);
	if (share->latency)
		wattr_latency_count(share, -1);
}

static bool has_room_for_share(const struct wattr_row *row)
{
	const struct wattr_root *root = row->root;

	if (!root->host)
		return true;
	return root->nr_shares <
		       SHARES_FOR_OWNER_ROW * max(READ_ONCE(wattr_params.max_owner_rows), 16384U) &&
	       root->host->nr_shares <
		       SHARES_FOR_HOST_ROW * max(READ_ONCE(wattr_params.max_rows), 131072U);
}

static struct wattr_share *new_share(struct wattr_row *row, struct wattr_cgroup *cgroup,
				     bool is_other)
{
	struct wattr_share *share = wattr_pool_take(&pool);
	int i;

	if (!share)
		return NULL;
		/* This is under the lock, and plain stores are quicker than memset()'s string loop. */
#pragma GCC unroll 32
	for (i = 0; i < WATTR_NR_COUNTERS; i++)
		WRITE_ONCE(share->counts[i], 0);
	share->split = (struct wattr_split){};
	share->latency = NULL;
	share->captured_in = wattr_capture.number;
	link_share(share, row, cgroup, is_other);
	return share;
}

/*
 * Finds or makes a share.  Past the limits, any but a row's first is the one without a cgroup.
 * NULL without memory.
 */
struct wattr_share *wattr_share_get(struct wattr_row *row, struct wattr_cgroup *cgroup,
				    bool is_other)
{
	struct wattr_share *share;

	if (!row->nr_shares)
		return new_share(row, cgroup, is_other);
	share = wattr_share_find(row, cgroup, is_other);
	if (!share && cgroup && !has_room_for_share(row)) {
		cgroup = NULL;
		share = wattr_share_find(row, NULL, is_other);
	}
	return share ?: new_share(row, cgroup, is_other);
}

void wattr_share_free(struct wattr_share *share)
{
	unlink_share(share);
	wattr_latency_bequeath(share, NULL);
	wattr_pool_give(&pool, share);
}

/* For an eviction: gives a share's counts to an ancestor of its row, or of its cgroup. */
void wattr_share_move(struct wattr_share *share, struct wattr_row *row, struct wattr_cgroup *cgroup)
{
	bool is_other = share->is_other || row != share->row;
	struct wattr_share *heir = wattr_share_find(row, cgroup, is_other);
	int i;

	wattr_capture_before(share);
	unlink_share(share);
	wattr_split(share);
	if (!heir) {
		link_share(share, row, cgroup, is_other);
		return;
	}
	wattr_capture_before(heir);
#pragma GCC unroll 16
	for (i = 0; i < WATTR_NR_COUNTERS; i++)
		wattr_counter_add(&heir->counts[i], share->counts[i]);
	/* That time has been split already. */
	wattr_counter_add(&heir->split.cpu_ns, share->counts[WATTR_CPU_NS]);
	if (share->latency)
		wattr_latency_bequeath(share, heir);
	wattr_pool_give(&pool, share);
}

int wattr_shares_init(void)
{
	return wattr_pool_init(&pool, "wattr_share", sizeof(struct wattr_share));
}
