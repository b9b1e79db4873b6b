// SPDX-License-Identifier: GPL-2.0-or-later
/* budget set and budget clear. */
#include "budget.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "command.h"
#include "duration.h"
#include "label.h"
#include "module.h"
#include "number.h"
#include "option.h"
#include "suggest.h"

#define MIN_CPUS 1e-6
#define MAX_CPUS ((double)WATTR_MAX_RATE / NS_PER_SECOND)

static _Noreturn void help(void)
{
	puts("Usage: wattrctl budget set TAG [OPTION...]\n"
	     "       wattrctl budget clear TAG [--uid USER]\n"
	     "       wattrctl budget clear --all\n"
	     "       wattrctl budget list [OPTION...]\n"
	     "\n"
	     "A budget limits all threads at or below TAG together.  They sleep for it only\n"
	     "where the application calls wattr_pace().  Setting one again replaces all its terms.\n"
	     "\n"
	     "      --cpus N              the rate in CPUs, such as 0.5\n"
	     "      --cpu-burst TIME      CPU time that may be saved up (default: 100ms of the rate)\n"
	     "      --units-per-second N  the rate in the application's cost units\n"
	     "      --units-burst N       units that may be saved up (default: 100ms of the rate)\n"
	     "      --uid USER            only this user's threads; root's default is everyone's\n"
	     "      --dry-run             only count the delay, and let nobody sleep\n"
	     "      --all                 clear every budget that you may\n"
	     "  -h, --help                show this help; see also 'wattrctl budget list --help'");
	exit(EXIT_SUCCESS);
}

static double parse_cpus(const char *text)
{
	double cpus;

	if (number_parse_double(text, &cpus) || cpus < MIN_CPUS || cpus > MAX_CPUS)
		die_usage("--cpus takes a number from %f to %.0f, such as 0.5, not '%s'", MIN_CPUS,
			  MAX_CPUS, text);
	return cpus;
}

static uint64_t parse_units(const char *option, const char *text)
{
	uint64_t units;

	if (number_parse_u64(text, &units) || !units || units > WATTR_MAX_RATE)
		die_usage("%s takes a whole number from 1 to %llu, not '%s'", option,
			  WATTR_MAX_RATE, text);
	return units;
}

static uint64_t parse_burst(const char *text)
{
	int64_t ns;

	if (duration_parse(text, &ns) || !ns || (uint64_t)ns > WATTR_MAX_RATE)
		die_usage("--cpu-burst takes a time of up to 11d, such as 500ms, not '%s'", text);
	return ns;
}

static const char *parse_tag(int argc, char **argv)
{
	const char *tag = optind < argc ? argv[optind++] : NULL;

	option_refuse_arguments(argc, argv);
	return tag;
}

static void parse_terms(struct wattr_budget_options *terms, int argc, char **argv)
{
	static const struct option options[] = {
		{ "cpus", required_argument, NULL, 'c' },
		{ "cpu-burst", required_argument, NULL, 'C' },
		{ "units-per-second", required_argument, NULL, 'r' },
		{ "units-burst", required_argument, NULL, 'R' },
		{ "uid", required_argument, NULL, 'u' },
		{ "dry-run", no_argument, NULL, 'n' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'c')
			terms->cpus = parse_cpus(optarg);
		else if (option == 'C')
			terms->cpu_burst_ns = parse_burst(optarg);
		else if (option == 'r')
			terms->units_per_second = parse_units("--units-per-second", optarg);
		else if (option == 'R')
			terms->units_burst = parse_units("--units-burst", optarg);
		else if (option == 'u')
			terms->uid = label_parse_owner(optarg);
		else if (option == 'n')
			terms->dry_run = true;
		else if (option == 'h')
			help();
		else
			die_option(option, argv, options);
	}
	if (!terms->cpus && !terms->units_per_second)
		die_usage("a budget needs a rate: --cpus, --units-per-second, or both");
	if (terms->cpu_burst_ns && !terms->cpus)
		die_usage("--cpu-burst needs --cpus");
	if (terms->units_burst && !terms->units_per_second)
		die_usage("--units-burst needs --units-per-second");
}

static int budget_set(int argc, char **argv)
{
	struct wattr_budget_options terms = WATTR_BUDGET_OPTIONS();
	const char *text;
	wattr_tag_t tag;
	int err;

	parse_terms(&terms, argc, argv);
	text = parse_tag(argc, argv);
	if (!text)
		die_usage("say which tag, as in 'wattrctl budget set tenant=acme --cpus 0.5'");
	tag = label_parse(text, wattr_tag_child);
	err = wattr_budget_set(tag, &terms);
	if (err == -EPERM)
		die("only root can set a budget for another user; use sudo");
	if (err == -EDQUOT)
		die("there are too many budgets; clear some first");
	if (err)
		die("cannot set the budget: %s", module_explain(err));
	budget_check_pacing(tag);
	return EXIT_SUCCESS;
}

/* Clearing one's own budget does not free a tag that root's covers too. */
static void mention_what_is_left(wattr_tag_t tag)
{
	struct wattr_snapshot *snapshot = module_take(WATTR_DUMP_BUDGETS);
	size_t left = 0;

	for (size_t i = 0; i < wattr_snapshot_budget_count(snapshot); i++)
		left += !tag || wattr_budget_info_tag(wattr_snapshot_budget(snapshot, i)) == tag;
	if (left)
		message("budgets that remain%s: %zu; see 'wattrctl budget list'",
			tag ? " on this tag" : "", left);
	wattr_snapshot_free(snapshot);
}

static int budget_clear(int argc, char **argv)
{
	static const struct option options[] = {
		{ "all", no_argument, NULL, 'a' },
		{ "uid", required_argument, NULL, 'u' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	uid_t uid = WATTR_ANY_OWNER;
	const char *text;
	bool all = false;
	int option, result;
	wattr_tag_t tag;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'a')
			all = true;
		else if (option == 'u')
			uid = label_parse_owner(optarg);
		else if (option == 'h')
			help();
		else
			die_option(option, argv, options);
	}
	text = parse_tag(argc, argv);
	if (all == !!text || (all && uid != WATTR_ANY_OWNER))
		die_usage("give either a tag, or --all alone");

	tag = all ? 0 : label_parse(text, NULL);
	result = all ? wattr_budget_clear_all() : wattr_budget_clear(tag, uid);
	if (result == -EPERM)
		die("only root can clear a budget that root or another user set; use sudo");
	if (result == -ESRCH && !all)
		die("there is no such budget on %s; see 'wattrctl budget list'", text);
	if (result < 0 && result != -ESRCH)
		die("cannot clear the budget: %s", module_explain(result));
	mention_what_is_left(tag);
	return EXIT_SUCCESS;
}

int command_budget(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(int argc, char **argv);
	} verbs[] = { { "set", budget_set }, { "clear", budget_clear }, { "list", budget_list } };
	struct suggestion nearest = { .word = argv[1] };

	if (argc < 2)
		die_usage("budget needs one of set, clear and list");
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		help();
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (!strcmp(argv[1], verbs[i].name))
			return verbs[i].run(argc - 1, argv + 1);
		suggest_consider(&nearest, verbs[i].name);
	}
	die_usage("'%s' is not one of set, clear and list%s", argv[1], suggest_hint(&nearest));
}
