/* SPDX-License-Identifier: GPL-2.0-only */
/* The bytes that processes say they hold under each tag. */
#ifndef WATTR_MEMORY_H
#define WATTR_MEMORY_H

#include "walk.h"

int wattr_memory_add(u64 address, u32 uid);
void wattr_memory_keep_rows(void);
void wattr_memory_make_rows(u32 uid);
void wattr_memory_exit(void);

/* Under the core lock, once the capture has all rows.  The step returns true at the end. */
void wattr_memory_start_capture(struct wattr_link *bookmark);
bool wattr_memory_capture_step(struct wattr_link *bookmark);

#endif
