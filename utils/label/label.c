// SPDX-License-Identifier: GPL-2.0-or-later
#include "label.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"

#define SHORT_TEXT_BYTES 120

char *label_number(char buffer[LABEL_SHORT_BYTES], wattr_tag_t tag)
{
	snprintf(buffer, LABEL_SHORT_BYTES, "0x%" PRIx64, tag);
	return buffer;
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

const char *label_name_text(const struct wattr_snapshot *snapshot, const struct wattr_name *name)
{
	if (wattr_name_text(name))
		return wattr_name_text(name);
	return wattr_snapshot_text(snapshot, wattr_name_key(name), wattr_name_value(name));
}

const char *label_text(const struct wattr_snapshot *snapshot, wattr_tag_t tag)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	const char *text = NULL;

	for (size_t i = wattr_snapshot_path(snapshot, tag, path, NULL); i && !text; i--)
		text = label_name_text(snapshot, path[i - 1]);
	return text;
}

char *label_shorten_text(const char *text)
{
	int bytes = SHORT_TEXT_BYTES;

	if (strlen(text) <= SHORT_TEXT_BYTES)
		return xstrdup(text);
	/* Not in the middle of a UTF-8 character. */
	while (bytes && (text[bytes] & 0xc0) == 0x80)
		bytes--;
	return xasprintf("%.*s...", bytes, text);
}

const char *label_from_cgroup(const struct wattr_snapshot *snapshot, const struct wattr_row *row,
			      const char *key)
{
	const struct wattr_work *work = wattr_row_work(row);

	if (!work->cgroup || wattr_snapshot_label(snapshot, work->tag, key))
		return NULL;
	return wattr_snapshot_work_label(snapshot, work, key);
}

static const char *work_remainder(const struct wattr_work *work)
{
	if (work->flags & WATTR_ROW_REST)
		return "(rest)";
	if (work->flags & WATTR_ROW_UNTAGGED && !work->tag)
		return work->flags & WATTR_ROW_OTHER ? "(other untagged)" : "(untagged)";
	return work->flags & WATTR_ROW_OTHER ? "(other)" : NULL;
}

const char *label_remainder(const struct wattr_row *row)
{
	return work_remainder(wattr_row_work(row));
}

char *label_work(const struct wattr_snapshot *snapshot, const struct wattr_work *work)
{
	const char *remainder = work_remainder(work);
	char *path, *text;

	if (!work->tag)
		return xstrdup(remainder ? remainder : "(no labels)");
	path = label_path(snapshot, work->tag);
	if (!remainder)
		return path;
	text = xasprintf("%s %s", path, remainder);
	free(path);
	return text;
}

char *label_row(const struct wattr_snapshot *snapshot, const struct wattr_row *row)
{
	return label_work(snapshot, wattr_row_work(row));
}

size_t label_innermost(const struct wattr_snapshot *snapshot, wattr_tag_t tag,
		       const struct wattr_name *names[WATTR_MAX_PATH_NAMES])
{
	size_t count = wattr_snapshot_path(snapshot, tag, names, NULL), kept = 0;

	for (size_t i = 0; i < count; i++) {
		size_t inner = i + 1;

		while (inner < count &&
		       strcmp(wattr_name_key(names[inner]), wattr_name_key(names[i])))
			inner++;
		if (inner == count)
			names[kept++] = names[i];
	}
	return kept;
}

void label_put_json(struct json_writer *json, const struct wattr_snapshot *snapshot,
		    wattr_tag_t tag)
{
	const struct wattr_name *names[WATTR_MAX_PATH_NAMES];
	size_t count = label_innermost(snapshot, tag, names);

	for (size_t i = 0; i < count; i++)
		json_put_text(json, wattr_name_key(names[i]), wattr_name_value(names[i]));
}

void label_write_json(struct json_writer *json, const char *key,
		      const struct wattr_snapshot *snapshot, wattr_tag_t tag)
{
	json_begin_object(json, key);
	label_put_json(json, snapshot, tag);
	json_end_object(json);
}
