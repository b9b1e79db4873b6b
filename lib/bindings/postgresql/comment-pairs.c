// SPDX-License-Identifier: MIT
/*
 * The keys and values in one comment.  Nothing here throws.  Generators differ:
 *
 *	tenant='a%20b'	Rails, Node.js and the gem
 *	tenant='a+b'	Go, Java and PHP.  All of them write a plus as %2B
 *	tenant='a%%20b'	Python and Laravel, unless the driver has halved the signs again
 *	tenant=4711	Python, for all but strings; as repr() writes it, so also UUID('...')
 *	tenant:a b	Rails' older format and Marginalia, which encode nothing
 */
#include "extension.h"

#include <ctype.h>

#define SPACE " \t\r\n"

struct value {
	const char *start;
	const char *end;
	bool is_encoded;
};

static bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static const char *skip_space(const char *at, const char *end)
{
	while (at < end && is_space(*at))
		at++;
	return at;
}

/* It stops at the latest at the star that closes the comment. */
static const char *skip_key(const char *at)
{
	return at + strcspn(at, "=:,'*" SPACE);
}

/* Where a value without quotes ends.  It may hold commas, as "Tyrell, Inc" does. */
static const char *find_next_pair(const char *at, const char *end, char separator)
{
	for (; at < end; at++) {
		const char *key, *key_end;

		if (*at != ',')
			continue;
		key = skip_space(at + 1, end);
		key_end = skip_key(key);
		if (key_end != key && *key_end == separator)
			return at;
	}
	return end;
}

/* Some generators leave a quote inside a value as it is.  Returns NULL if there is none. */
static const char *find_closing_quote(const char *at, const char *end)
{
	for (; at < end; at++) {
		if (*at == '\\')
			at++;
		else if (*at == '\'' && (at + 1 == end || at[1] == ',' || is_space(at[1])))
			return at;
	}
	return NULL;
}

/* Of UUID('...') or Decimal('...'), this leaves what other languages would send. */
static void unwrap_object(struct value *value)
{
	const char *at = value->start;

	while (at < value->end && isalpha((unsigned char)*at))
		at++;
	if (value->end - at >= 4 && !memcmp(at, "('", 2) && !memcmp(value->end - 2, "')", 2)) {
		value->start = at + 2;
		value->end -= 2;
	}
}

/* @at is the sign after the key.  Returns where the pair ends, or NULL. */
static const char *read_value(const char *at, const char *end, struct value *value)
{
	char separator = *at++;
	const char *next;

	if (separator == '=' && *at == '\'') {
		*value = (struct value){ at + 1, find_closing_quote(at + 1, end), true };
		return value->end ? value->end + 1 : NULL;
	}
	/* Only Python's lists and objects have spaces in this form. */
	if (separator == '=' && !strchr("<[({", *at))
		end = at + strcspn(at, "*" SPACE);
	next = find_next_pair(at, end, separator);
	*value = (struct value){ skip_space(at, next), next, separator == '=' };
	while (value->end > value->start && is_space(value->end[-1]))
		value->end--;
	if (value->is_encoded)
		unwrap_object(value);
	return next;
}

/* Reads one byte of ASCII or one escape.  A percent sign that starts no escape is itself. */
static char decode_byte(const char **from, const char *end)
{
	const char *at = *from;
	char byte = *at++;

	if (byte == '+') {
		byte = ' ';
	} else if (byte == '\\' && at < end && !IS_HIGHBIT_SET(*at)) {
		byte = *at++;
	} else if (byte == '%') {
		const char *digits = at + (at < end && *at == '%');

		if (end - digits >= 2 && isxdigit((unsigned char)digits[0]) &&
		    isxdigit((unsigned char)digits[1])) {
			byte = (char)strtol((char[]){ digits[0], digits[1], '\0' }, NULL, 16);
			at = digits + 2;
		}
	}
	*from = at;
	return byte;
}

/* Rails puts a space between a slash and a star, so that they neither open nor close a comment. */
static char read_plain_byte(const char **from, const char *end)
{
	const char *at = *from;

	if (end - at >= 3 && (!memcmp(at, "/ *", 3) || !memcmp(at, "* /", 3)))
		++*from;
	++*from;
	return *at;
}

/* Escapes stand for UTF-8.  What is not escaped has been converted to the database's encoding. */
static void decode_value(struct value value, label_buffer label)
{
	char text[MAX_LABEL_INPUT_BYTES + 1];
	struct output output = { text, 0, MAX_LABEL_INPUT_BYTES };
	const char *at = value.start;

	while (at < value.end && output.bytes < output.room) {
		const char *start = at;
		char byte;

		while (at < value.end && IS_HIGHBIT_SET(*at))
			at++;
		if (at != start) {
			encoding_append(&output, start, at - start, ENCODING_OF_DATABASE);
			continue;
		}
		if (value.is_encoded)
			byte = decode_byte(&at, value.end);
		else
			byte = read_plain_byte(&at, value.end);
		if (byte)
			text[output.bytes++] = byte;
		else
			output_append(&output, "\\x00", 4);
	}
	text[output.bytes] = '\0';
	if (encoding_make_label(text, ENCODING_UTF8, label) == text)
		memcpy(label, text, output.bytes + 1);
}

static void take_pair(const char *key, size_t key_bytes, struct value value,
		      struct comment_labels *labels)
{
	const struct comment_keys *keys = settings.comment_keys;

	for (int i = 0; keys && i < keys->count; i++) {
		if (strncmp(keys->names[i], key, key_bytes) || keys->names[i][key_bytes])
			continue;
		while (labels->count <= i)
			*labels->at[labels->count++].value = '\0';
		strcpy(labels->at[i].key, keys->names[i]);
		decode_value(value, labels->at[i].value);
	}
}

/* The W3C's form is two digits for its version, the trace's id, the span's id, and flags. */
static void take_trace_id(struct value value, char *trace_id)
{
	const char *id = value.start + strlen("00-");

	if (value.end - id > TRACE_ID_BYTES && id[-1] == '-' && id[TRACE_ID_BYTES] == '-' &&
	    strspn(id, "0123456789abcdefABCDEF") == TRACE_ID_BYTES)
		strlcpy(trace_id, id, TRACE_ID_BYTES + 1);
}

void comment_read_pairs(struct token comment, struct comment_labels *labels, char *trace_id)
{
	const char *at = comment.start + 2, *end = comment.end - 2;

	/* The text of a syntax error may end in the middle of a comment. */
	if (memcmp(end, "*/", 2))
		return;
	while ((at = skip_space(at, end)) < end) {
		const char *key = at, *key_end = skip_key(key);
		struct value value;

		if (key_end >= end || (*key_end != '=' && *key_end != ':'))
			return;
		at = read_value(key_end, end, &value);
		if (!at)
			return;
		take_pair(key, key_end - key, value, labels);
		if (key_end - key == strlen(TRACE_KEY) &&
		    !memcmp(key, TRACE_KEY, strlen(TRACE_KEY)))
			take_trace_id(value, trace_id);
		at = skip_space(at, end);
		at += *at == ',';
	}
}
