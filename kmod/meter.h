/* SPDX-License-Identifier: GPL-2.0-only */
/* Base meters: the time of one tree of processes, apart from others with the same base tag. */
#ifndef WATTR_METER_H
#define WATTR_METER_H

#include "table.h"

struct file;

int wattr_meter_start(struct file *file, struct wattr_key *base);
void wattr_meter_add(const struct wattr_slot *slot);
int wattr_meter_read(struct file *file, struct wattr_times *times);
void wattr_meter_release(struct file *file);

#endif
