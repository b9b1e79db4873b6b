// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that write the module's parameters: limits, on and off. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc.h"
#include "command.h"
#include "label.h"
#include "listing.h"
#include "module.h"
#include "number.h"
#include "option.h"
#include "suggest.h"

#define CHILDREN "max_children"
#define THRESHOLD "slow_call_us"
/* As the module has them. */
#define MIN_LIMIT 16
#define MAX_LIMIT (1 << 21)

static const struct limit {
	enum wattr_figure figure; /* whose key is the parameter's name */
	enum wattr_figure use;
} limits[] = {
	{ WATTR_FIGURE_MAX_ROWS, WATTR_FIGURE_ROWS },
	{ WATTR_FIGURE_MAX_OWNER_ROWS, WATTR_FIGURE_OWNER_ROWS },
	{ WATTR_FIGURE_MAX_OWNER_THREADS, WATTR_FIGURE_THREADS },
	{ WATTR_FIGURE_MAX_COMMANDS, WATTR_FIGURE_COMMANDS },
};

/* The parameters that are 0 or 1. */
static const struct toggle {
	const char *name;
	unsigned int host_flag;
} toggles[] = {
	{ "untagged", WATTR_HOST_UNTAGGED },
	{ "causes", WATTR_HOST_CAUSES },
};

static const struct field fields[] = {
	{ "name", "name", FIELD_TEXT, true, "the module's parameter" },
	{ "depth", "depth", FIELD_COUNT, true, "of the children, for " CHILDREN },
	{ "limit", "limit", FIELD_COUNT, true, "its value" },
	{ "used", "used", FIELD_COUNT, true, "rows of the host or the largest owner; all threads" },
	{},
};

static void write_parameter(const char *name, const char *value)
{
	int err = module_set_parameter(name, value);

	if (err == -ENOENT && access(MODULE_DIRECTORY, F_OK))
		die("%s", module_explain(-ENOENT));
	if (err == -ENOENT)
		die("%s: " MODULE_TOO_OLD, name);
	if (err == -EACCES || err == -EROFS)
		die("only the host's root can change the module's parameters; use sudo");
	if (err)
		die("the module refused %s=%s: %s", name, value, strerror(-err));
}

static bool is_number(const char *text, uint64_t least, uint64_t most)
{
	uint64_t number;

	/* The kernel would read a leading zero as octal. */
	return !number_parse_u64(text, &number) && number >= least && number <= most &&
	       (*text != '0' || !text[1]);
}

static void check_children(const char *list)
{
	char **words = NULL;
	size_t count = 0;
	bool good;

	view_split(&words, &count, list, CHILDREN);
	good = count <= WATTR_MAX_DEPTH && !strchr(list, ' ');
	for (size_t i = 0; i < count; i++) {
		good &= is_number(words[i], 0, MAX_LIMIT);
		free(words[i]);
	}
	free(words);
	if (!good)
		die_usage(CHILDREN " takes up to %d numbers, as in 1000,0,200, not '%s'",
			  WATTR_MAX_DEPTH, list);
}

/* Cuts @setting at its '=', so that the value follows the name's end. */
static void check_setting(char *setting)
{
	struct suggestion nearest = { .word = setting };
	char *value = strchr(setting, '=');

	if (!value)
		die_usage("write a limit as NAME=VALUE, not '%s'", setting);
	*value++ = '\0';
	if (!strcmp(setting, CHILDREN)) {
		check_children(value);
		return;
	}
	if (!strcmp(setting, THRESHOLD)) {
		if (!is_number(value, 0, UINT32_MAX))
			die_usage(THRESHOLD " takes microseconds, such as 100000, or 0; not '%s'",
				  value);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		const char *name = wattr_figure_describe(limits[i].figure)->key;

		suggest_consider(&nearest, name);
		if (strcmp(setting, name))
			continue;
		if (!is_number(value, MIN_LIMIT, MAX_LIMIT))
			die_usage("%s takes a number from %d to %d, not '%s'", name, MIN_LIMIT,
				  MAX_LIMIT, value);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(toggles); i++) {
		suggest_consider(&nearest, toggles[i].name);
		if (strcmp(setting, toggles[i].name))
			continue;
		if (strcmp(value, "0") && strcmp(value, "1"))
			die_usage("%s takes 0 or 1, not '%s'", setting, value);
		return;
	}
	suggest_consider(&nearest, CHILDREN);
	suggest_consider(&nearest, THRESHOLD);
	die_usage("there is no limit '%s'%s", setting, suggest_hint(&nearest));
}

static void list_children(struct listing *listing, const struct wattr_snapshot *snapshot)
{
	struct cell cells[] = {
		{ CHILDREN }, { .missing = true }, { .missing = true }, { .missing = true }
	};

	for (int depth = 1; depth <= WATTR_MAX_DEPTH; depth++) {
		if (!wattr_snapshot_max_children(snapshot, depth))
			continue;
		cells[1] = (struct cell){ .number = depth };
		cells[2] = (struct cell){ .number = wattr_snapshot_max_children(snapshot, depth) };
		listing_add(listing, cells);
	}
	if (cells[1].missing)
		listing_add(listing, cells);
}

