// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <getopt.h>
#include <grp.h>
#include <inttypes.h>
#include <math.h>
#include <mntent.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "command.h"
#include "database.h"
#include "sign-in.h"
#include "duration.h"
#include "label.h"
#include "meters.h"
#include "module.h"
#include "option.h"
#include "text.h"
#include "timestamp.h"

#define BURN_NS NS_PER_SECOND
#define TURN_NS (2 * NS_PER_MS)
#define MAX_ERROR_PERCENT 1.0
/* A hypervisor that stalls us between the clock and the tag spoils one try. */
#define TRIES 3
#define REMEDY_INDENT 16
#define METER_READING_US 250000
#define METER_TRIES 8

enum verdict {
	GOOD,
	NOTE,
	WRONG,
};

static bool anything_wrong;

static PRINTF_LIKE(3, 4) void print_finding(enum verdict verdict, const char *subject,
					    const char *format, ...)
{
	static const char *const words[] = { "ok", "note", "FAIL" };
	static const char *const colours[] = { "\033[32m", "\033[33m", "\033[1;31m" };
	bool colour = isatty(STDOUT_FILENO) && option_may_use_colour();
	va_list arguments;

	printf("%s%-5s%s %-9s ", colour ? colours[verdict] : "", words[verdict],
	       colour ? "\033[0m" : "", subject);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	fflush(stdout);
	anything_wrong |= verdict == WRONG;
}

static void print_remedy(const char *text)
{
	printf("%*s%s\n", REMEDY_INDENT, "", text);
}

static void describe_access(const struct stat *node)
{
	const struct group *group = getgrgid(node->st_gid);

	if (node->st_mode & 0004) {
		print_finding(GOOD, "device", WATTR_DEVICE_PATH " is open to every user");
	} else if (node->st_mode & 0040 && node->st_gid && group) {
		print_finding(GOOD, "device", WATTR_DEVICE_PATH " is open to the group %s",
			      group->gr_name);
		printf("%*sto let a server tag, run 'sudo usermod -aG %s USER' and restart it\n",
		       REMEDY_INDENT, "", group->gr_name);
	} else {
		print_finding(NOTE, "device",
			      WATTR_DEVICE_PATH " has mode %04o, so other users cannot tag",
			      node->st_mode & ACCESSPERMS);
		print_remedy(
			"install wattr's udev rule, and add each server's user to the group wattr");
	}
}

static bool check_device(void)
{
	struct wattr_snapshot *snapshot;
	int err = wattr_snapshot_take(0, &snapshot);
	struct stat node;

	if (!err) {
		wattr_snapshot_free(snapshot);
		err = stat(WATTR_DEVICE_PATH, &node) ? -errno : 0;
	}
	if (err) {
		print_finding(WRONG, "device", "%s", module_explain(err));
		return false;
	}
	describe_access(&node);
	return true;
}

/* Returns the host's figures by whichever channel works, or NULL. */
static struct wattr_snapshot *check_module(unsigned int *via)
{
	struct wattr_snapshot *host;
	int netlink_err = wattr_snapshot_take(WATTR_DUMP_ALL_WORK | WATTR_VIA_NETLINK, &host);
	int err = netlink_err ? wattr_snapshot_take(WATTR_DUMP_ALL_WORK, &host) : 0;
	uint64_t version;

	if (err) {
		print_finding(WRONG, "module", "%s", module_explain(err));
		return NULL;
	}
	*via = netlink_err ? 0 : WATTR_VIA_NETLINK;
	if (module_has_flag(host, WATTR_HOST_ENABLED))
		print_finding(GOOD, "module", "loaded and switched on");
	else
		print_finding(WRONG, "module", "%s", module_explain(-ESHUTDOWN));

	version = wattr_snapshot_figure(host, WATTR_FIGURE_ABI_VERSION);
	print_finding(version < WATTR_ABI_VERSION ? WRONG : GOOD, "abi",
		      "the module has version %" PRIu64 ", and wattrctl %d", version,
		      WATTR_ABI_VERSION);
	if (version < WATTR_ABI_VERSION)
		print_remedy("stop what uses the module, and load the one that came with wattrctl");

