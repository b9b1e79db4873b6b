// SPDX-License-Identifier: GPL-2.0-or-later
/* The head of a report.  It names no host, user or label, so that it can be made public. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "alloc.h"
#include "doctor.h"
#include "file.h"
#include "text.h"

/* The first line of /proc/cpuinfo with this name, after its colon; or NULL. */
static char *read_cpuinfo(const char *name)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char *line = NULL, *value = NULL;
	size_t size;

	if (!file)
		return NULL;
	while (!value && getline(&line, &size, file) > 0) {
		const char *colon = strchr(line, ':');

		if (colon && !strncmp(line, name, strlen(name)))
			value = text_trim(colon + 1, strcspn(colon + 1, "\n"));
	}
	free(line);
	fclose(file);
	return value;
}

/* Frees @text, and prints nothing if it is NULL. */
static void print_fact(const char *name, char *text)
{
	char *safe;

	if (!text)
		return;
	safe = text_terminal(text);
	printf("%-15s %s\n", name, safe);
	free(safe);
	free(text);
}

void describe_machine(void)
{
	char *flags = read_cpuinfo("flags");
	struct utsname system;

	uname(&system);
	print_fact("wattrctl", xstrdup(WATTR_VERSION));
	print_fact("kernel", xasprintf("%s %s %s", system.release, system.machine, system.version));
	print_fact("processor", read_cpuinfo("model name") ?: read_cpuinfo("CPU part"));
	print_fact("cpus", xasprintf("%ld%s", sysconf(_SC_NPROCESSORS_ONLN),
				     flags && strstr(flags, " hypervisor") ? ", virtual" : ""));
	print_fact(
		"clock",
		file_read_line("/sys/devices/system/clocksource/clocksource0/current_clocksource"));
	print_fact("load", file_read_line("/proc/loadavg"));
	putchar('\n');
	free(flags);
}
