/* SPDX-License-Identifier: GPL-2.0-only */
/* A piece of a process's memory that the module can read in any context. */
#ifndef WATTR_PAGE_H
#define WATTR_PAGE_H

#include <linux/types.h>

void *wattr_page_pin(u64 address);
void wattr_page_unpin(void *page);

#endif