	if (netlink_err == -EPERM) {
		print_finding(NOTE, "netlink",
			      "outside the host's pid namespace, it needs CAP_PERFMON");
		print_remedy("wattrctl uses the device, and works all the same");
	} else if (netlink_err) {
		print_finding(NOTE, "netlink", "the family does not answer here");
		print_remedy("run wattrd in the host's network namespace");
	} else {
		print_finding(GOOD, "netlink", "the family answers");
	}
	return host;
}

static void check_journal(const struct wattr_snapshot *host)
{
	if (module_has_flag(host, WATTR_HOST_STAMPS)) {
		print_finding(GOOD, "journal", "usable: a tag change makes no system call");
		return;
	}
	print_finding(NOTE, "journal",
		      "not usable: times are exact, but each tag change is a system call");
	print_remedy(
		"the kernel distrusts the CPU's counter; see 'dmesg | grep -i -e tsc -e clocksource'");
}

static bool is_mounted(const char *type)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	bool found = false;

	if (!mounts)
		return false;
	while (!found && (mount = getmntent(mounts)))
		found = !strcmp(mount->mnt_type, type);
	endmntent(mounts);
	return found;
}

static void check_whole_host(const struct wattr_snapshot *host)
{
	const char *lack = module_explain_lack(host, WATTR_HOST_UNTAGGED);

	if (lack) {
		print_finding(NOTE, "cgroups", "%s", lack);
	} else if (is_mounted("cgroup2")) {
		print_finding(GOOD, "cgroups", "rows go by cgroup, unit, container and command");
	} else {
		print_finding(NOTE, "cgroups", "%s, so untagged rows go by command alone",
			      is_mounted("cgroup") ? "only cgroup v1 is mounted" :
						     "cgroup v2 is not mounted");
		print_remedy(
			"for units and containers, boot with systemd.unified_cgroup_hierarchy=1");
	}
	if (!module_knows_all_work(host))
		return;
	lack = module_explain_lack(host, WATTR_HOST_CAUSES);
	if (lack)
		print_finding(NOTE, "causes", "%s", lack);
	else
		print_finding(GOOD, "causes", "culprits, wakers, faults and I/O are counted");
}

/* Alternates between two tags, and adds up each one's time by the thread's CPU clock. */
static void burn_under_two_tags(const wattr_tag_t tags[2], int64_t expected_ns[2])
{
	int64_t last_ns = timestamp_now(CLOCK_THREAD_CPUTIME_ID);

	for (int turn = 0; expected_ns[0] + expected_ns[1] < BURN_NS; turn ^= 1) {
		int64_t now_ns;

		wattr_tag_set(tags[turn]);
		do
			now_ns = timestamp_now(CLOCK_THREAD_CPUTIME_ID);
		while (now_ns - last_ns < TURN_NS << turn);
		expected_ns[turn] += now_ns - last_ns;
		last_ns = now_ns;
	}
	wattr_tag_set(0);
}

static double error_percent(const struct wattr_snapshot *diff, wattr_tag_t tag, int64_t expected_ns)
{
	int64_t charged_ns = 0;

	for (size_t i = 0; i < wattr_snapshot_row_count(diff); i++) {
		const struct wattr_row *row = wattr_snapshot_row(diff, i);

		if (wattr_row_tag(row) == tag)
			charged_ns += wattr_row_counter(row, WATTR_CPU_NS);
	}
	return 100.0 * llabs(charged_ns - expected_ns) / expected_ns;
}

