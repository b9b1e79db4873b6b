// SPDX-License-Identifier: MIT
#include "extension.h"

#include <catalog/pg_authid.h>
#include <commands/dbcommands.h>
#include <funcapi.h>
#include <miscadmin.h>
#include <unistd.h>
#include <utils/acl.h>
#include <utils/builtins.h>

enum column {
	COLUMN_USERID,
	COLUMN_DBID,
	COLUMN_TOPLEVEL,
	COLUMN_QUERYID,
	COLUMN_ACTIVITY,
	COLUMN_TENANT,
	COLUMN_APPLICATION,
	COLUMN_EVICTED,
	COLUMN_TIMES,
	COLUMN_CALL_COUNT = COLUMN_TIMES + 4, /* version 1.0 ends before this one */
	COLUMN_QUERY_TEXT,
	COLUMN_SYSTEM_TIME, /* version 1.1 ends before this one */
	COLUMN_PERCENTILES,
	NR_COLUMNS = COLUMN_PERCENTILES + 3
};

static const unsigned int time_counters[COLUMN_CALL_COUNT - COLUMN_TIMES] = {
	WATTR_CPU_NS,
	WATTR_RUNQUEUE_NS,
	WATTR_BLOCKED_NS,
	WATTR_THROTTLED_NS,
};

static const double percents[NR_COLUMNS - COLUMN_PERCENTILES] = { 50, 99, 100 };

struct tuple {
	Datum values[NR_COLUMNS];
	bool nulls[NR_COLUMNS];
};

static int select_cluster(struct wattr_query *query)
{
	static const char *const keys[] = { "user",   "database",    "oids",
					    "tenant", "application", "query" };
	int err = wattr_query_where(query, "cluster", labels_cluster_name(), 0);
	char uid[16];

	snprintf(uid, sizeof(uid), "%u", geteuid());
	if (!err)
		err = wattr_query_where(query, "uid", uid, 0);
	for (size_t i = 0; !err && i < lengthof(keys); i++)
		err = wattr_query_by(query, keys[i]);
	return err;
}

static struct wattr_snapshot *take_groups(void)
{
	struct wattr_snapshot *all = NULL, *groups = NULL;
	struct wattr_query *query = NULL;
	int err = wattr_snapshot_take(WATTR_DUMP_TEXTS, &all);

	if (!err)
		err = wattr_query_new(&query);
	if (!err)
		err = select_cluster(query);
	if (!err)
		err = wattr_snapshot_rollup(all, query, &groups);
	wattr_query_free(query);
	wattr_snapshot_free(all);
	if (err)
		process_complain(ERROR, err);
	return groups;
}

static void put_value(struct tuple *tuple, enum column column, Datum value, bool is_known)
{
	tuple->values[column] = value;
	tuple->nulls[column] = !is_known;
}

static void put_text(struct tuple *tuple, enum column column, const char *utf8)
{
	if (utf8)
		put_value(tuple, column, CStringGetTextDatum(encoding_to_database(utf8)), true);
}

static void put_query(struct tuple *tuple, const struct wattr_snapshot *groups, wattr_tag_t tag)
{
	const char *label = wattr_snapshot_label(groups, tag, "query");
	char *end;
	int64 id;

	if (!label)
		return;
	id = strtoi64(label, &end, 10);
	if (id && !*end)
		put_value(tuple, COLUMN_QUERYID, Int64GetDatum(id), true);
	else
		put_text(tuple, COLUMN_ACTIVITY, label);
	/* Never the label's text, which another role may have written. */
	put_text(tuple, COLUMN_QUERY_TEXT, wattr_name_text(wattr_snapshot_find_name(groups, tag)));
}

/* @oid, if it still has the name that a row's label has. */
static Oid check_name(Oid oid, const char *name, const char *label)
{
	label_buffer buffer;

	if (!name || strcmp(encoding_make_label(name, ENCODING_UTF8, buffer), label))
		return InvalidOid;
	return oid;
}

/* For work outside sessions.  The result has no server, so no role is shown it as its own. */
static struct identity identify_by_names(const char *role, const char *database)
{
	struct identity found = {};

	if (role)
		found.role = get_role_oid(role, true);
	if (database)
		found.database = get_database_oid(database, true);
	return found;
}

static struct identity identify_group(const struct wattr_snapshot *groups, wattr_tag_t tag)
{
	const char *role = wattr_snapshot_label(groups, tag, "user");
	const char *database = wattr_snapshot_label(groups, tag, "database");
	struct identity found;
	int err;

