// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "alloc.h"
#include "command.h"
#include "label.h"
#include "module.h"
#include "timestamp.h"
#include "view.h"

/* As env(1) and the shells have them. */
#define EXIT_CANNOT_START 125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

struct run {
	const char *tag_text;
	char **command;
	enum view_format format;
	bool quiet;
	bool exec;
	wattr_tag_t tag;
	struct wattr_meter *base_meter; /* NULL without the module */
};

static _Noreturn void print_help(void)
{
	puts("Usage: wattrctl run [OPTION...] TAG -- COMMAND [ARGUMENT...]\n"
	     "\n"
	     "Charges a program, its threads and its descendants to TAG, except where they\n"
	     "set tags of their own, and prints the times to standard error.\n"
	     "Without the module, it says so and runs the program all the same.\n"
	     "\n"
	     "      --exec             become the program, as a systemd unit needs; print no times\n"
	     "  -q, --quiet            do not print the times\n"
	     "      --format FORMAT    of the times: table (a line of text) or json\n"
	     "  -h, --help             show this help");
	exit(EXIT_SUCCESS);
}

static void parse_options(struct run *run, int argc, char **argv)
{
	static const struct option options[] = {
		{ "exec", no_argument, NULL, 'e' },
		{ "quiet", no_argument, NULL, 'q' },
		{ "format", required_argument, NULL, 'f' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	/* With '-', each plain word comes as option 1: the tag, then the command. */
	while ((option = next_option(argc, argv, "-:hq", options)) != -1) {
		if (option == 1 && run->tag_text) {
			optind--;
			break;
		}
		if (option == 1)
			run->tag_text = optarg;
		else if (option == 'e')
			run->exec = true;
		else if (option == 'q')
			run->quiet = true;
		else if (option == 'f')
			run->format = view_parse_format(optarg, FORMAT_JSON);
		else if (option == 'h')
			print_help();
	}
	if (!run->tag_text || optind == argc)
		die_usage(
			"run needs a tag and a command, as in 'wattrctl run job=dump -- pg_dump'");
	if (run->exec && run->format != FORMAT_TABLE)
		die_usage("--exec prints no times, so it takes no --format");
	run->command = argv + optind;
}

static void warn_untagged(const struct run *run, int err)
{
	message("%s runs untagged: %s", run->command[0], module_explain(err));
}

static _Noreturn void become_command(const struct run *run)
{
	int err = 0;

	if (run->exec)
		err = wattr_set_base(run->tag);
	else if (run->base_meter)
		err = wattr_meter_start(run->base_meter, run->tag);
	if (err && err != -ESTALE)
		warn_untagged(run, err);
	execvp(run->command[0], run->command);
	message("cannot run %s: %m", run->command[0]);
	_exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

/* Leaves the signals in @passed blocked here, and gives the child what we were given. */
static pid_t start_child(const struct run *run, sigset_t *passed)
{
	static const int ours[] = { SIGTSTP, SIGTTIN, SIGTTOU };
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	sigset_t before;
	pid_t child;

	/* The shell waits for us, so we must stop when the job does. */
	sigfillset(passed);
	for (size_t i = 0; i < ARRAY_SIZE(ours); i++)
		sigdelset(passed, ours[i]);
	sigprocmask(SIG_BLOCK, passed, &before);

	child = fork();
	if (child < 0) {
		message("cannot start a process: %m");
		exit(EXIT_CANNOT_START);
	}
	if (!child) {
		signal(SIGCHLD, on_child);
		sigprocmask(SIG_SETMASK, &before, NULL);
		become_command(run);
	}
	return child;
}

/*
 * The terminal signals the whole job itself, and many programs take a second signal as
 * an order to quit at once.
 */
static bool reached_child_too(const siginfo_t *info, pid_t child)
{
	if (info->si_code == SI_KERNEL)
		return info->si_signo == SIGINT || info->si_signo == SIGQUIT ||
		       info->si_signo == SIGWINCH;
	return info->si_code == SI_USER && info->si_pid == child;
}

static int wait_passing_signals(pid_t child, const sigset_t *passed)
{
	for (;;) {
		siginfo_t info;
		int status;

		if (sigwaitinfo(passed, &info) < 0)
			continue;
		if (info.si_signo != SIGCHLD && !reached_child_too(&info, child))
			kill(child, info.si_signo);
		if (waitpid(child, &status, WNOHANG) == child)
			return status;
	}
}

static void print_times_as_json(wattr_tag_t tag, uint64_t cpu_ns, uint64_t wait_ns,
				uint64_t blocked_ns, uint64_t elapsed_ns)
{
	char *line;
	size_t size;
	struct json_writer json = { xcheck(open_memstream(&line, &size)), JSON_ONE_LINE };

	json_begin_object(&json, NULL);
	json_put_u64(&json, "version", 1);
	json_put_hex(&json, "tag", tag);
	json_put_u64(&json, "cpu_ns", cpu_ns);
	json_put_u64(&json, "runqueue_ns", wait_ns);
	json_put_u64(&json, "blocked_ns", blocked_ns);
	json_put_u64(&json, "elapsed_ns", elapsed_ns);
	json_end_object(&json);
	xclose_memstream(json.out);
	/* In one write, since other processes may share standard error. */
	fprintf(stderr, "%s\n", line);
	free(line);
}

static void print_times(const struct run *run, uint64_t elapsed_ns)
{
	char text[4][LABEL_SHORT_BYTES];
	uint64_t cpu_ns, wait_ns, blocked_ns;
	int err;

	if (run->quiet || !run->base_meter)
		return;
	err = wattr_meter_read(run->base_meter, &cpu_ns, &wait_ns, &blocked_ns);
	if (err == -ESTALE)
		message("%s: no times, since the module was unloaded meanwhile; "
			"'wattrctl report' has the tag's",
			run->tag_text);
	if (err)
		return;
	if (run->format == FORMAT_JSON)
		print_times_as_json(run->tag, cpu_ns, wait_ns, blocked_ns, elapsed_ns);
	else
		message("%s: cpu %s, wait %s, blocked %s, elapsed %s", run->tag_text,
			label_quantity(text[0], cpu_ns, WATTR_UNIT_NS),
			label_quantity(text[1], wait_ns, WATTR_UNIT_NS),
			label_quantity(text[2], blocked_ns, WATTR_UNIT_NS),
			label_quantity(text[3], elapsed_ns, WATTR_UNIT_NS));
}

/* A shell breaks out of a loop only if its child really died of the signal. */
static int die_of(int number)
{
	sigset_t only;

	/* Our core dump could overwrite the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	return 128 + number;
}

int command_run(int argc, char **argv)
{
	struct run run = {};
	int64_t start_ns;
	sigset_t passed;
	int err, status;

	parse_options(&run, argc, argv);
	run.tag = label_parse(run.tag_text, wattr_tag_child);
	if (run.exec)
		become_command(&run);
	err = wattr_meter_new(&run.base_meter);
	if (err)
		warn_untagged(&run, err);

	start_ns = timestamp_now(CLOCK_MONOTONIC);
	status = wait_passing_signals(start_child(&run, &passed), &passed);
	print_times(&run, timestamp_now(CLOCK_MONOTONIC) - start_ns);
	wattr_meter_free(run.base_meter);
	return WIFSIGNALED(status) ? die_of(WTERMSIG(status)) : WEXITSTATUS(status);
}
