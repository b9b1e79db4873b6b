// SPDX-License-Identifier: GPL-2.0-or-later
#include "zone.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "alloc.h"
#include "duration.h"
#include "file.h"

#define ZONE_FOLDER "/zoneinfo/"
#define ZONE_FILE_BYTES 1000000
#define MONDAY_BEFORE_1970_NS (3 * NS_PER_DAY)

bool zone_exists(const char *name)
{
	char *path, *text;
	bool exists;

	if (!strcmp(name, "UTC"))
		return true;
	/* The name may come from another host's history, so it must stay in the folder. */
	if (*name == '/' || strchr(name, '.'))
		return false;
	path = xasprintf("%s/%s", getenv("TZDIR") ?: "/usr/share" ZONE_FOLDER, name);
	text = file_read(path, ZONE_FILE_BYTES, NULL);
	exists = text && !strncmp(text, "TZif", strlen("TZif"));
	free(text);
	free(path);
	return exists;
}

void zone_use(const char *name)
{
	if (setenv("TZ", name, 1))
		xcheck(NULL);
	tzset();
}

char *zone_name(void)
{
	const char *name = getenv("TZ");
	char link[256] = "";

	if (name) {
		name += *name == ':';
		return zone_exists(name) ? xstrdup(name) : NULL;
	}
	if (readlink("/etc/localtime", link, sizeof(link) - 1) < 0)
		return NULL;
	name = strstr(link, ZONE_FOLDER);
	return name ? xstrdup(name + strlen(ZONE_FOLDER)) : NULL;
}

int64_t zone_period(int64_t time_ns, int64_t length_ns)
{
	time_t seconds = time_ns / NS_PER_SECOND;
	struct tm local;
	uint64_t clock_ns;

	localtime_r(&seconds, &local);
	clock_ns = (uint64_t)time_ns + MONDAY_BEFORE_1970_NS + local.tm_gmtoff * NS_PER_SECOND;
	/* When clocks go back, they show one hour twice.  Its start in UTC tells the two apart. */
	if (length_ns <= NS_PER_HOUR)
		return time_ns - (int64_t)(clock_ns % length_ns);
	return clock_ns / length_ns;
}
