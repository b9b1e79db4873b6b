/* SPDX-License-Identifier: MIT */
/* What a snapshot is made of. */
#ifndef WATTR_LIB_SNAPSHOT_PRIVATE_H
#define WATTR_LIB_SNAPSHOT_PRIVATE_H

#include <stdbool.h>
#include <wattr/snapshot.h>

#include "lookup.h"

#define WATTR_NR_FIGURES (WATTR_FIGURE_MAX_OWNER_THREADS + 1)

struct wattr_row {
	const char *host;
	wattr_tag_t tag;
	uint64_t birth;
	uid_t uid;
	unsigned int flags;
	uint64_t counters[WATTR_NR_COUNTERS];
};

struct wattr_name {
	wattr_tag_t tag;
	wattr_tag_t parent;
	uint16_t key_bytes;
	uint16_t value_bytes;
	char text[]; /* the key and the value, each ending in a zero */
};

/* A row as the module keeps it, which only a diff needs. */
struct wattr_node {
	wattr_tag_t tag;
	uint64_t birth;
	uint64_t parent_birth;
	uid_t uid;
	uint64_t own[WATTR_NR_COUNTERS];
	uint64_t other[WATTR_NR_COUNTERS];
};

struct wattr_thread_info {
	struct wattr_thread_record record;
};

struct wattr_budget_info {
	struct wattr_budget_record record;
};

#define WATTR_ARRAY(type)     \
	struct {              \
		type *at;     \
		size_t count; \
		size_t room;  \
	}

struct wattr_snapshot {
	const char *host;
	bool from_module;
	uint64_t figures[WATTR_NR_FIGURES];
	uint32_t max_children[WATTR_MAX_DEPTH];
	uint64_t totals[WATTR_NR_COUNTERS];

	WATTR_ARRAY(struct wattr_row) rows;
	WATTR_ARRAY(const struct wattr_name *) names;
	WATTR_ARRAY(const char *) hosts;
	WATTR_ARRAY(struct wattr_node) nodes;
	WATTR_ARRAY(struct wattr_thread_info) threads;
	WATTR_ARRAY(struct wattr_budget_info) budgets;

	struct wattr_lookup row_by_identity; /* filled only when rows are summed */
	struct wattr_lookup name_by_tag;
	struct wattr_lookup host_by_text;
	struct wattr_lookup node_by_birth;

	struct wattr_block *blocks; /* hold names and hosts, which never move */
};

/* Returns the array with room for @count elements, or as it was if memory ran out. */
void *wattr_array_grow(void *array, size_t *room, size_t count, size_t size);

/* True if a WATTR_ARRAY has, or could be given, room for @total elements. */
#define wattr_array_reserve(array, total)                                                         \
	((total) <= (array).room ||                                                               \
	 ((array).at = wattr_array_grow((array).at, &(array).room, (total), sizeof(*(array).at)), \
	  (total) <= (array).room))

/* A new last element, not initialised, or NULL. */
#define wattr_array_append(array) \
	(wattr_array_reserve(array, (array).count + 1) ? &(array).at[(array).count++] : NULL)

static inline uint64_t wattr_sum(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t wattr_less(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

enum wattr_key_kind {
	WATTR_KEY_LABEL,
	WATTR_KEY_UID,
	WATTR_KEY_HOST,
	WATTR_KEY_TAG,
	WATTR_NR_KEY_KINDS
};

enum wattr_key_kind wattr_key_kind(const char *key);

/* Memory that lasts as long as the snapshot, or NULL. */
void *wattr_snapshot_alloc(struct wattr_snapshot *snapshot, size_t bytes);

/* A snapshot with the host and the figures of @model, and nothing else. */
int wattr_snapshot_new_like(const struct wattr_snapshot *model, struct wattr_snapshot **out);

/* Hands @snapshot to the caller of a public call, or frees it if @err is set.  Returns @err. */
int wattr_snapshot_finish(struct wattr_snapshot *snapshot, int err, struct wattr_snapshot **out);

/* Adds a node's two rows, which cannot be there yet. */
int wattr_snapshot_append_node_rows(struct wattr_snapshot *snapshot, const struct wattr_node *node);

/* Adds a copy of @row, or adds its counters to the row that has its identity. */
int wattr_snapshot_sum_row(struct wattr_snapshot *snapshot, const struct wattr_row *row);

/* Names from another snapshot, whose hashes were checked already. */
int wattr_snapshot_copy_name(struct wattr_snapshot *snapshot, const struct wattr_name *name);
int wattr_snapshot_copy_names(struct wattr_snapshot *snapshot, const struct wattr_snapshot *from);

/* An empty snapshot under this machine's name. */
int wattr_snapshot_new_local(struct wattr_snapshot **out);

#endif
