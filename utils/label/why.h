/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An answer of wattr_snapshot_why(), in words and as JSON.  No text is yet safe for a terminal. */
#ifndef WATTR_WHY_H
#define WATTR_WHY_H

#include <stdbool.h>
#include <wattr.h>

#include "json-writer.h"

/* "behind tenant=bolt", "until woken by a timer..." and the like.  The caller frees it. */
char *why_describe(const struct wattr_snapshot *answer, const struct wattr_cause_info *info);

/* False if a counter was not counted for all of the victims. */
bool why_is_measured(const struct wattr_snapshot *answer, unsigned int counter);

struct why_text {
	char **lines;
	size_t nr_lines;
};

/* Where the time went, largest first, with up to @most_causes causes under each part. */
struct why_text why_text_new(const struct wattr_snapshot *answer, size_t most_causes);
void why_text_free(struct why_text *text);

/* "waited_for" and "woken_by", as members of an object that is open. */
void why_write_reasons(struct json_writer *json, const struct wattr_snapshot *answer);

/* The same, after the counters. */
void why_write_json(struct json_writer *json, const struct wattr_snapshot *answer);

#endif
