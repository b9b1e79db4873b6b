// SPDX-License-Identifier: MIT
/* From a tag back to its labels. */
#include <string.h>

#include "names.h"

int wattr_tag_each_label(wattr_tag_t tag,
			 void (*visit)(const char *key, const char *value, void *data), void *data)
{
	uint64_t path[WATTR_MAX_PATH_BYTES / sizeof(uint64_t)];
	char key[WATTR_MAX_KEY_BYTES + 1], value[WATTR_MAX_VALUE_BYTES + 1];
	const char *next = (const char *)path;
	wattr_tag_t root;
	const char *end = next + wattr_names_copy(tag, path, &root);
	int count;

	for (count = 0; next < end; count++) {
		struct wattr_label label;

		memcpy(&label, next, sizeof(label));
		next += sizeof(label);
		*(char *)mempcpy(key, next, label.key_bytes) = '\0';
		*(char *)mempcpy(value, next + label.key_bytes, label.value_bytes) = '\0';
		next += WATTR_ALIGN(label.key_bytes + label.value_bytes);
		visit(key, value, data);
	}
	return count;
}
