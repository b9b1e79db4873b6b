// SPDX-License-Identifier: GPL-2.0-or-later
/* The options of budget set, clear and forgive. */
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
#include "option.h"
#include "scope.h"
#include "suggest.h"

/* For how long "budget set" watches whether anything paces. */
#define WATCH_NS (300 * NS_PER_MS)

/* clang-format off */
#define SCOPE_OPTIONS \
	{ "where", required_argument, NULL, 'w' }, \
	{ "each", required_argument, NULL, 'e' }, \
	{ "uid", required_argument, NULL, 'u' }, \
	{ "help", no_argument, NULL, 'h' }
/* clang-format on */

static _Noreturn void print_help(void)
{
	puts("Usage: wattrctl budget set [--where KEY=VALUE]... [--each KEY] [OPTION...]\n"
	     "       wattrctl budget set TAG [OPTION...]\n"
	     "       wattrctl budget clear [--where KEY=VALUE]... [--each KEY] [--uid USER]\n"
	     "       wattrctl budget clear TAG [--uid USER]\n"
	     "       wattrctl budget clear --all\n"
	     "       wattrctl budget forgive [--where KEY=VALUE]... [--each KEY] [--uid USER]\n"
	     "       wattrctl budget forgive TAG [--uid USER]\n"
	     "       wattrctl budget list [OPTION...]\n"
	     "       wattrctl budget apply [FILE]\n"
	     "\n"
	     "A budget limits all work that has some labels, or all at or below the path TAG.\n"
	     "Threads sleep for it only where the application calls wattr_pace().  Setting one\n"
	     "again replaces all its terms.  To keep one, put it in " BUDGET_FILE ".\n"
	     "'forgive' writes off the debt of all that 'list' shows for the same labels.\n"
	     "\n"
	     "      --where KEY=VALUE     work with this label, at any depth; may be repeated\n"
	     "      --each KEY            give every value of KEY a budget of its own\n"
	     "      --cpus N              the rate in CPUs, such as 0.5\n"
	     "      --cpu-burst TIME      CPU time that may be saved up (default: 100ms of the rate)\n"
	     "      --units-per-second N  the rate in the application's cost units\n"
	     "      --units-burst N       units that may be saved up (default: 100ms of the rate)\n"
	     "      --uid USER            only this user's threads; root's default is everyone's\n"
	     "      --dry-run             only count the delay, and let nobody sleep\n"
	     "      --all                 clear every budget that you may\n"
	     "  -h, --help                show this help; 'list' and 'apply' have their own");
	exit(EXIT_SUCCESS);
}

/* Reads the options and the tag.  Returns whether --all was among them. */
static bool parse_request(struct budget_request *request, int argc, char **argv,
			  const struct option *options)
{
	struct wattr_budget_options *terms = &request->terms;
	const char *labels[WATTR_MAX_DEPTH];
	size_t nr_labels = 0;
	bool all = false;
	int option;

	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		switch (option) {
		case 'w':
			if (nr_labels == ARRAY_SIZE(labels))
				die_usage("a budget has at most %d labels", WATTR_MAX_DEPTH);
			labels[nr_labels++] = optarg;
			break;
		case 'e':
			budget_check_option("--each", budget_parse_each(optarg, &request->each));
			break;
		case 'c':
			budget_check_option("--cpus", budget_parse_cpus(optarg, &terms->cpus));
			break;
		case 'C':
			budget_check_option("--cpu-burst",
					    budget_parse_burst(optarg, &terms->cpu_burst_ns));
			break;
		case 'r':
			budget_check_option("--units-per-second",
					    budget_parse_units(optarg, &terms->units_per_second));
			break;
		case 'R':
			budget_check_option("--units-burst",
					    budget_parse_units(optarg, &terms->units_burst));
			break;
		case 'u':
			terms->uid = label_parse_owner(optarg);
			break;
		case 'n':
			request->dry_run = true;
			break;
		case 'a':
			all = true;
			break;
		case 'h':
			print_help();
		}
	}
	/* After the rate, which goes into the advice for a key that is refused. */
	for (size_t i = 0; i < nr_labels; i++)
		budget_option_where(request, labels[i]);
	if (optind < argc)
		budget_check_option("", budget_parse_path(argv[optind++], &request->path));
	option_refuse_arguments(argc, argv);
	return all;
}

/* Catches --where tenant=acme,user=bob, which is a budget on the tenant "acme,user=bob". */
static void warn_if_value_is_a_path(const struct wattr_budget_label *label)
{
	const char *comma = strchr(label->value, ',');

	if (comma && strchr(comma, '='))
		message("this budget is for the %s '%s'; for several labels, give --where once for each",
			label->key, label->value);
}

