/* SPDX-License-Identifier: MIT */
/* The parts of the extension that hold work to a budget.  extension.h includes this. */
#ifndef WATTR_POSTGRESQL_BUDGET_H
#define WATTR_POSTGRESQL_BUDGET_H

#include "compat.h"

#include <nodes/parsenodes.h>
#include <nodes/plannodes.h>
#include <portability/instr_time.h>
#include <time.h>
#include <wattr.h>

#pragma GCC visibility push(hidden)

/* PostgreSQL 16 and later have it. */
#ifndef NS_PER_MS
#define NS_PER_MS INT64_C(1000000)
#endif

/* The CPU time that this thread has used.  It is a system call. */
static inline int64 read_cpu_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

/* limit.c */

void limit_init(void);

/* Call it before any utility statement runs. */
void limit_notice(Node *statement);

/* Has the next transaction that ends read all roles' limits from the catalog. */
void limit_mark_stale(void);

/* budget.c */

#define MAX_ROLE_LIMITS 256

struct role_limit {
	Oid role;
	Oid database; /* InvalidOid for all */
	NameData role_name;
	wattr_tag_t tag;
	double cpus;
	bool is_in_force; /* the module has taken it */
	bool may_be_lost; /* the module has been reloaded since it was set */
	bool is_nested;	  /* see budget_nest_role() */
};

#define ALL_ROLES NIL

/* Call it after shared_init(). */
void budget_init(void);

/* Gives this session a budget of its own, or with 0 for @tag takes it away. */
void budget_set_for_session(wattr_tag_t tag);

/*
 * Makes @wanted, a list of struct role_limit, the limits of @roles.  Needs
 * shared->lock, and does not throw.  Returns an error for budget_complain().
 */
int budget_replace_for_roles(const List *roles, const List *wanted);

/* After a reload of the module: has every budget set again, which keeps the debt of one that is there. */
void budget_doubt_module(void);

/* Whether @role has a limit in this database.  If so, gives the name that the limit is under. */
bool budget_find_role(Oid role, NameData *name);

/* Repeats @role's limit on @tag, which is below another role, where the original cannot reach. */
void budget_nest_role(Oid role, wattr_tag_t tag);

/* Reports a negative errno, unless it is 0 or the module is out of reach. */
void budget_complain(int level, int err);

/* leftover.c: for the postmaster, once it has its cluster's name. */

void leftover_clear(void);

/* free.c */

/* Whether a utility statement is never refused. */
bool free_is_utility(const Node *statement);

/* Whether it is a SELECT of only what is built in.  @queries is one query, or a list of them. */
bool free_is_query(Node *queries);

/* The same for a plan, or for an EXECUTE. */
bool free_is_plan(const PlannedStmt *plan);

/* guard.c */

void guard_init(void);

/*
 * Guards the client's statement, which is free.  @on_overrun is called if it turns out not
 * to be, and must either throw or call guard_end().
 */
void guard_begin(void (*on_overrun)(void));
void guard_end(void);
bool guard_is_set(void);

/* True inside a guarded statement, where any other statement is one that it runs. */
bool guard_is_running(void);

/* For the function of interrupt_init(), as the last thing that it does.  It may throw. */
void guard_at_interrupt_check(void);

/* grace.c: @client is the tag of a statement's labels, without its query. */

void grace_init(void);

/*
 * Set it when a statement that is not free is admitted.  Until then, the grace takes all of
 * this process's CPU time for the cost of a login.
 */
extern bool grace_session_has_worked;

/* Call it for each refusal. */
void grace_give_ticket(wattr_tag_t client, int64 delay_ns);

/* Whether @client has waited as it was told, and its debt is small enough to overlook. */
bool grace_covers(wattr_tag_t client, int64 delay_ns);

/* Call it when a transaction is admitted by the grace. */
void grace_use_ticket(wattr_tag_t client);

/* admit.c */

/* Call it before settings_init(), which closes the list of settings, and statement_init(). */
void admit_init(void);

/* While it is set, nothing is refused.  Clear it when the client is told that all is ready. */
extern bool admit_request_has_committed;

/* True if this process refuses work that is over budget, or serves one that does. */
bool admit_replaces_sleep(void);

/* If this is true, call one of the next three once a client's statement has its tag. */
bool admit_is_needed(void);

/* These throw if the statement must wait. */
void admit_query(Query *query);
void admit_plan(const PlannedStmt *plan);
void admit_fast_path_call(void);

/* pace.c */

/*
 * Set while this process runs a statement, or is a worker, that limits may slow.
 * A sleep after a statement's error or end would delay the answer to a cancel.
 */
extern bool pace_allowed;

void pace_init(void);

/*
 * Says whether budgets count this process's CPU time.  They do not at first, in the postmaster
 * and all its children: sessions must not sleep for work that nothing can slow.
 */
void pace_set_counted(bool is_counted);

/* Sleeps off any debt, if that is safe.  For the function of interrupt_init(). */
void pace_at_interrupt_check(void);

/* Sleeps off any debt before a statement starts its work.  A cancel throws from here. */
void pace_at_start(void);

#pragma GCC visibility pop

#endif
