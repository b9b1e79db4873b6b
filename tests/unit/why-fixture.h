/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A snapshot whose rows and causes a test gives, and the answer to "why" about it. */
#ifndef WATTR_TESTS_WHY_FIXTURE_H
#define WATTR_TESTS_WHY_FIXTURE_H

#include "label.h"
#include "unit.h"

#define MS 1000000ULL

static struct wattr_snapshot *snapshot, *answer;

static void set_up(void)
{
	ck_assert(!wattr_snapshot_new("db1", &snapshot));
}

static void tear_down(void)
{
	wattr_snapshot_free(snapshot);
	wattr_snapshot_free(answer);
	answer = NULL;
}

static wattr_tag_t add_name(wattr_tag_t parent, const char *key, const char *value)
{
	wattr_tag_t tag;

	ck_assert(!wattr_tag_hash(parent, key, value, &tag));
	ck_assert(!wattr_snapshot_add_name(snapshot, tag, parent, key, value));
	return tag;
}

static struct wattr_work tagged(const char *labels)
{
	return (struct wattr_work){ NULL, "/db.service", label_parse(labels, add_name) };
}

static inline struct wattr_work untagged(const char *cgroup, const char *command)
{
	return (struct wattr_work){ NULL, cgroup, add_name(0, "command", command),
				    .flags = WATTR_ROW_UNTAGGED };
}

static void add_counter(struct wattr_work work, unsigned int counter, uint64_t value)
{
	uint64_t counters[WATTR_NR_COUNTERS] = {};

	counters[counter] = value;
	ck_assert(!wattr_snapshot_add_work(snapshot, &work, counters, WATTR_NR_COUNTERS));
}

static void blame(struct wattr_work victim, unsigned int cause, struct wattr_work culprit,
		  uint64_t ns)
{
	struct wattr_cause_info info = { victim, culprit, ns, cause };

	ck_assert(!wattr_snapshot_add_cause(snapshot, &info));
}

static void ask(const char *key, const char *value, const char *by)
{
	struct wattr_query *query;

	wattr_snapshot_free(answer);
	ck_assert(!wattr_query_new(&query) && !wattr_query_where(query, key, value, 0));
	ck_assert(!by || !wattr_query_by(query, by));
	ck_assert(!wattr_snapshot_why(snapshot, query, &answer));
	wattr_query_free(query);
}

#endif
