/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where report, why and slow find the past: in this host's history, or in a fleet. */
#ifndef WATTRCTL_SOURCE_H
#define WATTRCTL_SOURCE_H

#include "fleet.h"
#include "view.h"

#define SOURCE_FLEET_HELP \
	"      --fleet URL        ask all hosts' ClickHouse instead, as in http://db:8123\n"

/* These go with VIEW_OPTIONS, so they have other values. */
enum {
	SOURCE_HISTORY = 0x2000,
	SOURCE_FLEET,
	SOURCE_SINCE,
	SOURCE_UNTIL,
	SOURCE_VIA
};

/* clang-format off */
#define SOURCE_OPTIONS \
	{ "history", required_argument, NULL, SOURCE_HISTORY }, \
	{ "fleet", required_argument, NULL, SOURCE_FLEET }, \
	{ "since", required_argument, NULL, SOURCE_SINCE }, \
	{ "until", required_argument, NULL, SOURCE_UNTIL }

/* For a command that asks the module if none of those is given. */
#define SOURCE_LIVE_OPTIONS \
	{ "interval", required_argument, NULL, 'i' }, \
	{ "via", required_argument, NULL, SOURCE_VIA }
/* clang-format on */

/* The values of those options; or zeros. */
struct source_options {
	const char *path, *url, *since, *until;
	int64_t interval_ns;
	unsigned int via;
};

/* Returns false if @option is not one of them.  A mistake ends the program with a message. */
bool source_option(struct source_options *options, int option, const char *argument);

bool source_is_given(const struct source_options *options);

/* The password and the certificates come from the files that the environment names. */
struct client_options source_client_options(const char *url);

/*
 * A request for that range, up to now.  A mistake ends the program with a message.  Give its
 * remote to fleet_close() at the end.
 */
struct report_request source_open(const struct source_options *options, const struct view *view);

/* After the last check of the options: ends the program if the history cannot be read. */
void source_check(const struct report_request *request);

/* For a command that does not list the gaps, of a report that has some. */
void source_warn_of_gaps(const struct report *report);

#endif
