/* SPDX-License-Identifier: GPL-2.0-only */
/* Paths of labels from userspace, and the rows that they name. */
#ifndef WATTR_PATH_H
#define WATTR_PATH_H

#include "uapi/wattr.h"

/* A checked copy of a struct wattr_path. */
struct wattr_labels {
	u64 root;
	u64 tag; /* where it ends */
	u32 bytes;
	u8 data[] __aligned(8);
};

struct wattr_labels *wattr_labels_copy(const struct wattr_path *path);
int wattr_labels_name(const struct wattr_labels *labels, u32 uid);

#endif
