// SPDX-License-Identifier: GPL-2.0-or-later
/* Copies containers' names from files that only root can read to one that wattrd can. */
#include <errno.h>
#include <getopt.h>
#include <grp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "containers.h"
#include "file.h"

#define READERS "wattrd"

/*
 * A runtime makes a container's directory first, and fills it later.  So a change is followed
 * by several scans, further and further apart.  The last pause also bounds how late a rename,
 * or the first container of a new runtime, is seen.
 */
#define FIRST_PAUSE_MS 100
#define LAST_PAUSE_MS 10000
#define PAUSE_FACTOR 3

static const char help[] =
	"Usage: wattr-containers [--once]\n"
	"\n"
	"Keeps the names of this host's containers in " CONTAINERS_PATH ", for wattrd.\n"
	"\n"
	"      --once     write the file, and exit\n"
	"  -h, --help     show this help\n"
	"  -V, --version  show the version\n"
	"\n"
	"See wattr-containers(8).\n";

static bool parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "once", no_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{},
	};
	bool once = false;
	int option;

	while ((option = next_option(argc, argv, ":hV", options)) != -1) {
		if (option == 'h' || option == 'V') {
			fputs(option == 'h' ? help : "wattr-containers " WATTR_VERSION "\n",
			      stdout);
			exit(EXIT_SUCCESS);
		}
		once = true;
	}
	if (optind < argc)
		die_usage("unexpected argument '%s'", argv[optind]);
	return once;
}

/* It fails for a runtime that this host does not have. */
static void watch_directory(void *changes, const char *directory)
{
	inotify_add_watch(*(int *)changes, directory, IN_CREATE | IN_MOVED_TO | IN_ONLYDIR);
}

/* @written is what the file has, or NULL. */
static void write_list(const struct containers *containers, char **written)
{
	char *text = containers_format(containers);

	if (!*written || strcmp(text, *written) || access(CONTAINERS_PATH, F_OK)) {
		int err = file_replace(CONTAINERS_PATH, text, strlen(text), 0640, FILE_VOLATILE);

		if (err)
			die("cannot write " CONTAINERS_PATH ": %s", strerror(-err));
	}
	free(*written);
	*written = text;
}

/* Returns the length of the next pause. */
static int wait_for_change(int changes, int pause_ms)
{
	char events[4096];

	/* However many changes there are, scans stay so far apart. */
	poll(NULL, 0, FIRST_PAUSE_MS);
	if (poll(&(struct pollfd){ changes, POLLIN }, 1, pause_ms - FIRST_PAUSE_MS) <= 0)
		return pause_ms < LAST_PAUSE_MS / PAUSE_FACTOR ? pause_ms * PAUSE_FACTOR :
								 LAST_PAUSE_MS;
	while (read(changes, events, sizeof(events)) > 0)
		continue;
	return FIRST_PAUSE_MS;
}

int main(int argc, char **argv)
{
	int changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	struct containers containers = { .watch = watch_directory, .context = &changes };
	const struct group *readers = getgrnam(READERS);
	char *written = NULL;
	bool once;

	message_init("wattr-containers");
	once = parse_options(argc, argv);
	if (changes < 0)
		die("cannot watch for new containers; is fs.inotify.max_user_instances too low?");
	if (readers && setgid(readers->gr_gid))
		die("cannot join the group " READERS ": %m; use sudo");
	umask(022);
	if (mkdir(CONTAINERS_DIRECTORY, 0755) && errno != EEXIST)
		die("cannot make " CONTAINERS_DIRECTORY ": %m; use sudo");
	for (int pause_ms = FIRST_PAUSE_MS;; pause_ms = wait_for_change(changes, pause_ms)) {
		containers_scan(&containers);
		write_list(&containers, &written);
		if (once)
			break;
	}
	free(written);
	containers_free(&containers);
	return EXIT_SUCCESS;
}
