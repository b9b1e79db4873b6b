// SPDX-License-Identifier: GPL-2.0-or-later
/* The module keeps only a budget's totals, so its current use needs two snapshots. */
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "budget.h"
#include "duration.h"
#include "label.h"
#include "listing.h"
#include "module.h"
#include "option.h"
#include "sleep.h"

#define CPU WATTR_RESOURCE_CPU_NS
#define UNITS WATTR_RESOURCE_UNITS
#define CHECK_NS (300 * NS_PER_MS)
/* Below this, a thread may just have woken up, and had no reason to call wattr_pace(). */
#define NOTABLE_CPUS 0.01

static const struct field fields[] = {
	{ "cpus", "cpus", FIELD_REAL, true, "the limit in CPUs" },
	{ "cpus-used", "cpus_used", FIELD_REAL, true, "CPUs in use" },
	{ "cpu-burst", "cpu_burst_ns", FIELD_NS, false, "CPU time that may be saved up" },
	{ "cpu-debt", "cpu_debt_ns", FIELD_NS, false, "CPU time still to be repaid" },
	{ "units/s", "units_per_second", FIELD_COUNT, true, "the limit in cost units" },
	{ "units-used", "units_used_per_second", FIELD_REAL, true, "units in use, per second" },
	{ "units-burst", "units_burst", FIELD_COUNT, false, "units that may be saved up" },
	{ "units-debt", "units_debt", FIELD_COUNT, false, "units still to be repaid" },
	{ "delay/s", "delay_ns_per_second", FIELD_NS, true,
	  "sleep in each second, of all threads" },
	{ "delay", "delay_ns", FIELD_NS, true, "all the sleep since the budget was set" },
	{ "workers", "workers", FIELD_COUNT, true, "threads that have paced lately" },
	{ "mode", "mode", FIELD_TEXT, true,
	  "enforced, dry-run, or unpaced if it can have no effect" },
	{ "set-by", "set_by", FIELD_TEXT, true, "root or owner" },
	{ "covers", "uid", FIELD_OWNER, true, "whose threads it covers" },
	{ "tag", "tag", FIELD_TAG, false, "the tag's number" },
	{ "labels", "labels", FIELD_LABELS, true, "the tag's path" },
	{},
};

struct use {
	const struct wattr_budget_info *budget;
	char *labels;
	double per_second[WATTR_NR_RESOURCES];
	uint64_t delay_ns_per_second;
	bool unpaced;
};

struct sample {
	struct wattr_snapshot *snapshot;
	struct use *uses;
	size_t count;
	int64_t interval_ns;
};

static const struct wattr_budget_info *find_same(const struct wattr_snapshot *snapshot,
						 const struct wattr_budget_info *budget)
{
	for (size_t i = 0; i < wattr_snapshot_budget_count(snapshot); i++) {
		const struct wattr_budget_info *other = wattr_snapshot_budget(snapshot, i);

		if (wattr_budget_info_tag(other) == wattr_budget_info_tag(budget) &&
		    wattr_budget_info_uid(other) == wattr_budget_info_uid(budget) &&
		    !((wattr_budget_info_flags(other) ^ wattr_budget_info_flags(budget)) &
		      WATTR_BUDGET_ADMIN))
			return other;
	}
	return NULL;
}

/* A total that fell belongs to a budget that was cleared and set anew. */
static uint64_t increase_since(uint64_t before, uint64_t after)
{
	return after < before ? after : after - before;
}

static void measure_use(struct use *use, const struct wattr_budget_info *old, double seconds)
{
	const struct wattr_budget_info *now = use->budget;

	for (int i = 0; i < WATTR_NR_RESOURCES; i++)
		use->per_second[i] = increase_since(old ? wattr_budget_info_used(old, i) : 0,
						    wattr_budget_info_used(now, i)) /
				     seconds;
	use->per_second[CPU] /= NS_PER_SECOND;
	use->delay_ns_per_second = increase_since(old ? wattr_budget_info_delay_ns(old) : 0,
						  wattr_budget_info_delay_ns(now)) /
				   seconds;
	use->unpaced = use->per_second[CPU] >= NOTABLE_CPUS && !wattr_budget_info_workers(now) &&
		       !increase_since(old ? wattr_budget_info_paces(old) : 0,
				       wattr_budget_info_paces(now));
}

static int compare_uses(const void *left, const void *right)
{
	const struct use *a = left, *b = right;

	return strcmp(a->labels, b->labels);
}

static struct sample take_sample(unsigned int via, int64_t interval_ns)
{
	struct wattr_snapshot *before = module_take(WATTR_DUMP_BUDGETS | via), *diff;
	struct sample sample = { .interval_ns = interval_ns };
	double seconds;

