// SPDX-License-Identifier: GPL-2.0-only
/* A share's histogram of calls.  Most span a few doublings, so it is a short list of blocks. */
#include <linux/string.h>

#include "rows.h"

/* How many blocks there may be for each row that a limit allows. */
#define BLOCKS_FOR_OWNER_ROW 12
#define BLOCKS_FOR_HOST_ROW 6

static struct wattr_pool pool;

/* Counts a share's blocks in its roots' sums, with a change of 1, or out, with -1. */
void wattr_latency_count(const struct wattr_share *share, int change)
{
	const struct wattr_latency *block;
	struct wattr_root *root;

	for (block = share->latency; block; block = block->next)
		wattr_for_each_root(root, share->row->root)
			root->nr_latency_blocks += change;
}

static void link_block(struct wattr_share *share, struct wattr_latency *block)
{
	struct wattr_root *root;

	block->next = share->latency;
	/* Pairs with the reads in wattr_latency_find(). */
	smp_store_release(&share->latency, block);
	wattr_for_each_root(root, share->row->root)
		root->nr_latency_blocks++;
}

/* A root is never refused one. */
static bool has_room_for_block(const struct wattr_row *row)
{
	const struct wattr_root *root = row->root;

	if (!row->tag)
		return true;
	return root->nr_latency_blocks <
		       BLOCKS_FOR_OWNER_ROW * max(READ_ONCE(wattr_params.max_owner_rows), 16384U) &&
	       root->host->nr_latency_blocks <
		       BLOCKS_FOR_HOST_ROW * max(READ_ONCE(wattr_params.max_rows), 131072U);
}

/* False past the limits, or without memory. */
static bool add_to_share(struct wattr_share *share, u32 bucket, u64 calls)
{
	struct wattr_latency *block;
	u64 *count;

	wattr_capture_before(share);
	count = wattr_latency_find(share, bucket);
	if (count) {
		atomic64_add(calls, (atomic64_t *)count);
		return true;
	}
	block = has_room_for_block(share->row) ? wattr_pool_take(&pool) : NULL;
	if (!block)
		return false;
	*block = (struct wattr_latency){ .first_bucket = rounddown(bucket, WATTR_BLOCK_BUCKETS) };
	block->calls[bucket - block->first_bucket] = calls;
	link_block(share, block);
	return true;
}

/* Calls that the share has no room for go to the nearest "other" above that has. */
void wattr_latency_add(struct wattr_share *share, u32 bucket, u64 calls)
{
	struct wattr_row *row = share->row;

	wattr_assert_locked();
	while (!(share && add_to_share(share, bucket, calls)) && row->parent) {
		row = row->parent;
		share = wattr_share_get(row, NULL, true);
	}
}

/* Empties the histogram of a share that has been unlinked.  The heir may be NULL. */
void wattr_latency_bequeath(struct wattr_share *share, struct wattr_share *heir)
{
	while (share->latency) {
		struct wattr_latency *block = share->latency;
		u64 *counts = heir ? wattr_latency_find(heir, block->first_bucket) : NULL;
		int i;

		share->latency = block->next;
		for (i = 0; counts && i < WATTR_BLOCK_BUCKETS; i++)
			counts[i] += block->calls[i];
		if (heir && !counts)
			link_block(heir, block);
		else
			wattr_pool_give(&pool, block);
	}
}

void wattr_latency_capture(const struct wattr_share *share, u64 cgroup_birth)
{
	const struct wattr_latency *block;

	if (!(wattr_capture.records->flags & WATTR_DUMP_LATENCY))
		return;
	for (block = share->latency; block; block = block->next) {
		struct wattr_latency_record *record = wattr_records_append(
			wattr_capture.records, WATTR_RECORD_LATENCY, WATTR_LATENCY_RECORD_BYTES);

		if (WARN_ON_ONCE(!record))
			return;
		record->row_birth = share->row->birth;
		record->cgroup_birth = cgroup_birth;
		record->first_bucket = block->first_bucket;
		record->nr_buckets = WATTR_BLOCK_BUCKETS;
		record->flags = share->is_other ? WATTR_SHARE_OTHER : 0;
		memcpy(record + 1, block->calls, sizeof(block->calls));
	}
}

int wattr_latency_init(void)
{
	return wattr_pool_init(&pool, "wattr_latency", sizeof(struct wattr_latency));
}
