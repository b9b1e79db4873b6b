// SPDX-License-Identifier: MIT
/*
 * Each statement is a timed call.  The first hook that sees one comes after its analysis, which
 * may have waited for a lock.  So the clock starts when the session begins to wait for its client,
 * and that hook moves the start up to the statement's arrival.
 */
#include "extension.h"

#include <access/xact.h>
#include <libpq/libpq.h>
#include <replication/walsender.h>
#include <utils/timestamp.h>

#define MESSAGE_SYNC 'S'
/* Preparing a statement is no call of its own, unless it takes this long. */
#define LONG_PREPARE_MS 10

static enum {
	NOT_TIMING,
	AWAITING_STATEMENT,
	IN_STATEMENT,
	COMMITTING, /* the result is queued, but the client gets it only after the commit */
} state;

static struct wattr_call call;
static TimestampTz read_at;
static char trace_id[TRACE_ID_BYTES + 1];

static void await_statement(void)
{
	state = AWAITING_STATEMENT;
	wattr_call_begin_uncounted(&call);
}

void timing_become_idle(void)
{
	/* A command of replication lasts as long as the standby does. */
	if (!am_walsender)
		await_statement();
}

void timing_begin_statement(void)
{
	if (state == AWAITING_STATEMENT) {
		int64 ago_us;

		read_at = GetCurrentStatementStartTimestamp();
		ago_us = GetCurrentTimestamp() - read_at;
		/* The clock may have been set, and it counts only whole microseconds. */
		wattr_call_arrived(&call, Max(ago_us, 0) * 1000 + 500);
		state = IN_STATEMENT;
	}
	*trace_id = '\0';
	if (*comment_trace_id)
		memcpy(trace_id, comment_trace_id, sizeof(trace_id));
}

void timing_end_statement(void)
{
	if (state != IN_STATEMENT && state != COMMITTING)
		return;
	wattr_call_end(&call, trace_id);
	state = NOT_TIMING;
}

static bool is_sync_next(void)
{
	bool is_sync;

	if (!has_unread_input() || pq_is_reading_msg())
		return false;
	pq_startmsgread();
	is_sync = pq_peekbyte() == MESSAGE_SYNC;
	pq_endmsgread();
	return is_sync;
}

void timing_complete_statement(void)
{
	if (state != IN_STATEMENT)
		return;
	if (is_sync_next()) {
		state = COMMITTING;
		return;
	}
	wattr_call_end(&call, trace_id);
	await_statement();
}

void timing_flush(bool is_between_statements)
{
	if (state == IN_STATEMENT && is_between_statements) {
		if (TimestampDifferenceExceeds(read_at, GetCurrentTimestamp(), LONG_PREPARE_MS))
			timing_end_statement();
		await_statement();
	} else if (state == COMMITTING && is_between_statements) {
		timing_end_statement();
		await_statement();
	}
}
