/* SPDX-License-Identifier: GPL-2.0-only */
/* The values of the module's parameters.  Those that can change are read with READ_ONCE(). */
#ifndef WATTR_PARAMS_H
#define WATTR_PARAMS_H

#include <linux/jump_label.h>

#include "uapi/wattr.h"

struct wattr_params {
	bool enabled;
	bool untagged;
	bool causes;
	bool stamps;
	bool collide;
	unsigned int max_rows;
	unsigned int max_owner_rows;
	unsigned int max_owner_threads;
	unsigned int max_commands;
	unsigned int max_children[WATTR_MAX_DEPTH];
};

extern struct wattr_params wattr_params;

/* Whether the probes for "untagged" and for "causes" are attached. */
DECLARE_STATIC_KEY_FALSE(wattr_untagged_key);
DECLARE_STATIC_KEY_FALSE(wattr_causes_key);
#define wattr_counts_untagged() static_branch_likely(&wattr_untagged_key)
#define wattr_counts_causes() static_branch_likely(&wattr_causes_key)

#endif
