// SPDX-License-Identifier: MIT
/*
 * Turns wattr.cpu_limit into budgets.  A role's come from the catalog, since a
 * session's own value dates from its login: they are read when a change to the
 * role commits, and when the role logs in.  The server remembers which budgets
 * it has set, and clears no others.
 */
#include "extension.h"

#include <access/genam.h>
#include <access/htup_details.h>
#include <access/table.h>
#include <access/xact.h>
#include <catalog/pg_db_role_setting.h>
#include <commands/dbcommands.h>
#include <miscadmin.h>
#include <replication/walsender.h>
#include <unistd.h>
#include <utils/acl.h>
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/guc.h>
#include <utils/memutils.h>
#include <utils/rel.h>
#include <utils/snapmgr.h>

struct wanted {
	struct role_limit limit;
	double cpus;
};

/* In the transaction's memory: the roles to bring up to date, and their limits. */
static List *roles, *wanted;

static bool set_budget(wattr_tag_t tag, double cpus)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();
	int err;

	options.cpus = cpus;
	options.uid = geteuid();
	err = wattr_budget_set(tag, &options);
	/* The postmaster has said already that the module is out of reach. */
	if (err && err != -ENOENT && err != -EACCES)
		ereport(WARNING, errmsg(CPU_LIMIT_NAME " is not in force: %s",
					err == -EDQUOT ? "too many budgets" : strerror(-err)));
	return !err;
}

void limit_session(wattr_tag_t tag)
{
	if (session_slot->limited && session_slot->limited != tag)
		wattr_budget_clear(session_slot->limited, geteuid());
	session_slot->limited = tag;
	if (tag)
		set_budget(tag, settings.cpu_limit);
}

static void remember_role(Oid role)
{
	MemoryContext before = MemoryContextSwitchTo(TopTransactionContext);

	if (role)
		roles = list_append_unique_oid(roles, role);
	MemoryContextSwitchTo(before);
}

static void notice_role(const RoleSpec *role)
{
	if (role && role->roletype != ROLESPEC_PUBLIC)
		remember_role(get_rolespec_oid(role, true));
}

void limit_notice(Node *statement)
{
	if (IsA(statement, AlterRoleSetStmt)) {
		notice_role(((AlterRoleSetStmt *)statement)->role);
	} else if (IsA(statement, DropRoleStmt)) {
		List *names = ((DropRoleStmt *)statement)->roles;

		for (int i = 0; i < list_length(names); i++)
			notice_role(list_nth(names, i));
	}
}

/* The limit among a row's "name=value" texts, or 0. */
static double find_limit(HeapTuple row, Relation catalog)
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

static void read_limits(Oid role)
{
	Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
	const char *name = GetUserNameFromId(role, true);
	SysScanDesc scan;
	ScanKeyData key;
	HeapTuple row;

	ScanKeyInit(&key, Anum_pg_db_role_setting_setrole, BTEqualStrategyNumber, F_OIDEQ,
		    ObjectIdGetDatum(role));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &key);
	while (name && (row = systable_getnext(scan))) {
		Oid database = ((Form_pg_db_role_setting)GETSTRUCT(row))->setdatabase;
		const char *database_name = get_database_name(database);
		struct wanted *entry = palloc(sizeof(*entry));

		entry->cpus = find_limit(row, catalog);
		if (entry->cpus <= 0 || (database && !database_name))
			continue;
		entry->limit = (struct role_limit){ role, labels_role(name, database_name) };
		wanted = lappend(wanted, entry);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

static void read_all_limits(void)
{
	MemoryContext before = MemoryContextSwitchTo(TopTransactionContext);

	InvalidateCatalogSnapshot();
	for (int i = 0; i < list_length(roles); i++)
		read_limits(list_nth_oid(roles, i));
	MemoryContextSwitchTo(before);
}

static bool is_wanted(wattr_tag_t tag)
{
	for (int i = 0; i < list_length(wanted); i++)
		if (((struct wanted *)list_nth(wanted, i))->limit.tag == tag)
			return true;
	return false;
}

/* The entry for @tag, or else a free one, or NULL. */
static struct role_limit *find_entry(wattr_tag_t tag)
{
	struct role_limit *unused = NULL;

	for (struct role_limit *at = shared->limits; at < shared->limits + MAX_ROLE_LIMITS; at++) {
		if (!at->role)
			unused = at;
		else if (at->tag == tag)
			return at;
	}
	return unused;
}

/* Under the lock.  It must not throw: the transaction may have committed. */
static void apply_limits(void)
{
	for (struct role_limit *at = shared->limits; at < shared->limits + MAX_ROLE_LIMITS; at++) {
		if (at->role && list_member_oid(roles, at->role) && !is_wanted(at->tag)) {
			wattr_budget_clear(at->tag, geteuid());
			at->role = InvalidOid;
		}
	}
	for (int i = 0; i < list_length(wanted); i++) {
		const struct wanted *entry = list_nth(wanted, i);
		struct role_limit *at = find_entry(entry->limit.tag);

		if (!at)
			ereport(WARNING, errmsg(CPU_LIMIT_NAME " is not in force: "
							       "more than %d are set on roles",
						MAX_ROLE_LIMITS));
		else if (set_budget(entry->limit.tag, entry->cpus))
			*at = entry->limit;
	}
}

/* After a start of the server, and on a standby, nothing else would set or clear them. */
static void log_in(Oid role)
{
	bool limited = settings.cpu_limit_is_roles;
	uint64 alterations;

	LWLockAcquire(shared->lock, LW_SHARED);
	alterations = shared->alterations;
	for (int i = 0; i < MAX_ROLE_LIMITS; i++)
		limited |= shared->limits[i].role == role;
	LWLockRelease(shared->lock);

	remember_role(role);
	while (limited) {
		wanted = NIL;
		read_all_limits();
		LWLockAcquire(shared->lock, LW_EXCLUSIVE);
		/* What was read may be older than a change that is in force by now. */
		limited = alterations != shared->alterations;
		alterations = shared->alterations;
		if (!limited)
			apply_limits();
		LWLockRelease(shared->lock);
	}
	roles = wanted = NIL;
}

static void end_transaction(XactEvent event, void *unused)
{
	static bool logged_in;

	if (unlikely(!logged_in) && event == XACT_EVENT_PRE_COMMIT) {
		logged_in = true;
		if (session_slot && !am_walsender)
			log_in(GetAuthenticatedUserId());
	}
	if (!roles)
		return;

	if (event == XACT_EVENT_PRE_COMMIT) {
		CommandCounterIncrement();
		read_all_limits();
		return;
	}
	if (event == XACT_EVENT_COMMIT) {
		LWLockAcquire(shared->lock, LW_EXCLUSIVE);
		shared->alterations++;
		apply_limits();
		LWLockRelease(shared->lock);
	}
	roles = wanted = NIL;
}

void limit_init(void)
{
	RegisterXactCallback(end_transaction, NULL);
}
