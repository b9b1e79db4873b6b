// SPDX-License-Identifier: MIT
/*
 * Reads the roles' wattr.cpu_limit from the catalog.  A session's own value
 * will not do: it dates from its login, and SET ROLE does not change it.
 *
 * One role's limits are read when a change to it commits, and when it logs in.
 * All are read at the end of any session's transaction once they are marked
 * stale, as they are when the server starts.
 */
#include "extension.h"

#include <access/genam.h>
#include <access/htup_details.h>
#include <access/table.h>
#include <access/xact.h>
#include <catalog/pg_authid.h>
#include <catalog/pg_database.h>
#include <catalog/pg_db_role_setting.h>
#include <replication/walsender.h>
#include <storage/lmgr.h>
#include <utils/acl.h>
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/memutils.h>
#include <utils/rel.h>
#include <utils/snapmgr.h>

/* What this transaction has changed.  The lists are in its memory. */
static struct {
	bool any;
	List *roles;
	List *limits; /* of those roles, read just before the commit */
} altered;

static void notice_role(Oid role)
{
	MemoryContext before = MemoryContextSwitchTo(TopTransactionContext);

	if (role) {
		altered.any = true;
		altered.roles = list_append_unique_oid(altered.roles, role);
	}
	MemoryContextSwitchTo(before);
}

static void notice_role_spec(const RoleSpec *role)
{
	if (role && role->roletype != ROLESPEC_PUBLIC)
		notice_role(get_rolespec_oid(role, true));
}

void limit_notice(Node *statement)
{
	if (IsA(statement, AlterRoleSetStmt)) {
		notice_role_spec(((AlterRoleSetStmt *)statement)->role);
	} else if (IsA(statement, DropRoleStmt)) {
		const List *names = ((DropRoleStmt *)statement)->roles;

		for (int i = 0; i < list_length(names); i++)
			notice_role_spec(list_nth(names, i));
	} else if (IsA(statement, RenameStmt)) {
		const RenameStmt *rename = (RenameStmt *)statement;

		if (rename->renameType == OBJECT_ROLE)
			notice_role(get_role_oid(rename->subname, true));
		else if (rename->renameType == OBJECT_DATABASE)
			altered.any = true;
	} else if (IsA(statement, DropdbStmt)) {
		altered.any = true;
	}
}

/* The limit among a row's "name=value" texts, or 0. */
static double parse_limit(HeapTuple row, Relation catalog)
{
	static const char prefix[] = CPU_LIMIT_NAME "=";
	double cpus = 0;
	Datum *texts;
	bool is_null;
	int count;
	Datum array = heap_getattr(row, Anum_pg_db_role_setting_setconfig,
				   RelationGetDescr(catalog), &is_null);

	if (is_null)
		return 0;
	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &texts, NULL,
			  &count);
	for (int i = 0; i < count; i++) {
		char *setting = TextDatumGetCString(texts[i]);

		if (!pg_strncasecmp(setting, prefix, strlen(prefix)))
			parse_real(setting + strlen(prefix), &cpus, 0, NULL);
	}
	return cpus;
}

/*
 * From pg_authid or pg_database, which both start with an oid and a name.  Not
 * from the caches: they hear of a new name only after its limits are in force.
 */
static bool read_name(Oid catalog_id, Oid index_id, Oid object, NameData *name)
{
	Relation catalog = table_open(catalog_id, AccessShareLock);
	SysScanDesc scan;
	ScanKeyData key;
	HeapTuple row;
	bool is_null;

	ScanKeyInit(&key, Anum_pg_authid_oid, BTEqualStrategyNumber, F_OIDEQ,
		    ObjectIdGetDatum(object));
	scan = systable_beginscan(catalog, index_id, true, NULL, 1, &key);
	row = systable_getnext(scan);
	if (row)
		*name = *DatumGetName(heap_getattr(row, Anum_pg_authid_rolname,
						   RelationGetDescr(catalog), &is_null));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return row;
}

/* Returns NULL if the row sets no limit. */
static struct role_limit *read_limit(HeapTuple row, Relation catalog)
{
	Form_pg_db_role_setting setting = (Form_pg_db_role_setting)GETSTRUCT(row);
	struct role_limit limit = {
		.role = setting->setrole,
		.database = setting->setdatabase,
		.cpus = parse_limit(row, catalog),
	};
	NameData database = {};

