/* SPDX-License-Identifier: GPL-2.0-only */
/* The bytes that processes say they hold under each tag. */
#ifndef WATTR_MEMORY_H
#define WATTR_MEMORY_H

#include <linux/types.h>

int wattr_memory_add(u64 address);
void wattr_memory_claim(u32 uid);
void wattr_memory_sum(u32 uid, u32 dump);
void wattr_memory_exit(void);

#endif
