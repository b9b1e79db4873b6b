// SPDX-License-Identifier: GPL-2.0-or-later
/* bench-account THREADS ROUNDS: a reserve and release at depth 4, beside malloc and free. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <wattr.h>

#define BYTES (64 << 10)
#define MAX_THREADS 2
#define REPEATS 7

static long rounds;

static void *use_account(void *account)
{
	for (long i = 0; i < rounds; i++)
		if (wattr_account_reserve(account, BYTES) || wattr_account_release(account, BYTES))
			errx(1, "an account refused");
	return NULL;
}

static void *use_malloc(void *account)
{
	for (long i = 0; i < rounds; i++) {
		void *volatile block = malloc(BYTES);

		free(block);
	}
	return NULL;
}

/* With no threads, the C library leaves the atomic instructions out of both. */
static double time_round(void *(*work)(void *), struct wattr_account **accounts, int count)
{
	pthread_t threads[MAX_THREADS];
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	if (!count)
		work(accounts[0]);
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, accounts[i]);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	clock_gettime(CLOCK_MONOTONIC, &end);
	return ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / rounds;
}

static int compare(const void *a, const void *b)
{
	return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

int main(int argc, char **argv)
{
	struct wattr_account *parent = NULL, *leaves[MAX_THREADS];
	double ours[REPEATS], peer[REPEATS];
	int threads = argc == 3 ? atoi(argv[1]) : -1;

	if (threads < 0 || threads > MAX_THREADS)
		errx(2, "usage: bench-account THREADS ROUNDS");
	rounds = atol(argv[2]);
	for (int depth = 1; depth < 4; depth++)
		parent = wattr_account_new(parent, depth, 1 << 30);
	for (int i = 0; i < MAX_THREADS; i++)
		leaves[i] = wattr_account_new(parent, 10 + i, 1 << 20);

	for (int i = 0; i < REPEATS; i++) {
		ours[i] = time_round(use_account, leaves, threads);
		peer[i] = time_round(use_malloc, leaves, threads);
	}
	qsort(ours, REPEATS, sizeof(*ours), compare);
	qsort(peer, REPEATS, sizeof(*peer), compare);
	printf("%15.1f %15.1f %7.2f\n", ours[REPEATS / 2], peer[REPEATS / 2],
	       ours[REPEATS / 2] / peer[REPEATS / 2]);
	return 0;
}
