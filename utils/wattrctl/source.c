// SPDX-License-Identifier: GPL-2.0-or-later
#include "source.h"

#include <stdlib.h>

#include "option.h"
#include "timestamp.h"

bool source_is_given(const struct source_options *options)
{
	return options->path || options->url || options->since || options->until;
}

bool source_option(struct source_options *options, int option, const char *argument)
{
	if (option == SOURCE_HISTORY)
		options->path = argument;
	else if (option == SOURCE_FLEET)
		options->url = argument;
	else if (option == SOURCE_SINCE)
		options->since = argument;
	else if (option == SOURCE_UNTIL)
		options->until = argument;
	else if (option == SOURCE_VIA)
		options->via = option_parse_via(argument);
	else if (option == 'i')
		options->interval_ns = option_parse_interval(argument);
	else
		return false;
	if (options->interval_ns && source_is_given(options))
		die_usage(
			"--interval is live, and does not go with --since, --until, --history or --fleet");
	return true;
}

struct client_options source_client_options(const char *url)
{
	char *error = client_check_url(url);

	if (error)
		die_usage("%s", error);
	return (struct client_options){ (char *)url, NULL, getenv("WATTR_FLEET_PASSWORD_FILE"),
					getenv("WATTR_FLEET_CA_FILE") };
}

struct report_request source_open(const struct source_options *options, const struct view *view)
{
	struct report_request request = { options->path ?: HISTORY_PATH,
					  .now_ns = timestamp_now(CLOCK_REALTIME) };
	struct client_options client;
	char *error;

	if (options->url && options->path)
		die_usage("give either --history or --fleet");
	if (!options->url)
		report_adopt_zone(request.path);
	error = range_parse(options->since, options->until, request.now_ns, &request.range);
	if (error)
		die_usage("%s", error);
	if (!options->url)
		return request;
	client = source_client_options(options->url);
	request.remote = fleet_open(&client, view_query(view), view->tagged);
	request.path = request.remote->name;
	return request;
}

void source_check(const struct report_request *request)
{
	if (!request->remote)
		option_check_history(request->path);
}

void source_warn_of_gaps(const struct report *report)
{
	const char *host = report->plan.gaps[0].host;

	if (host)
		message("the fleet lacks some of that range, such as of %s; 'wattrctl report' lists the gaps",
			host);
	else
		message("the history lacks some of that range; 'wattrctl report' lists the gaps");
}
