// SPDX-License-Identifier: GPL-2.0-only
#include <linux/overflow.h>
#include <linux/string.h>

#include "rows.h"

/* Rows and shares in one step. */
#define STEP_RECORDS 192

struct wattr_capture wattr_capture;

void *wattr_records_append(struct wattr_records *records, u32 type, u32 bytes)
{
	struct wattr_record *record = records->data + records->bytes;

	if (bytes > records->capacity - records->bytes)
		return NULL;
	records->bytes += bytes;
	memset(record, 0, bytes);
	record->type = type;
	record->bytes = bytes;
	return record;
}

/* The records have room for all that exists now, and rows is the list of all rows. */
void wattr_capture_begin(struct wattr_records *records, struct list_head *rows, u64 last_birth)
{
	wattr_assert_locked();
	wattr_capture = (struct wattr_capture){
		.records = records,
		/* 0 is the mark of a row that no capture has. */
		.number = wattr_capture.number + 1 ?: 1,
		.last_birth = last_birth,
		.rows = rows,
		.next_row = rows->next,
	};
}

static bool shows_all_work(void)
{
	return wattr_capture.records->flags & WATTR_DUMP_ALL_WORK;
}

/* Writes a row's record, without counts, unless that is done.  False if it is not in the dump. */
static bool capture_row(struct wattr_row *row)
{
	struct wattr_records *records = wattr_capture.records;
	struct wattr_row_record *record;

	if (wattr_capture_has(row))
		return true;
	if (row->birth > wattr_capture.last_birth || !wattr_records_show(records, row->uid) ||
	    (row->is_command && !shows_all_work()))
		return false;

	row->capture_offset = records->bytes;
	record = wattr_records_append(records,
				      row->is_command ? WATTR_RECORD_COMMAND : WATTR_RECORD_ROW,
				      WATTR_ROW_RECORD_BYTES + wattr_row_label_bytes(row->label));
	if (WARN_ON_ONCE(!record))
		return false;
	row->captured_in = wattr_capture.number;
	record->tag = row->tag;
	record->birth = row->birth;
	record->parent_birth = row->parent ? row->parent->birth : 0;
	record->uid = row->uid;
	record->nr_counters = WATTR_NR_COUNTERS;
	record->key_bytes = row->label->key_bytes;
	record->value_bytes = row->label->value_bytes;
	memcpy((void *)record + WATTR_ROW_RECORD_BYTES, row->label->text,
	       wattr_row_label_bytes(row->label));
	return true;
}

/* One of the two arrays in the record of a row that has been captured. */
static u64 *captured_counts(const struct wattr_row *row, bool is_other)
{
	void *record = wattr_capture.records->data + row->capture_offset;

	return record + sizeof(struct wattr_row_record) + (is_other ? WATTR_COUNTS_BYTES : 0);
}

static bool existed_at_capture(const struct wattr_cgroup *cgroup)
{
	return cgroup->birth <= wattr_capture.last_birth &&
	       (!cgroup->evicted_at || cgroup->evicted_at > wattr_capture.last_birth);
}

/*
 * Writes a cgroup, or the ancestor that stood for it, with its ancestors.  Returns its birth or
 * 0.
 */
u64 wattr_capture_cgroup(struct wattr_cgroup *cgroup)
{
	struct wattr_cgroup *above;

	while (cgroup && !existed_at_capture(cgroup))
		cgroup = cgroup->parent;
	for (above = cgroup; above && above->captured_in != wattr_capture.number;
	     above = above->parent) {
		struct wattr_cgroup_record *record =
			wattr_records_append(wattr_capture.records, WATTR_RECORD_CGROUP,
					     sizeof(*record) + WATTR_ALIGN(above->name_bytes));

		if (WARN_ON_ONCE(!record))
			return 0;
		above->captured_in = wattr_capture.number;
		record->birth = above->birth;
		record->parent_birth = above->parent ? above->parent->birth : 0;
		record->name_bytes = above->name_bytes;
		record->flags = above->is_removed ? WATTR_CGROUP_REMOVED : 0;
		memcpy(record + 1, above->name, above->name_bytes);
	}
	return cgroup ? cgroup->birth : 0;
}

/* Use wattr_capture_before().  A share that is made during a capture is marked as captured. */
void wattr_capture_share(struct wattr_share *share)
{
	struct wattr_share_record *record;
	u64 cgroup_birth = 0, *sums;
	int i;

	wattr_assert_locked();
	if (share->captured_in == wattr_capture.number)
		return;
	share->captured_in = wattr_capture.number;
	if (!capture_row(share->row))
		return;
	wattr_split(share);
	if (shows_all_work())
		cgroup_birth = wattr_capture_cgroup(share->cgroup);
	if (share->latency)
		wattr_latency_capture(share, cgroup_birth);
	if (!cgroup_birth) {
		sums = captured_counts(share->row, share->is_other);
		for (i = 0; i < WATTR_NR_COUNTERS; i++)
			wattr_counter_add(&sums[i], share->counts[i]);
		return;
	}

	record = wattr_records_append(wattr_capture.records, WATTR_RECORD_SHARE,
				      WATTR_SHARE_RECORD_BYTES);
	if (WARN_ON_ONCE(!record))
		return;
	record->row_birth = share->row->birth;
	record->cgroup_birth = cgroup_birth;
	record->nr_counters = WATTR_NR_COUNTERS;
	record->flags = share->is_other ? WATTR_SHARE_OTHER : 0;
	memcpy(record + 1, share->counts, sizeof(share->counts));
}

/* Call this before a row is evicted, and its shares move. */
void wattr_capture_leaving_row(struct wattr_row *row)
{
	if (!wattr_capture.records)
		return;
	capture_row(row);
	if (wattr_capture.next_row == &row->all)
		wattr_capture.next_row = row->all.next;
}

/* False if the step ran out before the row's last share. */
static bool capture_whole_row(struct wattr_row *row, int *records_left)
{
	struct wattr_share *share;

	--*records_left;
	if (!capture_row(row))
		return true;
	hlist_for_each_entry(share, &row->shares, in_row) {
		if (share->captured_in == wattr_capture.number)
			continue;
		if (--*records_left < 0)
			return false;
		wattr_capture_share(share);
	}
	return true;
}

/* Copies some more rows.  True when all have been. */
bool wattr_capture_rows_step(void)
{
	int records_left = STEP_RECORDS;

	while (wattr_capture.next_row != wattr_capture.rows) {
		struct wattr_row *row = list_entry(wattr_capture.next_row, struct wattr_row, all);

		if (row->birth > wattr_capture.last_birth)
			break;
		if (records_left <= 0 || !capture_whole_row(row, &records_left))
			return false;
		wattr_capture.next_row = row->all.next;
	}
	return true;
}

/* Adds to a counter that the tree does not keep, once all rows have been copied. */
void wattr_capture_add_level(struct wattr_row *row, enum wattr_counter counter, u64 amount)
{
	u64 *sum;

	if (!wattr_capture_has(row))
		return;
	sum = &captured_counts(row, !row->tag)[counter];
	*sum = size_add(*sum, amount);
}
