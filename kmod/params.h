/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's parameters.  Those that can change are read with READ_ONCE(). */
#ifndef WATTR_PARAMS_H
#define WATTR_PARAMS_H

#include "uapi/wattr.h"

struct wattr_params {
	bool enabled;
	bool stamps;
	unsigned int max_rows;
	unsigned int max_owner_rows;
	unsigned int max_owner_threads;
	unsigned int max_children[WATTR_MAX_DEPTH];
	bool collide;
};

extern struct wattr_params wattr_params;

int wattr_params_init(void);
void wattr_params_exit(void);

#endif
