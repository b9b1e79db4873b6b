/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of "wattrctl reload". */
#ifndef WATTRCTL_RELOAD_H
#define WATTRCTL_RELOAD_H

#include <linux/wattr.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "lookup.h"

/* The file of the new module.  Opening it reads it whole, or ends the program with a message. */

struct module_file {
	struct kmod_ctx *context;
	struct kmod_module *module;
	struct kmod_list *facts;
	const char *path;
};

/* Without a path, it is the one that modprobe would load. */
void module_file_open(struct module_file *file, const char *path);
/* While the old one is loaded: ends the program unless the kernel would take this one. */
void module_file_try(const struct module_file *file);
/* Returns NULL, or the reason for a failure, which the caller frees. */
char *module_file_load(const struct module_file *file, const char *parameters);
void module_file_close(struct module_file *file);

/* The device's node. */

struct node {
	unsigned int minor;
	uid_t uid;
	gid_t gid;
	mode_t mode;
	char *acl; /* or NULL */
	size_t acl_bytes;
};

/* Each returns 0 or a negative errno. */
int node_read(struct node *node, const char *path);
int node_apply(const struct node *node, const char *path);

/* What is carried from one module to the next. */

struct state {
	char *parameters; /* "name=value ..." */
	struct node node;
	uint64_t saved_at_ticks; /* of the clock in /proc/PID/stat */
	char *dump;
	size_t dump_bytes;
};

/* Keeps other reloads out until the program ends.  Without @waits, false if one is under way. */
bool state_lock(bool waits);
/* From the loaded module.  Returns the descriptor of its last dump, or -1 if it is too old. */
int state_take(struct state *state);
/* Replaces the state's dump, and closes the descriptor.  Returns 0 or a negative errno. */
int state_read_dump(struct state *state, int fd);
bool state_is_of_loaded_module(const struct state *state);
/* Returns 0 or a negative errno. */
int state_save(const struct state *state);
/* Returns false if none is saved. */
bool state_load(struct state *state);
void state_remove(void);
void state_free(struct state *state);

/* The record after @record, or the first for NULL.  Those of a state are known to be whole. */
const struct wattr_record *state_next(const struct state *state, const struct wattr_record *record);

#define state_for_each(record, state) \
	for (const struct wattr_record *record = NULL; (record = state_next(state, record));)

/* Giving a state to the new module. */

struct restorer {
	const struct state *state;
	int device;
	const struct wattr_row_record **rows;
	struct wattr_lookup row_of_birth, row_of_tag;
	struct wattr_lookup named;
	struct wattr_lookup workers; /* those of the threads that were restored */
	size_t nr_bases, nr_budgets, nr_pages;
	size_t nr_failures;
	int first_error;
};

void restore_begin(struct restorer *restorer, const struct state *state);
/* All that clients must find when they come back. */
void restore_essentials(struct restorer *restorer);
void restore_texts(struct restorer *restorer);
/* NULL for a record of any other type. */
const struct wattr_saved_thread *saved_thread_of(const struct wattr_record *record);
/* Returns false if the thread has gone. */
bool restore_thread(struct restorer *restorer, const struct wattr_saved_thread *thread);
void restore_end(struct restorer *restorer);

/* Gives base tags to the threads and processes that began while there was no module. */
void restore_descendants(struct restorer *restorer);

#endif
