// SPDX-License-Identifier: MIT
/*
 * Where a client's statements begin.  Depending on the protocol and the plan
 * cache, any of these hooks can be the first to see one.
 */
#include "extension.h"

#include <catalog/objectaccess.h>
#include <commands/prepare.h>
#include <executor/executor.h>
#include <optimizer/planner.h>
#include <parser/analyze.h>
#include <tcop/tcopprot.h>
#include <tcop/utility.h>
#include <utils/lsyscache.h>
#include <utils/builtins.h>

static post_parse_analyze_hook_type next_analyze;
static planner_hook_type next_planner;
static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ProcessUtility_hook_type next_utility;
static object_access_hook_type next_access;

static bool is_same_text(const char *a, const char *b)
{
	return a && b && (a == b || !strcmp(a, b));
}

/*
 * Depth would not tell: deferred triggers, and the checks of a parameter's
 * domain, run statements of their own outside any other.
 */
static bool is_from_client(const char *text)
{
	PreparedStatement *prepared;

	if (is_same_text(text, debug_query_string))
		return true;
	if (!*session_prepared)
		return false;
	prepared = FetchPreparedStatement(session_prepared, false);
	return prepared && is_same_text(text, prepared->plansource->query_string);
}

static uint64 find_prepared_id(const char *name)
{
	const PreparedStatement *prepared = FetchPreparedStatement(name, false);
	const Query *query;

	if (!prepared || !prepared->plansource->query_list)
		return 0;
	query = linitial_node(Query, prepared->plansource->query_list);
	return query->utilityStmt ? 0 : query->queryId;
}

/*
 * The id of the query that a utility statement stands for, or 0.  Its own id is
 * of no use: it hashes names and constants, so each statement would be a row.
 */
static uint64 find_inner_id(Node *utility, const char *text)
{
	switch (nodeTag(utility)) {
	case T_ExecuteStmt:
		return find_prepared_id(((ExecuteStmt *)utility)->name);
	case T_DeclareCursorStmt:
		return cursor_compute_id((DeclareCursorStmt *)utility, text);
	case T_FetchStmt:
		return cursor_find_id(((FetchStmt *)utility)->portalname);
	default:
		return 0;
	}
}

/* By the catalog's name, so that all ways to write it give one row.  It lasts until the next. */
static const char *name_call(const CallStmt *call)
{
	static label_buffer buffer;
	Oid procedure = call->funcexpr ? call->funcexpr->funcid : InvalidOid;
	const char *name = get_func_name(procedure), *schema, *word;

	if (!name)
		return "CALL";
	schema = get_namespace_name_or_temp(get_func_namespace(procedure));
	word = psprintf("CALL %s", quote_qualified_identifier(schema, name));
	if (encoding_make_label(word, ENCODING_OF_DATABASE, buffer) == word)
		strlcpy(buffer, word, sizeof(buffer));
	return buffer;
}

/* The label "query" of a statement without an id. */
static const char *name_statement(Node *node)
{
	if (IsA(node, CallStmt))
		return name_call((CallStmt *)node);
	return GetCommandTagName(CreateCommandTag(node));
}

/* The query of an EXECUTE gets its text as it starts, and a rule's action has none. */
static void describe_statement(const char *text, int location, Node *utility)
{
	if (utility && IsA(utility, FetchStmt)) {
		text = cursor_find_text(((FetchStmt *)utility)->portalname);
		location = 0;
	} else if (utility && !IsA(utility, DeclareCursorStmt)) {
		return;
	}
	if (text && location >= 0)
		session_describe_statement(text, location);
}

/* Every statement of a client comes here before it runs; in the extended protocol, repeatedly. */
static void begin_statement(const char *text, int location, Node *node, uint64 query_id,
			    Node *utility)
{
	if (!is_from_client(text))
		return;
	if (utility) {
		node = utility;
		query_id = find_inner_id(utility, text);
	}
	/* The query of an EXECUTE keeps the labels of that statement, and not of its PREPARE. */
	if (!*session_prepared)
		comment_read(text, location);
	/* Drivers write their FETCH themselves, without a comment, and it does the query's work. */
	if (utility && IsA(utility, FetchStmt) && !comment_labels.count)
		cursor_restore_labels(((FetchStmt *)utility)->portalname);
	session_begin_statement(query_id, query_id ? NULL : name_statement(node));
	holder_note_statement(node);
	if (query_id && settings.track_text)
		describe_statement(text, location, utility);

	/* After its arguments it may be analysed again, and get another id: keep looking. */
	if (IsA(node, ExecuteStmt))
		strlcpy(session_prepared, ((ExecuteStmt *)node)->name, NAMEDATALEN);
	/* Short sessions never reach a tick.  A COMMIT that waited would keep its locks. */
	if (!IsA(node, TransactionStmt))
		pace_at_start();
}

