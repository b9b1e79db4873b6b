/* SPDX-License-Identifier: MIT */
#ifndef WATTR_RUBY_VALUE_H
#define WATTR_RUBY_VALUE_H

#include <ruby.h>
#include <ruby/encoding.h>
#include <linux/wattr.h>

static inline VALUE text_of(VALUE object)
{
	return RB_SYMBOL_P(object) ? rb_sym2str(object) : rb_obj_as_string(object);
}

/* Values come from requests, so one that is too long or holds a zero byte must not raise. */
static inline void copy_value(char value[WATTR_MAX_VALUE_BYTES + 1], VALUE object)
{
	VALUE text = rb_str_export_to_enc(text_of(object), rb_utf8_encoding());
	const char *start = RSTRING_PTR(text);
	long bytes = RSTRING_LEN(text);

	if (bytes > WATTR_MAX_VALUE_BYTES)
		bytes = rb_enc_left_char_head(start, start + WATTR_MAX_VALUE_BYTES, start + bytes,
					      rb_utf8_encoding()) -
			start;
	for (long i = 0; i < bytes; i++)
		value[i] = start[i] ?: '?';
	value[bytes] = '\0';
	RB_GC_GUARD(text);
}

#endif
