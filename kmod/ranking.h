/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Values in order, with the count and the sum of those below any other in
 * logarithmic time.  It is a treap.  Values wrap, and are compared by their
 * difference.  This part knows nothing of the kernel.
 */
#ifndef WATTR_RANKING_H
#define WATTR_RANKING_H

#include <linux/types.h>

struct wattr_ranked {
	struct wattr_ranked *left, *right;
	u64 value; /* constant while it is in a ranking */
	u64 sum;   /* of the subtree, */
	u32 count; /* and its size */
	u32 priority;
};

struct wattr_ranking {
	struct wattr_ranked *root;
};

struct wattr_tally {
	u64 sum;
	u32 count;
};

static inline struct wattr_tally wattr_ranking_all(const struct wattr_ranking *ranking)
{
	if (!ranking->root)
		return (struct wattr_tally){};
	return (struct wattr_tally){ ranking->root->sum, ranking->root->count };
}

void wattr_ranking_add(struct wattr_ranking *ranking, struct wattr_ranked *item);
void wattr_ranking_remove(struct wattr_ranking *ranking, struct wattr_ranked *item);
struct wattr_tally wattr_ranking_below(const struct wattr_ranking *ranking, u64 value);
u32 wattr_ranking_place(const struct wattr_ranking *ranking, const struct wattr_ranked *item);
/* Each is NULL if the ranking is empty. */
struct wattr_ranked *wattr_ranking_first(const struct wattr_ranking *ranking);
struct wattr_ranked *wattr_ranking_last(const struct wattr_ranking *ranking);

#endif
