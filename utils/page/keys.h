/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The keys and labels of the selected rows, and which key the page groups by if none is asked for. */
#ifndef WATTR_PAGE_KEYS_H
#define WATTR_PAGE_KEYS_H

#include "tree.h"

/* The page offers to group by this many keys, the coarsest first. */
#define KEYS_OFFERED 16

/* One label, whatever it is under. */
struct label_use {
	struct row_label label; /* it owns the value */
	uint64_t amount;
};

struct key_use {
	const char *key;
	size_t depth; /* the greatest: a database's own work has a "query" right under its "cluster" */
	const char *value; /* any one */
	size_t nr_values, nr_rows;
	uint64_t largest; /* the amount of its largest value */
};

/* It starts as zeros, but for @wanted. */
struct keys {
	const char *wanted; /* if not NULL: of a label's several texts, keep one that holds this */
	struct label_use *labels;
	struct key_use *at; /* from coarse to fine, after keys_sort() */
	size_t nr_labels, count;
	size_t nr_rows; /* but for "other" rows */
	uint64_t tagged_amount, amount;
	struct wattr_lookup by_label, by_key;
};

/* @labels are those of @work.  The snapshot must outlast @keys. */
void keys_add_row(struct keys *keys, const struct wattr_snapshot *snapshot,
		  const struct wattr_work *work, const struct row_labels *labels, uint64_t amount);
void keys_sort(struct keys *keys);
void keys_free(struct keys *keys);

/* Whether @label has the one value that its key has. */
bool keys_has_only(const struct keys *keys, const struct row_label *label);

/* The coarsest key that tells rows apart, or "tag" if none does. */
const char *keys_choose(const struct keys *keys);

/* The same among the keys of tags, or NULL. */
const char *keys_choose_of_tags(const struct keys *keys);

#endif
