/* SPDX-License-Identifier: GPL-2.0-only */
/* The trees of tags and of commands.  All of it is under the core lock. */
#ifndef WATTR_TREE_H
#define WATTR_TREE_H

#include <linux/atomic.h>

#include "row.h"

struct wattr_tree {
	struct wattr_row root; /* the host's */
	u64 evictions;
};

extern struct wattr_tree wattr_tags, wattr_commands;
extern struct list_head wattr_tree_rows;

/* Rows, cgroups and pairs take their birth numbers from this, and budgets their ids. */
extern u64 wattr_last_birth;

/* A survey finds the rows that threads hold.  These are the numbers of the newest ones. */
extern u32 wattr_survey_begun, wattr_survey_finished;

static inline struct wattr_tree *wattr_tree_of(const struct wattr_row *row)
{
	return row->is_command ? &wattr_commands : &wattr_tags;
}

struct wattr_row *wattr_tree_find(const struct wattr_tree *tree, u32 uid, u64 tag);
struct wattr_row *wattr_tree_find_live(const struct wattr_tree *tree, u32 uid, u64 tag);
struct wattr_row *wattr_tree_add(struct wattr_row *parent, u32 uid, u64 tag,
				 const struct wattr_label *label);
void wattr_tree_revive(struct wattr_row *row);
struct wattr_row *wattr_tree_get(struct wattr_tree *tree, u32 uid, u64 tag,
				 const struct wattr_label *label);
void wattr_tree_unhash(struct wattr_row *row);
void wattr_tree_touch(struct wattr_row *row, u64 weight_ns);
void wattr_tree_hold(struct wattr_row *row, u32 survey);
void wattr_tree_keep(struct wattr_row *row, unsigned long until);
void wattr_tree_evict(struct wattr_row *row);
void wattr_tree_put(struct wattr_row *row);
bool wattr_tree_bury_step(u32 survey);
u64 wattr_tree_bytes(void);

/* These take the lock. */
void wattr_tree_check_limits(void);
int wattr_tree_init(void);
void wattr_tree_exit(void);

#endif
