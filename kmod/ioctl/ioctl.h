/* SPDX-License-Identifier: GPL-2.0-only */
/* The requests of /dev/wattr and of netlink. */
#ifndef WATTR_IOCTL_H
#define WATTR_IOCTL_H

#include "collect.h"

/* What a thread asks for itself. */

struct wattr_thread *wattr_tagging_enter(void);
void wattr_tagging_leave(struct wattr_thread *thread);
u32 wattr_tagging_uid(void);
int wattr_tagging_entry(unsigned int kind, u64 value);
int wattr_tagging_attach(struct wattr_attach *request);
int wattr_call_end(const struct wattr_call_end *request);

/* Base tags, for the caller or for another process. */

struct file;

int wattr_base_set(struct file *file, const struct wattr_base *request);
int wattr_base_set_of_thread(struct task_struct *task, struct wattr_key base, u32 flags);

/* Giving tags their labels: a row for each level of a path. */

int wattr_name_labels(const struct wattr_labels *labels, u32 uid);
int wattr_name_path(const struct wattr_path *path, u32 uid);

/* Setting, clearing and listing budgets. */

int wattr_budgets_set(const struct wattr_budget *request);
int wattr_budgets_clear(const struct wattr_budget *request);
int wattr_budgets_forgive(const struct wattr_budget *request);
int wattr_budgets_restore_debt(const struct wattr_budget_debt *request);
void wattr_budgets_dump(struct wattr_records *records);
void wattr_budgets_exit(void);

/* Under the core lock: what wattr_budgets_dump() needs at most. */
size_t wattr_budgets_dump_bytes(const struct wattr_records *records);

/* Safe points: where a thread sleeps for its budgets. */

int wattr_pace(struct wattr_ask *request);
int wattr_pace_exempt(u64 is_exempt);
int wattr_pace_init(void);

/* Handing threads and memory pages to the next load.  The size is under the core lock. */

int wattr_reload_init(void);
bool wattr_reload_is_restoring(void);
size_t wattr_reload_dump_bytes(void);
void wattr_reload_dump(struct wattr_records *records);
int wattr_reload_restore_thread(const struct wattr_saved_thread *saved);
int wattr_reload_restore_page(const struct wattr_saved_page *saved);

/* Another thread's present sleep. */

int wattr_read_sleep(struct wattr_sleep *request);
int wattr_blame_holder(const struct wattr_holder *request);

/* Building a dump, behind both the device and netlink. */

#define WATTR_DUMP_FLAGS                                                                   \
	(WATTR_DUMP_ROWS | WATTR_DUMP_THREADS | WATTR_DUMP_BUDGETS | WATTR_DUMP_ALL_WORK | \
	 WATTR_DUMP_CAUSES | WATTR_DUMP_TEXTS | WATTR_DUMP_LATENCY | WATTR_DUMP_SLOW_CALLS)

struct wattr_open_dump {
	struct wattr_owner *owner;
	struct wattr_records records;
};

bool wattr_dump_flags_are_valid(u32 flags);
struct wattr_open_dump *wattr_dump_take(u32 flags, bool sees_all);
void wattr_dump_free(struct wattr_open_dump *dump);

#endif
