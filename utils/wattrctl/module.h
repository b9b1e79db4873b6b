/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands that talk to the module share. */
#ifndef WATTRCTL_MODULE_H
#define WATTRCTL_MODULE_H

#include <stdbool.h>
#include <wattr.h>

#define MODULE_DIRECTORY "/sys/module/wattr"

#define MODULE_VIA_HELP "      --via CHANNEL      dev (default) or netlink\n"

/* What an error of the library means, and what to do about it. */
const char *module_explain(int err);

/* These end the program with a message if they fail. */
struct wattr_snapshot *module_take(unsigned int flags);
struct wattr_snapshot *module_diff(const struct wattr_snapshot *before,
				   const struct wattr_snapshot *after);
unsigned int module_parse_via(const char *text);
int64_t module_parse_interval(const char *text);
void module_refuse_arguments(int argc, char **argv);

/* For a command that has no other option, and no argument. */
bool module_wants_help(int argc, char **argv);

/* False under NO_COLOR, or on a terminal that has none. */
bool module_may_use_colour(void);

bool module_has_flag(const struct wattr_snapshot *snapshot, unsigned int host_flag);

/* Says so, since counters that stand still would look like an idle host. */
void module_warn_if_off(const struct wattr_snapshot *snapshot);

/* The first tick after now, of those that follow @last_ns on CLOCK_MONOTONIC. */
int64_t module_next_tick(int64_t last_ns, int64_t interval_ns);

void module_sleep_until(int64_t monotonic_ns);
void module_sleep(int64_t ns);

#endif
