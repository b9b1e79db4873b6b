// SPDX-License-Identifier: MIT
/*
 * Where a client's statements end.  No hook says so: an error skips the
 * executor's, a transaction block has no commit between statements, and the
 * result is sent after all of them.  The messages to the client do say so.
 */
#include "extension.h"

#include <libpq/auth.h>
#include <libpq/libpq.h>
#include <miscadmin.h>
#include <replication/walsender.h>
#include <storage/ipc.h>
#include <storage/proc.h>

#define MESSAGE_PARSE_COMPLETE '1'
#define MESSAGE_BIND_COMPLETE '2'
#define MESSAGE_COMMAND_COMPLETE 'C'
#define MESSAGE_ERROR 'E'
#define MESSAGE_PORTAL_SUSPENDED 's'
#define MESSAGE_FUNCTION_RESULT 'V'
#define MESSAGE_READY 'Z'

struct backend_slot *session_slot;
bool session_in_statement = true;
char session_prepared[NAMEDATALEN];

static ClientAuthentication_hook_type next_authentication;
static const PQcommMethods *next_methods;
static PQcommMethods methods;

/* The latest statement since the session was last idle, or 0. */
static wattr_tag_t statement;
static bool ready_is_queued;

void session_begin_statement(const char *query)
{
	statement = labels_query(labels_session(), query);
	session_slot->statement = statement;
	session_in_statement = true;
	wattr_tag_set(statement);
	/* A standby that is held back can hold back every commit. */
	pace_allowed = !am_walsender;
}

static void leave_statement(void)
{
	session_in_statement = false;
	*session_prepared = '\0';
}

/* Reading and parsing a statement come before its id, and are held for it. */
static void become_idle(void)
{
	static wattr_tag_t session, idle;
	wattr_tag_t now = labels_session();

	if (now != session) {
		session = now;
		idle = labels_query(session, am_walsender ? "replication" : "idle");
	}
	statement = 0;
	leave_statement();
	wattr_defer(idle);
}

static int put_message(char type, const char *data, size_t bytes)
{
	switch (type) {
	case MESSAGE_COMMAND_COMPLETE:
	case MESSAGE_PORTAL_SUSPENDED:
		/* What follows is the next statement's if one is queued, and else this one's. */
		if (statement)
			wattr_defer(statement);
		leave_statement();
		break;
	case MESSAGE_PARSE_COMPLETE:
	case MESSAGE_BIND_COMPLETE:
		leave_statement();
		break;
	case MESSAGE_ERROR:
	case MESSAGE_FUNCTION_RESULT:
		if (!statement && !session_in_statement)
			session_begin_statement(type == MESSAGE_ERROR ? "unparsed" : "fastpath");
		pace_allowed = false;
		break;
	case MESSAGE_READY:
		ready_is_queued = true;
		pace_allowed = false;
		break;
	default:
		break;
	}
	return next_methods->putmessage(type, data, bytes);
}

static int flush(void)
{
	int result = next_methods->flush();

	if (ready_is_queued) {
		ready_is_queued = false;
		become_idle();
	}
	return result;
}

static void tag_connection(void)
{
	wattr_tag_set(labels_query(labels_role(MyProcPort->user_name, MyProcPort->database_name),
				   "connection"));
}

static void disconnect(int code, Datum unused)
{
	/* Other callbacks may still send an error, or run statements. */
	session_in_statement = true;
	limit_session(0);
	session_slot->pid = 0;
	tag_connection();
}

static void authenticated(Port *port, int status)
{
	if (next_authentication)
		next_authentication(port, status);
	/* Names from a stranger make no rows. */
	if (status != STATUS_OK)
		return;

	tag_connection();
	session_slot = &shared->backends[GetNumberFromPGProc(MyProc)];
	session_slot->statement = 0;
	session_slot->pid = MyProcPid;
	before_shmem_exit(disconnect, 0);
	interrupt_start_ticks();

	next_methods = PqCommMethods;
	methods = *next_methods;
	methods.putmessage = put_message;
	methods.flush = flush;
	PqCommMethods = &methods;
}

void session_init(void)
{
	next_authentication = ClientAuthentication_hook;
	ClientAuthentication_hook = authenticated;
}
