/* SPDX-License-Identifier: GPL-2.0-only */
/* The allowances of a budget with WATTR_BUDGET_EACH, one for each value.  Under the core lock. */
#ifndef WATTR_EACH_H
#define WATTR_EACH_H

#include "allowance.h"
#include "row.h"
#include "walk.h"

struct wattr_value {
	struct hlist_node node;
	struct wattr_link link; /* in its budget's list */
	struct wattr_values *values;
	u64 id;
	unsigned long used_at; /* jiffies */
	struct wattr_allowance allowance;
	u16 bytes;
	char text[WATTR_MAX_VALUE_BYTES];
};

struct wattr_values {
	struct list_head list;
	u32 count;
	struct wattr_link idle_search; /* goes round and round the list */
};

void wattr_values_init(struct wattr_values *values);
struct wattr_value *wattr_value_get(struct wattr_values *values, const struct wattr_terms *terms,
				    const struct wattr_row *row);
bool wattr_value_tidy_step(struct wattr_value *value, bool drops_all);
size_t wattr_values_record_bytes(void);

int wattr_each_init(void);

#endif
