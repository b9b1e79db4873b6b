// SPDX-License-Identifier: GPL-2.0-or-later
/* budget list. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc.h"
#include "budget.h"
#include "duration.h"
#include "label.h"
#include "listing.h"
#include "module.h"
#include "option.h"
#include "scope.h"

#define CPU WATTR_RESOURCE_CPU_NS
#define UNITS WATTR_RESOURCE_UNITS
/* Of one budget with --each, in a table that no option narrows. */
#define VALUES_SHOWN 10

static const struct field fields[] = {
	{ "cpus", "cpus", FIELD_REAL, true, "the limit in CPUs" },
	{ "cpus-used", "cpus_used", FIELD_REAL, true, "CPUs in use" },
	{ "cpu-burst", "cpu_burst_ns", FIELD_NS, false, "CPU time that may be saved up" },
	{ "cpu-debt", "cpu_debt_ns", FIELD_NS, true, "CPU time still to be repaid" },
	{ "units/s", "units_per_second", FIELD_COUNT, true, "the limit in cost units" },
	{ "units-used", "units_used_per_second", FIELD_REAL, true, "units in use, per second" },
	{ "units-burst", "units_burst", FIELD_COUNT, false, "units that may be saved up" },
	{ "units-debt", "units_debt", FIELD_COUNT, true, "units still to be repaid" },
	{ "delay/s", "delay_ns_per_second", FIELD_NS, true,
	  "sleep in each second, of all threads" },
	{ "delay", "delay_ns", FIELD_NS, true, "all the sleep since the budget was set" },
	{ "workers", "workers", FIELD_COUNT, true, "threads that have paced lately" },
	{ "mode", "mode", FIELD_TEXT, true,
	  "enforced or dry-run; unpaced or unmatched if it can have no effect" },
	{ "set-by", "set_by", FIELD_TEXT, true, "root or owner" },
	{ "covers", "uid", FIELD_OWNER, true, "whose threads it covers" },
	{ "tag", "tag", FIELD_TAG, false, "the tag's number, for a path" },
	{ "labels", "labels", FIELD_LABELS, true, "the path, or the labels that work must have" },
	{ "match", "match", FIELD_TEXT, true, "path, where, each, or one value of an each" },
	{ "each", "each", FIELD_TEXT, true, "the key whose every value has this budget" },
	{ "source", "source", FIELD_TEXT, true, "file, or runtime for 'budget set' or a program" },
	{ "refusals", "refusals", FIELD_COUNT, true, "requests refused since the budget was set" },
	{},
};

struct line {
	const struct budget_use *use;
	const struct budget_use *head; /* the use itself, or that of a value's budget */
	char *head_labels;
};

static const char *mode_of(const struct budget_use *use)
{
	if (wattr_budget_info_flags(use->budget) & WATTR_BUDGET_DRY_RUN)
		return "dry-run";
	if (use->is_misplaced)
		return "unmatched";
	return use->is_unpaced ? "unpaced" : "enforced";
}

static void list_use(struct listing *listing, const struct budget_use *use,
		     struct wattr_snapshot *names)
{
	const struct wattr_budget_info *budget = use->budget;
	const struct wattr_budget_scope *scope = wattr_budget_info_scope(budget);
	uint64_t cpu_rate = wattr_budget_info_rate(budget, CPU);
	uint64_t units_rate = wattr_budget_info_rate(budget, UNITS);
	unsigned int flags = wattr_budget_info_flags(budget);
	const struct cell cells[] = {
		{ .real = (double)cpu_rate / NS_PER_SECOND, .missing = !cpu_rate },
		{ .real = use->per_second[CPU] },
		{ .number = wattr_budget_info_burst(budget, CPU), .missing = !cpu_rate },
		{ .number = wattr_budget_info_debt(budget, CPU), .missing = !cpu_rate },
		{ .number = units_rate, .missing = !units_rate },
		{ .real = use->per_second[UNITS] },
		{ .number = wattr_budget_info_burst(budget, UNITS), .missing = !units_rate },
		{ .number = wattr_budget_info_debt(budget, UNITS), .missing = !units_rate },
		{ .number = use->delay_ns_per_second },
		{ .number = wattr_budget_info_delay_ns(budget) },
		{ .number = wattr_budget_info_workers(budget), .missing = scope->each },
		{ .text = mode_of(use) },
		{ .text = flags & WATTR_BUDGET_ADMIN ? "root" : "owner" },
		{ .number = wattr_budget_info_uid(budget) },
		{ .number = scope->tag, .missing = !scope->tag },
		{ .number = scope_add_names(scope, names) },
		{ .text = scope_kind(budget) },
		{ .text = scope_each_key(budget), .missing = !scope_each_key(budget) },
		{ .text = flags & WATTR_BUDGET_FROM_FILE ? "file" : "runtime" },
		{ .number = wattr_budget_info_refusals(budget) },
	};

	listing_add(listing, cells);
}

static bool is_in_debt(const struct budget_use *use)
{
	return wattr_budget_info_debt(use->budget, CPU) ||
	       wattr_budget_info_debt(use->budget, UNITS);
}

