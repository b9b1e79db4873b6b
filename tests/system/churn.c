// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * churn: a client that tags, forks, sleeps for a budget, holds memory and reads dumps, all at once,
 * until SIGTERM.  It fails on any error that a missing module does not explain, and then prints
 * how many loads it saw and how many handles it has.
 */
#include <err.h>
#include <errno.h>
#include <linux/wattr.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wattr.h>

#define MAX_DESCRIPTORS 256

static atomic_bool is_over;
static struct wattr_account *account;
static useconds_t nap_us;

/* A new node is root's alone for a moment. */
static void check(int result, const char *what)
{
	if (result < 0 && result != -ENOENT && result != -EACCES && result != -ESTALE)
		errx(1, "%s: %s", what, strerror(-result));
}

static wattr_tag_t job(const char *name)
{
	return wattr_tag_child(wattr_tag_child(0, "case", "churn"), "job", name);
}

static void tag_once(unsigned int round)
{
	char query[16];

	snprintf(query, sizeof(query), "%u", round % 300);
	wattr_defer(job("idle"));
	wattr_tag_set(wattr_tag_child(job("tag"), "query", query));
	wattr_count_call();
	wattr_account_charge(account, 1);
	check(wattr_tag_describe(wattr_tag_get(), query), "describe");
}

static void fork_once(unsigned int round)
{
	struct wattr_meter *meter = NULL;
	pid_t child;
	int status;

	check(wattr_meter_new(&meter), "meter");
	child = fork();
	if (!child) {
		if (meter)
			check(wattr_meter_start(meter, job("child")), "start");
		wattr_tag_set(job("forked"));
		wattr_account_charge(account, 1);
		/* A child that had inherited the device would hold the module meanwhile. */
		usleep(4 * nap_us);
		_exit(0);
	}
	if (child < 0 || waitpid(child, &status, 0) != child || status)
		errx(1, "a child failed");
	wattr_meter_free(meter);
}

static void sleep_once(unsigned int round)
{
	wattr_tag_set(job("sleep"));
	wattr_count_units(1);
	check((int)(wattr_pace_within(1000000000) < 0 ? -EINTR : 0), "pace");
}

static void read_once(unsigned int round)
{
	unsigned int flags = WATTR_DUMP_CAUSES | WATTR_DUMP_THREADS | WATTR_DUMP_BUDGETS;
	struct wattr_snapshot *snapshot = NULL;

	check(wattr_snapshot_take(flags | (round % 2 ? WATTR_VIA_NETLINK : 0), &snapshot), "dump");
	wattr_snapshot_free(snapshot);
}

static void (*const jobs[])(unsigned int round) = { tag_once, tag_once, fork_once, sleep_once,
						    read_once };

static void *repeat(void *index)
{
	for (unsigned int round = 0; !is_over; round++) {
		jobs[(size_t)index](round);
		usleep(nap_us);
	}
	return NULL;
}

static int count_handles(void)
{
	int count = 0;

	for (int fd = 0; fd < MAX_DESCRIPTORS; fd++) {
		char path[32], target[64] = "";

		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		count += readlink(path, target, sizeof(target) - 1) > 0 &&
			 !strncmp(target, "/wattr/", 7);
	}
	return count;
}

int main(int argc, char **argv)
{
	pthread_t threads[sizeof(jobs) / sizeof(*jobs)];
	sigset_t stop;
	int number;

	if (argc != 2)
		errx(2, "usage: churn NAP_US");
	nap_us = strtoul(argv[1], NULL, 10);
	sigemptyset(&stop);
	sigaddset(&stop, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
	account = wattr_account_new(NULL, job("memory"), 0);
	check(wattr_set_base(job("base")), "base");

	for (size_t i = 0; i < sizeof(jobs) / sizeof(*jobs); i++)
		pthread_create(&threads[i], NULL, repeat, (void *)i);
	sigwait(&stop, &number);
	is_over = true;
	for (size_t i = 0; i < sizeof(jobs) / sizeof(*jobs); i++)
		pthread_join(threads[i], NULL);
	printf("%u %d\n", wattr_loads_seen(), count_handles());
	return 0;
}
