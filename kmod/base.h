/* SPDX-License-Identifier: GPL-2.0-only */
/* Base tags, for the caller or for another process. */
#ifndef WATTR_BASE_H
#define WATTR_BASE_H

#include "uapi/wattr.h"

struct file;

int wattr_base_set(struct file *file, const struct wattr_base *request);

#endif
