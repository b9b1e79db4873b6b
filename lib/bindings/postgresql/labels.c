// SPDX-License-Identifier: MIT
#include "extension.h"

#include <access/xact.h>
#include <libpq/libpq-be.h>
#include <miscadmin.h>
#include <postmaster/postmaster.h>
#include <utils/guc.h>
#include <utils/timestamp.h>

/* The module drops the reservation that was asked about longest ago. */
#define RENEW_US (60 * USECS_PER_SEC)
/* It may have been loaded since. */
#define RETRY_US USECS_PER_SEC
#define SERVER_SUFFIX_BYTES 9

static label_buffer cluster;

/* The session's labels above "tenant", as labels_session() last made them. */
static wattr_tag_t above_tenant;
static int above_tenant_depth;

/* The module's latest answer about the session's role and database. */
static struct {
	wattr_tag_t tag;
	Oid role;
	TimestampTz due_at;
	bool has_failed;
	char oids[OIDS_BYTES];
} reservation;

void labels_make_cluster_unique(void)
{
	if (*cluster_name)
		snprintf(cluster, sizeof(cluster), "%.*s-%08x",
			 WATTR_MAX_VALUE_BYTES - SERVER_SUFFIX_BYTES, cluster_name,
			 identity_of_server());
	else
		snprintf(cluster, sizeof(cluster), "%d-%08x", PostPortNumber, identity_of_server());
}

const char *labels_cluster_name(void)
{
	if (*cluster)
		return cluster;
	/* The port alone will not do, since every container has its own 5432. */
	if (*cluster_name)
		strlcpy(cluster, cluster_name, sizeof(cluster));
	else
		labels_make_cluster_unique();
	return cluster;
}

wattr_tag_t labels_cluster(void)
{
	return wattr_tag_child(0, "cluster", labels_cluster_name());
}

static wattr_tag_t add_label(wattr_tag_t parent, const char *key, const char *value)
{
	return value && *value ? wattr_tag_child(parent, key, value) : parent;
}

static wattr_tag_t add_text(wattr_tag_t parent, const char *key, const char *text,
			    enum encoding source)
{
	label_buffer buffer;

	if (!text || !*text)
		return parent;
	return wattr_tag_child(parent, key, encoding_make_label(text, source, buffer));
}

/* These names are shared by databases of all encodings, and are not converted for any. */
wattr_tag_t labels_role(const char *role, const char *database)
{
	wattr_tag_t tag = add_text(labels_cluster(), "user", role, ENCODING_UTF8);

	return add_text(tag, "database", database, ENCODING_UTF8);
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

static void renew_reservation(void)
{
	reservation.has_failed =
		identity_reserve(reservation.tag, reservation.role, reservation.oids);
	reservation.due_at = GetCurrentTimestamp() + (reservation.has_failed ? RETRY_US : RENEW_US);
}

static bool is_reservation_due(void)
{
	return GetCurrentStatementStartTimestamp() >= reservation.due_at;
}

static void reserve_role(wattr_tag_t tag, Oid role)
{
	if (tag == reservation.tag && role == reservation.role && !is_reservation_due())
		return;
	reservation.tag = tag;
	reservation.role = role;
	renew_reservation();
}

bool labels_notice_module(void)
{
	if (!reservation.has_failed)
		return false;
	renew_reservation();
	if (reservation.has_failed)
		return false;
	settings.changed = true;
	return true;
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
	wattr_tag_t tag = labels_role(name, MyProcPort->database_name);

	reserve_role(tag, role);
	above_tenant_depth = 3;
	if (role == login || !budget_find_role(login, &login_name))
		return tag;

	tag = labels_role(NameStr(login_name), MyProcPort->database_name);
	tag = add_text(tag, "user", name, ENCODING_UTF8);
	above_tenant_depth++;
	if (role_is_limited)
		budget_nest_role(role, tag);
	return tag;
}

static wattr_tag_t add_client_labels(const char *tenant, const char *application)
{
	wattr_tag_t tag;

	if (tenant)
		tag = add_label(above_tenant, "tenant", tenant);
	else
		tag = add_text(above_tenant, "tenant", settings.tenant,
			       settings.tenant_is_utf8 ? ENCODING_UTF8 : ENCODING_OF_DATABASE);
	/* PostgreSQL keeps application_name in ASCII. */
	if (!application && settings.track_application)
		application = application_name;
	return add_label(tag, "application", application);
}

static wattr_tag_t make_tag_above_tenant(void)
{
	wattr_tag_t tag = make_role_tag();

	if (*reservation.oids) {
		tag = add_label(tag, "oids", reservation.oids);
		above_tenant_depth++;
	}
	if (settings.cpu_limit > 0 && !settings.cpu_limit_is_roles) {
		char pid[16];

		snprintf(pid, sizeof(pid), "%d", MyProcPid);
		tag = add_label(tag, "session", pid);
		above_tenant_depth++;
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
	    !settings.changed && !is_reservation_due() &&
	    (!settings.track_application || !strcmp(application, application_name)))
		return tag;

	/* The version also rises when the module is reloaded. */
	if (limits_version != shared->limits_version)
		reservation.due_at = 0;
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
	/* Leave room for "tenant", "application" and "query". */
	nr_others = Min(nr_others, WATTR_MAX_DEPTH - above_tenant_depth - 3);
	for (int i = 0; i < nr_others; i++)
		tag = add_label(tag, comment_labels.at[others[i]].key,
				comment_labels.at[others[i]].value);
	return tag;
}
