// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>

#include "alloc.h"
#include "command.h"
#include "label.h"
#include "module.h"
#include "number.h"
#include "option.h"
#include "view.h"

struct request {
	char **pids;
	size_t nr_pids;
	bool clear;
	bool number;
	const char *tag;
};

static _Noreturn void print_help(void)
{
	puts("Usage: wattrctl tag --pid PID,... TAG\n"
	     "       wattrctl tag --pid PID,... --clear\n"
	     "       wattrctl tag --number TAG\n"
	     "\n"
	     "Charges a running process, and the threads and children that it starts from\n"
	     "now on, to TAG, except where they set tags of their own.\n"
	     "\n"
	     "  -p, --pid PID,...      processes of your own, or any for root\n"
	     "      --clear            take the tag away again\n"
	     "      --number           only print the number that stands for TAG\n"
	     "  -h, --help             show this help");
	exit(EXIT_SUCCESS);
}

static pid_t parse_pid(const char *text)
{
	uint64_t pid;

	if (number_parse_u64(text, &pid) || !pid || pid > INT_MAX)
		die_usage("--pid takes the number of a process, not '%s'", text);
	return pid;
}

static void parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "clear", no_argument, NULL, 'c' },
		{ "number", no_argument, NULL, 'n' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = next_option(argc, argv, ":hp:", options)) != -1) {
		if (option == 'p')
			view_split(&request->pids, &request->nr_pids, optarg, "--pid");
		else if (option == 'c')
			request->clear = true;
		else if (option == 'n')
			request->number = true;
		else if (option == 'h')
			print_help();
	}
	if (optind < argc)
		request->tag = argv[optind++];
	option_refuse_arguments(argc, argv);

	if (request->number && (request->clear || request->nr_pids))
		die_usage("--number changes no process, so it takes only a tag");
	if (request->clear == !!request->tag)
		die_usage("give either a tag or --clear");
	if (!request->number && !request->nr_pids)
		die_usage("say which process, with --pid");
	for (size_t i = 0; i < request->nr_pids; i++)
		parse_pid(request->pids[i]);
}

static bool tag_process(pid_t pid, wattr_tag_t tag)
{
	int err = wattr_process_set_base(pid, tag);

	if (err == -ESRCH)
		message("there is no process %d", pid);
	else if (err == -EPERM)
		message("process %d is not yours to tag; use sudo", pid);
	else if (err)
		message("cannot tag process %d: %s", pid, module_explain(err));
	return !err;
}

int command_tag(int argc, char **argv)
{
	char number[LABEL_SHORT_BYTES];
	struct request request = {};
	wattr_tag_t tag = 0;
	bool good = true;

	parse_options(&request, argc, argv);
	if (request.tag)
		tag = label_parse(request.tag, request.number ? NULL : wattr_tag_child);
	if (request.number)
		puts(label_number(number, tag));
	for (size_t i = 0; i < request.nr_pids; i++) {
		good &= tag_process(parse_pid(request.pids[i]), tag);
		free(request.pids[i]);
	}
	free(request.pids);
	return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
