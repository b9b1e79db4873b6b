// SPDX-License-Identifier: GPL-2.0-or-later
#include "command.h"

#include <getopt.h>
#include <stdlib.h>

#include "alloc.h"

#define MAX_OPTIONS 24
#define FIRST_KEY 256

const char *command_parse(int argc, char **argv, const struct config_key *keys, void *settings,
			  const char *operand, const char *usage)
{
	struct option options[MAX_OPTIONS] = { { "help", no_argument, NULL, 'h' } };
	int result, operands = operand ? 1 : 0;

	for (int i = 0; keys[i].name; i++)
		options[i + 1] = (struct option){ keys[i].name, keys[i].type != CONFIG_BOOL, NULL,
						  FIRST_KEY + i };
	while ((result = next_option(argc, argv, ":h", options)) != -1) {
		char *error;

		if (result == 'h') {
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		}
		error = config_set(keys, keys[result - FIRST_KEY].name, optarg ?: "yes", settings);
		if (error)
			die_usage("--%s", error);
	}
	if (argc - optind < operands)
		die_usage("%s needs %s", argv[0], operand);
	if (argc - optind > operands)
		die_usage("unexpected argument '%s'", argv[optind + operands]);
	return argv[optind];
}
