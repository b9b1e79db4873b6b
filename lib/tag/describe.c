// SPDX-License-Identifier: MIT
/* What the module remembers of a label or a tag, apart from its rows. */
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
	return wattr_device_call(WATTR_IOC_DESCRIBE, &request);
}

int wattr_tag_describe(wattr_tag_t tag, const char *text)
{
	struct wattr_tag_text request = { .tag = tag, .text = (uintptr_t)text };

	if (!tag || !text)
		return -EINVAL;
	request.text_bytes = bytes_that_fit(text);
	return wattr_device_call(WATTR_IOC_DESCRIBE_TAG, &request);
}

int wattr_tag_reserve(wattr_tag_t tag, void *holder)
{
	struct wattr_reservation request = { .tag = tag };
	int err;

	if (!tag || !holder)
		return -EINVAL;
	memcpy(request.holder, holder, WATTR_HOLDER_BYTES);
	err = wattr_device_call_patiently(WATTR_IOC_RESERVE_TAG, &request);
	if (err || !memcmp(holder, request.holder, WATTR_HOLDER_BYTES))
		return err;
	memcpy(holder, request.holder, WATTR_HOLDER_BYTES);
	return -EEXIST;
}
