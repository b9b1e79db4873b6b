// SPDX-License-Identifier: GPL-2.0-or-later
/* The CPU time of reading ROWS rows, the module's share included, in ns for each row. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <wattr.h>

#include "alloc.h"
#include "timestamp.h"

#define TENANTS 10

static int64_t started_ns;
static long rows;

static void check(int err)
{
	if (err)
		die("%s", strerror(-err));
}

static void start(void)
{
	started_ns = timestamp_now(CLOCK_THREAD_CPUTIME_ID);
}

static void stop(void)
{
	printf(" %9" PRId64, (timestamp_now(CLOCK_THREAD_CPUTIME_ID) - started_ns) / rows);
}

static void touch_rows(void)
{
	for (long i = 0; i < rows; i++) {
		char tenant[32], query[32];

		snprintf(tenant, sizeof(tenant), "tenant-%ld", i % TENANTS);
		snprintf(query, sizeof(query), "%016lx", i);
		wattr_tag_set(
			wattr_tag_child(wattr_tag_child(0, "tenant", tenant), "query", query));
	}
	wattr_tag_set(0);
}

static struct wattr_snapshot *timed_take(unsigned int via)
{
	struct wattr_snapshot *snapshot;

	/* The first take folds the CPUs' tables, which is a cost of tagging. */
	touch_rows();
	check(wattr_snapshot_take(0, &snapshot));
	wattr_snapshot_free(snapshot);
	start();
	check(wattr_snapshot_take(WATTR_DUMP_ROWS | via, &snapshot));
	stop();
	return snapshot;
}

int main(int argc, char **argv)
{
	struct wattr_snapshot *before, *after, *diff, *groups;
	struct wattr_query *query;

	message_init("bench-snapshot");
	rows = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	if (rows < 1)
		die("usage: bench-snapshot ROWS");
	check(wattr_query_new(&query));
	check(wattr_query_by(query, "tenant"));

	before = timed_take(0);
	after = timed_take(WATTR_VIA_NETLINK);
	start();
	check(wattr_snapshot_diff(before, after, &diff));
	stop();
	start();
	check(wattr_snapshot_rollup(diff, query, &groups));
	stop();
	if (wattr_snapshot_row_count(diff) < (size_t)rows)
		die("only %zu rows changed", wattr_snapshot_row_count(diff));
	return 0;
}
