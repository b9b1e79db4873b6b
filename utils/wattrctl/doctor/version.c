// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether the loaded module is the installed one, and what stands in the way of a reload. */
#include <libkmod.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc.h"
#include "clients.h"
#include "doctor.h"
#include "file.h"
#include "module.h"

/* The only release whose module does not say. */
#define FIRST_VERSION "0.1.0"

struct build {
	char *version;
	char *checksum; /* of the source, or NULL */
};

/* The module that modprobe would load.  Its version is NULL if there is none. */
static struct build find_installed(void)
{
	struct kmod_ctx *context = xcheck(kmod_new(NULL, NULL));
	struct kmod_list *facts = NULL;
	struct kmod_module *module = NULL;
	struct build build = {};

	if (!kmod_module_new_from_name(context, "wattr", &module) &&
	    kmod_module_get_info(module, &facts) > 0) {
		const char *checksum = module_fact(facts, "srcversion");

		build.version = xstrdup(module_fact(facts, "version") ?: FIRST_VERSION);
		build.checksum = checksum ? xstrdup(checksum) : NULL;
	}
	kmod_module_info_free_list(facts);
	kmod_module_unref(module);
	kmod_unref(context);
	return build;
}

/* The finding is printed with the first client, since there may be none. */
static bool has_heading;

static void print_holder(const char *description)
{
	if (!has_heading)
		print_finding(NOTE, "reload", "must wait for what holds the module");
	has_heading = true;
	print_remedy("held by %s", description);
}

static void print_locked_out(const char *description)
{
	if (!has_heading)
		print_finding(NOTE, "reload",
			      "ends the tagging of what may no longer open the device");
	has_heading = true;
	print_remedy("%s", description);
}

static void check_reload(void)
{
	size_t nr_findings;

	has_heading = false;
	nr_findings = clients_list_holders(print_holder);
	if (has_heading)
		print_remedy("stop these first; libwattr does not hold a module of 0.3.0 or later");
	has_heading = false;
	nr_findings += clients_list_locked_out(print_locked_out);
	if (has_heading)
		print_remedy(
			"add the users that these have become to the device's group, and restart them");

	if (geteuid())
		print_finding(NOTE, "reload",
			      "only root sees whether other users' processes hold it up");
	else if (!nr_findings)
		print_finding(GOOD, "reload", "nothing holds the module");
}

void check_kept_state(void)
{
	if (access(RELOAD_SETTINGS_PATH, F_OK))
		return;
	print_finding(WRONG, "reload", "one has not finished, and holds the base tags and budgets");
	print_remedy("run 'sudo wattrctl reload'");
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
		print_remedy("run 'sudo wattrctl reload'");
	} else if (loaded.checksum && installed.checksum &&
		   strcmp(loaded.checksum, installed.checksum)) {
		print_finding(NOTE, "version", "another build of %s is installed than is loaded",
			      loaded.version);
		print_remedy("run 'sudo wattrctl reload'");
	} else {
		print_finding(GOOD, "version", "%s is loaded", loaded.version);
	}
	check_reload();
	free(loaded.version);
	free(loaded.checksum);
	free(installed.version);
	free(installed.checksum);
}
