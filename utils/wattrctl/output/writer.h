/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The formats behind view_print(). */
#ifndef WATTRCTL_WRITER_H
#define WATTRCTL_WRITER_H

#include "view.h"

/* It changes only if a reader of the old JSON would misread the new. */
#define SNAPSHOT_JSON_VERSION 1

/* A table or CSV. */
void write_sheet(const struct view *view, const struct wattr_snapshot *selected, FILE *out);
void write_json(const struct view *view, const struct wattr_snapshot *selected, FILE *out);
void write_folded(const struct view *view, const struct wattr_snapshot *selected, FILE *out);
void write_pprof(const struct view *view, const struct wattr_snapshot *selected, FILE *out);

/* One of the values that a tree's nodes have. */
struct pprof_value {
	const char *name;
	enum wattr_unit unit;
	unsigned int index;
	bool is_default;
};

/* The last two formats, for any tree.  @span gives only the time and its length. */
void write_folded_tree(const struct tree *tree, int index, FILE *out);
void write_pprof_tree(const struct tree *tree, const struct pprof_value *values, size_t nr_values,
		      const struct wattr_snapshot *span, FILE *out);

/* The members of a row's object that say whose it is, which is all but its counters. */
void write_json_identity(struct json_writer *json, const struct view *view,
			 const struct wattr_snapshot *selected, const struct wattr_row *row);

#endif
