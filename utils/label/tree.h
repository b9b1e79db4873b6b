/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rows as stacks of labels, and the tree that those make: for --tree, flame graphs and the page. */
#ifndef WATTR_LABEL_TREE_H
#define WATTR_LABEL_TREE_H

#include "label.h"
#include "lookup.h"

/* A row's path, with its host, owner, cgroup and bare tag. */
#define MAX_ROW_LABELS (WATTR_MAX_PATH_NAMES + 9)
/* A node has a value for each counter, and after those one more that is the caller's. */
#define MAX_TREE_VALUES (WATTR_MAX_COUNTERS + 1)

/* The levels that a stack has only if it is asked for them. */
enum {
	TREE_BY_HOST = 1,
	TREE_BY_UID = 2,
	TREE_BY_CGROUP = 4,
};

struct row_label {
	const char *key, *value;
	const char *text; /* from label_name_text(), or NULL */
};

struct row_labels {
	struct row_label at[MAX_ROW_LABELS];
	size_t count;
	char uid[LABEL_SHORT_BYTES],
		bare_tag[LABEL_SHORT_BYTES]; /* the values of "uid" and "tag" */
};

/* From coarse to fine.  The strings belong to @snapshot and to @labels. */
void tree_row_labels(const struct wattr_snapshot *snapshot, const struct wattr_work *work,
		     unsigned int levels, struct row_labels *labels);

struct tree {
	char *frame; /* "tenant=acme", "0x2a" or "(other)"; users' text; NULL at the root */
	struct row_label label; /* with no key for one such as "(other)" */
	struct tree *parent;
	struct tree **children;
	size_t nr_children;
	size_t serial;			 /* unique; 0 at the root */
	struct wattr_latency *latencies; /* of the rows at or below it, which must outlast it */
	size_t nr_latencies;
	unsigned int row_flags; /* that any of those rows has */
	uint64_t *total;	/* with the children's */
	uint64_t own[];
};

/* It starts as zeros. */
struct tree_builder {
	struct tree **nodes; /* by serial */
	size_t nr_nodes;
	struct wattr_lookup by_label;
};

/* Finds or makes a child.  A @parent of NULL is the root. */
struct tree *tree_child(struct tree_builder *builder, struct tree *parent, struct row_label label);

/* Likewise the node under @labels, and under the frame @last if that is not NULL. */
struct tree *tree_node(struct tree_builder *builder, const struct row_labels *labels,
		       const char *last);

/* Adds @values to that node. */
void tree_add(struct tree_builder *builder, const struct row_labels *labels, const char *last,
	      const uint64_t *values);

/* Adds a row's counters, calls and flags. */
void tree_add_row(struct tree *node, const struct wattr_row *row);

/* As wattr_latency_percentile(), over the node and its children. */
uint64_t tree_percentile(const struct tree *node, double percent);

/*
 * Sums and sorts the tree, by the value at index @order or else, for -1, by frame.  If @top is
 * not 0, each node keeps that many children, and the others are summed in "(rest)".
 */
struct tree *tree_finish(struct tree_builder *builder, int order, size_t top);

void tree_free(struct tree *tree);

/* Adds one node's worth of values to another. */
void tree_add_values(uint64_t *sum, const uint64_t *more);

#endif
