// SPDX-License-Identifier: GPL-2.0-or-later
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "command.h"
#include "database.h"
#include "doctor.h"
#include "module.h"
#include "option.h"

struct settings {
	const char *sysfs;
	bool wants_report;
};

/* Returns false after printing the help. */
static bool parse_options(int argc, char **argv, struct settings *settings)
{
	static const struct option options[] = { { "report", no_argument, NULL, 'r' },
						 { "sysfs", required_argument, NULL, 's' },
						 { "help", no_argument, NULL, 'h' },
						 {} };
	int option;

	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		switch (option) {
		case 'r':
			settings->wants_report = true;
			break;
		case 's':
			settings->sysfs = optarg;
			break;
		case 'h':
			puts("Usage: wattrctl doctor [--report] [--sysfs DIRECTORY]\n"
			     "\n"
			     "Checks the power meters, the module, the device, the limits and, by using one CPU\n"
			     "for a second, the accuracy.  Exits with status 1 if a line says FAIL.\n"
			     "\n"
			     "      --report           also describe the machine, and measure what wattr costs\n"
			     "      --sysfs DIRECTORY  where to look for power meters; default /sys\n"
			     "  -h, --help             show this help");
			return false;
		}
	}
	option_refuse_arguments(argc, argv);
	return true;
}

int command_doctor(int argc, char **argv)
{
	struct settings settings = { .sysfs = "/sys" };
	struct wattr_snapshot *before, *after;
	unsigned int via;
	bool can_tag;

	if (!parse_options(argc, argv, &settings))
		return EXIT_SUCCESS;
	if (settings.wants_report)
		describe_machine();
	/* First, since wattr-power needs no module. */
	check_meters(settings.sysfs);
	check_page(HISTORY_PATH);
	check_kept_state();
	before = check_module(&via);
	if (!before)
		return EXIT_FAILURE;
	check_version();
	can_tag = check_device() && module_has_flag(before, WATTR_HOST_ENABLED);
	check_journal(before);
	check_lock(before, via);
	if (module_has_flag(before, WATTR_HOST_ENABLED))
		check_whole_host(before);
	if (can_tag)
		check_accuracy();
	if (can_tag && settings.wants_report)
		measure_cost();
	after = module_take(WATTR_DUMP_ALL_WORK | via);
	check_limits(before, after);
	wattr_snapshot_free(after);
	wattr_snapshot_free(before);
	return is_anything_wrong() ? EXIT_FAILURE : EXIT_SUCCESS;
}
