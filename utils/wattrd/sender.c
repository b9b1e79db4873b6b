// SPDX-License-Identifier: GPL-2.0-or-later
#include "sender.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "prom.h"
#include "send.h"
#include "timestamp.h"
#include "trouble.h"

/* The history is looked at once an interval, within these bounds. */
#define SHORTEST_PAUSE_NS (200 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_SECOND)

struct sender {
	pthread_t thread;
	sem_t wake;
	atomic_bool stop;
	int64_t pause_ns;
	struct sending sending;
	struct trouble trouble;

	/* For the metrics. */
	atomic_bool is_failing;
	_Atomic int64_t caught_up_ns; /* CLOCK_MONOTONIC */
	_Atomic uint64_t nr_failures, nr_steps;
};

void sender_check(const struct settings *settings)
{
	struct client client;
	char *error;

	if (!settings->fleet.url)
		return;
	if (settings->fleet.ca_file && access(settings->fleet.ca_file, R_OK))
		die("ca_file: cannot read %s: %m", settings->fleet.ca_file);
	client_open(&client, &settings->fleet);
	error = client_close(&client);
	if (error)
		die("%s", error);
}

static void pause_sending(struct sender *sender)
{
	int64_t until_ns = timestamp_now(CLOCK_MONOTONIC) + sender->pause_ns;

	sem_clockwait(&sender->wake, CLOCK_MONOTONIC,
		      &(struct timespec){ until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND });
}

static void *run_sender(void *context)
{
	struct sender *sender = context;

	while (!sender->stop) {
		bool is_done;
		char *error = send_some(&sender->sending, &is_done);

		if (!sender->stop)
			trouble_set(&sender->trouble, error,
				    "cannot send to the fleet, and will try again",
				    "the fleet is being sent to again");
		sender->is_failing = error;
		sender->nr_failures += !!error;
		sender->nr_steps = sender->sending.nr_steps;
		if (is_done && !error)
			sender->caught_up_ns = timestamp_now(CLOCK_MONOTONIC);
		if (is_done || error)
			pause_sending(sender);
		free(error);
	}
	return NULL;
}

struct sender *sender_start(const struct settings *settings)
{
	struct sender *sender;
	int err;

	if (!settings->fleet.url)
		return NULL;
	sender_check(settings);
	sender = xcalloc(1, sizeof(*sender));
	sender->sending = (struct sending){ &settings->fleet, settings->history.path,
					    settings->host, &sender->stop };
	sender->pause_ns = MIN(MAX(settings->interval_ns, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS);
	sender->caught_up_ns = timestamp_now(CLOCK_MONOTONIC);
	sem_init(&sender->wake, 0, 0);
	err = pthread_create(&sender->thread, NULL, run_sender, sender);
	if (err)
		die("cannot start a thread: %s", strerror(err));
	return sender;
}

void sender_write_metrics(struct sender *sender, FILE *out)
{
	if (!sender)
		return;
	prom_single(out, "wattr_fleet_up", "gauge", "0 if the last attempt to send failed",
		    !sender->is_failing);
	prom_single(out, "wattr_fleet_lag_seconds", "gauge",
		    "the time since the fleet last had every finished step",
		    (double)(timestamp_now(CLOCK_MONOTONIC) - sender->caught_up_ns) /
			    NS_PER_SECOND);
	prom_single(out, "wattr_fleet_failures_total", "counter", "attempts to send that failed",
		    sender->nr_failures);
	prom_single(out, "wattr_fleet_steps_total", "counter",
		    "minutes, hours and days that were sent", sender->nr_steps);
}

void sender_stop(struct sender *sender)
{
	if (!sender)
		return;
	sender->stop = true;
	sem_post(&sender->wake);
	pthread_join(sender->thread, NULL);
	send_free(&sender->sending);
	free(sender->trouble.cause);
	free(sender);
}
