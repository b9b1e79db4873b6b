// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "alloc.h"
#include "clients.h"
#include "command.h"
#include "duration.h"
#include "label.h"
#include "module.h"
#include "option.h"
#include "reload.h"
#include "sleep.h"
#include "timestamp.h"

/* A client holds the device for a moment while it connects. */
#define UNLOAD_PATIENCE_NS (3 * NS_PER_SECOND)
#define UNLOAD_RETRY_NS (2 * NS_PER_MS)
/* Clients are let in after this long even if the command is killed. */
#define MAX_RESTORE_MS 10000
/* A client looks for the module once in each tick of the kernel's coarse clock. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

struct request {
	const char *path;
	bool only_restores;
};

static _Noreturn void print_help(void)
{
	puts("Usage: wattrctl reload [--module FILE]\n"
	     "       wattrctl reload --restore\n"
	     "\n"
	     "Replaces the loaded module with the installed one, while programs run on.  Base tags,\n"
	     "budgets, limits, memory accounts and the device's permissions carry over.\n"
	     "Counters start again from 0.\n"
	     "\n"
	     "      --module FILE      load this file instead\n"
	     "      --restore          only give the loaded module the state that a failed reload kept\n"
	     "  -h, --help             show this help");
	exit(EXIT_SUCCESS);
}

static void parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = { { "module", required_argument, NULL, 'm' },
						 { "restore", no_argument, NULL, 'r' },
						 { "help", no_argument, NULL, 'h' },
						 {} };
	int option;

	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		if (option == 'm')
			request->path = optarg;
		else if (option == 'r')
			request->only_restores = true;
		else if (option == 'h')
			print_help();
	}
	option_refuse_arguments(argc, argv);
	if (request->path && request->only_restores)
		die_usage("--restore loads nothing, so it takes no --module");
}

static bool is_loaded(void)
{
	return !access(MODULE_DIRECTORY, F_OK);
}

/* Once the state is saved, an interruption would leave the host with no module. */
static void hold_signals(int how)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(how, &all, NULL);
}

static void print_client(const char *description)
{
	message("  %s", description);
}

static _Noreturn void die_of_holders(void)
{
	message("the module stays, because it is in use:");
	if (clients_list_holders(print_client))
		die("these opened " WATTR_DEVICE_PATH " or netlink themselves, or have libwattr or "
		    "a module of 0.2.0; stop them, and try again");
	die("no process has the device open; stop 'wattrctl profile', or whatever else traces "
	    "wattr:sample, and try again");
}

static void unload(void)
{
	int64_t deadline_ns = timestamp_now(CLOCK_MONOTONIC) + UNLOAD_PATIENCE_NS;

	while (syscall(SYS_delete_module, "wattr", O_NONBLOCK)) {
		int err = errno;

		if (err == EWOULDBLOCK && timestamp_now(CLOCK_MONOTONIC) < deadline_ns) {
			sleep_for(UNLOAD_RETRY_NS);
			continue;
		}
		state_remove();
		if (err == EWOULDBLOCK)
			die_of_holders();
		die("cannot unload the module: %s", strerror(err));
	}
}

static void apply_node(const struct node *node, const char *path)
{
	int err = node_apply(node, path);

	if (err)
		message("cannot give " WATTR_DEVICE_PATH " its permissions: %s", strerror(-err));
}

/* Returns when the old module stopped counting. */
static int64_t save_and_unload(struct state *state)
{
	int last_dump = state_take(state), err = state_save(state);
	int old_node = open(WATTR_DEVICE_PATH, O_PATH | O_CLOEXEC);
	char *old_path = xasprintf("/proc/self/fd/%d", old_node);
	int64_t unloaded_at_ns = timestamp_now(CLOCK_MONOTONIC);

	if (err) {
		state_remove();
		die("cannot save the state in " RELOAD_DIRECTORY ": %s", strerror(-err));
	}
	unload();
	/* The kernel takes all access to a node that it removes, but a bind mount still leads there. */
	apply_node(&state->node, old_path);
	free(old_path);
	close(old_node);
	if (last_dump >= 0 && state_read_dump(state, last_dump))
		message("the module left no last dump; what changed just before the unload is lost");
	return unloaded_at_ns;
}

static void load(const struct module_file *file, const struct state *state)
{
	char *parameters = xasprintf("%s minor=%u restore_ms=%d", state->parameters,
				     state->node.minor, MAX_RESTORE_MS);
	char *error = module_file_load(file, parameters);

	free(parameters);
	if (!error)
		return;
	/* If this fails, the state from just before the unload is still there. */
	state_save(state);
	message("%s", error);
	die("no module is loaded now; the state is kept in " RELOAD_DIRECTORY
	    " for the next 'wattrctl reload'");
}

