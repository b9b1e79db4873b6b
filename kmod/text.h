/* SPDX-License-Identifier: GPL-2.0-only */
/* The texts that describe labels, such as the SQL of a query's id.  Each owner has its own. */
#ifndef WATTR_TEXT_H
#define WATTR_TEXT_H

#include "capture.h"

int wattr_text_describe(const struct wattr_text *request, u32 uid);

/* Under the core lock. */
size_t wattr_texts_dump_bytes(const struct wattr_records *records);
void wattr_texts_dump(struct wattr_records *records);

int wattr_texts_init(void);
void wattr_texts_exit(void);

#endif
