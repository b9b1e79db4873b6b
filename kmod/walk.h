/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lists that can be walked in steps, with their lock dropped in between.  A
 * walker keeps its place by a bookmark: a link in the list that others skip.
 */
#ifndef WATTR_WALK_H
#define WATTR_WALK_H

#include <linux/list.h>

struct wattr_link {
	struct list_head node;
	bool is_bookmark;
};

static inline void wattr_link_add(struct wattr_link *link, struct list_head *list)
{
	link->is_bookmark = false;
	list_add_tail(&link->node, list);
}

static inline void wattr_walk_start(struct wattr_link *bookmark, struct list_head *list)
{
	bookmark->is_bookmark = true;
	list_add(&bookmark->node, list);
}

/* At the end of the list it returns NULL, and takes the bookmark out. */
static inline struct wattr_link *wattr_walk_advance(struct wattr_link *bookmark,
						    struct list_head *list)
{
	struct wattr_link *link = bookmark;

	list_for_each_entry_continue(link, list, node) {
		if (!link->is_bookmark) {
			list_move(&bookmark->node, &link->node);
			return link;
		}
	}
	list_del(&bookmark->node);
	return NULL;
}

/* The next entry, of a type whose member "link" is in the list. */
#define wattr_walk_next(bookmark, list, type)                                  \
	({                                                                     \
		struct wattr_link *link_ = wattr_walk_advance(bookmark, list); \
		link_ ? container_of(link_, type, link) : NULL;                \
	})

#endif