static void advise_on_new_budget(const struct budget_request *request)
{
	struct budget_sample sample = budget_sample_take(0, WATCH_NS);

	module_warn_if_off(sample.snapshot);
	budget_warn_if_burst_was_cut(
		request, budget_find(sample.snapshot, request, budget_caller_is_admin()), "");
	if (request->scope.tag)
		budget_warn_if_path_is_unused(sample.snapshot, request->scope.tag);
	for (size_t i = 0; i < request->scope.nr_where; i++)
		warn_if_value_is_a_path(&request->scope.where[i]);
	budget_warn_if_ineffective(&sample, &request->scope);
	budget_sample_free(&sample);
}

static int budget_set(int argc, char **argv)
{
	static const struct option options[] = {
		{ "cpus", required_argument, NULL, 'c' },
		{ "cpu-burst", required_argument, NULL, 'C' },
		{ "units-per-second", required_argument, NULL, 'r' },
		{ "units-burst", required_argument, NULL, 'R' },
		{ "dry-run", no_argument, NULL, 'n' },
		SCOPE_OPTIONS,
		{},
	};
	static struct budget_request request;
	int err;

	request = BUDGET_REQUEST();
	parse_request(&request, argc, argv, options);
	budget_check_option("", budget_finish_terms(&request, "--"));
	budget_check_option("", budget_finish_scope(&request, "--"));
	err = budget_request_set(&request, 0);
	if (err)
		die("cannot set the budget: %s", budget_explain(err));
	advise_on_new_budget(&request);
	budget_request_free(&request);
	return EXIT_SUCCESS;
}

/* Clearing one's own budget does not free work that root's covers too.  @scope may be NULL. */
static void mention_what_is_left(const struct wattr_budget_scope *scope)
{
	struct wattr_snapshot *snapshot = module_take(WATTR_DUMP_BUDGETS);
	const struct wattr_budget_info *budget;
	size_t left = 0;

	for (size_t i = 0; (budget = scope_budget_at(snapshot, i)); i++)
		if (!(wattr_budget_info_flags(budget) & WATTR_BUDGET_VALUE))
			left += !scope || scope_is_same(wattr_budget_info_scope(budget), scope);
	if (left)
		message("budgets that remain%s: %zu; see 'wattrctl budget list'",
			scope ? " on this work" : "", left);
	wattr_snapshot_free(snapshot);
}

static int budget_clear(int argc, char **argv)
{
	static const struct option options[] = {
		{ "all", no_argument, NULL, 'a' },
		SCOPE_OPTIONS,
		{},
	};
	static struct budget_request request;
	bool all, has_scope;
	int result;

	request = BUDGET_REQUEST();
	all = parse_request(&request, argc, argv, options);
	has_scope = request.path || request.each || request.scope.nr_where;
	if (all == has_scope || (all && request.terms.uid != WATTR_ANY_OWNER))
		die_usage(
			"give either the budget's --where and --each, or its tag, or --all alone");

	if (all) {
		result = wattr_budget_clear_all();
	} else {
		budget_check_option("", budget_finish_scope(&request, "--"));
		result = wattr_budget_clear_on(&request.scope, request.terms.uid, 0);
	}
	if (result == -EPERM)
		die("only root can clear a budget that root or another user set; use sudo");
	if (result == -ESRCH && !all)
		die("there is no such budget on %s; see 'wattrctl budget list'",
		    request.path ?: "these labels");
	if (result < 0 && result != -ESRCH)
		die("cannot clear the budget: %s", budget_explain(result));
	mention_what_is_left(all ? NULL : &request.scope);
	budget_request_free(&request);
	return EXIT_SUCCESS;
}

static int budget_forgive(int argc, char **argv)
{
	static const struct option options[] = { SCOPE_OPTIONS, {} };
	static struct budget_request request;
	int status;

	request = BUDGET_REQUEST();
	parse_request(&request, argc, argv, options);
	budget_check_option("", budget_finish_scope(&request, "--"));
	status = budget_forgive_matching(&request);
	budget_request_free(&request);
	return status;
}

int command_budget(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(int argc, char **argv);
	} verbs[] = {
		{ "set", budget_set },	 { "clear", budget_clear }, { "forgive", budget_forgive },
		{ "list", budget_list }, { "apply", budget_apply },
	};
	struct suggestion nearest = { .word = argv[1] };

	if (argc < 2)
		die_usage("budget needs one of set, clear, forgive, list and apply");
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		print_help();
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (!strcmp(argv[1], verbs[i].name))
			return verbs[i].run(argc - 1, argv + 1);
		suggest_consider(&nearest, verbs[i].name);
	}
	die_usage("'%s' is not one of set, clear, forgive, list and apply%s", argv[1],
		  suggest_hint(&nearest));
}
