// SPDX-License-Identifier: GPL-2.0-or-later
/* The command fleet: making the tables in ClickHouse, and dropping their old partitions. */
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "option.h"
#include "recorder.h"
#include "schema.h"
#include "source.h"
#include "suggest.h"
#include "timestamp.h"

enum action {
	ACTION_SCHEMA,
	ACTION_CREATE,
	ACTION_EXPIRE,
};

static const char *const actions[] = { "schema", "create", "expire" };

struct request {
	enum action action;
	const char *url;
	struct schema_options schema;
	int64_t keep_ns[NR_TIERS];
	bool has_retention;
};

static _Noreturn void print_help(void)
{
	puts("Usage: wattrctl fleet schema [OPTION...]\n"
	     "       wattrctl fleet create|expire URL [OPTION...]\n"
	     "\n"
	     "Looks after the tables in ClickHouse to which each wattrd sends its history.  'schema'\n"
	     "prints their definitions, 'create' makes them, and 'expire' drops their old days.\n"
	     "In a cluster, run the last two for each server.\n"
	     "\n"
	     "      --cluster NAME       spread the hosts over the shards of this cluster\n"
	     "      --replicated         for shards that have several replicas\n"
	     "      --keep-minutes TIME  for expire; default 2d\n"
	     "      --keep-hours TIME    default 62d\n"
	     "      --keep-days TIME     default 400d\n"
	     "  -h, --help               show this help");
	exit(EXIT_SUCCESS);
}

/* "6m" is more likely to mean months than minutes, and dropped days do not come back. */
static int64_t parse_keep(const char *text)
{
	int64_t ns = 0;

	if (!duration_has_unit(text) || duration_parse(text, &ns) || ns < NS_PER_DAY)
		die_usage("a retention is at least a day, as in 2d or 400d, and not '%s'", text);
	return ns;
}

static enum action parse_action(const char *word)
{
	struct suggestion nearest = { .word = word };

	if (!word)
		die_usage("say what to do: schema, create or expire");
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (!strcmp(word, actions[i]))
			return i;
		suggest_consider(&nearest, actions[i]);
	}
	die_usage(
		"'%s' is not one of schema, create, expire%s; to ask a fleet, use 'report --fleet URL'",
		word, suggest_hint(&nearest));
}

static void parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "cluster", required_argument, NULL, 'c' },
		{ "replicated", no_argument, NULL, 'r' },
		{ "keep-minutes", required_argument, NULL, TIER_MINUTES },
		{ "keep-hours", required_argument, NULL, TIER_HOURS },
		{ "keep-days", required_argument, NULL, TIER_DAYS },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		request->has_retention |= option < NR_TIERS;
		if (option < NR_TIERS)
			request->keep_ns[option] = parse_keep(optarg);
		else if (option == 'c')
			request->schema.cluster = optarg;
		else if (option == 'r')
			request->schema.replicated = true;
		else if (option == 'h')
			print_help();
	}
	request->action = parse_action(argv[optind++]);
	if (request->action != ACTION_SCHEMA && optind == argc)
		die_usage("%s needs a server's URL, such as http://db:8123",
			  actions[request->action]);
	if (request->action != ACTION_SCHEMA)
		request->url = argv[optind++];
	option_refuse_arguments(argc, argv);
	if (request->has_retention && request->action != ACTION_EXPIRE)
		die_usage("the tables hold no retention; run 'wattrctl fleet expire' each day");
	if (request->schema.replicated && !request->schema.cluster)
		die_usage("--replicated needs --cluster");
}

int command_fleet(int argc, char **argv)
{
	struct request request = { .keep_ns = RECORDER_DEFAULT_KEEP_NS };
	struct client_options options;
	struct client client;
	size_t dropped = 0;
	char *error;

	parse_options(&request, argc, argv);
	if (request.action == ACTION_SCHEMA) {
		schema_print(stdout, &request.schema);
		return EXIT_SUCCESS;
	}
	options = source_client_options(request.url);
	client_open(&client, &options);
	if (request.action == ACTION_CREATE)
		schema_create(&client, &request.schema);
	else
		dropped = schema_expire(&client, request.keep_ns, timestamp_now(CLOCK_REALTIME));
	error = client_close(&client);
	if (error)
		die("%s", error);
	if (request.action == ACTION_EXPIRE)
		printf("Partitions dropped: %zu\n", dropped);
	return EXIT_SUCCESS;
}
