// SPDX-License-Identifier: MIT
/*
 * wattr.over_limit = refuse.  A session that sleeps for a budget keeps its place
 * in a pool, and other tenants queue behind it.  So here a transaction gets an
 * error while its budget is in debt, and otherwise runs to its end.
 */
#include "extension.h"

#include <access/parallel.h>
#include <access/xact.h>
#include <catalog/pg_language.h>
#include <catalog/pg_proc.h>
#include <commands/prepare.h>
#include <fmgr.h>
#include <math.h>
#include <optimizer/optimizer.h>
#include <replication/walsender.h>
#include <utils/catcache.h>
#include <utils/fmgroids.h>
#include <utils/guc.h>
#include <utils/syscache.h>
#include <utils/timestamp.h>

#define DELAY_FUNCTION "wattr_admission_delay"
/* PostgreSQL 16 and later have it. */
#ifndef NS_PER_MS
#define NS_PER_MS 1000000
#endif
#define MAX_ADMITTED 16
#define MAX_REFUSALS 256
#define MIN_GRACE_NS (INT64_C(100) * NS_PER_MS)
#define MAX_GRACE_NS (16 * MIN_GRACE_NS)

enum over_limit {
	OVER_LIMIT_SLEEP,
	OVER_LIMIT_REFUSE,
};

static int over_limit;

/* The tags of this transaction's latest statements. */
static struct {
	wattr_tag_t tags[MAX_ADMITTED];
	uint64 count;
} admitted;

/*
 * Retries cost the tenant CPU time too.  Clients that come back just as the debt ends
 * would renew it, and be refused for ever.  So once the wait that we named is over, a
 * little debt is overlooked, and twice as much each time that this is not enough.
 */
static struct refusal {
	wattr_tag_t tag;
	TimestampTz wait_ends_at;
	int64 grace_ns;
} refusals[MAX_REFUSALS];

static void note_refusal(wattr_tag_t tag, int64 delay_ns)
{
	struct refusal *refusal = &refusals[tag % MAX_REFUSALS];
	TimestampTz now = GetCurrentTimestamp();

	if (refusal->tag != tag)
		*refusal = (struct refusal){ .tag = tag, .grace_ns = MIN_GRACE_NS };
	else if (now >= refusal->wait_ends_at)
		refusal->grace_ns = Min(2 * refusal->grace_ns, MAX_GRACE_NS);
	else
		return;
	refusal->wait_ends_at = now + delay_ns / 1000;
}

static bool is_within_grace(wattr_tag_t tag, int64 delay_ns)
{
	const struct refusal *refusal = &refusals[tag % MAX_REFUSALS];

	return refusal->tag == tag && delay_ns <= refusal->grace_ns &&
	       GetCurrentTimestamp() >= refusal->wait_ends_at;
}

bool admit_replaces_sleep(void)
{
	return over_limit == OVER_LIMIT_REFUSE && (session_slot || IsParallelWorker());
}

bool admit_is_needed(void)
{
	return over_limit == OVER_LIMIT_REFUSE && session_slot && settings.pace && !am_walsender;
}

static bool was_admitted(wattr_tag_t tag)
{
	for (uint64 i = 0; i < Min(admitted.count, MAX_ADMITTED); i++)
		if (admitted.tags[i] == tag)
			return true;
	return false;
}

static void admit_tag(wattr_tag_t tag)
{
	admitted.tags[admitted.count++ % MAX_ADMITTED] = tag;
	if (refusals[tag % MAX_REFUSALS].tag == tag)
		refusals[tag % MAX_REFUSALS].tag = 0;
}

/*
 * A transaction can come under another budget halfway, as when its first statement
 * sets the tenant.  If an admitted tag has as long a delay, it is the same debt.
 */
static bool is_debt_of_admitted(int64 delay_ns, TimestampTz asked_at)
{
	wattr_tag_t own = wattr_tag_get();
	bool found = false;

	if (!admitted.count)
		return false;
	for (uint64 i = 0; !found && i < Min(admitted.count, MAX_ADMITTED); i++) {
		int64 other_ns, repaid_ns;

		wattr_tag_set(admitted.tags[i]);
		other_ns = wattr_admission_delay();
		repaid_ns = (GetCurrentTimestamp() - asked_at) * 1000;
		found = other_ns + repaid_ns + NS_PER_MS >= delay_ns;
	}
	wattr_tag_set(own);
	return found;
}

/* Admits the statement whose tag is set, and returns 0; or returns how long it must wait. */
static int64 try_to_admit(void)
{
	wattr_tag_t tag = wattr_tag_get();
	TimestampTz asked_at;
	int64 delay_ns;

	if (was_admitted(tag))
		return 0;
	asked_at = admitted.count ? GetCurrentTimestamp() : 0;
	delay_ns = wattr_admission_delay();
	if (delay_ns > 0 && !is_within_grace(tag, delay_ns) &&
	    !is_debt_of_admitted(delay_ns, asked_at))
		return delay_ns;
	admit_tag(tag);
	return 0;
}