/* udev gives the node the permissions of its rules, some time after the load. */
static void wait_for_udev(void)
{
	static const char *const command[] = { "udevadm", "settle", "--timeout=10", NULL };
	pid_t child;

	if (!access("/run/udev/control", F_OK) &&
	    !posix_spawnp(&child, command[0], NULL, NULL, (char *const *)command, environ))
		waitpid(child, NULL, 0);
}

static void check_minor(const struct node *node)
{
	struct stat now;

	if (!stat(WATTR_DEVICE_PATH, &now) && minor(now.st_rdev) != node->minor)
		message(WATTR_DEVICE_PATH " has the minor number %u instead of %u; "
					  "restart the containers and services that were given it",
			minor(now.st_rdev), node->minor);
}

/* Returns when clients were let in. */
static int64_t restore(struct restorer *restorer, const struct state *state)
{
	int64_t opened_at_ns;

	apply_node(&state->node, WATTR_DEVICE_PATH);
	restore_begin(restorer, state);
	restore_essentials(restorer);
	module_set_parameter("restore_ms", "0");
	opened_at_ns = timestamp_now(CLOCK_MONOTONIC);
	restore_descendants(restorer);
	restore_texts(restorer);
	restore_end(restorer);
	check_minor(&state->node);
	if (restorer->nr_failures)
		message("%zu parts of the state could not be restored: %s", restorer->nr_failures,
			module_explain(restorer->first_error));
	return opened_at_ns;
}

static void print_restored(const struct restorer *restorer)
{
	printf("Carried over: base tags %zu, budgets %zu, pages of memory accounts %zu.\n",
	       restorer->nr_bases, restorer->nr_budgets, restorer->nr_pages);
}

/* The module was loaded by other means after a reload had failed. */
static bool restore_late(struct state *state)
{
	char *rest = state->parameters, *value;
	struct restorer restorer;

	/* One that the module has dropped, or takes only at its load, is left out. */
	while ((value = strsep(&rest, " ")) && *value) {
		const char *name = strsep(&value, "=");

		module_set_parameter(name, value ?: "");
	}
	restore(&restorer, state);
	puts("Restored the state that an earlier reload kept.");
	print_restored(&restorer);
	return !restorer.nr_failures;
}

/* A state of the loaded module itself is that of a reload which was killed before the unload. */
static bool finish_earlier_reload(void)
{
	struct state state = {};
	bool is_whole = true;

	if (state_load(&state) && !state_is_of_loaded_module(&state))
		is_whole = restore_late(&state);
	state_remove();
	state_free(&state);
	return is_whole;
}

static void warn_of_locked_out_client(const char *description)
{
	message("%s may no longer open " WATTR_DEVICE_PATH ", and so cannot tag until it restarts",
		description);
}

static bool swap(const struct module_file *file)
{
	char length[LABEL_SHORT_BYTES];
	int64_t from_ns = 0, to_ns;
	struct restorer restorer;
	struct state state = {};

	if (is_loaded()) {
		module_file_try(file);
		finish_earlier_reload();
		from_ns = save_and_unload(&state);
	} else if (!state_load(&state)) {
		die("%s", module_explain(-ENOENT));
	}
	load(file, &state);
	to_ns = restore(&restorer, &state);
	/* Until udev is done, the state also tells its rule not to apply the file of budgets. */
	wait_for_udev();
	apply_node(&state.node, WATTR_DEVICE_PATH);
	state_remove();
	state_free(&state);
	hold_signals(SIG_UNBLOCK);

	fputs("Reloaded the module", stdout);
	if (from_ns)
		printf(", in %s", label_quantity(length, to_ns - from_ns, WATTR_UNIT_NS));
	puts(".");
	print_restored(&restorer);
	clients_list_locked_out(warn_of_locked_out_client);
	sleep_until(to_ns + LONGEST_TICK_NS);
	return !restorer.nr_failures;
}

int command_reload(int argc, char **argv)
{
	struct request request = {};
	struct module_file file;
	bool is_whole;

	parse_options(&request, argc, argv);
	if (geteuid())
		die("only root can reload the module; use sudo");
	if (request.only_restores) {
		if (!is_loaded())
			die("%s", module_explain(-ENOENT));
		/* udev runs this at each load, also at that of a reload, which does the work itself. */
		return !state_lock(false) || finish_earlier_reload() ? EXIT_SUCCESS : EXIT_FAILURE;
	}
	module_file_open(&file, request.path);
	state_lock(true);
	hold_signals(SIG_BLOCK);
	is_whole = swap(&file);
	module_file_close(&file);
	return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
