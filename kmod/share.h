/* SPDX-License-Identifier: GPL-2.0-only */
/* A row's counters, in one share for each cgroup.  All of it is under the core lock. */
#ifndef WATTR_SHARE_H
#define WATTR_SHARE_H

#include "row.h"

/* The share to charge if its cgroup is the one that was charged first or last, or else NULL. */
static inline struct wattr_share *wattr_share_peek(const struct wattr_row *row, u32 cgroup_id)
{
	struct wattr_share *share = hlist_entry_safe(row->shares.first, struct wattr_share, in_row);

	return share && share->cgroup_id == cgroup_id && !share->is_other ? share : NULL;
}

struct wattr_share *wattr_share_get(struct wattr_row *row, struct wattr_cgroup *cgroup,
				    bool is_other);
void wattr_share_move(struct wattr_share *share, struct wattr_row *row,
		      struct wattr_cgroup *cgroup);
void wattr_share_free(struct wattr_share *share);
int wattr_shares_init(void);

#endif
