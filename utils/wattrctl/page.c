// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>

#include "command.h"
#include "database.h"
#include "option.h"
#include "sign-in.h"

static void print_help(void)
{
	puts("Usage: wattrctl page [OPTION...]\n"
	     "\n"
	     "Prints the link that opens wattrd's web page.  For a private page it holds a key,\n"
	     "which works until wattrd restarts.\n"
	     "\n"
	     "      --history FILE  the history of that wattrd; default " HISTORY_PATH "\n"
	     "  -h, --help          show this help");
	exit(EXIT_SUCCESS);
}

int command_page(int argc, char **argv)
{
	static const struct option options[] = {
		{ "history", required_argument, NULL, 'f' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	const char *path = HISTORY_PATH;
	char *link;
	int option;

	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		if (option == 'f')
			path = optarg;
		else if (option == 'h')
			print_help();
	}
	option_refuse_arguments(argc, argv);
	link = sign_in_read_link(path);
	if (!link && errno == ENOENT)
		die("no wattrd serves a page for %s; start it, or name its history with --history",
		    path);
	if (!link && errno == EACCES)
		die("cannot read the page's link: %m; use sudo, or join the group wattrd");
	if (!link)
		die("cannot read the page's link, beside %s: %m", path);
	puts(link);
	free(link);
	return EXIT_SUCCESS;
}
