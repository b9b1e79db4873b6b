// SPDX-License-Identifier: GPL-2.0-or-later
#include "lost.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "alloc.h"

/*
 * A cgroup's time moves to its parent, and into no "other" row.  So its labels are kept
 * apart, under keys that start with a slash and that never count among the unlisted.
 */
static const char *const cgroup_keys[] = { "/cgroup",	 "/unit", "/container",
					   "/namespace", "/pod",  "/container_name" };

static bool is_kept_apart(const char *key)
{
	return *key == '/';
}

/* Histories store this hash, so it may never change. */
static uint32_t hash_value(const char *value)
{
	return (uint32_t)XXH3_64bits(value, strlen(value));
}

static void forget_hashes(struct lost_key *entry)
{
	free(entry->hashes);
	entry->hashes = NULL;
	entry->nr_hashes = 0;
	wattr_lookup_clear(&entry->known);
}

void lost_free(struct lost_labels *lost)
{
	for (size_t i = 0; i < lost->nr_keys; i++)
		forget_hashes(&lost->keys[i]);
	free(lost->keys);
	*lost = (struct lost_labels){};
}

static struct lost_key *find_key(const struct lost_labels *lost, const char *key)
{
	for (size_t i = 0; i < lost->nr_keys; i++)
		if (!strcmp(lost->keys[i].key, key))
			return &lost->keys[i];
	return NULL;
}

struct lost_key *lost_key(struct lost_labels *lost, const char *key)
{
	struct lost_key *entry = find_key(lost, key);

	if (entry)
		return entry;
	if (strlen(key) > WATTR_MAX_KEY_BYTES)
		return NULL;
	if (!is_kept_apart(key)) {
		lost->unlisted_keys |= lost->nr_keys >= LOST_MAX_KEYS;
		if (lost->unlisted_keys)
			return NULL;
	}
	entry = XAPPEND(lost->keys, lost->nr_keys);
	memcpy(entry->key, key, strlen(key) + 1);
	return entry;
}

void lost_add_any_value(struct lost_key *entry)
{
	if (!entry)
		return;
	entry->any_value = true;
	forget_hashes(entry);
}

void lost_add_hash(struct lost_key *entry, uint32_t hash)
{
	if (!entry || entry->any_value || wattr_lookup_find(&entry->known, hash) != WATTR_NOWHERE)
		return;
	if (entry->nr_hashes == LOST_MAX_VALUES) {
		lost_add_any_value(entry);
		return;
	}
	if (wattr_lookup_add(&entry->known, hash, 0))
		xcheck(NULL);
	*XAPPEND(entry->hashes, entry->nr_hashes) = hash;
}

void lost_add_label(struct lost_labels *lost, const char *key, const char *value)
{
	lost_add_hash(lost_key(lost, key), hash_value(value));
}

void lost_add_all(struct lost_labels *lost, const struct lost_labels *more)
{
	for (size_t i = 0; i < more->nr_keys; i++) {
		const struct lost_key *from = &more->keys[i];
		struct lost_key *entry = lost_key(lost, from->key);

		if (from->any_value)
			lost_add_any_value(entry);
		for (size_t n = 0; n < from->nr_hashes; n++)
			lost_add_hash(entry, from->hashes[n]);
	}
	if (!more->unlisted_keys)
		return;
	for (size_t i = 0; i < lost->nr_keys; i++)
		if (!is_kept_apart(lost->keys[i].key) && !find_key(more, lost->keys[i].key))
			lost_add_any_value(&lost->keys[i]);
	lost->unlisted_keys = true;
}

void lost_add_unexplained(struct lost_labels *lost, const struct wattr_snapshot *snapshot)
{
	/* The labels of the first "other" row whose keys all the later ones have too. */
	const struct wattr_name *shared[WATTR_MAX_PATH_NAMES];
	struct lost_labels found = {};
	const struct wattr_row *row;
	bool has_other = false, has_owners = true;
	size_t nr_shared = 0;

	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++) {
		wattr_tag_t tag = wattr_row_tag(row);
		size_t kept = 0;

		if (!(wattr_row_flags(row) & WATTR_ROW_OTHER))
			continue;
		if (wattr_row_flags(row) & WATTR_ROW_UNTAGGED) {
			lost_add_any_value(lost_key(lost, "command"));
			continue;
		}
		if (!has_other)
			nr_shared = wattr_snapshot_path(snapshot, tag, shared, NULL);
		has_other = true;
		has_owners &= wattr_row_uid(row) != WATTR_UID_ANY;
		for (size_t n = 0; n < nr_shared; n++)
			if (wattr_snapshot_label(snapshot, tag, wattr_name_key(shared[n])))
				shared[kept++] = shared[n];
		nr_shared = kept;
	}
	if (!has_other)
		return;
	for (size_t n = 0; n < nr_shared; n++)
		lost_key(&found, wattr_name_key(shared[n]));
	if (has_owners)
		lost_key(&found, "uid");
	found.unlisted_keys = true;
	lost_add_all(lost, &found);
	lost_free(&found);
}

bool lost_has(const struct lost_labels *lost, const char *key, const char *value)
{
	const struct lost_key *entry = find_key(lost, key);

	if (!entry)
		return lost->unlisted_keys && !is_kept_apart(key);
	if (entry->any_value)
		return true;
	if (!value)
		return entry->nr_hashes;
	return wattr_lookup_find(&entry->known, hash_value(value)) != WATTR_NOWHERE;
}

static const char *find_cgroup_key(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(cgroup_keys); i++)
		if (!strcmp(cgroup_keys[i] + 1, key))
			return cgroup_keys[i];
	return NULL;
}

bool lost_is_cgroup_key(const char *key)
{
	return find_cgroup_key(key);
}

void lost_add_cgroup(struct lost_labels *lost, const char *from, const char *to)
{
	char buffers[2][WATTR_MAX_VALUE_BYTES + 1];

	for (size_t i = 0; i < ARRAY_SIZE(cgroup_keys); i++) {
		const char *key = cgroup_keys[i] + 1;
		const char *old_value = wattr_cgroup_label(from, key, buffers[0]) ?: "";
		const char *new_value = wattr_cgroup_label(to, key, buffers[1]) ?: "";

		if (!strcmp(old_value, new_value))
			continue;
		lost_add_label(lost, cgroup_keys[i], old_value);
		lost_add_label(lost, cgroup_keys[i], new_value);
	}
}

bool lost_has_cgroup(const struct lost_labels *lost, const char *key, const char *value)
{
	return find_cgroup_key(key) && lost_has(lost, find_cgroup_key(key), value);
}