/* Rounded up to a millisecond, so that a client which waits this long is not early. */
static double seconds_to_wait(int64 delay_ns)
{
	return delay_ns > 0 ? ceil((double)delay_ns / NS_PER_MS) / 1000 : 0;
}

static void refuse_statement(int64 delay_ns)
{
	note_refusal(wattr_tag_get(), delay_ns);
	ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
		errmsg("over budget: retry in %.3f s", seconds_to_wait(delay_ns)),
		errhint("A wattr budget over this work is in debt. Roll back, and wait without "
			"holding a connection."),
		errhidestmt(true));
}

/* A plan knows the functions that it calls only by this hash, and omits those built in. */
static bool is_delay_function(const PlanInvalItem *item)
{
	CatCList *candidates;
	bool found = false;

	if (item->cacheId != PROCOID)
		return false;
	candidates = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(DELAY_FUNCTION));
	for (int i = 0; !found && i < candidates->n_members; i++) {
		Form_pg_proc function = (Form_pg_proc)GETSTRUCT(&candidates->members[i]->tuple);

		found = function->prolang == ClanguageId &&
			item->hashValue ==
				GetSysCacheHashValue1(PROCOID, ObjectIdGetDatum(function->oid));
	}
	ReleaseSysCacheList(candidates);
	return found;
}

static bool only_calls_set_config(const List *targets)
{
	for (int i = 0; i < list_length(targets); i++) {
		const Expr *target = list_nth_node(TargetEntry, targets, i)->expr;

		if (!IsA(target, FuncExpr) || ((const FuncExpr *)target)->funcid != F_SET_CONFIG)
			return false;
	}
	return targets != NIL;
}

/* A query that reads no table, and asks for the delay or is a SET by another name. */
static bool is_free_query(const List *relations, const List *dependencies, const List *targets)
{
	if (relations)
		return false;
	for (int i = 0; i < list_length(dependencies); i++)
		if (!is_delay_function(list_nth_node(PlanInvalItem, dependencies, i)))
			return false;
	return dependencies || only_calls_set_config(targets);
}

static bool is_free_prepared(const char *name)
{
	const PreparedStatement *prepared = FetchPreparedStatement(name, true);
	const CachedPlanSource *source = prepared->plansource;

	return source->query_list &&
	       is_free_query(source->relationOids, source->invalItems,
			     linitial_node(Query, source->query_list)->targetList);
}

/* What a pool or a driver needs to end a transaction, change the tenant, and clean up. */
static bool is_free_utility(const Node *statement)
{
	switch (nodeTag(statement)) {
	case T_TransactionStmt:
	case T_VariableSetStmt:
	case T_VariableShowStmt:
	case T_ConstraintsSetStmt:
	case T_DiscardStmt:
	case T_PrepareStmt:
	case T_DeallocateStmt:
	case T_ClosePortalStmt:
	case T_UnlistenStmt:
		return true;
	case T_ExecuteStmt:
		return is_free_prepared(((const ExecuteStmt *)statement)->name);
	default:
		return false;
	}
}

/* Planning can be costly too, since it evaluates immutable functions. */
void admit_query(Query *query)
{
	List *relations, *dependencies;
	int64 delay_ns = try_to_admit();
	bool has_row_security;

	if (!delay_ns)
		return;
	extract_query_dependencies((Node *)query, &relations, &dependencies, &has_row_security);
	if (!is_free_query(relations, dependencies, query->targetList))
		refuse_statement(delay_ns);
}

void admit_plan(const PlannedStmt *plan)
{
	int64 delay_ns;

	if (plan->utilityStmt && is_free_utility(plan->utilityStmt))
		return;
	delay_ns = try_to_admit();
	if (!delay_ns)
		return;
	if (plan->utilityStmt ||
	    !is_free_query(plan->relationOids, plan->invalItems, plan->planTree->targetlist))
		refuse_statement(delay_ns);
}

void admit_fast_path_call(void)
{
	int64 delay_ns = try_to_admit();

	if (delay_ns)
		refuse_statement(delay_ns);
}

PG_FUNCTION_INFO_V1(wattr_admission_delay_1_1);

Datum wattr_admission_delay_1_1(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(settings.pace ? seconds_to_wait(wattr_admission_delay()) : 0);
}

static void forget_admissions(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		admitted.count = 0;
}

void admit_init(void)
{
	static const struct config_enum_entry choices[] = {
		{ "sleep", OVER_LIMIT_SLEEP },
		{ "refuse", OVER_LIMIT_REFUSE },
		{ NULL },
	};

	/* Not for anyone: with "refuse", one long transaction can run far past a limit. */
	DefineCustomEnumVariable(
		"wattr.over_limit", "Sets what a transaction gets while its budget is in debt.",
		"With \"refuse\", its first statement fails, and none sleeps.", &over_limit,
		OVER_LIMIT_SLEEP, choices, PGC_SUSET, 0, NULL, NULL, NULL);
	RegisterXactCallback(forget_admissions, NULL);
}
