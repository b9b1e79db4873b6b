/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the page names a group or a node of the tree, and the filters that select it. */
#ifndef WATTR_PAGE_CAPTION_H
#define WATTR_PAGE_CAPTION_H

#include <wattr.h>

#include "json-writer.h"
#include "tree.h"

struct caption {
	char *name;	  /* "tenant=acme, query=42" */
	char *where;	  /* "" if no filter selects it */
	const char *text; /* of the innermost label that has one, or NULL */
};

/* With the host, if the snapshot has several. */
void caption_row_labels(const struct wattr_snapshot *snapshot, const struct wattr_work *work,
			struct row_labels *labels);

struct caption caption_of_label(const struct row_label *label);
struct caption caption_of_labels(const struct row_labels *labels);

/* @work is that of a row or a culprit of @groups, which is a roll-up by @query.  That may be NULL. */
struct caption caption_of_group(const struct wattr_snapshot *groups, const struct wattr_work *work,
				const struct wattr_query *query);

void caption_free(struct caption *caption);

/* Whether @wanted is in it, in either case, and with or without a filter's escapes. */
bool caption_matches(const struct caption *caption, const char *wanted, bool with_text);

/* Writes the members "name", "where" and, if there is one and @with_text, "text". */
void caption_write(struct json_writer *json, const struct caption *caption, bool with_text);

/* As json_put_text(), but spells out the characters that would reorder a line in a browser. */
void caption_put_text(struct json_writer *json, const char *key, const char *text);

/* Likewise, but it keeps line breaks and tabs, so that a copy of a statement still runs. */
void caption_put_lines(struct json_writer *json, const char *key, const char *text);

#endif
