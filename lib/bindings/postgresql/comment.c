// SPDX-License-Identifier: MIT
/* Labels from a statement's comments, as sqlcommenter writes them.  Nothing here throws. */
#include "extension.h"

#include <ctype.h>

#define SPACE " \t\r\n"
/* Further into a message, looking ahead for each of its statements would take too long. */
#define MAX_LOOK_AHEAD_LOCATION 4096

struct comment_labels comment_labels;

/* The statement that was read last in a message with several, so that none is read twice. */
static struct {
	const char *text; /* or NULL */
	int start;
	int next; /* the start of the following one, if there is one */
} place;

/* Returns the byte that two hexadecimal digits stand for, or 0. */
static char decode_hex_pair(const char *digits)
{
	if (!isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
		return 0;
	return (char)strtol((char[]){ digits[0], digits[1], '\0' }, NULL, 16);
}

/* @end is the closing quote.  A bad escape or too many bytes leave @value empty. */
static void decode_value(const char *at, const char *end, char value[WATTR_MAX_VALUE_BYTES + 1])
{
	size_t bytes = 0;

	while (at < end) {
		char byte = *at++;

		if (byte == '\\') {
			byte = *at++;
		} else if (byte == '%') {
			byte = decode_hex_pair(at);
			at += 2;
		}
		if (!byte || bytes == WATTR_MAX_VALUE_BYTES) {
			bytes = 0;
			break;
		}
		value[bytes++] = byte;
	}
	value[bytes] = '\0';
}

static void take_pair(const char *key, size_t key_bytes, const char *value, const char *value_end)
{
	const struct comment_keys *keys = settings.comment_keys;

	for (int i = 0; i < keys->count; i++) {
		if (strncmp(keys->names[i], key, key_bytes) || keys->names[i][key_bytes])
			continue;
		while (comment_labels.count <= i)
			*comment_labels.at[comment_labels.count++].value = '\0';
		strcpy(comment_labels.at[i].key, keys->names[i]);
		decode_value(value, value_end, comment_labels.at[i].value);
	}
}

/* Takes pairs such as key='value', with commas between them, until it meets anything else. */
static void read_pairs(struct token comment)
{
	const char *at = comment.start + 2;

	for (;;) {
		const char *key = at + strspn(at, SPACE);
		size_t key_bytes = strcspn(key, "='*" SPACE);
		const char *value = key + key_bytes + 2;

		if (key[key_bytes] != '=' || key[key_bytes + 1] != '\'')
			return;
		for (at = value; at < comment.end && *at != '\''; at++)
			at += *at == '\\';
		if (at >= comment.end)
			return;
		take_pair(key, key_bytes, value, at);
		at += 1 + strspn(at + 1, SPACE);
		if (*at++ != ',')
			return;
	}
}

/* Where to begin reading so as to reach the statement at @location, and its leading comments. */
static int find_start(const char *text, int location)
{
	if (text != place.text)
		return 0;
	if (location < 0 || location >= place.next)
		return place.next;
	return location >= place.start ? place.start : 0;
}

static bool is_rest_blank(const char *at)
{
	struct token token = token_read(at);

	while (token.kind == TOKEN_COMMENT || token.kind == TOKEN_SEMICOLON)
		token = token_read(token.end);
	return token.kind == TOKEN_END;
}

void comment_read(const char *text, int location)
{
	bool is_last = false;
	struct token token;
	int start;

	comment_labels.count = 0;
	if (!settings.comment_keys || !text)
		return;
	if (text != place.text && location < MAX_LOOK_AHEAD_LOCATION && !strstr(text, "/*"))
		return;

	start = find_start(text, location);
	for (token = token_read(text + start); token.kind != TOKEN_END;
	     token = token_read(token.end)) {
		if (token.kind == TOKEN_COMMENT)
			read_pairs(token);
		if (token.kind != TOKEN_SEMICOLON || is_last)
			continue;
		if (token.start - text < location) {
			/* Those were an earlier statement's. */
			comment_labels.count = 0;
			start = (int)(token.end - text);
		} else if (is_rest_blank(token.end)) {
			/* Rails appends its comment even after a semicolon. */
			is_last = true;
		} else {
			place.text = text;
			place.start = start;
			place.next = (int)(token.end - text);
			return;
		}
	}
}

void comment_forget(void)
{
	comment_labels.count = 0;
	place.text = NULL;
}
