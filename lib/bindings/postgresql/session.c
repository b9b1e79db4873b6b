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
#include <tcop/tcopprot.h>
#include <utils/backend_status.h>
#include <utils/builtins.h>

#define MESSAGE_PARSE_COMPLETE '1'
#define MESSAGE_BIND_COMPLETE '2'
#define MESSAGE_COMMAND_COMPLETE 'C'
#define MESSAGE_ERROR 'E'
#define MESSAGE_PORTAL_SUSPENDED 's'
#define MESSAGE_READY 'Z'

bool session_in_statement = true;
char session_prepared[NAMEDATALEN];

static ClientAuthentication_hook_type next_authentication;
static const PQcommMethods *next_methods;
static PQcommMethods methods;

/* The latest statement since the session was last idle. */
static struct {
	wattr_tag_t tag; /* 0 if there is none */
	uint64 query_id;
	const char *word;
	const char *text; /* or NULL; it may have been freed */
	int location;
	uint32 limits_version; /* when the tag was made */
} statement;

static const char unparsed[] = "unparsed";

static bool ready_is_queued;
static bool call_is_counted;

/* An id has 19 digits, and writing them takes about as long as making the tag. */
static const char *format_query_id(uint64 query_id)
{
	static struct {
		uint64 query_id;
		char text[MAXINT8LEN + 1];
	} recent[256];
	size_t at = query_id % lengthof(recent);

	if (recent[at].query_id != query_id) {
		pg_lltoa((int64)query_id, recent[at].text);
		recent[at].query_id = query_id;
	}
	return recent[at].text;
}

static wattr_tag_t make_statement_tag(uint64 query_id, const char *word)
{
	wattr_tag_t session = labels_statement();

	session_slot->holder.session = session;
	return labels_query(session, query_id ? format_query_id(query_id) : word);
}

static void tag_statement(void)
{
	wattr_tag_t before = session_in_statement ? statement.tag : 0;

	statement.limits_version = shared->limits_version;
	statement.tag = make_statement_tag(statement.query_id, statement.word);
	if (statement.tag == before)
		return;
	session_slot->statement = statement.tag;
	wattr_tag_set(statement.tag);
	children_follow(statement.tag);
}

void session_begin_statement(uint64 query_id, const char *word)
{
	statement.query_id = query_id;
	statement.word = word;
	statement.text = NULL;
	tag_statement();
	/* An error that comes while the session is idle, such as a timeout, belongs to no call. */
	if (debug_query_string || word != unparsed)
		timing_begin_statement();
	session_in_statement = true;
	session_slot->is_between_statements = false;
	*session_prepared = '\0';
	/* A standby that is held back can hold back every commit. */
	pace_allowed = !am_walsender;
}

void session_describe_statement(const char *text, int location)
{
	statement.text = text;
	statement.location = location;
	text_describe(statement.tag, text + location);
}

/* The labels of a statement that runs have changed, or the module has only now been loaded. */
static void tag_statement_again(void)
{
	tag_statement();
	if (statement.text && statement.text == debug_query_string)
		text_send(statement.tag, statement.text + statement.location);
}

void session_count_call(void)
{
	if (session_slot && !call_is_counted)
		wattr_count_call();
	call_is_counted = true;
}

static void leave_statement(void)
{
	call_is_counted = false;
	session_in_statement = false;
	session_slot->is_between_statements = true;
	*session_prepared = '\0';
}

bool session_is_idle(void)
{
	return !session_in_statement && !statement.tag;
}

/* A statement that was prepared has an id already. */
static void tag_parsing(uint64 query_id)
{
	wattr_tag_t tag = make_statement_tag(query_id, "parsing");

	wattr_tag_set(tag);
	if (query_id && settings.track_text)
		text_describe(tag, debug_query_string);
}

/*
 * The watcher has found this session waiting for a lock, before any hook saw its statement.
 * This ends the defer: the module takes a sleep in one for a wait for the client, and
 * would not note who ends it.
 */
static void label_lock_wait(void)
{
	session_slot->is_between_statements = false;
	if (am_walsender)
		return;
	/*
	 * Without a text, it describes a prepared statement, or else commits the
	 * statement before.
	 */
	comment_read(debug_query_string, UNKNOWN_LOCATION);
	if (debug_query_string)
		tag_parsing(pgstat_get_my_query_id());
	else if (!statement.tag)
		tag_parsing(0);
	else
		wattr_tag_set(statement.tag);
}

void session_at_interrupt_check(void)
{
	if (!session_slot)
		return;
	if (session_slot->is_between_statements && MyProc->waitLock)
		label_lock_wait();
	/* Its role may have a new name or a new limit, which covers another tag. */
	if (session_in_statement && statement.tag &&
	    (labels_notice_module() || statement.limits_version != shared->limits_version))
		tag_statement_again();
}

/* The next statement is read and parsed before it has an id.  The defer gives it that time. */
static void become_idle(void)
{
	static wattr_tag_t session, idle;
	wattr_tag_t now = labels_session();

	if (now != session) {
		session = now;
		idle = labels_query(session, am_walsender ? "replication" : "idle");
	}
	statement.tag = 0;
	comment_forget();
	leave_statement();
	wattr_defer(idle);
	timing_become_idle();
}

static int put_message(char type, const char *data, size_t bytes)
{
	switch (type) {
	case MESSAGE_COMMAND_COMPLETE:
	case MESSAGE_PORTAL_SUSPENDED:
		timing_complete_statement();
		/* What follows is the next statement's if one is queued, and else this one's. */
		if (statement.tag)
			wattr_defer(statement.tag);
		leave_statement();
		break;
	case MESSAGE_PARSE_COMPLETE:
	case MESSAGE_BIND_COMPLETE:
		leave_statement();
		break;
	case MESSAGE_ERROR:
		if (session_is_idle()) {
			comment_read(debug_query_string, UNKNOWN_LOCATION);
			session_begin_statement(0, unparsed);
		}
		timing_end_statement();
		pace_allowed = false;
		break;
	case MESSAGE_READY:
		ready_is_queued = true;
		admit_request_has_committed = false;
		pace_allowed = false;
		break;
	default:
		break;
	}
	return next_methods->putmessage(type, data, bytes);
}

static int flush_messages(void)
{
	int result;

	timing_flush(ready_is_queued || !session_in_statement);
	result = next_methods->flush();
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

static void on_disconnect(int code, Datum unused)
{
	/* Other callbacks may still send an error, or run statements. */
	session_in_statement = true;
	budget_set_for_session(0);
	session_slot->pid = 0;
	tag_connection();
}

static void after_authentication(Port *port, int status)
{
	if (next_authentication)
		next_authentication(port, status);
	/* Otherwise anyone who can connect could make rows, with names of their choice. */
	if (status != STATUS_OK)
		return;

	if (!am_walsender)
		pace_set_counted(true);
	tag_connection();
	session_slot = &shared->backends[GetNumberFromPGProc(MyProc)];
	session_slot->statement = 0;
	session_slot->is_between_statements = false;
	session_slot->pid = MyProcPid;
	holder_start_process(wattr_tag_get());
	before_shmem_exit(on_disconnect, 0);
	interrupt_start_ticks();

	next_methods = PqCommMethods;
	methods = *next_methods;
	methods.putmessage = put_message;
	methods.flush = flush_messages;
	PqCommMethods = &methods;
}

void session_init(void)
{
	next_authentication = ClientAuthentication_hook;
	ClientAuthentication_hook = after_authentication;
}
