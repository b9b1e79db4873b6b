// SPDX-License-Identifier: MIT
#include "extension.h"

#include <libpq/libpq-be.h>
#include <miscadmin.h>
#include <postmaster/postmaster.h>
#include <utils/guc.h>

/* The session's labels above "tenant", as labels_session() last made them. */
static wattr_tag_t above_tenant;

const char *labels_cluster_name(void)
{
	static char name[WATTR_MAX_VALUE_BYTES + 1];

	if (*name)
		return name;
	if (*cluster_name)
		strlcpy(name, cluster_name, sizeof(name));
	else
		snprintf(name, sizeof(name), "%d", PostPortNumber);
	return name;
}

wattr_tag_t labels_cluster(void)
{
	return wattr_tag_child(0, "cluster", labels_cluster_name());
}

static wattr_tag_t add_label(wattr_tag_t parent, const char *key, const char *value)
{
	return value && *value ? wattr_tag_child(parent, key, value) : parent;
}

wattr_tag_t labels_role(const char *role, const char *database)
{
	return add_label(add_label(labels_cluster(), "user", role), "database", database);
}

wattr_tag_t labels_query(wattr_tag_t parent, const char *query)
{
	return wattr_tag_child(parent, "query", query);
}

/* From the settings, because the catalog cannot be read in a failed transaction. */
static const char *current_role(void)
{
	return GetConfigOption(GetCurrentRoleId() ? "role" : "session_authorization", false, false);
}

/*
 * A role's limit covers the tags below its name.  So a session that logged in
 * as a limited role stays below it after SET ROLE, and gets a second "user",
 * which is the one that readers show.
 *
 * A limited role goes by the name that its limit is under: the session's own
 * idea of it is out of date after ALTER ROLE ... RENAME.
 */
static wattr_tag_t make_role_tag(void)
{
	Oid login = GetAuthenticatedUserId(), role = GetOuterUserId();
	NameData login_name, role_name;
	bool role_is_limited = budget_find_role(role, &role_name);
	const char *name = role_is_limited ? NameStr(role_name) : current_role();
	wattr_tag_t tag;

	if (role == login || !budget_find_role(login, &login_name))
		return labels_role(name, MyProcPort->database_name);

	tag = add_label(labels_role(NameStr(login_name), MyProcPort->database_name), "user", name);
	if (role_is_limited)
		budget_nest_role(role, tag);
	return tag;
}

static wattr_tag_t add_client_labels(const char *tenant, const char *application)
{
	if (!application && settings.track_application)
		application = application_name;
	return add_label(add_label(above_tenant, "tenant", tenant ?: settings.tenant),
			 "application", application);
}

static wattr_tag_t make_tag_above_tenant(void)
{
	wattr_tag_t tag = make_role_tag();

	if (settings.cpu_limit > 0 && !settings.cpu_limit_is_roles) {
		char pid[16];

		snprintf(pid, sizeof(pid), "%d", MyProcPid);
		tag = add_label(tag, "session", pid);
		budget_set_for_session(tag);
	} else {
		budget_set_for_session(0);
	}
	return tag;
}

wattr_tag_t labels_session(void)
{
	static char application[NAMEDATALEN];
	static uint32_t limits_version;
	static wattr_tag_t tag;
	static Oid role;

	/* GetUserId() would follow SECURITY DEFINER too. */
	if (role == GetOuterUserId() && limits_version == shared->limits_version &&
	    !settings.changed &&
	    (!settings.track_application || !strcmp(application, application_name)))
		return tag;

	role = GetOuterUserId();
	limits_version = shared->limits_version;
	settings.changed = false;
	strlcpy(application, application_name, sizeof(application));
	above_tenant = make_tag_above_tenant();
	tag = add_client_labels(NULL, NULL);
	return tag;
}

/* A comment's tenant or application takes the session's place, so both ways give one tag. */
wattr_tag_t labels_statement(void)
{
	const char *tenant = NULL, *application = NULL;
	wattr_tag_t tag = labels_session();
	int others[MAX_COMMENT_KEYS], nr_others = 0;

	for (int i = 0; i < comment_labels.count; i++) {
		if (!*comment_labels.at[i].value)
			continue;
		if (!strcmp(comment_labels.at[i].key, "tenant"))
			tenant = comment_labels.at[i].value;
		else if (!strcmp(comment_labels.at[i].key, "application"))
			application = comment_labels.at[i].value;
		else
			others[nr_others++] = i;
	}
	if (tenant || application)
		tag = add_client_labels(tenant, application);
	for (int i = 0; i < nr_others; i++)
		tag = add_label(tag, comment_labels.at[others[i]].key,
				comment_labels.at[others[i]].value);
	return tag;
}