static bool is_looking_for_statement(void)
{
	return !session_in_statement || *session_prepared;
}

/* Not at its analysis, so that a client can still prepare statements. */
static bool needs_admission(const char *text)
{
	return admit_is_needed() && is_same_text(text, debug_query_string);
}

/* A plan starts once in any protocol, though it may be run in parts. */
static void count_call(const char *text)
{
	if (is_same_text(text, debug_query_string))
		session_count_call();
}

static void begin_planned_statement(const char *text, PlannedStmt *plan)
{
	if (is_looking_for_statement())
		begin_statement(text, plan->stmt_location, (Node *)plan, plan->queryId,
				plan->utilityStmt);
}

static void after_analysis(ParseState *state, Query *query, JumbleState *jumble)
{
	if (is_looking_for_statement())
		begin_statement(state->p_sourcetext, query->stmt_location, (Node *)query,
				query->queryId, query->utilityStmt);
	if (next_analyze)
		next_analyze(state, query, jumble);
}

static PlannedStmt *plan_query(Query *query, const char *text, int options,
			       ParamListInfo parameters)
{
	if (is_looking_for_statement())
		begin_statement(text, query->stmt_location, (Node *)query, query->queryId, NULL);
	if (needs_admission(text))
		admit_query(query);
	return next_planner(query, text, options, parameters);
}

static void start_executor(QueryDesc *query, int flags)
{
	begin_planned_statement(query->sourceText, query->plannedstmt);
	if (needs_admission(query->sourceText))
		admit_plan(query->plannedstmt);
	count_call(query->sourceText);
	next_start(query, flags);
}

static void run_executor(EXECUTOR_RUN_PARAMETERS)
{
	begin_planned_statement(query->sourceText, query->plannedstmt);
	next_run(EXECUTOR_RUN_ARGUMENTS);
}

static void run_utility(PlannedStmt *plan, const char *text, bool read_only,
			ProcessUtilityContext context, ParamListInfo parameters,
			QueryEnvironment *environment, DestReceiver *receiver,
			QueryCompletion *completion)
{
	const DeclareCursorStmt *cursor = NULL;
	uint64 cursor_id = 0;

	begin_planned_statement(text, plan);
	if (context == PROCESS_UTILITY_TOPLEVEL && needs_admission(text))
		admit_plan(plan);
	count_call(text);
	limit_notice(plan->utilityStmt);
	children_notice(plan->utilityStmt);
	/* Before it runs, since the rewriter changes the query in place. */
	if (IsA(plan->utilityStmt, DeclareCursorStmt)) {
		cursor = (DeclareCursorStmt *)plan->utilityStmt;
		cursor_id = cursor_compute_id(cursor, text);
	}

	next_utility(plan, text, read_only, context, parameters, environment, receiver, completion);

	if (cursor)
		cursor_remember(cursor->portalname, cursor_id,
				context == PROCESS_UTILITY_TOPLEVEL ? plan->stmt_location :
								      UNKNOWN_LOCATION);
}

/* A function that an idle session runs without any statement's text is a fast-path call. */
static void on_object_access(ObjectAccessType access, Oid catalog, Oid object, int column,
			     void *argument)
{
	if (!debug_query_string && access == OAT_FUNCTION_EXECUTE && session_is_idle()) {
		session_begin_statement(0, "fastpath");
		if (admit_is_needed())
			admit_fast_path_call();
		session_count_call();
		pace_at_start();
	}
	if (next_access)
		next_access(access, catalog, object, column, argument);
}

void statement_init(void)
{
	EnableQueryId();

	next_analyze = post_parse_analyze_hook;
	post_parse_analyze_hook = after_analysis;
	next_planner = planner_hook ?: standard_planner;
	planner_hook = plan_query;
	next_start = ExecutorStart_hook ?: standard_ExecutorStart;
	ExecutorStart_hook = start_executor;
	next_run = ExecutorRun_hook ?: standard_ExecutorRun;
	ExecutorRun_hook = run_executor;
	next_utility = ProcessUtility_hook ?: standard_ProcessUtility;
	ProcessUtility_hook = run_utility;
	next_access = object_access_hook;
	object_access_hook = on_object_access;
}
