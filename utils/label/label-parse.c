// SPDX-License-Identifier: GPL-2.0-or-later
/* Tags and owners as people type them. */
#include <errno.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "label.h"
#include "message.h"
#include "number.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

int label_parse_number(const char *text, wattr_tag_t *tag)
{
	if (strncasecmp(text, "0x", 2))
		return number_parse_u64(text, tag);
	if (!text[2] || text[2 + strspn(text + 2, HEX_DIGITS)])
		return -EINVAL;
	errno = 0;
	*tag = strtoull(text, NULL, 16);
	return -errno;
}

/* Notes why the text is not a tag.  Returns false. */
static PRINTF_LIKE(2, 3) bool refuse_text(struct label_reader *reader, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reader->cause, sizeof(reader->cause), format, arguments);
	va_end(arguments);
	return false;
}

/* Undoes the escapes of the label at @next, in place, and moves on to the next one or NULL. */
static bool cut_label(struct label_reader *reader, char **next, const char *whole)
{
	char *from = *next, *to = *next;

	for (; *from && *from != ','; from++) {
		bool escaped = *from == '\\';

		if (escaped && !*++from)
			return refuse_text(
				reader, "tag '%s' ends in a backslash; write two for one", whole);
		/* \xNN, as text_terminal() writes a byte that cannot be printed. */
		if (escaped && *from == 'x' && strspn(from + 1, HEX_DIGITS) >= 2) {
			*to = strtol((char[]){ from[1], from[2], '\0' }, NULL, 16);
			if (!*to++)
				return refuse_text(reader, "tag '%s' holds a zero byte", whole);
			from += 2;
		} else {
			*to++ = *from;
		}
	}
	*next = *from ? from + 1 : NULL;
	*to = '\0';
	return true;
}

static bool read_root(struct label_reader *reader, const char *word, const char *whole)
{
	int err = label_parse_number(word, &reader->tag);

	if (err == -ERANGE)
		return refuse_text(reader, "tag '%s' does not fit in 64 bits", word);
	if (err)
		return refuse_text(
			reader,
			"'%s' is not a tag; write labels, as in tenant=acme,user=bob, or a number",
			whole);
	if (!reader->tag)
		return refuse_text(reader, "0 is not a tag: it stands for none");
	reader->root = reader->tag;
	return true;
}

bool label_read_child(struct label_reader *reader, const char *key, const char *value)
{
	wattr_tag_t parent = reader->tag;
	int err = wattr_tag_hash(parent, key, value, &reader->tag);

	if (err == -ENAMETOOLONG)
		return refuse_text(
			reader,
			"label '%.64s' is too long; a key has up to %d bytes, and a value %d", key,
			WATTR_MAX_KEY_BYTES, WATTR_MAX_VALUE_BYTES);
	if (err)
		return refuse_text(
			reader,
			"'%s' cannot be a label's key; use [a-z_][a-z0-9_]*, but not uid, host, tag or other",
			key);
	if (reader->name)
		reader->name(parent, key, value);
	return true;
}

bool label_read(struct label_reader *reader, const char *text)
{
	char *next = reader->text;

	if (snprintf(reader->text, sizeof(reader->text), "%s", text) >= (int)sizeof(reader->text))
		return refuse_text(reader, "the tag is too long");
	for (int depth = 1; next; depth++) {
		char *label = next, *value;

		if (depth > WATTR_MAX_DEPTH)
			return refuse_text(reader, "a tag has at most %d labels", WATTR_MAX_DEPTH);
		if (!cut_label(reader, &next, text))
			return false;
		value = strchr(label, '=');
		if (!value && depth > 1)
			return refuse_text(
				reader,
				"label '%s' is not KEY=VALUE; write a comma in a value as \\,",
				label);
		if (!value && !read_root(reader, label, text))
			return false;
		if (!value)
			continue;
		*value++ = '\0';
		if (!label_read_child(reader, label, value))
			return false;
		reader->labels[reader->count++] = (struct wattr_budget_label){ label, value };
	}
	return true;
}

wattr_tag_t label_parse(const char *text,
			wattr_tag_t (*name)(wattr_tag_t, const char *, const char *))
{
	struct label_reader reader = { .name = name };

	if (!label_read(&reader, text))
		die_usage("%s", reader.cause);
	return reader.tag;
}

bool label_find_owner(const char *text, uid_t *uid)
{
	const struct passwd *user;
	uint64_t number;

	if (!number_parse_u64(text, &number) && number < WATTR_UID_ANY) {
		*uid = number;
		return true;
	}
	user = getpwnam(text);
	if (user)
		*uid = user->pw_uid;
	return user;
}

uid_t label_parse_owner(const char *text)
{
	uid_t uid;

	if (!label_find_owner(text, &uid))
		die_usage("there is no user '%s'", text);
	return uid;
}

const char *label_split_filter(const char *text, size_t *key_length, unsigned int *flags)
{
	const char *equals = strchr(text, '='), *end = equals;

	if (!equals)
		return NULL;
	*flags = 0;
	if (end > text && end[-1] == '^') {
		*flags |= WATTR_WHERE_PREFIX;
		end--;
	}
	if (end > text && end[-1] == '!') {
		*flags |= WATTR_WHERE_NOT;
		end--;
	}
	*key_length = end - text;
	return equals + 1;
}

const char *label_operator(unsigned int flags)
{
	if (flags & WATTR_WHERE_PREFIX)
		return flags & WATTR_WHERE_NOT ? "!^=" : "^=";
	return flags & WATTR_WHERE_NOT ? "!=" : "=";
}
