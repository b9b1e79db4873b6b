// SPDX-License-Identifier: MIT
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <wattr/snapshot.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

__attribute__((weak)) int wattr_tag_hash(wattr_tag_t parent, const char *key, const char *value,
					 wattr_tag_t *out)
{
	char text[sizeof(parent) + WATTR_MAX_KEY_BYTES + 1 + WATTR_MAX_VALUE_BYTES], *end;
	size_t key_bytes = strlen(key), value_bytes = strlen(value);

	if (key_bytes > WATTR_MAX_KEY_BYTES || value_bytes > WATTR_MAX_VALUE_BYTES)
		return -ENAMETOOLONG;
	if (*key < '_' || key[strspn(key, "abcdefghijklmnopqrstuvwxyz_0123456789")] ||
	    !strcmp(key, "uid") || !strcmp(key, "host") || !strcmp(key, "tag") ||
	    !strcmp(key, "other"))
		return -EINVAL;
	parent = htole64(parent);
	end = mempcpy(text, &parent, sizeof(parent));
	end = mempcpy(mempcpy(end, key, key_bytes + 1), value, value_bytes);
	*out = XXH3_64bits(text, end - text) ?: 1;
	return 0;
}
