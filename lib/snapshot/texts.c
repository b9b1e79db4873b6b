// SPDX-License-Identifier: MIT
/*
 * The texts that describe labels.  They can take megabytes, so a diff or a roll-up shares its
 * model's set.  A set that is shared never changes: additions go into a new one on top of it.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "private.h"

struct wattr_texts {
	atomic_size_t references;
	struct wattr_texts *older; /* or NULL */

	WATTR_ARRAY(char *) texts;
	struct wattr_lookup by_label; /* by the tag that the label would have at the root */
};

struct wattr_texts *wattr_texts_share(struct wattr_texts *set)
{
	if (set)
		set->references++;
	return set;
}

void wattr_texts_release(struct wattr_texts *set)
{
	while (set && !--set->references) {
		struct wattr_texts *older = set->older;

		for (size_t i = 0; i < set->texts.count; i++)
			free(set->texts.at[i]);
		free(set->texts.at);
		wattr_lookup_clear(&set->by_label);
		free(set);
		set = older;
	}
}

static const char *find_text(const struct wattr_texts *set, wattr_tag_t label)
{
	for (; set; set = set->older) {
		size_t position = wattr_lookup_find(&set->by_label, label);

		if (position != WATTR_NOWHERE)
			return set->texts.at[position];
	}
	return NULL;
}

/* A set that only @snapshot has, or NULL. */
static struct wattr_texts *unshared_set(struct wattr_snapshot *snapshot)
{
	struct wattr_texts *set = snapshot->texts;

	if (set && set->references == 1)
		return set;
	set = calloc(1, sizeof(*set));
	if (!set)
		return NULL;
	set->references = 1;
	set->older = snapshot->texts;
	snapshot->texts = set;
	return set;
}

int wattr_snapshot_keep_text(struct wattr_snapshot *snapshot, wattr_tag_t label, const char *text,
			     size_t bytes)
{
	struct wattr_texts *set;
	char *copy;

	if (!bytes || find_text(snapshot->texts, label))
		return 0;
	set = unshared_set(snapshot);
	if (!set || !wattr_array_reserve(set->texts, set->texts.count + 1))
		return -ENOMEM;
	copy = strndup(text, bytes);
	if (!copy || wattr_lookup_add(&set->by_label, label, set->texts.count)) {
		free(copy);
		return -ENOMEM;
	}
	set->texts.at[set->texts.count++] = copy;
	return 0;
}

int wattr_snapshot_add_text(struct wattr_snapshot *snapshot, const char *key, const char *value,
			    const char *text)
{
	wattr_tag_t label;
	int err = wattr_tag_hash(0, key, value, &label);

	if (err || !text)
		return err;
	if (strlen(text) > WATTR_MAX_TEXT_BYTES)
		return -ENAMETOOLONG;
	return wattr_snapshot_keep_text(snapshot, label, text, strlen(text));
}

const char *wattr_snapshot_text(const struct wattr_snapshot *snapshot, const char *key,
				const char *value)
{
	wattr_tag_t label;

	if (!snapshot->texts || wattr_tag_hash(0, key, value, &label))
		return NULL;
	return find_text(snapshot->texts, label);
}
