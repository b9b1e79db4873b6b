// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "private.h"

static bool all_zero(const uint64_t *counters, size_t count)
{
	uint64_t any = 0;

	for (size_t i = 0; i < count && !any; i++)
		any = counters[i];
	return !any;
}

static void add_counters(uint64_t *sum, const uint64_t *more)
{
	for (int i = 0; i < WATTR_NR_COUNTERS; i++)
		sum[i] = wattr_sum(sum[i], more[i]);
}

static int append_node_row(struct wattr_snapshot *snapshot, const struct wattr_node *node,
			   const uint64_t *counters, unsigned int flags)
{
	struct wattr_row *row;

	if (all_zero(counters, WATTR_NR_COUNTERS))
		return 0;
	row = wattr_array_append(snapshot->rows);
	if (!row)
		return -ENOMEM;
	*row = (struct wattr_row){ snapshot->host, node->tag, node->birth, node->uid, flags };
	memcpy(row->counters, counters, sizeof(node->own));
	add_counters(snapshot->totals, row->counters);
	return 0;
}

int wattr_snapshot_append_node_rows(struct wattr_snapshot *snapshot, const struct wattr_node *node)
{
	int err = append_node_row(snapshot, node, node->own, 0);

	return err ? err : append_node_row(snapshot, node, node->other, WATTR_ROW_OTHER);
}

/* The snapshot's one copy of a host's name, so that rows can compare pointers. */
static const char *own_host(struct wattr_snapshot *snapshot, const char *host)
{
	size_t bytes, position;
	uint64_t digest;
	char *copy;

	if (snapshot->host && !strcmp(host, snapshot->host))
		return snapshot->host;
	bytes = strlen(host) + 1;
	digest = wattr_lookup_digest(host, bytes);
	position = wattr_lookup_find(&snapshot->host_by_text, digest);
	if (position != WATTR_NOWHERE)
		return snapshot->hosts.at[position];

	position = snapshot->hosts.count;
	copy = wattr_snapshot_alloc(snapshot, bytes);
	if (!copy || !wattr_array_reserve(snapshot->hosts, position + 1) ||
	    wattr_lookup_add(&snapshot->host_by_text, digest, position))
		return NULL;
	snapshot->hosts.at[snapshot->hosts.count++] = memcpy(copy, host, bytes);
	return copy;
}

static uint64_t row_identity(const char *host, const struct wattr_row *row)
{
	uint64_t parts[] = { (uintptr_t)host, row->tag, row->birth,
			     (uint64_t)row->uid << 32 | row->flags };

	return wattr_lookup_digest(parts, sizeof(parts));
}

/* Indexes the rows that were appended or moved since, and makes room for one more. */
static int index_rows(struct wattr_snapshot *snapshot)
{
	struct wattr_lookup *lookup = &snapshot->row_by_identity;
	size_t count = snapshot->rows.count;

	if (!wattr_array_reserve(snapshot->rows, count + 1) ||
	    wattr_lookup_reserve(lookup, count + 1))
		return -ENOMEM;
	for (size_t i = lookup->count; i < count; i++)
		wattr_lookup_add(lookup,
				 row_identity(snapshot->rows.at[i].host, &snapshot->rows.at[i]), i);
	return 0;
}

int wattr_snapshot_sum_row(struct wattr_snapshot *snapshot, const struct wattr_row *row)
{
	const char *host = row->host ? own_host(snapshot, row->host) : snapshot->host;
	uint64_t key = row_identity(host, row);
	size_t position;

	if ((row->host && !host) || index_rows(snapshot))
		return -ENOMEM;
	position = wattr_lookup_find(&snapshot->row_by_identity, key);
	if (position == WATTR_NOWHERE) {
		position = snapshot->rows.count++;
		wattr_lookup_add(&snapshot->row_by_identity, key, position);
		snapshot->rows.at[position] = *row;
		snapshot->rows.at[position].host = host;
	} else {
		add_counters(snapshot->rows.at[position].counters, row->counters);
	}
	add_counters(snapshot->totals, row->counters);
	return 0;
}

int wattr_snapshot_add_row(struct wattr_snapshot *snapshot, const char *host, uid_t uid,
			   wattr_tag_t tag, uint64_t birth, unsigned int flags,
			   const uint64_t *counters, size_t count)
{
	struct wattr_row row = { host, tag, birth, uid, flags };

	if (flags & ~(WATTR_ROW_OTHER | WATTR_ROW_REST))
		return -EINVAL;
	if (flags & WATTR_ROW_REST)
		row.flags |= WATTR_ROW_OTHER;
	for (size_t i = 0; i < count && i < WATTR_NR_COUNTERS; i++) {
		if (counters[i] > UINT64_MAX - snapshot->totals[i] &&
		    wattr_counter_describe(i)->unit == WATTR_UNIT_NS)
			return -EOVERFLOW;
		row.counters[i] = counters[i];
	}
	if (all_zero(row.counters, WATTR_NR_COUNTERS))
		return 0;
	return wattr_snapshot_sum_row(snapshot, &row);
}

void wattr_snapshot_keep_top(struct wattr_snapshot *snapshot, size_t count)
{
	struct wattr_row rest = { .host = snapshot->host,
				  .uid = WATTR_UID_ANY,
				  .flags = WATTR_ROW_OTHER | WATTR_ROW_REST };
	size_t kept = 0;

	for (size_t i = 0; i < snapshot->rows.count; i++) {
		const struct wattr_row *row = &snapshot->rows.at[i];

		if (kept < count && !(row->flags & WATTR_ROW_REST))
			snapshot->rows.at[kept++] = *row;
		else
			add_counters(rest.counters, row->counters);
	}
	if (kept < snapshot->rows.count)
		snapshot->rows.at[kept++] = rest;
	snapshot->rows.count = kept;
	wattr_lookup_clear(&snapshot->row_by_identity);
}

size_t wattr_snapshot_row_count(const struct wattr_snapshot *snapshot)
{
	return snapshot->rows.count;
}

const struct wattr_row *wattr_snapshot_row(const struct wattr_snapshot *snapshot, size_t index)
{
	return index < snapshot->rows.count ? &snapshot->rows.at[index] : NULL;
}

const char *wattr_row_host(const struct wattr_row *row)
{
	return row->host;
}

uid_t wattr_row_uid(const struct wattr_row *row)
{
	return row->uid;
}

wattr_tag_t wattr_row_tag(const struct wattr_row *row)
{
	return row->tag;
}

uint64_t wattr_row_birth(const struct wattr_row *row)
{
	return row->birth;
}

unsigned int wattr_row_flags(const struct wattr_row *row)
{
	return row->flags;
}

uint64_t wattr_row_counter(const struct wattr_row *row, unsigned int counter)
{
	return counter < WATTR_NR_COUNTERS ? row->counters[counter] : 0;
}
