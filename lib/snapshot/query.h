/* SPDX-License-Identifier: MIT */
/* What a query is made of. */
#ifndef WATTR_LIB_SNAPSHOT_QUERY_H
#define WATTR_LIB_SNAPSHOT_QUERY_H

#include "private.h"

struct wattr_key {
	enum wattr_key_kind kind;
	char text[WATTR_MAX_KEY_BYTES + 1];
};

struct wattr_condition {
	struct wattr_key key;
	bool negated, is_prefix;
	uint64_t number;
	char *value;
};

struct wattr_query {
	struct wattr_key by[WATTR_MAX_DEPTH];
	size_t nr_by;
	bool by_kind[WATTR_NR_KEY_KINDS];
	unsigned int by_cgroup; /* a bit for each enum wattr_cgroup_key */
	bool skips_untagged, ignores_cgroups;

	WATTR_ARRAY(struct wattr_condition) where;
};

/* The value of a label's key for @work, as the query sees it; see wattr_query_selects(). */
static inline const char *wattr_query_label(const struct wattr_query *query,
					    const struct wattr_work *work, const char *key,
					    wattr_label_fn *label, const void *context)
{
	struct wattr_work seen;

	if (query->ignores_cgroups) {
		seen = *work;
		seen.cgroup = NULL;
		work = &seen;
	}
	if (label)
		return label(context, work, key);
	return wattr_snapshot_work_label(context, work, key);
}

/*
 * Turns @work of @snapshot into that of its group, whose names are added to @result.
 * They take their texts from the member with the largest @ns.
 * Returns 1 if tagged and untagged work may share the group, 0 if not, or -ENOMEM.
 */
int wattr_query_name_group(const struct wattr_query *query, const struct wattr_snapshot *snapshot,
			   struct wattr_work *work, uint64_t ns, struct wattr_snapshot *result);

/* For each cause of a wait, the time with which it counts for the selected work.  Or -ENOMEM. */
int wattr_crowds_divide(const struct wattr_snapshot *snapshot, const struct wattr_query *query,
			uint64_t *given_ns);

#endif
