/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands that talk to the module share. */
#ifndef WATTRCTL_MODULE_H
#define WATTRCTL_MODULE_H

#include <stdbool.h>
#include <wattr.h>

#define MODULE_DIRECTORY "/sys/module/wattr"

/* The second exists while a reload is under way, and after one that failed. */
#define RELOAD_DIRECTORY "/run/wattr-reload"
#define RELOAD_SETTINGS_PATH RELOAD_DIRECTORY "/settings"

/* Returns 0 or a negative errno. */
int module_set_parameter(const char *name, const char *value);

/* One value of what kmod_module_get_info() gave, or NULL. */
struct kmod_list;
const char *module_fact(const struct kmod_list *facts, const char *key);

/* What an error of the library means, and what to do about it. */
const char *module_explain(int err);
const char *module_explain_take(int err, unsigned int flags);

/* As wattr_snapshot_take(), with the names of containers. */
int module_try_take(unsigned int flags, struct wattr_snapshot **out);

/* These end the program with a message if they fail. */
struct wattr_snapshot *module_take(unsigned int flags);
/* Waits for @interval_ns and gives the diff; or, for 0, all since the load. */
struct wattr_snapshot *module_take_span(unsigned int flags, int64_t interval_ns);
struct wattr_snapshot *module_diff(const struct wattr_snapshot *before,
				   const struct wattr_snapshot *after);
/* The same, with a warning if a reload or a time switched off has cut the interval short. */
struct wattr_snapshot *module_diff_and_warn(const struct wattr_snapshot *before,
					    const struct wattr_snapshot *after);

bool module_has_flag(const struct wattr_snapshot *snapshot, unsigned int host_flag);

/* Warns if accounting is off, since counters that stand still would look like an idle host. */
void module_warn_if_off(const struct wattr_snapshot *snapshot);

/* The rest is for snapshots that were taken with WATTR_DUMP_ALL_WORK. */

/* What to do if WATTR_HOST_UNTAGGED or WATTR_HOST_CAUSES is not set, and NULL if it is. */
const char *module_explain_lack(const struct wattr_snapshot *snapshot, unsigned int host_flag);
void module_warn_if_lacking(const struct wattr_snapshot *snapshot, unsigned int host_flag);

#endif
