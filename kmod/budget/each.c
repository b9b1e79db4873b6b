// SPDX-License-Identifier: GPL-2.0-only
/*
 * Clients choose the values, so their number is bounded.  One that owes nothing can
 * be dropped without changing any answer, and one that is in debt never is.
 */
#include <linux/hash.h>
#include <linux/jiffies.h>
#include <linux/string.h>

#include "budget.h"

#define HEADS_BITS 15

/* The most values of one budget.  When all are in debt, further values share one token bucket. */
#define MAX_VALUES 32768
/* For administrators' budgets, and again for all others. */
#define MAX_VALUES_IN_ALL (4 * MAX_VALUES)
/* Up to this many, a budget keeps idle values for minutes, so that readers see their use. */
#define ROOMY_VALUES 4096

static struct hlist_head heads[1 << HEADS_BITS];
static u32 nr_values[2];
static size_t text_bytes;
static struct wattr_pool pool;

static u32 *value_count_of(const struct wattr_budget_config *config)
{
	return &nr_values[!!(config->flags & WATTR_BUDGET_ADMIN)];
}

u32 wattr_values_count(void)
{
	return nr_values[0] + nr_values[1];
}

/* What a dump needs for all values, at most. */
size_t wattr_values_record_bytes(void)
{
	return text_bytes +
	       (size_t)wattr_values_count() * (WATTR_BUDGET_RECORD_BYTES +
					       sizeof(struct wattr_label) + WATTR_MAX_KEY_BYTES);
}

void wattr_values_init(struct wattr_values *values)
{
	INIT_LIST_HEAD(&values->list);
	wattr_walk_start(&values->idle_search, &values->list);
}

/* The more values there are, the sooner one that is not in use may go. */
static bool is_unused(const struct wattr_value *value)
{
	u32 count = value->values->count;
	unsigned long idle_jiffies = count > ROOMY_VALUES ? 10 * HZ : 300 * HZ;

	return count > MAX_VALUES / 2 ||
	       time_after(jiffies, READ_ONCE(value->used_at) + idle_jiffies);
}

/* Drops some of a value's workers, and the value if it is not needed.  True if that is done. */
bool wattr_value_tidy_step(struct wattr_value *value, bool drops_all)
{
	struct wattr_token_bucket *bucket = &value->bucket;
	bool goes = drops_all || is_unused(value);

	if (goes)
		wattr_lock_exclusive();
	wattr_token_bucket_update(bucket);
	goes = goes && (drops_all || wattr_token_bucket_is_idle(bucket));
	if (!wattr_token_bucket_drop_workers_step(bucket, goes))
		return false;
	if (goes) {
		wattr_token_bucket_exit(bucket);
		hlist_del(&value->node);
		list_del(&value->link.node);
		value->values->count--;
		text_bytes -= WATTR_ALIGN(value->bytes);
		--*value_count_of(bucket->config);
		wattr_pool_give(&pool, value);
	}
	return true;
}

static void drop_some_idle_values(struct wattr_values *values)
{
	int i;

	for (i = 0; i < 3; i++) {
		struct wattr_value *value =
			wattr_walk_next(&values->idle_search, &values->list, struct wattr_value);

		if (value)
			wattr_value_tidy_step(value, false);
		else
			wattr_walk_start(&values->idle_search, &values->list);
	}
}

static struct hlist_head *head_of(const struct wattr_values *values,
				  const struct wattr_row_label *label)
{
	return &heads[hash_long((unsigned long)values + label->hash, HEADS_BITS)];
}

/* The value of a label, whose hash is set, or NULL. */
struct wattr_value *wattr_value_find(const struct wattr_values *values,
				     const struct wattr_row_label *label)
{
	struct wattr_value *value;

	hlist_for_each_entry_rcu(value, head_of(values, label), node) {
		if (value->values != values || value->bytes != label->value_bytes ||
		    memcmp(value->text, label->text + label->key_bytes, value->bytes))
			continue;
		/* Many CPUs read this cache line, so write it seldom. */
		if (time_after(jiffies, READ_ONCE(value->used_at) + HZ))
			WRITE_ONCE(value->used_at, jiffies);
		return value;
	}
	return NULL;
}

/* The same, but it makes the value if need be.  NULL if there is no room for another. */
struct wattr_value *wattr_value_get(struct wattr_values *values, struct wattr_token_bucket *sums,
				    const struct wattr_row_label *label)
{
	const struct wattr_budget_config *config = sums->config;
	struct wattr_value *value = wattr_value_find(values, label);

	if (value)
		return value;
	if (values->count > ROOMY_VALUES)
		drop_some_idle_values(values);
	if (values->count == MAX_VALUES || *value_count_of(config) == MAX_VALUES_IN_ALL)
		return NULL;
	value = wattr_pool_take(&pool);
	if (!value)
		return NULL;
	value->values = values;
	value->id = ++wattr_last_birth;
	value->used_at = jiffies;
	value->bytes = label->value_bytes;
	memcpy(value->text, label->text + label->key_bytes, value->bytes);
	wattr_token_bucket_init(&value->bucket, config, sums);
	wattr_token_bucket_update(&value->bucket);
	hlist_add_head_rcu(&value->node, head_of(values, label));
	wattr_link_add(&value->link, &values->list);
	values->count++;
	text_bytes += WATTR_ALIGN(value->bytes);
	++*value_count_of(config);
	return value;
}

int wattr_each_init(void)
{
	return wattr_pool_init(&pool, "wattr_value", sizeof(struct wattr_value));
}