static double measure_error_percent(void)
{
	wattr_tag_t job = wattr_tag_child(0, "job", "wattrctl-doctor"), tags[2];
	struct wattr_snapshot *before, *after, *diff;
	int64_t expected_ns[2] = {};
	double worst;

	before = module_take(WATTR_DUMP_ROWS);
	for (int i = 0; i < 2; i++) {
		char part[LABEL_SHORT_BYTES];

		snprintf(part, sizeof(part), "%d.%d", getpid(), i);
		tags[i] = wattr_tag_child(job, "part", part);
	}
	burn_under_two_tags(tags, expected_ns);
	after = module_take(WATTR_DUMP_ROWS);
	diff = module_diff(before, after);
	worst = fmax(error_percent(diff, tags[0], expected_ns[0]),
		     error_percent(diff, tags[1], expected_ns[1]));
	wattr_snapshot_free(diff);
	wattr_snapshot_free(after);
	wattr_snapshot_free(before);
	return worst;
}

static void check_accuracy(void)
{
	double error = INFINITY;
	int err = wattr_attach();

	if (err) {
		print_finding(WRONG, "accuracy", "cannot tag a thread: %s", module_explain(err));
		return;
	}
	for (int try = 0; try < TRIES && error > MAX_ERROR_PERCENT; try++)
		error = measure_error_percent();
	print_finding(error > MAX_ERROR_PERCENT ? WRONG : GOOD, "accuracy",
		      "two tags differ from the thread's clock by %.3f %% over one second", error);
	if (error > MAX_ERROR_PERCENT)
		print_remedy(
			"if no limit is being hit, this is a bug: report it with 'uname -a' and this output");
}

static bool check_rows(const struct wattr_snapshot *host, enum wattr_figure use,
		       enum wattr_figure figure)
{
	uint64_t used = wattr_snapshot_figure(host, use),
		 limit = wattr_snapshot_figure(host, figure);
	const char *name = wattr_figure_describe(figure)->key;
	bool evicted = wattr_snapshot_figure(host, WATTR_FIGURE_EVICTIONS);
	char text[128];

	/* Eviction frees rows in batches, so a table that is full is seldom at its limit. */
	if (used < limit - limit / 8)
		return false;
	print_finding(evicted ? WRONG : NOTE, "limits",
		      "%" PRIu64 " rows are in use, and %s is %" PRIu64, used, name, limit);
	snprintf(text, sizeof(text), "for more detail, run 'sudo wattrctl limits %s=%" PRIu64 "'",
		 name, 2 * limit);
	print_remedy(text);
	return true;
}

static void check_limits(const struct wattr_snapshot *before, const struct wattr_snapshot *after)
{
	static const struct {
		enum wattr_figure figure;
		const char *remedy;
	} losses[] = {
		{ WATTR_FIGURE_EVICTIONS,
		  "totals stay exact; find the flood with 'wattrctl snapshot --tree --top 3', or raise 'wattrctl limits'" },
		{ WATTR_FIGURE_REFUSED_LABELS,
		  "an application gave a bad key, a value past 256 bytes or a 17th level; its time stays with the parent" },
		{ WATTR_FIGURE_REFUSED_THREADS,
		  "raise max_owner_threads with 'sudo wattrctl limits'" },
		{ WATTR_FIGURE_MISSED_FORKS,
		  "free some memory, or raise max_owner_threads with 'sudo wattrctl limits'" },
		{ WATTR_FIGURE_OVERFLOW_NS,
		  "a CPU met more tags than its table holds; use fewer distinct tags" },
	};
	bool any = check_rows(after, WATTR_FIGURE_ROWS, WATTR_FIGURE_MAX_ROWS);

	any |= check_rows(after, WATTR_FIGURE_OWNER_ROWS, WATTR_FIGURE_MAX_OWNER_ROWS);
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
		const struct wattr_quantity *quantity = wattr_figure_describe(losses[i].figure);
		uint64_t total = wattr_snapshot_figure(after, losses[i].figure);
		bool rising = total > wattr_snapshot_figure(before, losses[i].figure);
		char text[LABEL_SHORT_BYTES];

		if (!total)
			continue;
		print_finding(rising ? WRONG : NOTE, "limits", "%s: %s, %s", quantity->name,
			      label_quantity(text, total, quantity->unit),
			      rising ? "and rising" : "but none just now");
		print_remedy(losses[i].remedy);
		any = true;
	}
	if (wattr_snapshot_figure(after, WATTR_FIGURE_COMMAND_EVICTIONS)) {
		print_finding(NOTE, "limits", "commands and removed cgroups evicted: %" PRIu64,
			      wattr_snapshot_figure(after, WATTR_FIGURE_COMMAND_EVICTIONS));
		print_remedy(
			"totals stay exact; for more detail, raise max_commands with 'sudo wattrctl limits'");
		any = true;
	}
	if (!any)
		print_finding(GOOD, "limits", "none has been hit");
}

