// SPDX-License-Identifier: MIT
/*
 * A vacuum-like scanner: several workers count the lines of one file, page by
 * page, and together spend no more than one budget of pages a second.
 *
 *	example-scan FILE WORKERS PAGES_PER_SECOND
 *
 * While it runs, "wattrctl budget set job=scan --cpus 0.1" slows it further.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wattr.h>

#define PAGE_BYTES 8192
#define MAX_WORKERS 256

static wattr_tag_t scan;
static atomic_long next_page, lines;
static int fd;

static void *count_lines(void *unused)
{
	char page[PAGE_BYTES];
	ssize_t bytes;

	/* No worker needs to know how many others there are. */
	wattr_tag_set(scan);
	while ((bytes = pread(fd, page, sizeof(page), next_page++ * PAGE_BYTES)) > 0) {
		long found = 0;

		while (bytes--)
			found += page[bytes] == '\n';
		lines += found;
		/* No lock is held here, so it is safe to sleep. */
		wattr_spend(1);
	}
	if (bytes < 0)
		err(1, "cannot read the file");
	return NULL;
}

int main(int argc, char **argv)
{
	struct wattr_budget_options budget = WATTR_BUDGET_OPTIONS();
	long workers = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
	long rate = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
	pthread_t threads[MAX_WORKERS];
	char pid[16];
	int error, i;

	if (workers < 1 || workers > MAX_WORKERS || rate < 1)
		errx(2, "usage: example-scan FILE WORKERS PAGES_PER_SECOND");
	fd = open(argv[1], O_RDONLY);
	if (fd < 0)
		err(1, "cannot open the file");

	/* A label of its own keeps this run's budget apart from other scans. */
	snprintf(pid, sizeof(pid), "%d", getpid());
	scan = wattr_tag_child(wattr_tag_child(0, "job", "scan"), "pid", pid);
	budget.units_per_second = rate;
	error = wattr_budget_set(scan, &budget);
	if (error)
		warnx("scanning at full speed: cannot set a budget: %s", strerror(-error));

	for (i = 0; i < workers; i++)
		if (pthread_create(&threads[i], NULL, count_lines, NULL))
			errx(1, "cannot start a worker");
	for (i = 0; i < workers; i++)
		pthread_join(threads[i], NULL);
	wattr_budget_clear(scan, WATTR_ANY_OWNER);
	return printf("%ld\n", (long)lines) < 0 || fflush(stdout);
}