static void print_losses(const struct wattr_snapshot *snapshot)
{
	char text[LABEL_SHORT_BYTES];

	puts("\nSince the module was loaded:");
	for (int i = 0; wattr_figure_describe(i); i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_LOSS)
			printf("  %s: %" PRIu64 "\n", wattr_figure_describe(i)->name,
			       wattr_snapshot_figure(snapshot, i));
	printf("  overflow: %s\n",
	       label_quantity(text, wattr_snapshot_figure(snapshot, WATTR_FIGURE_OVERFLOW_NS),
			      WATTR_UNIT_NS));
	printf("Rows take %s of kernel memory.\n",
	       label_quantity(text, wattr_snapshot_figure(snapshot, WATTR_FIGURE_KERNEL_BYTES),
			      WATTR_UNIT_BYTES));
}

static void print_toggles(const struct wattr_snapshot *snapshot)
{
	fputs("\nSwitches:", stdout);
	for (size_t i = 0; i < ARRAY_SIZE(toggles); i++)
		printf(" %s=%d", toggles[i].name, module_has_flag(snapshot, toggles[i].host_flag));
	putchar('\n');
}

static void list_row_limits(struct listing *listing, const struct wattr_snapshot *snapshot,
			    bool of_all_work)
{
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		unsigned int flags = wattr_figure_flags(limits[i].figure);
		const struct cell cells[] = {
			{ .text = wattr_figure_describe(limits[i].figure)->key },
			{ .missing = true },
			{ .number = wattr_snapshot_figure(snapshot, limits[i].figure) },
			{ .number = wattr_snapshot_figure(snapshot, limits[i].use) },
		};

		if (!!(flags & WATTR_FIGURE_IS_OF_ALL_WORK) == of_all_work)
			listing_add(listing, cells);
	}
}

static void list_threshold(struct listing *listing, const struct wattr_snapshot *snapshot)
{
	const struct cell cells[] = {
		{ .text = THRESHOLD },
		{ .missing = true },
		{ .number = wattr_snapshot_figure(snapshot, WATTR_FIGURE_SLOW_CALL_NS) / 1000 },
		{ .missing = true },
	};

	listing_add(listing, cells);
}

static void list_limits(struct listing *listing, unsigned int via)
{
	bool for_people = listing->view.format == FORMAT_TABLE && !listing->view.no_headings;
	struct wattr_snapshot *snapshot =
		module_take(WATTR_DUMP_ALL_WORK | WATTR_DUMP_SLOW_CALLS | via);

	listing_begin(listing, snapshot);
	list_row_limits(listing, snapshot, false);
	list_children(listing, snapshot);
	list_row_limits(listing, snapshot, true);
	list_threshold(listing, snapshot);
	listing_end(listing);
	if (for_people) {
		print_toggles(snapshot);
		print_losses(snapshot);
	}
	wattr_snapshot_free(snapshot);
}

static _Noreturn void print_help(const struct listing *listing)
{
	fputs("Usage: wattrctl limits [OPTION...]\n"
	      "       wattrctl limits NAME=VALUE...\n"
	      "\n"
	      "Shows the module's limits, or changes them until it is unloaded.  A reload keeps them.\n"
	      "\n"
	      "  max_rows=N             rows on the host\n"
	      "  max_owner_rows=N       rows of one user\n"
	      "  max_owner_threads=N    tagged threads of one user\n"
	      "  max_children=N,...     one parent's children at each depth, from 1; 0 is no limit\n"
	      "  max_commands=N         rows of untagged work on the host\n"
	      "  slow_call_us=N         keep the calls that take so long; 0 keeps none\n"
	      "  untagged=0|1           count untagged work, and divide all work by cgroup\n"
	      "  causes=0|1             count culprits, wakers, faults and I/O\n"
	      "\n" OPTION_VIA_HELP,
	      stdout);
	listing_help(listing);
	exit(EXIT_SUCCESS);
}

int command_limits(int argc, char **argv)
{
	struct listing listing = { "limits", fields };
	unsigned int via = listing_parse(&listing, argc, argv, print_help);

	if (optind == argc) {
		list_limits(&listing, via);
		return EXIT_SUCCESS;
	}
	view_free(&listing.view);
	/* A mistake in any of them changes none. */
	for (int i = optind; i < argc; i++)
		check_setting(argv[i]);
	for (int i = optind; i < argc; i++)
		write_parameter(argv[i], strchr(argv[i], '\0') + 1);
	return EXIT_SUCCESS;
}

int command_on_off(int argc, char **argv)
{
	if (option_wants_help(argc, argv))
		puts("Usage: wattrctl on\n"
		     "       wattrctl off\n"
		     "\n"
		     "Starts or stops all accounting and throttling.  While it is off, the module is\n"
		     "out of the scheduler's way, its rows can still be read, and applications run on.\n"
		     "\n"
		     "  -h, --help             show this help");
	else
		write_parameter("enabled", strcmp(argv[0], "on") ? "0" : "1");
	return EXIT_SUCCESS;
}
