// SPDX-License-Identifier: GPL-2.0-or-later
#include "option.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wattr.h>

#include "duration.h"
#include "message.h"

#define MIN_INTERVAL_NS (10 * NS_PER_MS)
#define MAX_INTERVAL_NS (365 * NS_PER_DAY)

unsigned int option_parse_via(const char *text)
{
	if (!strcmp(text, "netlink"))
		return WATTR_VIA_NETLINK;
	if (strcmp(text, "dev"))
		die_usage("--via takes dev or netlink, not '%s'", text);
	return 0;
}

int64_t option_parse_interval(const char *text)
{
	int64_t ns;
	int err = duration_parse(text, &ns);

	if (err == -EINVAL)
		die_usage("--interval takes a time such as " DURATION_EXAMPLES ", not '%s'", text);
	if (err || ns < MIN_INTERVAL_NS || ns > MAX_INTERVAL_NS)
		die_usage("--interval must be from 10ms to 365d, not '%s'", text);
	return ns;
}

void option_refuse_arguments(int argc, char **argv)
{
	if (optind < argc)
		die_usage("unexpected argument '%s'", argv[optind]);
}

void option_check_history(const char *path)
{
	if (!access(path, R_OK))
		return;
	if (errno == ENOENT)
		die("%s: %m; wattrd makes the history, and --history names another", path);
	if (errno == EACCES)
		die("%s: %m; use sudo, or join the group wattrd", path);
	die("%s: %m", path);
}

bool option_wants_help(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, {} };

	if (next_option(argc, argv, ":h", options) == 'h')
		return true;
	option_refuse_arguments(argc, argv);
	return false;
}

bool option_may_use_colour(void)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return !(refusal && *refusal) && terminal && strcmp(terminal, "dumb");
}
