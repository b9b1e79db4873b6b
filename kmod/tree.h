/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tag tree: the host's root, a root for each owner, and that owner's tags.
 *
 * The lock also covers the spare per-CPU tables, budgets and meters.  It lends
 * its priority, because a tagging thread may have to wait for it.
 */
#ifndef WATTR_TREE_H
#define WATTR_TREE_H

#include <linux/rtmutex.h>

#include "row.h"

extern struct rt_mutex wattr_tree_mutex;
extern struct wattr_row wattr_tree_root;
extern struct list_head wattr_tree_rows;

#define wattr_tree_lock() rt_mutex_lock(&wattr_tree_mutex)
#define wattr_tree_unlock() rt_mutex_unlock(&wattr_tree_mutex)
#define wattr_tree_assert_locked() lockdep_assert_held(&wattr_tree_mutex)

static inline u32 wattr_row_dump_bytes(const struct wattr_row *row)
{
	return sizeof(struct wattr_row_record) + 2 * WATTR_NR_COUNTERS * sizeof(u64) +
	       WATTR_ALIGN(row->key_bytes + row->value_bytes);
}

struct wattr_row *wattr_tree_find(u32 uid, u64 tag);
struct wattr_row *wattr_tree_add(struct wattr_row *parent, u32 uid, u64 tag,
				 const struct wattr_label *label);
struct wattr_row *wattr_tree_get(u32 uid, u64 tag);
void wattr_tree_touch(struct wattr_row *row, u64 cpu_ns);
void wattr_tree_charge(struct wattr_row *row, const u64 *counts, int nr_counts);

bool wattr_tree_has_room(struct wattr_row *parent);
bool wattr_tree_crowded(void);
void wattr_tree_trim(struct wattr_row *parent);
void wattr_tree_check_limits(void);
u64 wattr_tree_bytes(void);

int wattr_tree_init(void);
void wattr_tree_exit(void);

#endif
