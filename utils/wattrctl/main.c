// SPDX-License-Identifier: GPL-2.0-or-later
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "alloc.h"
#include "command.h"
#include "suggest.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "top", command_top, "show live who uses the CPU" },
	{ "why", command_why, "show where some work's time went, and who made it wait" },
	{ "profile", command_profile, "sample the stacks of some work, as for a flame graph" },
	{ "slow", command_slow, "list single slow calls, and why each was slow" },
	{ "snapshot", command_snapshot, "show who used the CPU" },
	{ "watch", command_watch, "print what changed, at intervals" },
	{ "report", command_report, "show a range of time from wattrd's history" },
	{ "page", command_page, "print the link that opens wattrd's web page" },
	{ "merge", command_merge, "join the snapshots or reports of many hosts" },
	{ "fleet", command_fleet, "make and expire the tables that many hosts send to" },
	{ "threads", command_threads, "list the threads that carry a tag" },
	{ "run", command_run, "run a program under a tag" },
	{ "tag", command_tag, "tag a running process" },
	{ "budget", command_budget, "set, clear, forgive, list and apply budgets" },
	{ "limits", command_limits, "show or change the module's limits" },
	{ "on", command_on_off, "start accounting" },
	{ "off", command_on_off, "stop accounting and throttling" },
	{ "reload", command_reload, "replace the module while programs run on" },
	{ "doctor", command_doctor, "check that everything works" },
};

static void print_help(void)
{
	puts("Usage: wattrctl COMMAND [OPTION...]\n"
	     "\n"
	     "Shows which service, query or tenant used this host's CPU, and who made it wait.\n"
	     "\n"
	     "Commands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-10s %s\n", commands[i].name, commands[i].summary);
	puts("\n"
	     "Options:\n"
	     "  -h, --help     show this help; after a command, that command's\n"
	     "  -V, --version  show the version\n"
	     "\n"
	     "A TAG is its labels, coarse to fine (tenant=acme,user=bob), or a number (0x2a).\n"
	     "See wattrctl(1).");
}

static int run_command(int argc, char **argv)
{
	struct suggestion nearest = { .word = argv[0] };
	static char name[32];

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[0], commands[i].name)) {
			snprintf(name, sizeof(name), "wattrctl %s", argv[0]);
			message_set_help(name);
			return commands[i].run(argc, argv);
		}
		suggest_consider(&nearest, commands[i].name);
	}
	if (*argv[0] == '-')
		die_usage("option '%s' is unknown, or belongs after a command", argv[0]);
	die_usage("unknown command '%s'%s", argv[0], suggest_hint(&nearest));
}

int main(int argc, char **argv)
{
	message_init("wattrctl");
	/* Only the width of characters: numbers are the same everywhere. */
	setlocale(LC_CTYPE, "");

	if (argc < 2)
		die_usage("a command is needed, such as 'top' or 'snapshot'");
	if (!strcmp(argv[1], "help") && argc > 2)
		return run_command(2, (char *[]){ argv[2], "--help", NULL });
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		print_help();
	else if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V"))
		puts("wattrctl " WATTR_VERSION);
	else
		return run_command(argc - 1, argv + 1);
	return 0;
}