	if (!role || !database)
		return identify_by_names(role, database);
	err = identity_find(labels_cluster(), role, database,
			    wattr_snapshot_label(groups, tag, "oids"), &found);
	if (err)
		process_complain(ERROR, err);
	if (!found.server)
		return identify_by_names(role, database);
	found.role = check_name(found.role, GetUserNameFromId(found.role, true), role);
	found.database = check_name(found.database, get_database_name(found.database), database);
	return found;
}

static void put_group(ReturnSetInfo *result, const struct wattr_snapshot *groups,
		      const struct wattr_row *row, bool sees_all)
{
	wattr_tag_t tag = wattr_row_tag(row);
	struct identity owner = identify_group(groups, tag);
	struct tuple tuple = { .nulls = { [0 ... NR_COLUMNS - 1] = true } };

	if (owner.server && owner.server != identity_of_server())
		return;
	put_value(&tuple, COLUMN_USERID, ObjectIdGetDatum(owner.role), owner.role);
	put_value(&tuple, COLUMN_DBID, ObjectIdGetDatum(owner.database), owner.database);
	put_value(&tuple, COLUMN_TOPLEVEL, BoolGetDatum(true), true);
	put_value(&tuple, COLUMN_EVICTED, BoolGetDatum(wattr_row_flags(row) & WATTR_ROW_OTHER),
		  true);
	for (size_t i = 0; i < lengthof(time_counters); i++)
		put_value(&tuple, COLUMN_TIMES + i,
			  Float8GetDatum(wattr_row_counter(row, time_counters[i]) / 1e6), true);
	put_value(&tuple, COLUMN_CALL_COUNT,
		  Int64GetDatum(Min(wattr_row_counter(row, WATTR_CALLS), PG_INT64_MAX)), true);
	put_value(&tuple, COLUMN_SYSTEM_TIME,
		  Float8GetDatum(wattr_row_counter(row, WATTR_SYSTEM_NS) / 1e6), true);
	for (size_t i = 0; i < lengthof(percents); i++) {
		uint64 ns = wattr_latency_percentile(wattr_row_latency(row), percents[i]);

		put_value(&tuple, COLUMN_PERCENTILES + i, Float8GetDatum(ns / 1e6), ns);
	}

	/* As in pg_stat_statements: anyone sees the figures, but not what another role ran. */
	if (sees_all || (owner.server && owner.role == GetUserId())) {
		put_query(&tuple, groups, tag);
		put_text(&tuple, COLUMN_TENANT, wattr_snapshot_label(groups, tag, "tenant"));
		put_text(&tuple, COLUMN_APPLICATION,
			 wattr_snapshot_label(groups, tag, "application"));
	}
	tuplestore_putvalues(result->setResult, result->setDesc, tuple.values, tuple.nulls);
}

static void free_groups(void *groups)
{
	wattr_snapshot_free(groups);
}

static Datum list_statements(FunctionCallInfo fcinfo, int nr_columns)
{
	bool sees_all = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
	MemoryContextCallback *cleanup = palloc(sizeof(*cleanup));
	ReturnSetInfo *result = (ReturnSetInfo *)fcinfo->resultinfo;
	struct wattr_snapshot *groups;

	if (!shared)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("wattr is not loaded"),
			errhint("Add it to shared_preload_libraries, and restart the server."));
	InitMaterializedSRF(fcinfo, 0);
	if (result->setDesc->natts != nr_columns)
		elog(ERROR, "wattr_statements() is declared with the wrong columns");

	/* The snapshot goes with this call's memory, after an error too. */
	groups = take_groups();
	*cleanup = (MemoryContextCallback){ .func = free_groups, .arg = groups };
	MemoryContextRegisterResetCallback(CurrentMemoryContext, cleanup);

	for (size_t i = 0; i < wattr_snapshot_row_count(groups); i++) {
		CHECK_FOR_INTERRUPTS();
		put_group(result, groups, wattr_snapshot_row(groups, i), sees_all);
	}
	return 0;
}

PG_FUNCTION_INFO_V1(wattr_statements_1_0);

Datum wattr_statements_1_0(FunctionCallInfo fcinfo)
{
	return list_statements(fcinfo, COLUMN_CALL_COUNT);
}

PG_FUNCTION_INFO_V1(wattr_statements_1_1);

Datum wattr_statements_1_1(FunctionCallInfo fcinfo)
{
	return list_statements(fcinfo, COLUMN_SYSTEM_TIME);
}

PG_FUNCTION_INFO_V1(wattr_statements_1_2);

Datum wattr_statements_1_2(FunctionCallInfo fcinfo)
{
	return list_statements(fcinfo, NR_COLUMNS);
}
