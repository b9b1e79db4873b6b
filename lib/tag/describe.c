// SPDX-License-Identifier: MIT
/* Words for a label. */
#include <errno.h>
#include <string.h>

#include "self.h"

/* How much of @text fits, without half of a UTF-8 character at its end. */
static size_t bytes_that_fit(const char *text)
{
	size_t bytes = strnlen(text, WATTR_MAX_TEXT_BYTES);

	while (bytes > WATTR_MAX_TEXT_BYTES - 3 && (text[bytes] & 0xc0) == 0x80)
		bytes--;
	return bytes;
}

int wattr_describe(const char *key, const char *value, const char *text)
{
	char bytes[WATTR_MAX_KEY_BYTES + WATTR_MAX_VALUE_BYTES + WATTR_MAX_TEXT_BYTES], *end;
	struct wattr_text request = { (uintptr_t)bytes };
	wattr_tag_t tag;
	int err = text ? wattr_tag_hash(0, key, value, &tag) : -EINVAL;

	if (err)
		return err;
	request.key_bytes = strlen(key);
	request.value_bytes = strlen(value);
	request.text_bytes = bytes_that_fit(text);
	end = mempcpy(bytes, key, request.key_bytes);
	end = mempcpy(end, value, request.value_bytes);
	memcpy(end, text, request.text_bytes);
	err = wattr_device_call(WATTR_IOC_DESCRIBE, &request);
	return err == -ENOTTY ? -EOPNOTSUPP : err;
}
