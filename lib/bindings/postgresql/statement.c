// SPDX-License-Identifier: MIT
/*
 * Where a client's statements begin.  Depending on the protocol and the plan
 * cache, any of these hooks can be the first to see one.
 */
#include "extension.h"

#include <commands/prepare.h>
#include <executor/executor.h>
#include <optimizer/planner.h>
#include <parser/analyze.h>
#include <tcop/tcopprot.h>
#include <tcop/utility.h>
#include <utils/builtins.h>

static post_parse_analyze_hook_type next_analyze;
static planner_hook_type next_planner;
static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ProcessUtility_hook_type next_utility;

static bool is_same_text(const char *a, const char *b)
{
	return a && b && (a == b || !strcmp(a, b));
}

/*
 * Depth would not tell: deferred triggers, and the checks of a parameter's
 * domain, run statements of their own outside any other.
 */
static bool is_clients(const char *text)
{
	PreparedStatement *prepared;

	if (is_same_text(text, debug_query_string))
		return true;
	prepared = *session_prepared ? FetchPreparedStatement(session_prepared, false) : NULL;
	return prepared && is_same_text(text, prepared->plansource->query_string);
}

static void begin(const char *text, Node *node, uint64 query_id, Node *utility)
{
	char number[MAXINT8LEN + 1];

	if (!is_clients(text))
		return;
	if (utility && IsA(utility, ExecuteStmt)) {
		/* Its real id is one level down. */
		strlcpy(session_prepared, ((ExecuteStmt *)utility)->name, NAMEDATALEN);
		return;
	}

	if (utility || !query_id) {
		/* A utility statement's id is a hash of its raw text, so each would be a row. */
		session_begin_statement(GetCommandTagName(CreateCommandTag(utility ?: node)));
	} else {
		pg_lltoa((int64)query_id, number);
		session_begin_statement(number);
	}
	/* Short sessions never reach the timer.  A COMMIT that waited would keep its locks. */
	if (!utility || !IsA(utility, TransactionStmt))
		pace_at_start();
}

static void begin_planned(const char *text, PlannedStmt *plan)
{
	if (!session_in_statement)
		begin(text, (Node *)plan, plan->queryId, plan->utilityStmt);
}

static void analyzed(ParseState *state, Query *query, JumbleState *jumble)
{
	if (!session_in_statement)
		begin(state->p_sourcetext, (Node *)query, query->queryId, query->utilityStmt);
	if (next_analyze)
		next_analyze(state, query, jumble);
}

static PlannedStmt *plan_query(Query *query, const char *text, int options,
			       ParamListInfo parameters)
{
	if (!session_in_statement)
		begin(text, (Node *)query, query->queryId, NULL);
	return next_planner(query, text, options, parameters);
}

static void start_executor(QueryDesc *query, int flags)
{
	begin_planned(query->sourceText, query->plannedstmt);
	next_start(query, flags);
}

static void run_executor(EXECUTOR_RUN_PARAMETERS)
{
	begin_planned(query->sourceText, query->plannedstmt);
	next_run(EXECUTOR_RUN_ARGUMENTS);
}

static void run_utility(PlannedStmt *plan, const char *text, bool read_only,
			ProcessUtilityContext context, ParamListInfo parameters,
			QueryEnvironment *environment, DestReceiver *receiver,
			QueryCompletion *completion)
{
	begin_planned(text, plan);
	limit_notice(plan->utilityStmt);
	next_utility(plan, text, read_only, context, parameters, environment, receiver, completion);
}

void statement_init(void)
{
	EnableQueryId();

	next_analyze = post_parse_analyze_hook;
	post_parse_analyze_hook = analyzed;
	next_planner = planner_hook ?: standard_planner;
	planner_hook = plan_query;
	next_start = ExecutorStart_hook ?: standard_ExecutorStart;
	ExecutorStart_hook = start_executor;
	next_run = ExecutorRun_hook ?: standard_ExecutorRun;
	ExecutorRun_hook = run_executor;
	next_utility = ProcessUtility_hook ?: standard_ProcessUtility;
	ProcessUtility_hook = run_utility;
}
