// SPDX-License-Identifier: GPL-2.0-or-later
/* budget apply: makes the module's budgets from a file those that the file has now. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>

#include "alloc.h"
#include "budget.h"
#include "duration.h"
#include "label.h"
#include "module.h"
#include "option.h"
#include "scope.h"
#include "text.h"

static _Noreturn void print_help(void)
{
	puts("Usage: wattrctl budget apply [--check] [FILE]\n"
	     "\n"
	     "Sets the budgets in FILE (default: " BUDGET_FILE "), and clears those that\n"
	     "came from a file and are not in this one.  If FILE has a mistake, nothing changes.\n"
	     "\n"
	     "      --check  change nothing, and print each budget as the arguments of 'budget set'\n"
	     "  -h, --help   show this help");
	exit(EXIT_SUCCESS);
}

static void print_request(const struct budget_request *request)
{
	const struct wattr_budget_options *terms = &request->terms;
	char *scope =
		request->path ? scope_quote(request->path) : scope_arguments(&request->scope, NULL);
	char *safe = text_terminal(scope), burst[DURATION_BYTES];

	fputs(safe, stdout);
	if (terms->cpus)
		printf(" --cpus %.15g", terms->cpus);
	if (terms->cpu_burst_ns)
		printf(" --cpu-burst %s", duration_format(burst, terms->cpu_burst_ns));
	if (terms->units_per_second)
		printf(" --units-per-second %ju", (uintmax_t)terms->units_per_second);
	if (terms->units_burst)
		printf(" --units-burst %ju", (uintmax_t)terms->units_burst);
	if (terms->uid != WATTR_ANY_OWNER)
		printf(" --uid %u", terms->uid);
	puts(terms->dry_run ? " --dry-run" : "");
	free(safe);
	free(scope);
}

/* Puts a budget back as it is in @before. */
static void undo_request(const struct budget_request *request, const struct wattr_snapshot *before)
{
	const struct wattr_budget_info *old = budget_find(before, request, true);
	struct wattr_budget_options terms = request->terms;

	if (!old) {
		wattr_budget_clear_on(&request->scope, terms.uid, WATTR_BUDGET_FROM_FILE);
		return;
	}
	terms.cpus = (double)wattr_budget_info_rate(old, WATTR_RESOURCE_CPU_NS) / NS_PER_SECOND;
	terms.cpu_burst_ns = wattr_budget_info_burst(old, WATTR_RESOURCE_CPU_NS);
	terms.units_per_second = wattr_budget_info_rate(old, WATTR_RESOURCE_UNITS);
	terms.units_burst = wattr_budget_info_burst(old, WATTR_RESOURCE_UNITS);
	terms.dry_run = wattr_budget_info_flags(old) & WATTR_BUDGET_DRY_RUN;
	wattr_budget_set_on(&request->scope, &terms,
			    wattr_budget_info_flags(old) & WATTR_BUDGET_FROM_FILE);
}

/* Sets all or none.  Returns a cause. */
static char *set_budgets(const struct budget_file *file, const char *path,
			 const struct wattr_snapshot *before)
{
	for (size_t done = 0; done < file->count; done++) {
		int err = budget_request_set(&file->requests[done], WATTR_BUDGET_FROM_FILE);

		if (!err)
			continue;
		for (size_t i = 0; i < done; i++)
			undo_request(&file->requests[i], before);
		return xasprintf("%s:%d: %s", path, file->requests[done].line, budget_explain(err));
	}
	return NULL;
}

static bool is_dropped_from_file(const struct wattr_budget_info *budget,
				 const struct budget_file *file)
{
	const unsigned int from_file = WATTR_BUDGET_FROM_FILE | WATTR_BUDGET_ADMIN;

	if ((wattr_budget_info_flags(budget) & (from_file | WATTR_BUDGET_VALUE)) != from_file)
		return false;
	for (size_t i = 0; i < file->count; i++)
		if (file->requests[i].terms.uid == wattr_budget_info_uid(budget) &&
		    scope_is_same(&file->requests[i].scope, wattr_budget_info_scope(budget)))
			return false;
	return true;
}

static void clear_dropped_budgets(const struct budget_file *file,
				  const struct wattr_snapshot *before)
{
	const struct wattr_budget_info *budget;
	size_t cleared = 0;

	for (size_t i = 0; (budget = scope_budget_at(before, i)); i++) {
		int result;

		if (!is_dropped_from_file(budget, file))
			continue;
		result = wattr_budget_clear_on(wattr_budget_info_scope(budget),
					       wattr_budget_info_uid(budget),
					       WATTR_BUDGET_FROM_FILE);
		if (result < 0 && result != -ESRCH)
			die("cannot clear a budget that the file no longer has: %s",
			    budget_explain(result));
		cleared += result > 0;
	}
	if (cleared)
		message("budgets cleared, since the file no longer has them: %zu", cleared);
}

static void report_cut_bursts(const struct budget_file *file, const char *path)
{
	struct wattr_snapshot *after = module_take(WATTR_DUMP_BUDGETS);

	module_warn_if_off(after);
	for (size_t i = 0; i < file->count; i++) {
		const struct budget_request *request = &file->requests[i];
		char *place;

		if (!request->terms.cpu_burst_ns && !request->terms.units_burst)
			continue;
		place = xasprintf("%s:%d: ", path, request->line);
		budget_warn_if_burst_was_cut(request, budget_find(after, request, true), place);
		free(place);
	}
	wattr_snapshot_free(after);
}

/* The new budgets are set before the old ones go, so that no work is ever without one. */
static char *apply_file(const struct budget_file *file, const char *path)
{
	struct wattr_snapshot *before = module_take(WATTR_DUMP_BUDGETS);
	char *cause;

	if (budget_caller_is_admin())
		cause = set_budgets(file, path, before);
	else
		cause = xstrdup("only root can apply a file of budgets; use sudo");
	if (!cause) {
		clear_dropped_budgets(file, before);
		report_cut_bursts(file, path);
	}
	wattr_snapshot_free(before);
	return cause;
}

int budget_apply(int argc, char **argv)
{
	static const struct option options[] = {
		{ "check", no_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	static struct budget_file file;
	const char *path = BUDGET_FILE;
	bool only_check = false;
	char *cause;
	int option;

	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		if (option == 'c')
			only_check = true;
		else if (option == 'h')
			print_help();
	}
	if (optind < argc)
		path = argv[optind++];
	option_refuse_arguments(argc, argv);

	cause = budget_file_read(path, &file);
	for (size_t i = 0; !cause && only_check && i < file.count; i++)
		print_request(&file.requests[i]);
	if (!cause && !only_check)
		cause = apply_file(&file, path);
	budget_file_free(&file);
	if (!cause)
		return EXIT_SUCCESS;
	message("%s%s", cause, only_check ? "" : " (no budget was changed)");
	free(cause);
	return EXIT_FAILURE;
}