	if (wattr_snapshot_budget_count(before))
		sleep_for(interval_ns);
	sample.snapshot = module_take(WATTR_DUMP_BUDGETS | via);
	diff = module_diff(before, sample.snapshot);
	seconds = (wattr_snapshot_figure(diff, WATTR_FIGURE_ELAPSED_NS) + 1.0) / NS_PER_SECOND;

	sample.count = wattr_snapshot_budget_count(sample.snapshot);
	sample.uses = xcalloc(sample.count, sizeof(*sample.uses));
	for (size_t i = 0; i < sample.count; i++) {
		struct use *use = &sample.uses[i];

		use->budget = wattr_snapshot_budget(sample.snapshot, i);
		use->labels = label_path(sample.snapshot, wattr_budget_info_tag(use->budget));
		measure_use(use, find_same(before, use->budget), seconds);
	}
	qsort(sample.uses, sample.count, sizeof(*sample.uses), compare_uses);
	wattr_snapshot_free(diff);
	wattr_snapshot_free(before);
	return sample;
}

/* Warns of the unpaced budgets on @tag, or on any if it is 0, and frees the sample. */
static void finish_sample(struct sample *sample, wattr_tag_t tag)
{
	char interval[DURATION_BYTES];
	const char *last = "";

	module_warn_if_off(sample->snapshot);
	for (size_t i = 0; i < sample->count; i++) {
		const struct use *use = &sample->uses[i];

		if (!use->unpaced || (tag && tag != wattr_budget_info_tag(use->budget)) ||
		    !strcmp(last, use->labels))
			continue;
		message("%s uses %.2f CPUs, but nothing under it has paced in %s; a budget slows only a program that calls wattr_pace()",
			use->labels, use->per_second[CPU],
			duration_format(interval, sample->interval_ns));
		last = use->labels;
	}
	for (size_t i = 0; i < sample->count; i++)
		free(sample->uses[i].labels);
	free(sample->uses);
	wattr_snapshot_free(sample->snapshot);
}

void budget_check_pacing(wattr_tag_t tag)
{
	struct sample sample = take_sample(0, CHECK_NS);

	finish_sample(&sample, tag);
}

static void list_use(struct listing *listing, const struct use *use)
{
	const struct wattr_budget_info *budget = use->budget;
	uint64_t cpu_rate = wattr_budget_info_rate(budget, CPU);
	uint64_t units_rate = wattr_budget_info_rate(budget, UNITS);
	unsigned int flags = wattr_budget_info_flags(budget);
	const char *mode = use->unpaced ? "unpaced" : "enforced";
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
		{ .number = wattr_budget_info_workers(budget) },
		{ .text = flags & WATTR_BUDGET_DRY_RUN ? "dry-run" : mode },
		{ .text = flags & WATTR_BUDGET_ADMIN ? "root" : "owner" },
		{ .number = wattr_budget_info_uid(budget) },
		{ .number = wattr_budget_info_tag(budget) },
		{ .number = wattr_budget_info_tag(budget) },
	};

	listing_add(listing, cells);
}

static _Noreturn void print_help(const struct listing *listing)
{
	fputs("Usage: wattrctl budget list [OPTION...]\n"
	      "\n"
	      "Shows each budget's limit, current use and delay.\n"
	      "\n"
	      "  -i, --interval TIME    over which to measure the use (default: 1s)\n" OPTION_VIA_HELP,
	      stdout);
	listing_help(listing);
	exit(EXIT_SUCCESS);
}

int budget_list(int argc, char **argv)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'i' },
		{ "via", required_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		LISTING_OPTIONS,
		{},
	};
	struct listing listing = { "budgets", fields };
	int64_t interval_ns = NS_PER_SECOND;
	struct sample sample;
	unsigned int via = 0;
	int option;

	while ((option = getopt_long(argc, argv, ":hi:o:", options, NULL)) != -1) {
		if (option == 'i')
			interval_ns = option_parse_interval(optarg);
		else if (option == 'v')
			via = option_parse_via(optarg);
		else if (option == 'h')
			print_help(&listing);
		else if (!listing_option(&listing, option, optarg))
			die_option(option, argv, options);
	}
	option_refuse_arguments(argc, argv);

	sample = take_sample(via, interval_ns);
	listing_begin(&listing, sample.snapshot);
	for (size_t i = 0; i < sample.count; i++)
		list_use(&listing, &sample.uses[i]);
	listing_end(&listing);
	finish_sample(&sample, 0);
	return EXIT_SUCCESS;
}
