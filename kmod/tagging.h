/* SPDX-License-Identifier: GPL-2.0-only */
/* What a thread asks for itself. */
#ifndef WATTR_TAGGING_H
#define WATTR_TAGGING_H

#include "record.h"

struct wattr_thread *wattr_tagging_enter(void);
void wattr_tagging_leave(struct wattr_thread *thread);
u32 wattr_tagging_uid(void);
int wattr_tagging_entry(unsigned int kind, u64 value);
int wattr_tagging_attach(struct wattr_attach *request);

#endif
