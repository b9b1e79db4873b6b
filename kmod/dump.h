/* SPDX-License-Identifier: GPL-2.0-only */
/* The one builder of dumps, behind both the device and netlink. */
#ifndef WATTR_DUMP_H
#define WATTR_DUMP_H

#include "row.h"

#define WATTR_DUMP_FLAGS (WATTR_DUMP_ROWS | WATTR_DUMP_THREADS | WATTR_DUMP_BUDGETS)

struct wattr_records {
	struct wattr_owner *owner;
	void *data;
	size_t bytes;
};

struct wattr_records *wattr_dump_take(u32 flags, bool sees_all);
void wattr_dump_free(struct wattr_records *records);

/* Under the tree lock: before a row's counters change, and before it is freed. */
void wattr_dump_preserve(struct wattr_row *row);
void wattr_dump_forget(struct wattr_row *row);

#endif
