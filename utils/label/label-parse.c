// SPDX-License-Identifier: GPL-2.0-or-later
/* Tags and owners as people type them. */
#include <errno.h>
#include <pwd.h>
#include <stdbool.h>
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

/* Undoes the escapes of one label, in place.  Returns the next label, or NULL. */
static char *cut_label(char *label, const char *whole)
{
	char *from = label, *to = label;

	for (; *from && *from != ','; from++) {
		bool escaped = *from == '\\';

		if (escaped && !*++from)
			die_usage("tag '%s' ends in a backslash; write two for one", whole);
		/* \xNN, as text_terminal() writes a byte that cannot be printed. */
		if (escaped && *from == 'x' && strspn(from + 1, HEX_DIGITS) >= 2) {
			*to = strtol((char[]){ from[1], from[2], '\0' }, NULL, 16);
			if (!*to++)
				die_usage("tag '%s' holds a zero byte", whole);
			from += 2;
		} else {
			*to++ = *from;
		}
	}
	from = *from ? from + 1 : NULL;
	*to = '\0';
	return from;
}

static wattr_tag_t parse_root(const char *word, const char *whole)
{
	wattr_tag_t tag;
	int err = label_parse_number(word, &tag);

	if (err == -ERANGE)
		die_usage("tag '%s' does not fit in 64 bits", word);
	if (err)
		die_usage(
			"'%s' is not a tag; write labels, as in tenant=acme,user=bob, or a number",
			whole);
	if (!tag)
		die_usage("0 is not a tag: it stands for none");
	return tag;
}

static wattr_tag_t parse_child(wattr_tag_t parent, const char *key, const char *value)
{
	wattr_tag_t tag;
	int err = wattr_tag_hash(parent, key, value, &tag);

	if (err == -ENAMETOOLONG)
		die_usage("label '%.64s' is too long; a key has up to %d bytes, and a value %d",
			  key, WATTR_MAX_KEY_BYTES, WATTR_MAX_VALUE_BYTES);
	if (err)
		die_usage(
			"'%s' cannot be a label's key; use [a-z_][a-z0-9_]*, but not uid, host, tag or other",
			key);
	return tag;
}

wattr_tag_t label_parse(const char *text,
			wattr_tag_t (*name)(wattr_tag_t, const char *, const char *))
{
	/* On the stack, since most ways out of here end the program. */
	char copy[WATTR_MAX_DEPTH * 4 * (WATTR_MAX_KEY_BYTES + WATTR_MAX_VALUE_BYTES + 2)];
	wattr_tag_t tag = 0;
	char *next = copy;

	if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
		die_usage("the tag is too long");
	for (int depth = 1; next; depth++) {
		char *label = next, *value;
		wattr_tag_t parent = tag;

		if (depth > WATTR_MAX_DEPTH)
			die_usage("a tag has at most %d labels", WATTR_MAX_DEPTH);
		next = cut_label(label, text);
		value = strchr(label, '=');
		if (!value && depth > 1)
			die_usage("label '%s' is not KEY=VALUE; write a comma in a value as \\,",
				  label);
		if (!value) {
			tag = parse_root(label, text);
			continue;
		}
		*value++ = '\0';
		tag = parse_child(parent, label, value);
		if (name)
			name(parent, label, value);
	}
	return tag;
}

uid_t label_parse_owner(const char *text)
{
	const struct passwd *user;
	uint64_t number;

	if (!number_parse_u64(text, &number) && number < WATTR_UID_ANY)
		return number;
	user = getpwnam(text);
	if (!user)
		die_usage("there is no user '%s'", text);
	return user->pw_uid;
}
