// SPDX-License-Identifier: GPL-2.0-only
/* Folding the durations of a slot's calls into its share's histogram. */
#include "collect.h"

/* With shared access.  It stops at a bin that needs a new block, and then returns false. */
bool wattr_bins_try_fold(struct wattr_table *table, u16 *first, const struct wattr_share *share)
{
	do {
		struct wattr_bin *bin = &table->bins[*first];
		u64 *count = wattr_latency_find(share, (u8)bin->key);

		if (!count)
			return false;
		atomic64_add(bin->calls, (atomic64_t *)count);
		bin->key = 0;
		*first = bin->next;
	} while (*first);
	return true;
}

/* Under the core lock. */
void wattr_bins_fold(struct wattr_table *table, u16 *first, struct wattr_share *share)
{
	do {
		struct wattr_bin *bin = &table->bins[*first];

		wattr_latency_add(share, (u8)bin->key, bin->calls);
		bin->key = 0;
		*first = bin->next;
	} while (*first);
}
