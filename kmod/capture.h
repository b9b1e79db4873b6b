/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Copying the trees into a dump as they were at one moment, though that is done in
 * steps: whoever is about to change something that has not been copied yet copies it
 * first.  There is one capture at a time.  All of it is under the core lock.
 */
#ifndef WATTR_CAPTURE_H
#define WATTR_CAPTURE_H

#include "row.h"

#define WATTR_COUNTS_BYTES (WATTR_NR_COUNTERS * sizeof(u64))
#define WATTR_ROW_RECORD_BYTES (sizeof(struct wattr_row_record) + 2 * WATTR_COUNTS_BYTES)
#define WATTR_SHARE_RECORD_BYTES (sizeof(struct wattr_share_record) + WATTR_COUNTS_BYTES)

/* A dump's records, as they are being written. */
struct wattr_records {
	void *data;
	size_t bytes;
	size_t capacity;
	u32 flags; /* WATTR_DUMP_* */
	u32 uid;   /* whose rows it shows; WATTR_UID_ANY for all */
};

struct wattr_capture {
	struct wattr_records *records; /* NULL while there is no capture */
	u32 number;
	u64 last_birth; /* whatever is born later is not in it */
	struct list_head *rows;
	struct list_head *next_row;
};

extern struct wattr_capture wattr_capture;

static inline bool wattr_records_show(const struct wattr_records *records, u32 uid)
{
	return records->uid == WATTR_UID_ANY || records->uid == uid;
}

/* Needs no lock.  Returns a zeroed record with its header set, or NULL if it does not fit. */
void *wattr_records_append(struct wattr_records *records, u32 type, u32 bytes);

void wattr_capture_begin(struct wattr_records *records, struct list_head *rows, u64 last_birth);
bool wattr_capture_rows_step(void);
void wattr_capture_share(struct wattr_share *share);
void wattr_capture_leaving_row(struct wattr_row *row);
u64 wattr_capture_cgroup(struct wattr_cgroup *cgroup);
void wattr_capture_add_level(struct wattr_row *row, enum wattr_counter counter, u64 amount);

static inline bool wattr_capture_has(const struct wattr_row *row)
{
	return row->captured_in == wattr_capture.number;
}

/* Before a share changes. */
static inline void wattr_capture_before(struct wattr_share *share)
{
	if (unlikely(wattr_capture.records))
		wattr_capture_share(share);
}

#endif
