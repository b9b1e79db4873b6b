/* SPDX-License-Identifier: GPL-2.0-only */
/* Paths of labels from userspace. */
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

static inline u32 wattr_label_bytes(const struct wattr_label *label)
{
	return sizeof(*label) + WATTR_ALIGN(label->key_bytes + label->value_bytes);
}

/* Its key, then its value. */
static inline const char *wattr_label_text(const struct wattr_label *label)
{
	return (const char *)(label + 1);
}

#define wattr_for_each_label(label, labels)                        \
	for (label = (const void *)(labels)->data;                 \
	     (const u8 *)label < (labels)->data + (labels)->bytes; \
	     label = (const void *)label + wattr_label_bytes(label))

int wattr_labels_read(struct wattr_labels *labels, const struct wattr_path *path);
struct wattr_labels *wattr_labels_copy(const struct wattr_path *path);

#endif
