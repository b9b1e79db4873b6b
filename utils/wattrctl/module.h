/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands that talk to the module share. */
#ifndef WATTRCTL_MODULE_H
#define WATTRCTL_MODULE_H

#include <stdbool.h>
#include <wattr.h>

#define MODULE_DIRECTORY "/sys/module/wattr"

/* What an error of the library means, and what to do about it. */
const char *module_explain(int err);

/* These end the program with a message if they fail. */
struct wattr_snapshot *module_take(unsigned int flags);
struct wattr_snapshot *module_diff(const struct wattr_snapshot *before,
				   const struct wattr_snapshot *after);

bool module_has_flag(const struct wattr_snapshot *snapshot, unsigned int host_flag);

/* Warns if accounting is off, since counters that stand still would look like an idle host. */
void module_warn_if_off(const struct wattr_snapshot *snapshot);

#endif
