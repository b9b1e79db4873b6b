// SPDX-License-Identifier: GPL-2.0-or-later
#include "keys.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "find.h"
#include "span.h"

/* A unit with this much of the load, nearly all tagged, says less than its tags do. */
#define DOMINANT_SHARE 0.8

/* Keys that are not a tag's, and where they rank among those that are. */
static const struct {
	const char *key;
	int rank;
} host_keys[] = {
	{ "host", -6 },
	{ "namespace", -5 },
	{ "pod", -4 },
	{ "container_name", -3 },
	{ "unit", -2 },
	{ "container", -1 },
	{ "command", MAX_ROW_LABELS },
	{ "cgroup", MAX_ROW_LABELS + 1 },
	{ "uid", MAX_ROW_LABELS + 2 },
};

/* 0 for a tag's key. */
static int rank_of_key(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(host_keys); i++)
		if (!strcmp(key, host_keys[i].key))
			return host_keys[i].rank;
	return 0;
}

/* Returns the index of @digest, which is @count if it is new. */
static size_t find_index(struct wattr_lookup *lookup, uint64_t digest, size_t count)
{
	return span_check(wattr_lookup_add(lookup, digest, count)) ?
		       wattr_lookup_find(lookup, digest) :
		       count;
}

/* Counts a row under a label, and returns its key. */
static struct key_use *count_label(struct keys *keys, struct row_label label, size_t depth,
				   uint64_t amount)
{
	size_t key_index = find_index(
		&keys->by_key, wattr_lookup_digest(label.key, strlen(label.key)), keys->count);
	size_t index = find_index(&keys->by_label,
				  wattr_lookup_digest(label.value, strlen(label.value)) + key_index,
				  keys->nr_labels);
	struct label_use *use;
	struct key_use *key;

	if (key_index == keys->count)
		*XAPPEND(keys->at, keys->count) = (struct key_use){ label.key, depth };
	key = &keys->at[key_index];
	if (index == keys->nr_labels) {
		label.value = xstrdup(label.value);
		XAPPEND(keys->labels, keys->nr_labels)->label = label;
		key->value = label.value;
		key->nr_values++;
	}
	use = &keys->labels[index];
	if (keys->wanted && label.text && find_in(label.text, keys->wanted))
		use->label.text = label.text;
	use->amount += amount;
	key->largest = MAX(key->largest, use->amount);
	key->depth = MAX(key->depth, depth);
	return key;
}

void keys_add_row(struct keys *keys, const struct wattr_snapshot *snapshot,
		  const struct wattr_work *work, const struct row_labels *labels, uint64_t amount)
{
	const char *cgroup = wattr_snapshot_work_label(snapshot, work, "cgroup");
	bool is_other = work->flags & WATTR_ROW_OTHER;
	char uid[LABEL_SHORT_BYTES];

	for (size_t i = 0, depth = 0; i < labels->count; i++) {
		if (!*labels->at[i].value)
			continue;
		count_label(keys, labels->at[i], depth, amount)->nr_rows += !is_other;
		depth += !rank_of_key(labels->at[i].key);
	}
	keys->nr_rows += !is_other;
	keys->amount += amount;
	if (!(work->flags & WATTR_ROW_UNTAGGED))
		keys->tagged_amount += amount;

	/* One can group by these two, though they are no levels of the tree. */
	if (cgroup && *cgroup)
		count_label(keys, (struct row_label){ "cgroup", cgroup }, 0, amount);
	snprintf(uid, sizeof(uid), "%u", work->uid);
	if (work->uid != WATTR_UID_ANY)
		count_label(keys, (struct row_label){ "uid", uid }, 0, amount);
}

static int compare_keys(const void *left, const void *right)
{
	const struct key_use *a = left, *b = right;
	int rank_a = rank_of_key(a->key) ?: (int)a->depth;
	int rank_b = rank_of_key(b->key) ?: (int)b->depth;

	if (rank_a != rank_b)
		return rank_a - rank_b;
	if (a->nr_rows != b->nr_rows)
		return a->nr_rows > b->nr_rows ? -1 : 1;
	return strcmp(a->key, b->key);
}

void keys_sort(struct keys *keys)
{
	if (keys->at)
		qsort(keys->at, keys->count, sizeof(*keys->at), compare_keys);
	wattr_lookup_clear(&keys->by_label);
	wattr_lookup_clear(&keys->by_key);
}

void keys_free(struct keys *keys)
{
	for (size_t i = 0; i < keys->nr_labels; i++)
		free((char *)keys->labels[i].label.value);
	free(keys->labels);
	free(keys->at);
}

bool keys_has_only(const struct keys *keys, const struct row_label *label)
{
	for (size_t i = 0; i < keys->count; i++)
		if (keys->at[i].nr_values == 1 && !strcmp(keys->at[i].key, label->key))
			return !strcmp(keys->at[i].value, label->value);
	return false;
}

const char *keys_choose_of_tags(const struct keys *keys)
{
	for (size_t i = 0; i < keys->count; i++)
		if (!rank_of_key(keys->at[i].key) && keys->at[i].nr_values > 1)
			return keys->at[i].key;
	return NULL;
}

const char *keys_choose(const struct keys *keys)
{
	const char *tag_key = keys_choose_of_tags(keys);
	double dominant = DOMINANT_SHARE * keys->amount;

	for (const struct key_use *key = keys->at; keys->at && key < keys->at + keys->count;
	     key++) {
		if (tag_key && !strcmp(key->key, "unit") && key->largest >= dominant &&
		    keys->tagged_amount >= dominant)
			return tag_key;
		/* One user, beside a server's own work that has none, says less than many tenants. */
		if (tag_key && !rank_of_key(key->key))
			return tag_key;
		if (key->nr_values > 1 || (key->nr_rows && key->nr_rows < keys->nr_rows))
			return key->key;
	}
	return "tag";
}
