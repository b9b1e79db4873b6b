/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Dumps as the module would make them, for tests of those who read them. */
#ifndef WATTR_TESTS_DUMP_H
#define WATTR_TESTS_DUMP_H

#include <string.h>
#include <wattr.h>

#include "unit.h"

struct dump {
	size_t bytes;
	size_t last; /* where the last record starts */
	char data[1 << 18];
};

struct dump_row {
	uint64_t birth;
	uint64_t parent_birth;
	wattr_tag_t tag;
	const char *key; /* or NULL */
	const char *value;
	uint64_t own[WATTR_NR_COUNTERS];
	uint64_t other[WATTR_NR_COUNTERS];
	uid_t uid;
};

static inline wattr_tag_t hash(wattr_tag_t parent, const char *key, const char *value)
{
	wattr_tag_t tag = 0;

	wattr_tag_hash(parent, key, value, &tag);
	return tag;
}

/* Lengthens the last record. */
static inline void dump_extend(struct dump *dump, const void *data, size_t bytes)
{
	uint32_t size;

	if (dump->bytes + WATTR_ALIGN(bytes) > sizeof(dump->data))
		ck_abort_msg("the dump is full");
	memset(dump->data + dump->bytes, 0, WATTR_ALIGN(bytes));
	memcpy(dump->data + dump->bytes, data, bytes);
	dump->bytes += WATTR_ALIGN(bytes);
	size = dump->bytes - dump->last;
	memcpy(dump->data + dump->last + offsetof(struct wattr_record, bytes), &size, sizeof(size));
}

static inline void dump_record(struct dump *dump, const void *record, size_t bytes)
{
	dump->last = dump->bytes;
	dump_extend(dump, record, bytes);
}

static inline void dump_start(struct dump *dump, struct wattr_host_record host)
{
	host.record.type = WATTR_RECORD_HOST;
	dump->bytes = 0;
	dump_record(dump, &host, sizeof(host));
}

static inline void dump_row(struct dump *dump, struct dump_row row)
{
	struct wattr_row_record record = {
		.record.type = WATTR_RECORD_ROW,
		.tag = row.tag,
		.birth = row.birth,
		.parent_birth = row.parent_birth,
		.uid = row.uid,
		.nr_counters = WATTR_NR_COUNTERS,
		.key_bytes = row.key ? strlen(row.key) : 0,
		.value_bytes = row.key ? strlen(row.value) : 0,
	};
	char text[1024];

	dump_record(dump, &record, sizeof(record));
	dump_extend(dump, row.own, sizeof(row.own));
	dump_extend(dump, row.other, sizeof(row.other));
	if (row.key)
		dump_extend(dump, text, stpcpy(stpcpy(text, row.key), row.value) - text);
}

/* The row of an untagged command; or, if @row has no value, a root of their tree. */
static inline void dump_command(struct dump *dump, struct dump_row row)
{
	uint32_t type = WATTR_RECORD_COMMAND;

	row.key = row.value ? "command" : NULL;
	dump_row(dump, row);
	memcpy(dump->data + dump->last, &type, sizeof(type));
}

static inline void dump_untagged(struct dump *dump, struct wattr_untagged_record record)
{
	record.record.type = WATTR_RECORD_UNTAGGED;
	dump_record(dump, &record, sizeof(record));
}

static inline void dump_cgroup(struct dump *dump, uint64_t birth, uint64_t parent_birth,
			       const char *name)
{
	struct wattr_cgroup_record record = {
		{ WATTR_RECORD_CGROUP }, birth, parent_birth, strlen(name)
	};

	dump_record(dump, &record, sizeof(record));
	dump_extend(dump, name, strlen(name));
}

struct dump_share {
	uint64_t row_birth;
	uint64_t cgroup_birth;
	uint64_t counters[WATTR_NR_COUNTERS];
	uint32_t flags;
};

static inline void dump_share(struct dump *dump, struct dump_share share)
{
	struct wattr_share_record record = { { WATTR_RECORD_SHARE },
					     share.row_birth,
					     share.cgroup_birth,
					     WATTR_NR_COUNTERS,
					     share.flags };

	dump_record(dump, &record, sizeof(record));
	dump_extend(dump, share.counters, sizeof(share.counters));
}

static inline void dump_cause(struct dump *dump, struct wattr_cause_record record)
{
	record.record.type = WATTR_RECORD_CAUSE;
	dump_record(dump, &record, sizeof(record));
}

static inline struct wattr_snapshot *dump_parse(const struct dump *dump)
{
	struct wattr_snapshot *snapshot;

	ck_assert_int_eq(wattr_snapshot_parse(dump->data, dump->bytes, &snapshot), 0);
	return snapshot;
}

/* Summed over the rows that have this tag and these flags. */
static inline uint64_t counter_of(const struct wattr_snapshot *snapshot, wattr_tag_t tag,
				  unsigned int flags, unsigned int counter)
{
	const struct wattr_row *row;
	uint64_t sum = 0;

	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++)
		if (wattr_row_tag(row) == tag && wattr_row_flags(row) == flags)
			sum += wattr_row_counter(row, counter);
	return sum;
}

#define cpu_of(snapshot, tag, flags) counter_of(snapshot, tag, flags, WATTR_CPU_NS)

#endif