/* Meters are named by drivers and firmware, whose text may hold anything. */
static void print_meter_line(const char *text)
{
	char *safe = text_terminal(text);

	print_remedy(safe);
	free(safe);
}

/* Energy is optional, so nothing here fails the host. */
static void check_meters(const char *sysfs)
{
	struct meters *meters = meters_open(sysfs, timestamp_now(METERS_CLOCK));
	const char *problem = meters_missing(meters);
	struct energy energy = { 0 };

	for (int try = 0; meters->count && try < METER_TRIES; try++) {
		usleep(METER_READING_US);
		problem = meters_read(meters, timestamp_now(METERS_CLOCK), &energy);
		if (!meters->catching_up)
			break;
	}
	if (problem) {
		print_finding(NOTE, "power", "no reading");
		print_meter_line(problem);
	} else {
		print_finding(GOOD, "power", "%.1f W", energy_watts(energy));
	}
	for (size_t i = 0; i < meters->count; i++) {
		char *text = meters_explain(meters, &meters->all[i]);

		print_meter_line(text);
		free(text);
	}
	meters_close(meters);
}

/* Returns where sysfs is, or NULL after printing the help. */
/* Only root and the group wattrd can tell, and only while wattrd runs. */
static void check_page(const char *history_path)
{
	char *link = sign_in_read_link(history_path);

	if (link && sign_in_link_has_key(link)) {
		print_finding(GOOD, "page", "private; 'wattrctl page' prints the link to it");
	} else if (link) {
		print_finding(NOTE, "page",
			      "wattrd shows every user's labels to whoever can connect");
		print_remedy(
			"set 'page = private' under [http] in /etc/wattr/wattrd.conf, and restart it");
	}
	free(link);
}

static const char *parse_options(int argc, char **argv)
{
	static const struct option options[] = { { "sysfs", required_argument, NULL, 's' },
						 { "help", no_argument, NULL, 'h' },
						 {} };
	const char *sysfs = "/sys";
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) == 's')
		sysfs = optarg;
	if (option == 'h') {
		puts("Usage: wattrctl doctor [--sysfs DIRECTORY]\n"
		     "\n"
		     "Checks the power meters, the module, the device, the limits and, by using one CPU\n"
		     "for a second, the accuracy.  Exits with status 1 if a line says FAIL.\n"
		     "\n"
		     "      --sysfs DIRECTORY  where to look for power meters; default /sys\n"
		     "  -h, --help             show this help");
		return NULL;
	}
	if (option != -1)
		die_option(option, argv, options);
	option_refuse_arguments(argc, argv);
	return sysfs;
}

int command_doctor(int argc, char **argv)
{
	const char *sysfs = parse_options(argc, argv);
	struct wattr_snapshot *before, *after;
	unsigned int via;
	bool can_tag;

	if (!sysfs)
		return EXIT_SUCCESS;
	/* First, since wattr-power needs no module. */
	check_meters(sysfs);
	check_page(HISTORY_PATH);
	before = check_module(&via);
	if (!before)
		return EXIT_FAILURE;
	can_tag = check_device() && module_has_flag(before, WATTR_HOST_ENABLED);
	check_journal(before);
	if (module_has_flag(before, WATTR_HOST_ENABLED))
		check_whole_host(before);
	if (can_tag)
		check_accuracy();
	after = module_take(WATTR_DUMP_ALL_WORK | via);
	check_limits(before, after);
	wattr_snapshot_free(after);
	wattr_snapshot_free(before);
	return anything_wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
