/* SPDX-License-Identifier: MIT */
/* What the parts of the extension share.  PostgreSQL loads it globally, hence the hiding. */
#ifndef WATTR_POSTGRESQL_EXTENSION_H
#define WATTR_POSTGRESQL_EXTENSION_H

#include "compat.h"

#include "budget.h"

#include <datatype/timestamp.h>
#include <nodes/parsenodes.h>
#include <nodes/plannodes.h>
#include <storage/lwlock.h>
#include <wattr.h>

#pragma GCC visibility push(hidden)

/* settings.c */

#define CPU_LIMIT_NAME "wattr.cpu_limit"

/* With the labels that a statement may have anyway, these fill a path. */
#define MAX_COMMENT_KEYS 8

struct comment_keys {
	int count;
	char names[MAX_COMMENT_KEYS][WATTR_MAX_KEY_BYTES + 1];
};

struct settings {
	char *tenant;
	bool tenant_is_utf8;			 /* and not in the database's encoding */
	const struct comment_keys *comment_keys; /* NULL if there are none */
	bool track_text;
	bool track_application;
	bool pace;
	double cpu_limit;
	bool cpu_limit_is_roles; /* it came from ALTER ROLE, for this role by name */
	bool changed;		 /* since the session's tags were made */
};

extern struct settings settings;

void settings_init(void);

/* shared.c */

/* Whom to blame for a process's locks. */
struct holder {
	volatile pid_t pid;
	LocalTransactionId transaction;
	volatile wattr_tag_t session; /* the labels above "query" */
	/* Its one statement that took locks, and that locked rows; "session" if several did; or 0. */
	volatile wattr_tag_t reader, writer;
};

/* Written by its own backend.  Its readers take no lock, since the postmaster is one. */
struct backend_slot {
	volatile pid_t pid;
	volatile bool is_between_statements; /* as far as its tag says */
	volatile wattr_tag_t statement;	     /* the latest */
	volatile wattr_tag_t budget;	     /* the tag of a budget for this session alone */
	struct holder holder;
};

/* As many tags as the module keeps texts for. */
#define DESCRIBED_SETS 32768
#define DESCRIBED_SET_SIZE 4

/* Anyone writes these without a lock.  A race can only repeat a text, or delay it once. */
struct described_tag {
	volatile wattr_tag_t tag;
	volatile TimestampTz due_at; /* when to describe it again */
};

struct shared {
	/* Of all but the backends.  What is volatile may be read without it, as a hint. */
	LWLock *lock;
	uint64 alterations; /* how often the catalog's limits may have changed */
	volatile bool limits_are_stale;
	volatile int last_reload_error;
	volatile uint32 limits_version; /* rises when sessions must make their labels again */
	volatile int nr_limits;
	struct role_limit limits[MAX_ROLE_LIMITS];
	struct described_tag described[DESCRIBED_SETS][DESCRIBED_SET_SIZE];
	struct backend_slot backends[]; /* by the number of the PGPROC */
};

/* NULL unless the library was preloaded. */
extern struct shared *shared;
/* This backend's slot, or NULL in a process that serves no client. */
extern struct backend_slot *session_slot;

void shared_init(void);

/* Calls interrupt_request_of() for each session that is in a statement, or for all. */
void shared_interrupt_sessions(bool idle_ones_too);

/* encoding.c: only encoding_start_session() and encoding_to_database() can throw. */

enum encoding {
	ENCODING_OF_DATABASE,
	ENCODING_UTF8,
};

/* What a label is made from may be so long, and still be told apart by its last byte. */
#define MAX_LABEL_INPUT_BYTES 1024

typedef char label_buffer[WATTR_MAX_VALUE_BYTES + 1];

/* It gets no final zero. */
struct output {
	char *text;
	size_t bytes;
	size_t room;
};

/* Call it in the session's first transaction. */
void encoding_start_session(void);

/* Both return false if the room has run out.  The second writes UTF-8, or else \xNN. */
bool output_append(struct output *output, const char *text, size_t bytes);
bool encoding_append(struct output *output, const char *text, size_t bytes, enum encoding source);

/* Returns @text or @buffer.  A value that is too long is cut, and ends in a hash of the whole. */
const char *encoding_make_label(const char *text, enum encoding source, label_buffer buffer);

/* Returns a copy, with \xNN for each byte of a character that the database lacks. */
char *encoding_to_database(const char *utf8);

/* identity.c */

#define OIDS_BYTES 32

struct identity {
	uint32 server; /* 0 if the identity is not known */
	Oid role;
	Oid database;
	uint32 unused;
};

uint32 identity_of_server(void);

/*
 * @tag is labels_role() of @role in this database.  Sets @oids to the value of that label, or
 * to "" if none is needed.  Returns a negative errno if the module cannot tell.
 */
int identity_reserve(wattr_tag_t tag, Oid role, char oids[OIDS_BYTES]);

/* Whose the rows with these labels are; @oids may be NULL.  Returns 0 or a negative errno. */
int identity_find(wattr_tag_t cluster, const char *role, const char *database, const char *oids,
		  struct identity *found);

/* labels.c */

/* The value of the label "cluster", and its tag. */
const char *labels_cluster_name(void);
wattr_tag_t labels_cluster(void);

/* Adds the server's id to that value.  Only for the postmaster, before its first child. */
void labels_make_cluster_unique(void);

/* What a role's limit covers; @database may be NULL. */
wattr_tag_t labels_role(const char *role, const char *database);

