// SPDX-License-Identifier: GPL-2.0-or-later
#include <libgen.h>
#include <linux/capability.h>
#include <malloc.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "charger.h"
#include "loads.h"
#include "privilege.h"
#include "sampler.h"
#include "server.h"
#include "ticker.h"
#include "timestamp.h"
#include "zone.h"

#define OWN_USER "wattrd"
#define KEPT_HEAP_BYTES (4 << 20)

struct daemon {
	struct settings settings;
	struct sampler sampler;
	struct charger charger;
	struct recorder *recorder; /* NULL without a history */
	struct trouble history;
	struct server server;
	int loads; /* from loads_listen() */
};

/* The user to switch to, or NULL to stay the same. */
static const char *user_to_be(const struct settings *settings)
{
	if (settings->user)
		return settings->user;
	return !geteuid() && getpwnam(OWN_USER) ? OWN_USER : NULL;
}

/* Root can read a key that the daemon cannot, so it checks as that user. */
static int check_as_daemon_user(struct settings *settings)
{
	char *error = geteuid() ? NULL : privilege_drop(user_to_be(settings), 0);

	if (error)
		die("%s", error);
	if (settings->serve)
		server_check(settings);
	sender_check(settings);
	settings_free(settings);
	return EXIT_SUCCESS;
}

static void drop_privilege(const struct settings *settings)
{
	const char *user = user_to_be(settings);
	char path[] = HISTORY_PATH, *error;

	if ((settings->keep_history || settings->serve) &&
	    !strcmp(settings->history.path, HISTORY_PATH))
		privilege_make_directory(dirname(path), user);
	error = privilege_drop(user, 1ULL << CAP_PERFMON);
	if (error)
		die("%s", error);
	if (!user && !geteuid())
		message("there is no user " OWN_USER ", so staying root, with only CAP_PERFMON");
}

static void open_history(struct daemon *daemon)
{
	const struct passwd *user;
	char *error;

	daemon->recorder = recorder_open(&daemon->settings.history, &error);
	if (daemon->recorder)
		return;
	user = getpwuid(geteuid());
	die("cannot keep the history, as user %s: %s; --history names another file",
	    user ? user->pw_name : "unknown", error);
}

static void restore_idle_power(struct daemon *daemon)
{
	char *text = recorder_idle_power(daemon->recorder);

	if (text)
		charger_restore_idle(&daemon->charger, text);
	free(text);
}

static void save_idle_power(struct daemon *daemon)
{
	char *text = charger_save_idle(&daemon->charger);

	if (text)
		recorder_set_idle_power(daemon->recorder, text);
	free(text);
}

static void run_interval(struct daemon *daemon, bool first)
{
	struct span interval = sampler_next(&daemon->sampler);
	struct health health = {};

	if (!first)
		charger_charge(&daemon->charger, &interval);
	health.no_energy = daemon->charger.no_energy.cause;
	health.energy_estimated = daemon->charger.estimated;
	health.idle_watts = daemon->charger.idle_watts;
	if (daemon->recorder)
		save_idle_power(daemon);
	if (daemon->recorder && span_to_ns(&interval)) {
		char *error = recorder_add(daemon->recorder, &interval, health.no_energy);

		trouble_set(&daemon->history, error, "cannot write the history, and will try again",
			    "the history is being written again");
		free(error);
	}
	health.latest = daemon->sampler.module.cause ? NULL : daemon->sampler.latest;
	health.history_failed = daemon->history.cause;
	if (daemon->recorder)
		health.history = recorder_status(daemon->recorder);
	metrics_update(daemon->server.metrics, &interval, &health);
	span_free(&interval);
}

/*
 * Intervals end on multiples of the wall clock, so that they fill minutes, and hosts agree.  The
 * load of a module ends one early.  Returns false if the daemon is to stop.
 */
static bool wait_for_interval(struct daemon *daemon, struct ticker *ticker)
{
	int64_t left_ns = ticker->interval_ns - timestamp_now(CLOCK_REALTIME) % ticker->interval_ns;

	ticker->next_ns = timestamp_now(CLOCK_MONOTONIC) + left_ns;
	while (!charger_wait(&daemon->charger, ticker)) {
		if (ticker->signal != SIGIO)
			return false;
		if (loads_heard(daemon->loads))
			break;
	}
	return true;
}

int main(int argc, char **argv)
{
	static struct daemon daemon;
	const struct settings *settings = &daemon.settings;
	struct ticker ticker;
	bool go_on, failed;

	message_init("wattrd");
	settings_load(&daemon.settings, argc, argv);
	if (settings->only_check)
		return check_as_daemon_user(&daemon.settings);
	if (settings->zone)
		zone_use(settings->zone);
	ticker_start(&ticker, settings->interval_ns);
	ticker_add_signal(&ticker, SIGIO);
	/* Survive a limit on the size of files, and a log pipe whose reader has gone. */
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	/* Keep freed memory, so that each interval does not fault the same pages in again. */
	mallopt(M_MMAP_THRESHOLD, KEPT_HEAP_BYTES / 4);
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
	/* Use few arenas, or each connection's thread would keep that much memory too. */
	mallopt(M_ARENA_MAX, 2);

	charger_open(&daemon.charger, settings);
	drop_privilege(settings);
	if (settings->keep_history) {
		open_history(&daemon);
		restore_idle_power(&daemon);
	}
	daemon.loads = loads_listen();
	daemon.sampler = (struct sampler){ settings->host, .last_dump = -1 };
	daemon.server = (struct server){ settings, metrics_new(settings) };
	run_interval(&daemon, true);
	daemon.server.sender = sender_start(settings);
	if (settings->serve)
		server_start(&daemon.server);

	do {
		go_on = wait_for_interval(&daemon, &ticker);
		run_interval(&daemon, false);
		server_tidy();
	} while (go_on);

	failed = daemon.history.cause;
	if (failed)
		message("stopping, and the latest intervals are not in the history");
	server_stop(&daemon.server);
	sender_stop(daemon.server.sender);
	metrics_free(daemon.server.metrics);
	recorder_close(daemon.recorder);
	free(daemon.history.cause);
	sampler_free(&daemon.sampler);
	if (daemon.loads >= 0)
		close(daemon.loads);
	charger_close(&daemon.charger);
	settings_free(&daemon.settings);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
