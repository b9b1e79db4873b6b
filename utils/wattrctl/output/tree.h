/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rows as stacks of frames, and the tree that those stacks make. */
#ifndef WATTRCTL_TREE_H
#define WATTRCTL_TREE_H

#include "view.h"

struct tree {
	char *frame; /* "tenant=acme", "0x2a" or "(other)"; users' text; NULL at the root */
	struct tree *parent;
	struct tree **children; /* in the order of --sort */
	size_t nr_children;
	size_t serial;	 /* unique, from 1 */
	uint64_t *total; /* by counter, with the children's */
	uint64_t own[];	 /* by counter */
};

/*
 * The tree of what view_select() gave.  The host and the uid are its first levels
 * if the view groups by them, and then come the unit and the container.
 * With --tree, --top limits each node's children.
 */
struct tree *tree_new(const struct view *view, const struct wattr_snapshot *selected);

void tree_free(struct tree *tree);

#endif
