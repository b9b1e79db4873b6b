/* SPDX-License-Identifier: GPL-2.0-only */
/* Building a dump, behind both the device and netlink. */
#ifndef WATTR_DUMP_H
#define WATTR_DUMP_H

#include "capture.h"

#define WATTR_DUMP_FLAGS                                                                   \
	(WATTR_DUMP_ROWS | WATTR_DUMP_THREADS | WATTR_DUMP_BUDGETS | WATTR_DUMP_ALL_WORK | \
	 WATTR_DUMP_CAUSES | WATTR_DUMP_TEXTS)

struct wattr_open_dump {
	struct wattr_owner *owner;
	struct wattr_records records;
};

struct wattr_open_dump *wattr_dump_take(u32 flags, bool sees_all);
void wattr_dump_free(struct wattr_open_dump *dump);

#endif