/* Budgets by their labels, and below each its values: those in debt, and then the busiest. */
static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	if (a->head != b->head)
		return strcmp(a->head_labels, b->head_labels) ?: (a->head < b->head ? -1 : 1);
	if (a->use == a->head || b->use == b->head)
		return (b->use == b->head) - (a->use == a->head);
	if (is_in_debt(a->use) != is_in_debt(b->use))
		return is_in_debt(a->use) ? -1 : 1;
	for (int i = 0; i < WATTR_NR_RESOURCES; i++)
		if (a->use->per_second[i] != b->use->per_second[i])
			return a->use->per_second[i] > b->use->per_second[i] ? -1 : 1;
	return (a->use > b->use) - (a->use < b->use);
}

/* The caller frees them, and their head_labels. */
static struct line *select_lines(const struct budget_sample *sample,
				 const struct budget_request *filter, size_t *count)
{
	struct line *lines = xcalloc(sample->count, sizeof(*lines));
	const struct budget_use *head = sample->uses;

	*count = 0;
	for (const struct budget_use *use = head; use < sample->uses + sample->count; use++) {
		wattr_tag_t tag;

		if (!(wattr_budget_info_flags(use->budget) & WATTR_BUDGET_VALUE))
			head = use;
		if (!budget_passes_filter(use->budget, filter, sample->snapshot))
			continue;
		tag = scope_add_names(wattr_budget_info_scope(head->budget), sample->snapshot);
		lines[(*count)++] = (struct line){ use, head, label_path(sample->snapshot, tag) };
	}
	qsort(lines, *count, sizeof(*lines), compare_lines);
	return lines;
}

static void list_sample(struct listing *listing, const struct budget_sample *sample,
			const struct budget_request *filter)
{
	bool is_narrowed = filter->each || filter->scope.nr_where;
	bool shows_all = is_narrowed || listing->view.format != FORMAT_TABLE;
	size_t count, values = 0, left_out = 0;
	struct line *lines = select_lines(sample, filter, &count);

	listing_begin(listing, sample->snapshot);
	for (size_t i = 0; i < count; i++) {
		values = lines[i].use == lines[i].head ? 0 : values + 1;
		if (shows_all || values <= VALUES_SHOWN)
			list_use(listing, lines[i].use, sample->snapshot);
		else
			left_out++;
		free(lines[i].head_labels);
	}
	listing_end(listing);
	if (left_out)
		message("%zu less busy values are left out; --each KEY shows them", left_out);
	free(lines);
}

/* Nobody is watching when the file is applied at the module's load, and fails. */
static void warn_if_file_is_not_applied(const struct budget_sample *sample)
{
	struct budget_file file = {};
	char *cause;

	if (!module_has_flag(sample->snapshot, WATTR_HOST_SEES_ALL) || access(BUDGET_FILE, R_OK))
		return;
	cause = budget_file_read(BUDGET_FILE, &file);
	if (cause)
		message("%s", cause);
	for (size_t i = 0; !cause && i < file.count; i++) {
		if (!budget_find(sample->snapshot, &file.requests[i], true)) {
			message(BUDGET_FILE
				":%d: this budget is not set; run 'sudo wattrctl budget apply'",
				file.requests[i].line);
			break;
		}
	}
	free(cause);
	budget_file_free(&file);
}

static _Noreturn void print_help(const struct listing *listing)
{
	fputs("Usage: wattrctl budget list [OPTION...]\n"
	      "\n"
	      "Shows each budget's limit, use, debt, delay and refusals.  One that was set with\n"
	      "--each has the sums of its values, and the busiest of them below it.\n"
	      "\n"
	      "      --where KEY=VALUE  only budgets and values with this label; may be repeated\n"
	      "      --each KEY         only budgets for each value of KEY, with all their values\n"
	      "  -i, --interval TIME    over which to measure the use (default: 1s)\n" OPTION_VIA_HELP,
	      stdout);
	listing_help(listing);
	exit(EXIT_SUCCESS);
}

int budget_list(int argc, char **argv)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'i' },
		{ "where", required_argument, NULL, 'w' },
		{ "each", required_argument, NULL, 'e' },
		{ "via", required_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		LISTING_OPTIONS,
		{},
	};
	struct listing listing = { "budgets", fields };
	int64_t interval_ns = NS_PER_SECOND;
	static struct budget_request filter;
	struct budget_sample sample;
	unsigned int via = 0;
	int option;

	while ((option = next_option(argc, argv, ":hi:o:", options)) != -1) {
		if (option == 'i')
			interval_ns = option_parse_interval(optarg);
		else if (option == 'w')
			budget_option_where(&filter, optarg);
		else if (option == 'e')
			budget_check_option("--each", budget_parse_each(optarg, &filter.each));
		else if (option == 'v')
			via = option_parse_via(optarg);
		else if (option == 'h')
			print_help(&listing);
		else
			listing_option(&listing, option, optarg);
	}
	option_refuse_arguments(argc, argv);

	sample = budget_sample_take(via, interval_ns);
	budget_find_misplaced(&sample);
	list_sample(&listing, &sample, &filter);
	module_warn_if_off(sample.snapshot);
	budget_warn_if_ineffective(&sample, NULL);
	warn_if_file_is_not_applied(&sample);
	budget_sample_free(&sample);
	budget_request_free(&filter);
	return EXIT_SUCCESS;
}
