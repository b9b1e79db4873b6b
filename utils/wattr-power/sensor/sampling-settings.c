// SPDX-License-Identifier: GPL-2.0-or-later
#include "sampling-settings.h"

#include <fnmatch.h>
#include <string.h>

#include "alloc.h"
#include "suggest.h"

void settings_die(const struct sampling_settings *settings, const struct heading *heading,
		  const char *cause)
{
	die("%s:%d: %s: %s", settings->path, heading->line, heading->name, cause);
}

void settings_check_reference(const struct sampling_settings *settings, const struct heading *from,
			      const char *name)
{
	struct suggestion nearest = { .word = name };
	size_t stem = strcspn(name, ".");

	if (strpbrk(name, "*?[") ||
	    !fnmatch("@(" POWER_SENSOR "|rapl.*|hwmon.*)", name, FNM_EXTMATCH))
		return;
	suggest_consider(&nearest, POWER_SENSOR);
	for (size_t i = 0; i < settings->names.count; i++) {
		const char *known = settings->names.items[i];

		if (strlen(known) == stem && !strncmp(known, name, stem))
			return;
		suggest_consider(&nearest, known);
	}
	settings_die(settings, from,
		     xasprintf("there is no sensor '%s'%s", name, suggest_hint(&nearest)));
}
