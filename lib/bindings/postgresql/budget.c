// SPDX-License-Identifier: MIT
/*
 * The budgets that this server has set, for roles and for sessions.  It keeps
 * them in shared memory, so that it can clear them, and clears no others.
 */
#include "extension.h"

#include <storage/ipc.h>
#include <unistd.h>

static shmem_startup_hook_type next_startup;

static int set_in_module(wattr_tag_t tag, double cpus)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();

	options.cpus = cpus;
	options.uid = geteuid();
	return wattr_budget_set(tag, &options);
}

static void clear_in_module(wattr_tag_t tag)
{
	wattr_budget_clear(tag, geteuid());
}

void budget_complain(int level, int err)
{
	const char *reason;

	/* The postmaster has said already that the module is out of reach. */
	if (!err || err == -ENOENT || err == -EACCES)
		return;
	if (err == -ENOSPC)
		reason = "more than " CppAsString2(MAX_ROLE_LIMITS) " are set on roles";
	else if (err == -EDQUOT)
		reason = "too many budgets";
	else
		reason = strerror(-err);
	ereport(level, errmsg(CPU_LIMIT_NAME " is not in force: %s", reason));
}

void budget_set_for_session(wattr_tag_t tag)
{
	if (session_slot->budget && session_slot->budget != tag)
		clear_in_module(session_slot->budget);
	session_slot->budget = tag;
	if (tag)
		budget_complain(WARNING, set_in_module(tag, settings.cpu_limit));
}

/* The functions from here to the next public one need shared->lock. */

static struct role_limit *find_by_tag(wattr_tag_t tag)
{
	for (int i = 0; i < shared->nr_limits; i++)
		if (shared->limits[i].tag == tag)
			return &shared->limits[i];
	return NULL;
}

static const struct role_limit *find_tightest(Oid role)
{
	const struct role_limit *tightest = NULL;

	for (int i = 0; i < shared->nr_limits; i++) {
		const struct role_limit *limit = &shared->limits[i];

		if (limit->role != role || limit->is_nested)
			continue;
		if (limit->database && limit->database != MyDatabaseId)
			continue;
		if (!tightest || limit->cpus < tightest->cpus)
			tightest = limit;
	}
	return tightest;
}

static int store_limit(const struct role_limit *limit)
{
	struct role_limit *entry = find_by_tag(limit->tag);
	int err;

	if (!entry && shared->nr_limits == MAX_ROLE_LIMITS)
		return -ENOSPC;
	if (!entry)
		entry = &shared->limits[shared->nr_limits++];
	*entry = *limit;
	entry->may_be_lost = false;
	err = set_in_module(limit->tag, limit->cpus);
	entry->is_in_force = !err;
	return err;
}

/* The last entry takes its place. */
static void remove_limit(struct role_limit *entry)
{
	clear_in_module(entry->tag);
	*entry = shared->limits[--shared->nr_limits];
}

static bool has_same_terms(const struct role_limit *a, const struct role_limit *b)
{
	return a && a->role == b->role && a->database == b->database && a->cpus == b->cpus;
}

static bool has_tag(const List *limits, wattr_tag_t tag)
{
	for (int i = 0; i < list_length(limits); i++)
		if (((const struct role_limit *)list_nth(limits, i))->tag == tag)
			return true;
	return false;
}

/* Returns whether there were any. */
static bool remove_unwanted(const List *roles, const List *wanted)
{
	int before = shared->nr_limits;

	for (int i = before - 1; i >= 0; i--) {
		struct role_limit *entry = &shared->limits[i];

		if (entry->is_nested || has_tag(wanted, entry->tag))
			continue;
		if (roles == ALL_ROLES || list_member_oid(roles, entry->role))
			remove_limit(entry);
	}
	return shared->nr_limits != before;
}

/* Sessions make their labels again, and with them the nested limits that they still need. */
static void announce_change(void)
{
	for (int i = shared->nr_limits - 1; i >= 0; i--)
		if (shared->limits[i].is_nested)
			remove_limit(&shared->limits[i]);
	shared->limits_version++;
	shared_interrupt_sessions(false);
}

int budget_replace_for_roles(const List *roles, const List *wanted)
{
	bool changed = remove_unwanted(roles, wanted);
	int result = 0;

	for (int i = 0; i < list_length(wanted); i++) {
		const struct role_limit *limit = list_nth(wanted, i);
		const struct role_limit *entry = find_by_tag(limit->tag);
		bool is_known = has_same_terms(entry, limit);
		bool was_in_force = is_known && entry->is_in_force;
		int err;

		/* For a role by itself it is set anew, in case wattrctl has cleared it. */
		if (was_in_force && roles == ALL_ROLES && !entry->may_be_lost)
			continue;
		err = store_limit(limit);
		if (err)
			result = err;
		if ((!is_known && err != -ENOSPC) || (!was_in_force && !err))
			changed = true;
	}
	if (changed)
		announce_change();
	return result;
}

void budget_doubt_module(void)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	for (int i = 0; i < shared->nr_limits; i++)
		shared->limits[i].may_be_lost = true;
	shared->limits_version++;
	LWLockRelease(shared->lock);
}

bool budget_find_role(Oid role, NameData *name)
{
	const struct role_limit *limit;

	if (!shared->nr_limits)
		return false;
	LWLockAcquire(shared->lock, LW_SHARED);
	limit = find_tightest(role);
	if (limit)
		*name = limit->role_name;
	LWLockRelease(shared->lock);
	return limit;
}

void budget_nest_role(Oid role, wattr_tag_t tag)
{
	const struct role_limit *original, *nested;
	bool exists;
	int err = 0;

	LWLockAcquire(shared->lock, LW_SHARED);
	nested = find_by_tag(tag);
	exists = nested && !nested->may_be_lost;
	LWLockRelease(shared->lock);
	if (exists)
		return;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	original = find_tightest(role);
	if (original) {
		struct role_limit copy = *original;

		copy.tag = tag;
		copy.is_nested = true;
		err = store_limit(&copy);
	}
	LWLockRelease(shared->lock);
	budget_complain(WARNING, err);
}

/* At a shutdown, or a restart after a crash.  Budgets would outlive the server. */
static void clear_all(int code, Datum unused)
{
	for (int i = 0; i < Min(shared->nr_limits, MAX_ROLE_LIMITS); i++)
		clear_in_module(shared->limits[i].tag);
	for (int i = 0; i < MaxBackends; i++)
		if (shared->backends[i].budget)
			clear_in_module(shared->backends[i].budget);
}

/* Exit callbacks run in reverse order, so this one still finds the shared memory. */
static void clear_all_at_exit(void)
{
	next_startup();
	on_shmem_exit(clear_all, 0);
}

void budget_init(void)
{
	next_startup = shmem_startup_hook;
	shmem_startup_hook = clear_all_at_exit;
}