	if (limit.cpus <= 0)
		return NULL;
	if (!read_name(AuthIdRelationId, AuthIdOidIndexId, limit.role, &limit.role_name))
		return NULL;
	if (limit.database &&
	    !read_name(DatabaseRelationId, DatabaseOidIndexId, limit.database, &database))
		return NULL;
	limit.tag = labels_role(NameStr(limit.role_name), NameStr(database));
	return memcpy(palloc(sizeof(limit)), &limit, sizeof(limit));
}

static List *read_limits(const List *roles)
{
	MemoryContext before = MemoryContextSwitchTo(TopTransactionContext);
	Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
	List *limits = NIL;
	SysScanDesc scan;
	HeapTuple row;

	InvalidateCatalogSnapshot();
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	while ((row = systable_getnext(scan))) {
		Oid role = ((Form_pg_db_role_setting)GETSTRUCT(row))->setrole;
		struct role_limit *limit;

		if (!role || (roles != ALL_ROLES && !list_member_oid(roles, role)))
			continue;
		limit = read_limit(row, catalog);
		if (limit)
			limits = lappend(limits, limit);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	MemoryContextSwitchTo(before);
	return limits;
}

/* Returns an error for budget_complain(). */
static int reload_limits(const List *roles)
{
	for (;;) {
		uint64 alterations;
		List *limits;

		LWLockAcquire(shared->lock, LW_SHARED);
		alterations = shared->alterations;
		LWLockRelease(shared->lock);

		limits = read_limits(roles);

		/* Otherwise what was read may be older than a change that is in force by now. */
		LWLockAcquire(shared->lock, LW_EXCLUSIVE);
		if (alterations == shared->alterations) {
			int err = budget_replace_for_roles(roles, limits);

			if (roles == ALL_ROLES)
				shared->limits_are_stale = false;
			LWLockRelease(shared->lock);
			return err;
		}
		LWLockRelease(shared->lock);
	}
}

void limit_mark_stale(void)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	shared->alterations++;
	shared->limits_are_stale = true;
	LWLockRelease(shared->lock);
}

static void reload_stale_limits(void)
{
	static const Oid catalogs[] = { DbRoleSettingRelationId, AuthIdRelationId,
					DatabaseRelationId };
	int err;

	/* This is a bystander's commit, which must not queue behind a VACUUM FULL of a catalog. */
	for (size_t i = 0; i < lengthof(catalogs); i++)
		if (!ConditionalLockRelationOid(catalogs[i], AccessShareLock))
			return;

	err = reload_limits(ALL_ROLES);
	/* A standby reloads every second, and must not say the same each time. */
	if (err != shared->last_reload_error)
		budget_complain(LOG, err);
	shared->last_reload_error = err;
}

static void reload_at_login(void)
{
	Oid role = GetAuthenticatedUserId();
	NameData name;

	if (settings.cpu_limit_is_roles || budget_find_role(role, &name))
		budget_complain(WARNING, reload_limits(list_make1_oid(role)));
}

static void before_commit(void)
{
	static bool logged_in;

	if (altered.any) {
		CommandCounterIncrement();
		if (altered.roles)
			altered.limits = read_limits(altered.roles);
		return;
	}
	if (likely(logged_in && !shared->limits_are_stale) || !session_slot || am_walsender)
		return;
	if (shared->limits_are_stale)
		reload_stale_limits();
	if (!logged_in)
		reload_at_login();
	logged_in = true;
}

/* It must not throw. */
static void after_commit(void)
{
	int err = 0;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	if (altered.roles)
		err = budget_replace_for_roles(altered.roles, altered.limits);
	/* A full reload finds a database's new name, and sorts out changes that commit together. */
	shared->alterations++;
	shared->limits_are_stale = true;
	LWLockRelease(shared->lock);
	budget_complain(WARNING, err);
}

static void on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_COMMIT) {
		before_commit();
	} else if (altered.any) {
		if (event == XACT_EVENT_COMMIT)
			after_commit();
		memset(&altered, 0, sizeof(altered));
	}
}

void limit_init(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
}
