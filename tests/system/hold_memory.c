// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * hold-memory NAME ACCOUNTS: holds 1,000 bytes in each of that many accounts
 * under job=NAME,operator=sort, and 70 in flight.  Then it answers each line of
 * input with the pid that carried it out.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wattr.h>

static void obey(const char *command, struct wattr_account *sort)
{
	if (!strcmp(command, "grow\n")) {
		wattr_account_charge(sort, 1);
	} else if (!strcmp(command, "keep\n")) {
		wattr_account_keep(sort, 70, NULL);
	} else if (!strcmp(command, "empty\n")) {
		wattr_account_release(sort, wattr_account_used(sort));
	} else if (!strcmp(command, "fork\n")) {
		/* The child takes over the input, until it dies. */
		if (fork())
			wait(NULL);
	} else {
		errx(2, "unknown command");
	}
}

int main(int argc, char **argv)
{
	struct wattr_account *fragment, *sort = NULL;
	wattr_tag_t job, tag;
	char command[16];

	if (argc != 3)
		errx(2, "usage: hold-memory NAME ACCOUNTS");
	job = wattr_tag_child(0, "job", argv[1]);
	tag = wattr_tag_child(job, "operator", "sort");
	fragment = wattr_account_new_fragment(NULL, job, 0, 0);

	wattr_tag_set(tag);
	for (int i = atoi(argv[2]); i > 0; i--) {
		sort = wattr_account_new(fragment, tag, 0);
		wattr_account_charge(sort, 1000);
	}
	wattr_account_charge(fragment, 70);
	wattr_account_transfer(fragment, sort, 70);
	wattr_tag_set(0);

	while (dprintf(STDOUT_FILENO, "%d\n", getpid()) > 0 &&
	       fgets(command, sizeof(command), stdin))
		obey(command, sort);
	return 0;
}
