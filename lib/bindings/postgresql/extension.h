/* SPDX-License-Identifier: MIT */
/* What the parts of the extension share.  PostgreSQL loads it globally, hence the hiding. */
#ifndef WATTR_POSTGRESQL_EXTENSION_H
#define WATTR_POSTGRESQL_EXTENSION_H

#include <postgres.h>

#include <nodes/nodes.h>
#include <signal.h>
#include <storage/lwlock.h>
#include <wattr.h>

#if PG_VERSION_NUM / 10000 != 15
#error "this extension needs PostgreSQL 15"
#endif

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

/* pace.c */

/*
 * Set from an error, or the end of a statement, until the next.  A sleep there
 * would delay the answer to a cancel, or lose one: an idle server ignores it.
 */
extern volatile sig_atomic_t pace_suspended;

/* Lets a timer put this process to sleep from now on, if the setting allows it. */
void pace_start(void);

/* Repays any debt, outside a signal handler.  A cancel throws from here. */
void pace_now(void);

#pragma GCC visibility pop

#endif
