// SPDX-License-Identifier: MIT
/* Labels and shares, which several kinds of record have. */
#include <errno.h>
#include <string.h>

#include "parse.h"

/* Any user can give the module a label with a wrong hash, so skip it and keep the dump. */
int wattr_parse_label(struct wattr_snapshot *snapshot, wattr_tag_t tag, wattr_tag_t parent,
		      const char *text, size_t key_bytes, size_t value_bytes)
{
	char key[WATTR_MAX_KEY_BYTES + 1], value[WATTR_MAX_VALUE_BYTES + 1];
	int err;

	if (!key_bytes || key_bytes >= sizeof(key) || value_bytes >= sizeof(value) ||
	    memchr(text, 0, key_bytes + value_bytes))
		return 0;
	*(char *)mempcpy(key, text, key_bytes) = '\0';
	*(char *)mempcpy(value, text + key_bytes, value_bytes) = '\0';
	err = wattr_snapshot_add_name(snapshot, tag, parent, key, value);
	return err == -EBADMSG ? 0 : err;
}

struct wattr_share *wattr_parse_get_share(struct wattr_snapshot *snapshot,
					  const struct wattr_share *key)
{
	uint64_t number = wattr_share_key(key->node, key->cgroup, key->is_other);
	size_t position = wattr_lookup_find(&snapshot->share_by_key, number);

	if (position != WATTR_NOWHERE)
		return &snapshot->shares.at[position];
	position = snapshot->shares.count;
	if (!wattr_array_reserve(snapshot->shares, position + 1) ||
	    wattr_lookup_add(&snapshot->share_by_key, number, position))
		return NULL;
	snapshot->shares.at[snapshot->shares.count++] = *key;
	return &snapshot->shares.at[position];
}

int wattr_parse_path(struct wattr_snapshot *snapshot, wattr_tag_t *tag, const char *data,
		     size_t bytes)
{
	while (bytes) {
		struct wattr_label label;
		size_t size;
		int err;

		if (bytes < sizeof(label))
			return -EBADMSG;
		memcpy(&label, data, sizeof(label));
		size = WATTR_ALIGN(sizeof(label) + label.key_bytes + label.value_bytes);
		if (bytes < size)
			return -EBADMSG;
		err = wattr_parse_label(snapshot, label.tag, *tag, data + sizeof(label),
					label.key_bytes, label.value_bytes);
		if (err)
			return err;
		*tag = label.tag;
		data += size;
		bytes -= size;
	}
	return 0;
}
