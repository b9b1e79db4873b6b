// SPDX-License-Identifier: GPL-2.0-or-later
#include "module.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "duration.h"
#include "message.h"
#include "timestamp.h"

#define MIN_INTERVAL_NS (10 * NS_PER_MS)
#define MAX_INTERVAL_NS (365 * NS_PER_DAY)

const char *module_explain(int err)
{
	switch (-err) {
	case ENOENT:
		if (access(MODULE_DIRECTORY, F_OK))
			return "the wattr module is not loaded; run 'sudo modprobe wattr'";
		return "the wattr module is loaded, but out of reach from here; give this container " WATTR_DEVICE_PATH;
	case EACCES:
		return "no permission to open " WATTR_DEVICE_PATH
		       "; use sudo, or run 'sudo usermod -aG wattr USER' and log in again";
	case ESHUTDOWN:
		return "accounting is switched off; run 'sudo wattrctl on'";
	case EDQUOT:
		return "this user has reached a limit of the module; see 'wattrctl limits'";
	case ENOTTY:
	case EBADMSG:
		return "the module speaks another version of the interface; reload it, or upgrade wattrctl";
	default:
		return strerror(-err);
	}
}

struct wattr_snapshot *module_take(unsigned int flags)
{
	struct wattr_snapshot *snapshot;
	int err = wattr_snapshot_take(flags, &snapshot);

	if (err)
		die("%s", module_explain(err));
	return snapshot;
}

struct wattr_snapshot *module_diff(const struct wattr_snapshot *before,
				   const struct wattr_snapshot *after)
{
	struct wattr_snapshot *diff;
	int err = wattr_snapshot_diff(before, after, &diff);

	if (err)
		die("cannot compare two snapshots: %s", strerror(-err));
	return diff;
}

unsigned int module_parse_via(const char *text)
{
	if (!strcmp(text, "netlink"))
		return WATTR_VIA_NETLINK;
	if (strcmp(text, "dev"))
		die_usage("--via takes dev or netlink, not '%s'", text);
	return 0;
}

int64_t module_parse_interval(const char *text)
{
	int64_t ns;
	int err = duration_parse(text, &ns);

	if (err == -EINVAL)
		die_usage("--interval takes a time such as " DURATION_EXAMPLES ", not '%s'", text);
	if (err || ns < MIN_INTERVAL_NS || ns > MAX_INTERVAL_NS)
		die_usage("--interval must be from 10ms to 365d, not '%s'", text);
	return ns;
}

void module_refuse_arguments(int argc, char **argv)
{
	if (optind < argc)
		die_usage("unexpected argument '%s'", argv[optind]);
}

bool module_wants_help(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, {} };
	int option = getopt_long(argc, argv, ":h", options, NULL);

	if (option == 'h')
		return true;
	if (option != -1)
		die_option(option, argv, options);
	module_refuse_arguments(argc, argv);
	return false;
}

bool module_may_use_colour(void)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return !(refusal && *refusal) && terminal && strcmp(terminal, "dumb");
}

bool module_has_flag(const struct wattr_snapshot *snapshot, unsigned int host_flag)
{
	return wattr_snapshot_figure(snapshot, WATTR_FIGURE_FLAGS) & host_flag;
}

void module_warn_if_off(const struct wattr_snapshot *snapshot)
{
	if (!module_has_flag(snapshot, WATTR_HOST_ENABLED))
		message("%s", module_explain(-ESHUTDOWN));
}

int64_t module_next_tick(int64_t last_ns, int64_t interval_ns)
{
	int64_t late_ns = timestamp_now(CLOCK_MONOTONIC) - last_ns;

	return last_ns + (late_ns / interval_ns + 1) * interval_ns;
}

void module_sleep_until(int64_t monotonic_ns)
{
	struct timespec until = { monotonic_ns / NS_PER_SECOND, monotonic_ns % NS_PER_SECOND };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		;
}

void module_sleep(int64_t ns)
{
	module_sleep_until(timestamp_now(CLOCK_MONOTONIC) + ns);
}
