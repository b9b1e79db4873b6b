// SPDX-License-Identifier: MIT
/* When to tell the module a query id's text. */
#include "extension.h"

#include <access/xact.h>
#include <utils/builtins.h>

/* The module may have dropped the text since. */
#define REPEAT_US (60 * USECS_PER_SEC)
/* It may have been loaded since. */
#define RETRY_US USECS_PER_SEC

/* The id's entry, or else the one in its set that is due first. */
static struct described_query *find_entry(uint64 query_id)
{
	struct described_query *set = shared->described[query_id % DESCRIBED_SETS], *oldest = set;

	for (int i = 0; i < DESCRIBED_SET_SIZE; i++) {
		if (set[i].query_id == query_id)
			return &set[i];
		if (set[i].due_at < oldest->due_at)
			oldest = &set[i];
	}
	return oldest;
}

static pg_noinline int send_text(uint64 query_id, const char *statement)
{
	char number[MAXINT8LEN + 1], text[WATTR_MAX_TEXT_BYTES + 1];

	pg_lltoa((int64)query_id, number);
	normalise_statement(statement, text);
	return wattr_describe("query", number, text);
}

void text_describe(uint64 query_id, const char *statement)
{
	TimestampTz now = GetCurrentStatementStartTimestamp();
	struct described_query *entry = find_entry(query_id);
	int64 left_us = entry->due_at - now;

	/* Far too much time is left if the clock was set back. */
	if (entry->query_id == query_id && left_us > 0 && left_us < 2 * REPEAT_US)
		return;
	entry->due_at = now + (send_text(query_id, statement) == -ENOENT ? RETRY_US : REPEAT_US);
	entry->query_id = query_id;
}
