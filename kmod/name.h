/* SPDX-License-Identifier: GPL-2.0-only */
/* Giving tags their labels: a row for each level of a path. */
#ifndef WATTR_NAME_H
#define WATTR_NAME_H

#include "path.h"

int wattr_name_labels(const struct wattr_labels *labels, u32 uid);
int wattr_name_path(const struct wattr_path *path, u32 uid);

#endif
