// SPDX-License-Identifier: GPL-2.0-or-later
#include "caption.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "find.h"
#include "question.h"
#include "text.h"

void caption_row_labels(const struct wattr_snapshot *snapshot, const struct wattr_work *work,
			struct row_labels *labels)
{
	tree_row_labels(snapshot, work, wattr_snapshot_host(snapshot) ? 0 : TREE_BY_HOST, labels);
}

static void append_name(struct caption *caption, const char *key, const char *value)
{
	char *name = *value ? xasprintf("%s=%s", key, value) : xasprintf("(no %s)", key);

	text_append(&caption->name, ", ", name);
	free(name);
}

struct caption caption_of_label(const struct row_label *label)
{
	struct caption caption = { xstrdup(""), xstrdup(""), label->text };

	append_name(&caption, label->key, label->value);
	question_append_filter(&caption.where, label->key, label->value, false);
	return caption;
}

static bool is_among_labels(const struct row_labels *labels, size_t first, const char *key)
{
	for (size_t i = first; i < labels->count; i++)
		if (!strcmp(labels->at[i].key, key))
			return true;
	return false;
}

static void append_labels(struct caption *caption, const struct row_labels *labels)
{
	for (size_t i = 0; i < labels->count; i++) {
		const struct row_label *label = &labels->at[i];
		/* A filter sees only a row's own tag, and the innermost value of a key. */
		bool is_outer_tag = !strcmp(label->key, "tag") && i + 1 < labels->count;

		append_name(caption, label->key, label->value);
		if (!is_outer_tag && !is_among_labels(labels, i + 1, label->key))
			question_append_filter(&caption->where, label->key, label->value, false);
		if (label->text)
			caption->text = label->text;
	}
}

struct caption caption_of_labels(const struct row_labels *labels)
{
	struct caption caption = { xstrdup(""), xstrdup("") };

	append_labels(&caption, labels);
	return caption;
}

/* Among several hosts, whose users differ, it is a number. */
static void append_owner(struct caption *caption, const struct wattr_snapshot *groups, uid_t uid)
{
	char number[LABEL_SHORT_BYTES];

	snprintf(number, sizeof(number), "%u", uid);
	append_name(caption, "uid", wattr_snapshot_host(groups) ? label_owner(uid) : number);
	question_append_filter(&caption->where, "uid", number, false);
}

/*
 * Names the keys that a group lacks.  Tagged and untagged work then stay apart, and
 * only the key "command" can tell a filter which is meant.
 */
static void append_missing_keys(struct caption *caption, const struct wattr_snapshot *groups,
				const struct wattr_work *work, const struct row_labels *labels,
				const struct wattr_query *query)
{
	bool is_untagged = work->flags & WATTR_ROW_UNTAGGED, lacks_key = false, by_command = false;
	const char *key;

	for (size_t i = 0; query && (key = wattr_query_key(query, i)); i++) {
		by_command |= !strcmp(key, "command");
		if (!strcmp(key, "host") && wattr_snapshot_host(groups)) {
			append_name(caption, "host", wattr_snapshot_host(groups));
		} else if (strcmp(key, "uid") && strcmp(key, "tag") &&
			   !is_among_labels(labels, 0, key)) {
			append_name(caption, key, "");
			question_append_filter(&caption->where, key, "", false);
			lacks_key = true;
		}
	}
	if (!lacks_key || by_command)
		return;
	if (is_untagged)
		text_append(&caption->name, ", ", "untagged");
	if (wattr_snapshot_figure(groups, WATTR_FIGURE_COMMANDS_NS))
		question_append_filter(&caption->where, "command", "",
				       is_untagged ? WATTR_WHERE_NOT : 0);
}

struct caption caption_of_group(const struct wattr_snapshot *groups, const struct wattr_work *work,
				const struct wattr_query *query)
{
	struct caption caption = { xstrdup(""), xstrdup("") };
	struct row_labels labels;

	caption_row_labels(groups, work, &labels);
	if (work->uid != WATTR_UID_ANY)
		append_owner(&caption, groups, work->uid);
	append_labels(&caption, &labels);
	if (work->flags & WATTR_ROW_REST)
		text_append(&caption.name, " ", "(rest of a file)");
	else if (work->flags & WATTR_ROW_OTHER)
		text_append(&caption.name, " ",
			    work->flags & WATTR_ROW_UNTAGGED ? "(other, untagged)" : "(other)");
	else
		append_missing_keys(&caption, groups, work, &labels, query);
	if (!*caption.name)
		text_append(&caption.name, "", "(no labels)");
	return caption;
}

void caption_free(struct caption *caption)
{
	free(caption->name);
	free(caption->where);
}

bool caption_matches(const struct caption *caption, const char *wanted, bool with_text)
{
	return find_in(caption->name, wanted) || find_in(caption->where, wanted) ||
	       (with_text && caption->text && find_in(caption->text, wanted));
}

void caption_put_text(struct json_writer *json, const char *key, const char *text)
{
	char *safe = text_terminal(text);

	json_put_text(json, key, safe);
	free(safe);
}

void caption_put_lines(struct json_writer *json, const char *key, const char *text)
{
	char *whole;
	size_t size;
	FILE *out = xcheck(open_memstream(&whole, &size));

	while (*text) {
		size_t length = strcspn(text, "\n\r\t"), blanks = strspn(text + length, "\n\r\t");
		char *piece = xcheck(strndup(text, length)), *safe = text_terminal(piece);

		fprintf(out, "%s%.*s", safe, (int)blanks, text + length);
		text += length + blanks;
		free(safe);
		free(piece);
	}
	xclose_memstream(out);
	json_put_text(json, key, whole);
	free(whole);
}

void caption_write(struct json_writer *json, const struct caption *caption, bool with_text)
{
	char *text;

	caption_put_text(json, "name", caption->name);
	json_put_text(json, "where", caption->where);
	if (!with_text || !caption->text)
		return;
	text = xstrdup(caption->text);
	for (char *at = text; *at; at++)
		if (isspace((unsigned char)*at))
			*at = ' ';
	caption_put_text(json, "text", text);
	free(text);
}
