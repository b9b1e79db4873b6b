/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A list of slow calls, each with its own "why". */
#ifndef WATTRCTL_WRITE_SLOW_H
#define WATTRCTL_WRITE_SLOW_H

#include "view.h"

/*
 * Prints every slow call of @calls, in order, as a table, JSON or CSV.  The view's --by groups
 * their culprits.  JSON also gets @dropped, and the view's own members.
 */
void write_slow_calls(const struct view *view, const struct wattr_snapshot *calls,
		      uint64_t dropped);

#endif
