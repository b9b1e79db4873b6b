/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tags and quantities as people read and write them. */
#ifndef WATTR_LABEL_H
#define WATTR_LABEL_H

#include <stdbool.h>
#include <wattr.h>

#include "json-writer.h"

#define LABEL_SHORT_BYTES 32

/* "0x5f0c2a9e11d3b874", with no leading zeros.  Returns @buffer. */
char *label_number(char buffer[LABEL_SHORT_BYTES], wattr_tag_t tag);

/* Reads "0x2a" or "42".  Returns 0, -EINVAL or -ERANGE. */
int label_parse_number(const char *text, wattr_tag_t *tag);

/*
 * Reads a tag as label_path() writes it, and calls @name, if given, for each label.
 * A mistake ends the program with a message.
 */
wattr_tag_t label_parse(const char *text,
			wattr_tag_t (*name)(wattr_tag_t, const char *, const char *));

/*
 * Splits KEY=VALUE, KEY!=VALUE, KEY^=PREFIX or KEY!^=PREFIX.  Returns the value, and gives the
 * length of the key and the WATTR_WHERE_* flags; or returns NULL if there is no '='.
 */
const char *label_split_filter(const char *text, size_t *key_length, unsigned int *flags);

/* The "=", "!=", "^=" or "!^=" for such flags. */
const char *label_operator(unsigned int flags);

/* Reads a user's name or number, likewise. */
uid_t label_parse_owner(const char *text);

/* For a caller that reports mistakes itself.  It starts as zeros, but for @name. */
struct label_reader {
	wattr_tag_t (*name)(wattr_tag_t parent, const char *key, const char *value);
	wattr_tag_t tag;
	wattr_tag_t root; /* the number that starts the path, or 0 */
	struct wattr_budget_label labels[WATTR_MAX_DEPTH]; /* they point into @text */
	size_t count;
	char text[WATTR_MAX_DEPTH * 4 * (WATTR_MAX_KEY_BYTES + WATTR_MAX_VALUE_BYTES + 2)];
	char cause[1024];
};

/* As label_parse(), and the same for one more label.  They return false and a cause. */
bool label_read(struct label_reader *reader, const char *text);
bool label_read_child(struct label_reader *reader, const char *key, const char *value);

/* As label_parse_owner(), but false if there is no such user. */
bool label_find_owner(const char *text, uid_t *uid);

/* A user's name, or else number; "-" for WATTR_UID_ANY.  It lasts until the next call. */
const char *label_owner(uid_t uid);

/*
 * The row's owner, or "".  Among several hosts, whose users differ, it is a number.
 * The caller frees it.
 */
char *label_row_owner(const struct wattr_snapshot *snapshot, const struct wattr_row *row);

/*
 * "tenant=acme,user=bob" as a command takes it, "0x2a", or "0x2a,user=bob".  It is not
 * yet safe for a terminal.  The caller frees it.
 */
char *label_path(const struct wattr_snapshot *snapshot, wattr_tag_t tag);

/* Lists a path's labels.  Of a repeated key it keeps the innermost.  Returns how many. */
size_t label_innermost(const struct wattr_snapshot *snapshot, wattr_tag_t tag,
		       const struct wattr_name *names[WATTR_MAX_PATH_NAMES]);

/* Writes those as members of the open object; or as an object of their own. */
void label_put_json(struct json_writer *json, const struct wattr_snapshot *snapshot,
		    wattr_tag_t tag);
void label_write_json(struct json_writer *json, const char *key,
		      const struct wattr_snapshot *snapshot, wattr_tag_t tag);

/* The text of the name's own tag, or else of its label, or NULL. */
const char *label_name_text(const struct wattr_snapshot *snapshot, const struct wattr_name *name);

/* The text of the innermost label on a tag's path that has one, or NULL. */
const char *label_text(const struct wattr_snapshot *snapshot, wattr_tag_t tag);

/* As much of @text as suits the end of a line, with "..." after a cut.  The caller frees it. */
char *label_shorten_text(const char *text);

/* The value of a key such as "unit", unless the row's own path has that key; or NULL. */
const char *label_from_cgroup(const struct wattr_snapshot *snapshot, const struct wattr_row *row,
			      const char *key);

/* As label_path(), with "(other)" added, or "(rest)" or "(no labels)" in its place. */
char *label_row(const struct wattr_snapshot *snapshot, const struct wattr_row *row);
char *label_work(const struct wattr_snapshot *snapshot, const struct wattr_work *work);

/* Three or four digits and a unit: "1.20 s", "35.1 MiB", "12.4 kJ".  Returns @buffer. */
char *label_quantity(char buffer[LABEL_SHORT_BYTES], uint64_t value, enum wattr_unit unit);

/* "12.5" for an eighth, or "-" if @whole is 0.  Returns @buffer. */
char *label_percent(char buffer[LABEL_SHORT_BYTES], uint64_t part, uint64_t whole);

/* "(other)", "(rest)" or "(untagged)" for such a row, and NULL for an ordinary one. */
const char *label_remainder(const struct wattr_row *row);

/* "rows evicted: 3, labels refused: 1" and the like, or NULL.  The caller frees it. */
char *label_losses(const struct wattr_snapshot *snapshot);

#endif
