/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The labels whose time went into "other" rows, by a cut or by the module's eviction.
 * A label that is not among them has its whole total.  The set may hold too many, and
 * never too few.  It starts as all zeros.
 */
#ifndef WATTR_HISTORY_LOST_H
#define WATTR_HISTORY_LOST_H

#include <stdbool.h>
#include <wattr.h>

#include "lookup.h"

/* Past these, any value of a key, or any further key, counts as lost. */
#define LOST_MAX_VALUES 16384
#define LOST_MAX_KEYS 64

struct lost_key {
	char key[WATTR_MAX_KEY_BYTES + 1];
	bool any_value;
	uint32_t *hashes; /* of the lost values, unless @any_value */
	size_t nr_hashes;
	struct wattr_lookup known; /* the same hashes */
};

struct lost_labels {
	struct lost_key *keys;
	size_t nr_keys;
	bool unlisted_keys; /* any value of a key that has no entry may be lost */
};

void lost_free(struct lost_labels *lost);

/* The entry of @key, which is made if need be; or NULL if it counts among the unlisted. */
struct lost_key *lost_key(struct lost_labels *lost, const char *key);

/* These two accept a NULL @entry. */
void lost_add_hash(struct lost_key *entry, uint32_t hash);
void lost_add_any_value(struct lost_key *entry);

void lost_add_label(struct lost_labels *lost, const char *key, const char *value);
void lost_add_all(struct lost_labels *lost, const struct lost_labels *more);

/* For "other" rows of unknown origin: any key that one of them lacks may be lost. */
void lost_add_unexplained(struct lost_labels *lost, const struct wattr_snapshot *snapshot);

/* A NULL @value asks whether any value of @key may be lost. */
bool lost_has(const struct lost_labels *lost, const char *key, const char *value);

/* Whether a cgroup gives rows the key @key. */
bool lost_is_cgroup_key(const char *key);

/*
 * For time that moves from one cgroup to another; either path may be NULL.  The labels
 * in which they differ count as lost: one total is then too low, and the other too high.
 */
void lost_add_cgroup(struct lost_labels *lost, const char *from, const char *to);
bool lost_has_cgroup(const struct lost_labels *lost, const char *key, const char *value);

#endif
