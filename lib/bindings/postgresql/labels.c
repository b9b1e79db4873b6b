// SPDX-License-Identifier: MIT
#include "extension.h"

#include <libpq/libpq-be.h>
#include <miscadmin.h>
#include <postmaster/postmaster.h>
#include <utils/guc.h>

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
 * A role's limit covers the tags below its name.  So a session that is under
 * one stays there after SET ROLE, and gets a second "user", which is the one
 * that readers show.
 */
static wattr_tag_t make_session_tag(void)
{
	bool limited = settings.cpu_limit > 0;
	const char *role = current_role();
	const char *first = limited && settings.cpu_limit_is_roles ? MyProcPort->user_name : role;
	wattr_tag_t tag = labels_role(first, MyProcPort->database_name);

	if (limited && !settings.cpu_limit_is_roles) {
		char pid[16];

		snprintf(pid, sizeof(pid), "%d", MyProcPid);
		tag = add_label(tag, "session", pid);
		limit_session(tag);
	} else {
		limit_session(0);
	}
	if (strcmp(first, role))
		tag = add_label(tag, "user", role);
	tag = add_label(tag, "tenant", settings.tenant);
	return add_label(tag, "application", settings.track_application ? application_name : NULL);
}

wattr_tag_t labels_session(void)
{
	static Oid role;
	static char application[NAMEDATALEN];
	static wattr_tag_t tag;

	/* GetUserId() would follow SECURITY DEFINER too. */
	if (role == GetOuterUserId() && !settings.changed &&
	    (!settings.track_application || !strcmp(application, application_name)))
		return tag;

	role = GetOuterUserId();
	settings.changed = false;
	strlcpy(application, application_name, sizeof(application));
	tag = make_session_tag();
	return tag;
}
