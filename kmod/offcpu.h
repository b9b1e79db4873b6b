/* SPDX-License-Identifier: GPL-2.0-only */
/* Showing time off the CPU while it goes on. */
#ifndef WATTR_OFFCPU_H
#define WATTR_OFFCPU_H

void wattr_offcpu_book_all(void);

#endif
