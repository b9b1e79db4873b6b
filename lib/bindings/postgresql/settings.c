// SPDX-License-Identifier: MIT
#include "extension.h"

#include <utils/guc.h>

#define MIN_CPU_LIMIT 0.01
#define MAX_CPU_LIMIT 100000

struct settings settings;

static bool check_tenant(char **value, void **extra, GucSource source)
{
	if (!*value || strlen(*value) <= WATTR_MAX_VALUE_BYTES)
		return true;
	GUC_check_errdetail("A tenant has at most %d bytes.", WATTR_MAX_VALUE_BYTES);
	return false;
}

static void assign_tenant(const char *value, void *extra)
{
	settings.changed = true;
}

static void assign_track_application(bool value, void *extra)
{
	settings.changed = true;
}

/* Only this hook learns the source.  @extra comes back with the value at a RESET or a rollback. */
static bool check_cpu_limit(double *value, void **extra, GucSource source)
{
	if (*value > 0 && *value < MIN_CPU_LIMIT) {
		GUC_check_errdetail("The smallest limit is %g, and 0 is none.", MIN_CPU_LIMIT);
		return false;
	}
	if (source != PGC_S_USER && source != PGC_S_DATABASE_USER)
		return true;
	*extra = allocate_guc_extra(1);
	return *extra;
}

static void assign_cpu_limit(double value, void *extra)
{
	settings.cpu_limit_is_roles = extra;
	settings.changed = true;
}

void settings_init(void)
{
	DefineCustomStringVariable(
		"wattr.tenant", "Adds the label \"tenant\" to this session's statements.", NULL,
		&settings.tenant, "", PGC_USERSET, 0, check_tenant, assign_tenant, NULL);
	DefineCustomBoolVariable("wattr.track_application",
				 "Adds application_name as the label \"application\".", NULL,
				 &settings.track_application, false, PGC_SUSET, 0, NULL,
				 assign_track_application, NULL);
	DefineCustomRealVariable(CPU_LIMIT_NAME, "Sets how many CPUs may be used; 0 is no limit.",
				 "Set on a role, it is the total of that role's sessions.  "
				 "Set in any other way, it applies to each session.",
				 &settings.cpu_limit, 0, 0, MAX_CPU_LIMIT, PGC_SUSET, 0,
				 check_cpu_limit, assign_cpu_limit, NULL);
	DefineCustomBoolVariable("wattr.pace", "Lets limits and budgets put processes to sleep.",
				 NULL, &settings.pace, true, PGC_SIGHUP, 0, NULL, NULL, NULL);
	MarkGUCPrefixReserved("wattr");
}
