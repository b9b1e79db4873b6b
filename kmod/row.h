/* SPDX-License-Identifier: GPL-2.0-only */
/* A node of the tag tree.  Everything in it is under the tree lock. */
#ifndef WATTR_ROW_H
#define WATTR_ROW_H

#include <linux/list.h>

#include "uapi/wattr.h"

/* The counters that only rise. */
#define WATTR_ROW_COUNTERS WATTR_MEMORY_BYTES

struct wattr_row {
	/* What eviction reads of each candidate, together. */
	struct list_head sibling;
	struct wattr_row *parent; /* constant; NULL for the host's root */
	u64 subtree_cpu_ns;
	u32 subtree_rows; /* this one included */
	u32 touched;	  /* the parent's births when the subtree was last named or charged */
	u32 spared;	  /* the round of eviction that must not take it */
	u32 barren;	  /* the round that found nothing to take below it */

	struct list_head children; /* oldest first */
	u32 nr_children;
	u32 births;

	struct hlist_node node;	  /* unhashed once a newer row has its tag */
	struct list_head all;	  /* in order of birth */
	struct list_head crowded; /* on a list while it is past a limit */
	u64 tag;
	u64 birth;
	u32 uid;
	u32 subtree_dump_bytes;
	u32 dumped;	 /* the last dump that has it */
	u32 memory_dump; /* the dump that memory_bytes was summed for */
	u64 memory_bytes;
	unsigned long claimed_until; /* jiffies: a process says that it holds memory here */
	char *label;		     /* the key, then the value; NULL for a root or a bare tag */
	u16 key_bytes;
	u16 value_bytes;
	u8 depth; /* 0 for a root */

	u64 own[WATTR_ROW_COUNTERS];
	u64 other[WATTR_ROW_COUNTERS];
};

#endif
