/* SPDX-License-Identifier: MIT */
/* What the parts of the parser share.  @data is a whole record, which may be unaligned. */
#ifndef WATTR_LIB_SNAPSHOT_PARSE_H
#define WATTR_LIB_SNAPSHOT_PARSE_H

#include "private.h"

/* parse-shared.c */

int wattr_parse_label(struct wattr_snapshot *snapshot, wattr_tag_t tag, wattr_tag_t parent,
		      const char *text, size_t key_bytes, size_t value_bytes);

/* The share with the node, cgroup and flag of @key, which is made if need be; or NULL. */
struct wattr_share *wattr_parse_get_share(struct wattr_snapshot *snapshot,
					  const struct wattr_share *key);

/* Adds the names of labels that continue *@tag, and leaves there the tag that they end at. */
int wattr_parse_path(struct wattr_snapshot *snapshot, wattr_tag_t *tag, const char *data,
		     size_t bytes);

/* parse-calls.c */

int wattr_parse_latency(struct wattr_snapshot *snapshot, const char *data, size_t bytes);
int wattr_parse_slow_calls(struct wattr_snapshot *snapshot, const char *data, size_t bytes);
int wattr_parse_slow_call(struct wattr_snapshot *snapshot, const char *data, size_t bytes);

/* parse-all-work.c */

int wattr_parse_untagged(struct wattr_snapshot *snapshot, const char *data, size_t bytes);
int wattr_parse_cgroup(struct wattr_snapshot *snapshot, const char *data, size_t bytes);

/* Marks @node as untagged, and gives it the tag of the label command=@value. */
int wattr_parse_command(struct wattr_snapshot *snapshot, struct wattr_node *node,
			const struct wattr_row_record *record, const char *value);

/* After the last cgroup, and before the first share or cause. */
int wattr_parse_cgroup_paths(struct wattr_snapshot *snapshot);

int wattr_parse_cause(struct wattr_snapshot *snapshot, const char *data, size_t bytes);

/* parse-texts.c */

int wattr_parse_text(struct wattr_snapshot *snapshot, const char *data, size_t bytes);

/* After the last text. */
int wattr_parse_tag_text(struct wattr_snapshot *snapshot, const char *data, size_t bytes);

/* After the last text, label and share. */
int wattr_parse_choose_texts(struct wattr_snapshot *snapshot);

/* label-budgets.c */

void wattr_parse_budget_tail(struct wattr_budget_info *budget, const char *data, size_t bytes);
int wattr_parse_label_budget(struct wattr_snapshot *snapshot, const char *data, size_t bytes);

#endif
