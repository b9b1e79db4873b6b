/* SPDX-License-Identifier: GPL-2.0-only */
/* The module as a test sees it: through the uapi header alone, without the library's reader. */
#ifndef WATTR_TESTS_MODULE_H
#define WATTR_TESTS_MODULE_H

#include <linux/wattr.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each of these refuses to run outside a test guest. */
void module_load(const char *parameters);
void module_unload(void);
void module_reload(const char *parameters);
/* Reloads it only if an earlier test left it changed. */
void module_reset(void);
bool module_set(const char *parameter, const char *value);
/* Switches its tracepoints, and with them its timers for sampling. */
void module_trace(bool is_on);

int device_open(void);
/* One ioctl on a descriptor of its own.  Returns the result or a negative errno. */
int device_call(unsigned long request, void *argument);

/* A page that the module can pin. */
void *page_new(void);
/* Attaches the calling thread with a journal that the test writes itself. */
volatile struct wattr_journal *journal_attach(void);

/* A budget with one condition, or for each value of a key if the value is empty. */
void budget_by_label(const char *key, const char *value, double cpus);

/* A number that no other test has used. */
uint64_t fresh_tag(void);
uint64_t fresh_tenant(void);
uint64_t numbered_child(uint64_t parent, const char *key, uint64_t number);

struct dump {
	struct wattr_host_record *host; /* the start of the records; free() it */
	size_t bytes;
};

struct dump dump_take(unsigned int flags);
/* The next record of a type; the first if record is NULL. */
void *dump_next(struct dump dump, void *record, unsigned int type);

#define for_each_record(record, dump, type) \
	for (record = dump_next(dump, NULL, type); record; record = dump_next(dump, record, type))
#define for_each_row(row, dump) for_each_record(row, dump, WATTR_RECORD_ROW)

static inline const uint64_t *row_own(const struct wattr_row_record *row)
{
	return (const uint64_t *)(row + 1);
}

static inline const uint64_t *row_other(const struct wattr_row_record *row)
{
	return row_own(row) + row->nr_counters;
}

/* The newest row with this tag, or NULL. */
struct wattr_row_record *dump_row(struct dump dump, uint64_t tag);
bool row_has_label(const struct wattr_row_record *row, const char *key, const char *value);
int64_t dump_own(struct dump dump, uint64_t tag, int counter);
/* Own and other, of the newest row with this tag and of all below it. */
int64_t dump_subtree(struct dump dump, uint64_t tag, int counter);

#define DUMP_EVERYTHING (WATTR_DUMP_ROWS | WATTR_DUMP_ALL_WORK | WATTR_DUMP_CAUSES)
#define DUMP_CALLS (WATTR_DUMP_LATENCY | WATTR_DUMP_SLOW_CALLS)

/* For dumps with WATTR_DUMP_ALL_WORK.  A birth is that of the newest match, or 0. */
uint64_t dump_command_birth(struct dump dump, const char *command);
uint64_t dump_cgroup_birth(struct dump dump, const char *name);
/* The sum of the shares of a row in a cgroup.  A birth of 0 matches any. */
int64_t dump_shares(struct dump dump, uint64_t row_birth, uint64_t cgroup_birth, int counter);
/* The same for causes, where a cause of -1 matches any of a wait. */
int64_t dump_causes(struct dump dump, uint64_t victim_birth, int cause, uint64_t culprit_birth);

/* Each takes a dump of its own. */
int64_t count_of(uint64_t tag, int counter);
struct wattr_host_record host_now(void);

static inline int64_t cpu_of(uint64_t tag)
{
	return count_of(tag, WATTR_CPU_NS);
}

#endif
