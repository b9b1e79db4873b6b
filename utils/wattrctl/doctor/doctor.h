/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The checks of "wattrctl doctor".  Each prints its findings. */
#ifndef WATTRCTL_DOCTOR_H
#define WATTRCTL_DOCTOR_H

#include <stdbool.h>
#include <wattr.h>

#include "message.h"

enum verdict {
	GOOD,
	NOTE,
	WRONG,
};

void print_finding(enum verdict verdict, const char *subject, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* A line below the last finding.  Any text is safe in it. */
void print_remedy(const char *format, ...) PRINTF_LIKE(1, 2);
bool is_anything_wrong(void);

void describe_machine(void);
void check_meters(const char *sysfs);
void check_page(const char *history_path);

/* Returns the host's figures, or NULL.  @via receives the flag of the channel that works. */
struct wattr_snapshot *check_module(unsigned int *via);
void check_version(void);
void check_kept_state(void);
bool check_device(void);
void check_journal(const struct wattr_snapshot *host);
void check_whole_host(const struct wattr_snapshot *host);
void check_limits(const struct wattr_snapshot *before, const struct wattr_snapshot *after);

/* Two tags that are this process's alone. */
void make_own_tags(wattr_tag_t tags[2]);
void check_lock(const struct wattr_snapshot *before, unsigned int via);
void check_accuracy(void);
void measure_cost(void);

#endif
