/* SPDX-License-Identifier: MIT */
/* What the parts of the extension share.  PostgreSQL loads it globally, hence the hiding. */
#ifndef WATTR_POSTGRESQL_EXTENSION_H
#define WATTR_POSTGRESQL_EXTENSION_H

#include "compat.h"

#include <nodes/nodes.h>
#include <storage/lwlock.h>
#include <wattr.h>

#pragma GCC visibility push(hidden)

/* settings.c */

#define CPU_LIMIT_NAME "wattr.cpu_limit"

struct settings {
	char *tenant;
	bool track_application;
	bool pace;
	double cpu_limit;
	bool cpu_limit_is_roles; /* it came from ALTER ROLE, for this role by name */
	bool changed;		 /* since the session's tags were made */
};

extern struct settings settings;

void settings_init(void);

/* shared.c */

#define MAX_ROLE_LIMITS 256

struct role_limit {
	Oid role; /* InvalidOid in a free entry */
	wattr_tag_t tag;
};

/* Written by its own backend, and read by the postmaster, which must take no lock. */
struct backend_slot {
	volatile pid_t pid;
	volatile wattr_tag_t statement;
	volatile wattr_tag_t limited; /* the tag of a budget for this session alone */
};

struct shared {
	LWLock *lock;	    /* of the next two */
	uint64 alterations; /* commits that changed a role's settings */
	struct role_limit limits[MAX_ROLE_LIMITS];
	struct backend_slot backends[];
};

/* NULL unless the library was preloaded. */
extern struct shared *shared;

void shared_init(void);

/* labels.c */

/* The value of the label "cluster", and its tag. */
const char *labels_cluster_name(void);
wattr_tag_t labels_cluster(void);

/* What a role's limit covers; @database may be NULL. */
wattr_tag_t labels_role(const char *role, const char *database);

/* The labels above "query", as they are now.  Needs no transaction. */
wattr_tag_t labels_session(void);

/* @parent with the last label. */
wattr_tag_t labels_query(wattr_tag_t parent, const char *query);

/* process.c */

void process_init(void);

/* Reports a negative errno from the module, with what to do about it. */
void process_complain(int level, int err);

/* session.c */

/* NULL except in a process that serves a client. */
extern struct backend_slot *session_slot;

/* True while the session runs a statement whose tag is set, or has no client. */
extern bool session_in_statement;

/* The prepared statement that SQL's EXECUTE is about to run, or "". */
extern char session_prepared[NAMEDATALEN];

void session_init(void);
void session_begin_statement(const char *query);

/* statement.c */

void statement_init(void);

/* limit.c */

void limit_init(void);

/* Call it before any utility statement runs. */
void limit_notice(Node *statement);

/* Gives this session a budget of its own, or with 0 for @tag takes it away. */
void limit_session(wattr_tag_t tag);

/* interrupt.c */

/*
 * In the postmaster.  After a request, @function runs at the process's next
 * check for interrupts.  Interrupts are held there, and it must not throw.
 */
void interrupt_init(void (*function)(void));

/* For this process.  Async-signal-safe. */
void interrupt_request(void);

/* For another process, which it also wakes. */
void interrupt_request_of(pid_t pid);

/* Makes a request for each 10 ms of CPU time that this process uses.  Call it once. */
void interrupt_start_ticks(void);

/* pace.c */

/*
 * Set while this process runs a statement, or is a worker, that limits may slow.
 * A sleep after a statement's error or end would delay the answer to a cancel.
 */
extern bool pace_allowed;

/* Sleeps off any debt, if that is safe.  For the function of interrupt_init(). */
void pace_at_interrupt_check(void);

/* Sleeps off any debt before a statement starts its work.  A cancel throws from here. */
void pace_at_start(void);

#pragma GCC visibility pop

#endif
