// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether the loaded module is the installed one, and what stands in the way of a reload. */
#include <glob.h>
#include <libkmod.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc.h"
#include "doctor.h"
#include "file.h"
#include "module.h"

/* The only release whose module does not say. */
#define FIRST_VERSION "0.1.0"

struct build {
	char *version;
	char *checksum; /* of the source, or NULL */
};

/* The processes of one name that hold the module. */
struct holders {
	char *command;
	long first_pid;
	size_t count;
};

/* The module that modprobe would load.  Its version is NULL if there is none. */
static struct build find_installed(void)
{
	struct kmod_ctx *context = xcheck(kmod_new(NULL, NULL));
	struct kmod_list *facts = NULL, *fact;
	struct kmod_module *module = NULL;
	struct build build = {};

	if (!kmod_module_new_from_name(context, "wattr", &module) &&
	    kmod_module_get_info(module, &facts) > 0) {
		kmod_list_foreach(fact, facts)
		{
			const char *key = kmod_module_info_get_key(fact);

			if (!build.version && !strcmp(key, "version"))
				build.version = xstrdup(kmod_module_info_get_value(fact));
			else if (!build.checksum && !strcmp(key, "srcversion"))
				build.checksum = xstrdup(kmod_module_info_get_value(fact));
		}
		build.version = build.version ?: xstrdup(FIRST_VERSION);
	}
	kmod_module_info_free_list(facts);
	kmod_module_unref(module);
	kmod_unref(context);
	return build;
}

static bool has_descriptor(const char *process)
{
	char *pattern = xasprintf("%sfd/*", process);
	glob_t links = {};
	bool found = false;

	glob(pattern, GLOB_NOSORT, NULL, &links);
	for (size_t i = 0; !found && i < links.gl_pathc; i++) {
		char target[PATH_MAX] = "";

		found = readlink(links.gl_pathv[i], target, sizeof(target) - 1) > 0 &&
			(!strcmp(target, WATTR_DEVICE_PATH) || strstr(target, "[wattr-dump]"));
	}
	globfree(&links);
	free(pattern);
	return found;
}

/* The mapped status page outlasts the descriptor. */
static bool has_mapping(const char *process)
{
	char *path = xasprintf("%smaps", process), *line = NULL;
	FILE *maps = fopen(path, "re");
	bool found = false;
	size_t size;

	free(path);
	if (!maps)
		return false;
	while (!found && getline(&line, &size, maps) > 0)
		found = strstr(line, " " WATTR_DEVICE_PATH "\n");
	free(line);
	fclose(maps);
	return found;
}

static void add_holder(struct holders **all, size_t *count, const char *process, long pid)
{
	char *path = xasprintf("%scomm", process), *command = file_read_line(path);
	size_t i = 0;

	free(path);
	if (!command)
		return;
	while (i < *count && strcmp((*all)[i].command, command))
		i++;
	if (i == *count)
		*XAPPEND(*all, *count) = (struct holders){ xstrdup(command), pid, 0 };
	(*all)[i].count++;
	free(command);
}

static void print_holders(void)
{
	struct holders *all = NULL;
	glob_t processes = {};
	size_t count = 0;

	/* The kernel lists them by pid, so a server mostly comes before its workers. */
	glob("/proc/[0-9]*/", GLOB_NOSORT, NULL, &processes);
	for (size_t i = 0; i < processes.gl_pathc; i++) {
		const char *process = processes.gl_pathv[i];
		long pid = strtol(process + strlen("/proc/"), NULL, 10);

		if (pid != getpid() && (has_descriptor(process) || has_mapping(process)))
			add_holder(&all, &count, process, pid);
	}
	globfree(&processes);

	for (size_t i = 0; i < count; i++) {
		if (all[i].count == 1)
			print_remedy("held by %s, pid %ld", all[i].command, all[i].first_pid);
		else
			print_remedy("held by %s, pid %ld and %zu more", all[i].command,
				     all[i].first_pid, all[i].count - 1);
		free(all[i].command);
	}
	free(all);
	if (geteuid())
		print_remedy("only root sees whether other users' processes hold it");
	print_remedy("%srun 'sudo rmmod wattr && sudo modprobe wattr', or reboot",
		     count ? "stop these and " : "");
}

void check_version(void)
{
	struct build installed = find_installed();
	struct build loaded = {
		file_read_line(MODULE_DIRECTORY "/version") ?: xstrdup(FIRST_VERSION),
		file_read_line(MODULE_DIRECTORY "/srcversion"),
	};
	int order = installed.version ? strverscmp(loaded.version, installed.version) : 0;

	if (order) {
		print_finding(NOTE, "version", "the loaded module, %s, is %s than the installed %s",
			      loaded.version, order < 0 ? "older" : "newer", installed.version);
		print_holders();
	} else if (loaded.checksum && installed.checksum &&
		   strcmp(loaded.checksum, installed.checksum)) {
		print_finding(NOTE, "version", "another build of %s is installed than is loaded",
			      loaded.version);
		print_holders();
	} else {
		print_finding(GOOD, "version", "%s is loaded", loaded.version);
	}
	free(loaded.version);
	free(loaded.checksum);
	free(installed.version);
	free(installed.checksum);
}
