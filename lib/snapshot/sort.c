// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "private.h"

struct order {
	const struct wattr_snapshot *snapshot;
	unsigned int counter;
	const char *key; /* or NULL */
	enum wattr_key_kind kind;
	double percent; /* or 0 */
};

static int compare_text(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

static int compare_keys(const struct wattr_work *a, const struct wattr_work *b,
			const struct order *order)
{
	switch (order->kind) {
	case WATTR_KEY_UID:
		return COMPARE(a->uid, b->uid);
	case WATTR_KEY_TAG:
		return COMPARE(a->tag, b->tag);
	case WATTR_KEY_HOST:
		return compare_text(a->host, b->host);
	default:
		return compare_text(wattr_snapshot_work_label(order->snapshot, a, order->key),
				    wattr_snapshot_work_label(order->snapshot, b, order->key));
	}
}

int wattr_work_compare(const struct wattr_work *a, const struct wattr_work *b)
{
	int result = COMPARE(a->tag, b->tag);

	if (!result)
		result = COMPARE(a->uid, b->uid);
	if (!result)
		result = COMPARE(a->flags, b->flags);
	if (!result)
		result = COMPARE(a->birth, b->birth);
	if (!result)
		result = compare_text(a->host, b->host);
	if (!result)
		result = compare_text(a->cgroup, b->cgroup);
	return result;
}

static int compare_percentiles(const struct wattr_row *a, const struct wattr_row *b, double percent)
{
	uint64_t a_ns = wattr_latency_percentile(wattr_row_latency(a), percent);
	uint64_t b_ns = wattr_latency_percentile(wattr_row_latency(b), percent);

	return COMPARE(a_ns, b_ns);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct wattr_row *a = left, *b = right;
	const struct order *order = context;
	int result = COMPARE(a->work.flags & WATTR_ROW_REST, b->work.flags & WATTR_ROW_REST);

	if (!result && order->key)
		result = compare_keys(&a->work, &b->work, order);
	if (!result && order->percent)
		result = compare_percentiles(b, a, order->percent);
	if (!result)
		result = COMPARE(b->counters[order->counter], a->counters[order->counter]);
	if (!result)
		result = COMPARE(b->counters[WATTR_CPU_NS], a->counters[WATTR_CPU_NS]);
	if (!result)
		result = wattr_work_compare(&a->work, &b->work);
	return result;
}

static void sort_rows(struct wattr_snapshot *snapshot, struct order order)
{
	if (snapshot->rows.count)
		qsort_r(snapshot->rows.at, snapshot->rows.count, sizeof(*snapshot->rows.at),
			compare_rows, &order);
	wattr_lookup_clear(&snapshot->row_by_identity);
}

void wattr_snapshot_sort(struct wattr_snapshot *snapshot, unsigned int counter)
{
	sort_rows(snapshot,
		  (struct order){ snapshot, counter < WATTR_NR_COUNTERS ? counter : WATTR_CPU_NS });
}

void wattr_snapshot_sort_by_percentile(struct wattr_snapshot *snapshot, double percent)
{
	sort_rows(snapshot, (struct order){ snapshot, WATTR_CPU_NS, .percent = percent });
}

void wattr_snapshot_sort_by_key(struct wattr_snapshot *snapshot, const char *key)
{
	sort_rows(snapshot, (struct order){ snapshot, WATTR_CPU_NS, key, wattr_key_kind(key) });
}
