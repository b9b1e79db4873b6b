// SPDX-License-Identifier: MIT
/*
 * A small threaded server that charges each request to its tenant and its kind
 * of work, and the clients that keep it busy.  Afterwards, or meanwhile:
 *
 *	wattrctl snapshot
 *	wattrctl slow
 *
 * Build it with: cc server.c $(pkg-config --cflags --libs wattr) -pthread
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <wattr.h>

#define MAX_ITEMS 1000000

struct request {
	char tenant[32];
	char job[32];
	unsigned int items;
	char id[16];
};

static int compare_items(const void *a, const void *b)
{
	unsigned int left = *(const unsigned int *)a, right = *(const unsigned int *)b;

	return (left > right) - (left < right);
}

static long find_median(unsigned int items)
{
	unsigned int *values = calloc(items + 1, sizeof(*values)), i, median;

	if (!values)
		return -1;
	for (i = 0; i < items; i++)
		values[i] = i * 2654435761U;
	qsort(values, items, sizeof(*values), compare_items);
	median = values[items / 2];
	free(values);
	return median;
}

static long count_primes(unsigned int items)
{
	unsigned int number, divisor;
	long primes = 0;

	for (number = 2; number < items; number++) {
		for (divisor = 2; divisor * divisor <= number && number % divisor; divisor++)
			;
		primes += divisor * divisor > number;
	}
	return primes;
}

/* Stands for a request that mostly waits for another server. */
static long fetch(unsigned int items)
{
	return usleep(items) ? -1 : (long)items;
}

static pthread_mutex_t catalog = PTHREAD_MUTEX_INITIALIZER;

static long look_up(unsigned int item)
{
	pthread_mutex_lock(&catalog);
	pthread_mutex_unlock(&catalog);
	return item;
}

/* Now and then this makes one look-up slow, for "wattrctl slow" to find. */
static void *reindex_catalog(void *unused)
{
	while (!sleep(3)) {
		wattr_tag_set(wattr_tag_child(0, "job", "reindex"));
		pthread_mutex_lock(&catalog);
		usleep(400000);
		pthread_mutex_unlock(&catalog);
		wattr_tag_set(0);
	}
	return NULL;
}

static long answer_request(const struct request *request)
{
	if (request->items > MAX_ITEMS)
		return -1;
	if (!strcmp(request->job, "sort"))
		return find_median(request->items);
	if (!strcmp(request->job, "primes"))
		return count_primes(request->items);
	if (!strcmp(request->job, "lookup"))
		return look_up(request->items);
	return strcmp(request->job, "fetch") ? -1 : fetch(request->items);
}

/* One thread for each connection.  These few calls are all that wattr needs. */
static void *serve_connection(void *argument)
{
	wattr_tag_t idle = wattr_tag_child(0, "state", "idle");
	int fd = *(int *)argument;

	for (;;) {
		struct request request;
		struct wattr_call call;
		wattr_tag_t tag;
		long reply;

		/* Reading a request costs CPU time before we know whose it is. */
		wattr_defer(idle);
		if (recv(fd, &request, sizeof(request), 0) != sizeof(request))
			break;
		request.tenant[sizeof(request.tenant) - 1] = '\0';
		request.job[sizeof(request.job) - 1] = '\0';
		request.id[sizeof(request.id) - 1] = '\0';

		/* Coarse labels come first. */
		tag = wattr_tag_child(0, "tenant", request.tenant);
		wattr_tag_set(wattr_tag_child(tag, "job", request.job));
		wattr_call_begin(&call);
		reply = answer_request(&request);
		/* A safe point: it sleeps only if this tenant has overspent a budget. */
		wattr_pace();
		wattr_call_end(&call, request.id);
		if (send(fd, &reply, sizeof(reply), MSG_NOSIGNAL) < 0)
			break;
	}
	wattr_tag_set(0);
	return NULL;
}

static struct request requests[] = {
	{ "acme", "sort", 20000 },    { "acme", "primes", 10000 }, { "globex", "primes", 30000 },
	{ "globex", "fetch", 20000 }, { "initech", "sort", 1000 }, { "initech", "lookup", 7 },
};

#define CONNECTIONS (sizeof(requests) / sizeof(requests[0]))

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 50, reply;
	int sockets[CONNECTIONS][2], error = wattr_attach();
	pthread_t threads[CONNECTIONS], reindexer;
	unsigned int last_id = 0;
	size_t i;

	if (argc > 2 || rounds <= 0)
		errx(2, "usage: example-server [ROUNDS]");
	if (error)
		warnx("running untagged: %s: %s", WATTR_DEVICE_PATH, strerror(-error));

	for (i = 0; i < CONNECTIONS; i++)
		if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets[i]) ||
		    pthread_create(&threads[i], NULL, serve_connection, &sockets[i][1]))
			errx(1, "cannot start a connection");
	if (pthread_create(&reindexer, NULL, reindex_catalog, NULL))
		errx(1, "cannot start a thread");
	while (rounds--) {
		for (i = 0; i < CONNECTIONS; i++) {
			snprintf(requests[i].id, sizeof(requests[i].id), "req-%u", ++last_id);
			if (send(sockets[i][0], &requests[i], sizeof(requests[i]), 0) < 0)
				err(1, "cannot send a request");
		}
		for (i = 0; i < CONNECTIONS; i++)
			if (recv(sockets[i][0], &reply, sizeof(reply), 0) <= 0 || reply < 0)
				errx(1, "a request failed");
	}
	for (i = 0; i < CONNECTIONS; i++) {
		close(sockets[i][0]);
		pthread_join(threads[i], NULL);
	}
	return 0;
}