/* The labels above "query", as they are now.  Needs no transaction. */
wattr_tag_t labels_session(void);

/* True if the module was out of reach when those were made, and they must be made again now. */
bool labels_notice_module(void);

/* labels_session(), with the labels that comment_read() found. */
wattr_tag_t labels_statement(void);

/* @parent with the last label. */
wattr_tag_t labels_query(wattr_tag_t parent, const char *query);

/* process.c */

void process_init(void);
void process_at_interrupt_check(void);

/* Reports a negative errno from the module, with what to do about it. */
void process_complain(int level, int err);

/* session.c */

/* True while the session runs a statement whose tag is set, or has no client. */
extern bool session_in_statement;

/* The prepared statement that SQL's EXECUTE is about to run, or "". */
extern char session_prepared[NAMEDATALEN];

void session_init(void);
void session_at_interrupt_check(void);

/* True if no statement has begun since the session last told its client that it is ready. */
bool session_is_idle(void);

/* Its label "query" is @query_id, or if that is 0, @word, which must last as long. */
void session_begin_statement(uint64 query_id, const char *word);

/* Gives the statement that has just begun the text at @location in @text. */
void session_describe_statement(const char *text, int location);

/* Call it when a client's statement starts to execute.  It counts each only once. */
void session_count_call(void);

/* timing.c */

void timing_become_idle(void);
/* It may be called again for the same statement, each time after comment_read(). */
void timing_begin_statement(void);
/* At its result.  If the client has asked for the commit already, that is included. */
void timing_complete_statement(void);
/* At its error. */
void timing_end_statement(void);
/* Before output is sent, after which the session may wait for its client. */
void timing_flush(bool is_between_statements);

/* token.c */

enum token_kind {
	TOKEN_END,
	TOKEN_SEMICOLON,
	TOKEN_COMMENT, /* of the kind that may span lines; the other kind is white space */
	TOKEN_WORD,    /* a keyword, or a name with or without quotes */
	TOKEN_PARAMETER,
	TOKEN_NUMBER,
	TOKEN_PLAIN_STRING, /* standard_conforming_strings says what a backslash does in it */
	TOKEN_STRING,	    /* any other */
	TOKEN_SYMBOL,	    /* one character */
};

struct token {
	enum token_kind kind;
	const char *start;
	const char *end;
};

/* The first token from @at on.  It takes any text, valid SQL or not. */
struct token token_read(const char *at);

/* normalise.c */

/* Up to the first semicolon, with $1, $2 and so on for constants, and without comments. */
void normalise_statement(const char *statement, char text[WATTR_MAX_TEXT_BYTES + 1]);

/* text.c */

/* Gives @tag the normalised @statement as its text.  Returns 0 or a negative errno. */
int text_send(wattr_tag_t tag, const char *statement);

/* The same, unless it has had one lately. */
void text_describe(wattr_tag_t tag, const char *statement);

/* comment.c */

#define UNKNOWN_LOCATION (-1)

/* In the order of the setting.  One whose value is empty is absent, and has no valid key. */
struct comment_labels {
	int count;
	struct {
		char key[WATTR_MAX_KEY_BYTES + 1];
		label_buffer value;
	} at[MAX_COMMENT_KEYS];
};

extern struct comment_labels comment_labels;

#define TRACE_KEY "traceparent"
#define TRACE_ID_BYTES 32

/* The trace's id in the statement's comment, or "". */
extern char comment_trace_id[TRACE_ID_BYTES + 1];

/* Sets both for the statement at @location, or else the next, in @text or NULL. */
void comment_read(const char *text, int location);

/* Call it when the client's message is over. */
void comment_forget(void);

/* comment-pairs.c */

/* Adds the values of the listed keys to @labels, and sets @trace_id, until it meets no pair. */
void comment_read_pairs(struct token comment, struct comment_labels *labels, char *trace_id);

/* statement.c */

void statement_init(void);

/* cursor.c: an id of 0 is none. */

uint64 cursor_compute_id(const DeclareCursorStmt *statement, const char *text);
uint64 cursor_find_id(const char *name);

/* @location is that of a client's DECLARE in its message, or else UNKNOWN_LOCATION. */
void cursor_remember(const char *name, uint64 query_id, int location);

/* The DECLARE of a cursor, if a client sent it as the current role; or NULL. */
const char *cursor_find_text(const char *name);

/* Sets comment_labels to those of the statement that declared the cursor, if it had any. */
void cursor_restore_labels(const char *name);

/* children.c */

void children_init(void);

/* Call it before any utility statement runs. */
void children_notice(Node *statement);

/* Call it with each statement's tag. */
void children_follow(wattr_tag_t statement);

/* holder.c */

void holder_start_process(wattr_tag_t tag);

/* Call it after session_begin_statement(), with the query, the plan or the utility statement. */
void holder_note_statement(const Node *node);

/* For each of the watcher's rounds. */
void holder_blame_for_waits(void);

/* watcher.c */

void watcher_init(void);

/* interrupt.c */

/*
 * In the postmaster.  After a request, @function runs at the process's next
 * check for interrupts.  Interrupts are held there.  It may throw, as the
 * message of a parallel worker does, but only to end a statement.
 */
void interrupt_init(void (*function)(void));

/* For this process.  Async-signal-safe. */
void interrupt_request(void);

/* For another process, which it also wakes. */
void interrupt_request_of(pid_t pid);

/* Makes a request for each 10 ms of CPU time that this process uses.  Call it once. */
void interrupt_start_ticks(void);

#pragma GCC visibility pop

#endif
