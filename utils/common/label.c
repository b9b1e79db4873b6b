// SPDX-License-Identifier: GPL-2.0-or-later
#include "label.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "number.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

char *label_number(char buffer[LABEL_SHORT_BYTES], wattr_tag_t tag)
{
	snprintf(buffer, LABEL_SHORT_BYTES, "0x%" PRIx64, tag);
	return buffer;
}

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
		/* As a terminal is shown what it cannot print. */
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

const char *label_owner(uid_t uid)
{
	/* A look-up may go over the network, and a host has few owners. */
	static struct {
		uid_t uid;
		char name[LABEL_SHORT_BYTES + 1];
	} cache[64];
	typeof(*cache) *entry = &cache[uid % ARRAY_SIZE(cache)];
	const struct passwd *user;

	if (uid == WATTR_UID_ANY)
		return "-";
	if (*entry->name && entry->uid == uid)
		return entry->name;
	user = getpwuid(uid);
	entry->uid = uid;
	if (user)
		snprintf(entry->name, sizeof(entry->name), "%s", user->pw_name);
	else
		snprintf(entry->name, sizeof(entry->name), "%u", uid);
	return entry->name;
}

char *label_row_owner(const struct wattr_snapshot *snapshot, const struct wattr_row *row)
{
	uid_t uid = wattr_row_uid(row);

	if (uid == WATTR_UID_ANY)
		return xstrdup("");
	return wattr_snapshot_host(snapshot) ? xstrdup(label_owner(uid)) : xasprintf("%u", uid);
}

char *label_path(const struct wattr_snapshot *snapshot, wattr_tag_t tag)
{
	char text[LABEL_SHORT_BYTES +
		  WATTR_MAX_PATH_NAMES * (WATTR_MAX_KEY_BYTES + 2 * WATTR_MAX_VALUE_BYTES + 2)];
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	wattr_tag_t root;
	size_t count = wattr_snapshot_path(snapshot, tag, path, &root);
	char *end = root ? strchr(label_number(text, root), '\0') : text;

	for (size_t i = 0; i < count; i++) {
		if (end > text)
			*end++ = ',';
		end = stpcpy(end, wattr_name_key(path[i]));
		*end++ = '=';
		for (const char *at = wattr_name_value(path[i]); *at; at++) {
			if (*at == ',' || *at == '\\')
				*end++ = '\\';
			*end++ = *at;
		}
	}
	*end = '\0';
	return xstrdup(text);
}

const char *label_remainder(const struct wattr_row *row)
{
	if (wattr_row_flags(row) & WATTR_ROW_REST)
		return "(rest)";
	return wattr_row_flags(row) & WATTR_ROW_OTHER ? "(other)" : NULL;
}

char *label_row(const struct wattr_snapshot *snapshot, const struct wattr_row *row)
{
	const char *remainder = label_remainder(row);
	char *path, *text;

	if (!wattr_row_tag(row))
		return xstrdup(remainder ? remainder : "(no labels)");
	path = label_path(snapshot, wattr_row_tag(row));
	if (!remainder)
		return path;
	text = xasprintf("%s %s", path, remainder);
	free(path);
	return text;
}

struct scale {
	const char *suffix;
	double next; /* how many make the next unit; 0 in the last */
};

static const struct scale scales[][8] = {
	[WATTR_UNIT_COUNT] = { { "", 1000 },
			       { " k", 1000 },
			       { " M", 1000 },
			       { " G", 1000 },
			       { " T", 1000 },
			       { " P", 1000 },
			       { " E" } },
	[WATTR_UNIT_NS] = { { " ns", 1000 },
			    { " us", 1000 },
			    { " ms", 1000 },
			    { " s", 60 },
			    { " min", 60 },
			    { " h", 24 },
			    { " d" } },
	[WATTR_UNIT_BYTES] = { { " B", 1024 },
			       { " KiB", 1024 },
			       { " MiB", 1024 },
			       { " GiB", 1024 },
			       { " TiB", 1024 },
			       { " PiB", 1024 },
			       { " EiB" } },
	[WATTR_UNIT_UJ] = { { " uJ", 1000 },
			    { " mJ", 1000 },
			    { " J", 1000 },
			    { " kJ", 1000 },
			    { " MJ", 1000 },
			    { " GJ" } },
};

char *label_quantity(char buffer[LABEL_SHORT_BYTES], uint64_t value, enum wattr_unit unit)
{
	const struct scale *scale = scales[unit];
	double amount = value;
	int decimals;

	if (!value || (unit == WATTR_UNIT_COUNT && value < 100000)) {
		snprintf(buffer, LABEL_SHORT_BYTES, "%" PRIu64, value);
		return buffer;
	}
	for (; scale->next && amount >= 999.5; scale++)
		amount /= scale->next;
	decimals = scale == scales[unit] || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
	snprintf(buffer, LABEL_SHORT_BYTES, "%.*f%s", decimals, amount, scale->suffix);
	return buffer;
}

char *label_percent(char buffer[LABEL_SHORT_BYTES], uint64_t part, uint64_t whole)
{
	if (whole)
		snprintf(buffer, LABEL_SHORT_BYTES, "%.1f", 100.0 * part / whole);
	else
		strcpy(buffer, "-");
	return buffer;
}

char *label_losses(const struct wattr_snapshot *snapshot)
{
	char *text = NULL;

	for (int i = WATTR_FIGURE_EVICTIONS; i <= WATTR_FIGURE_MISSED_FORKS; i++) {
		uint64_t count = wattr_snapshot_figure(snapshot, i);
		char *before = text;

		if (!count)
			continue;
		text = xasprintf("%s%s%s: %" PRIu64, before ? before : "", before ? ", " : "",
				 wattr_figure_describe(i)->name, count);
		free(before);
	}
	return text;
}
