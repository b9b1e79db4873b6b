/* SPDX-License-Identifier: GPL-2.0-only */
/* Which rows go.  Under the tree lock; this part knows nothing else of the kernel. */
#ifndef WATTR_EVICT_H
#define WATTR_EVICT_H

#include "row.h"

void wattr_evict_begin(void);
void wattr_evict_spare(struct wattr_row *row);
void wattr_evict_rows(struct wattr_row *top, u32 count);
void wattr_evict_children(struct wattr_row *parent, u32 count);

/* What it needs of the tree. */
void wattr_tree_remove(struct wattr_row *row);

#endif
