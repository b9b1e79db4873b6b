// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "command.h"
#include "suggest.h"

static const struct command {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "run", "sample sensors, predict power, and publish both", command_run },
	{ "record", "write sensors to a CSV file", command_record },
	{ "train", "train a model on a CSV file, and report its error", command_train },
	{ "predict", "apply a saved model to a CSV file", command_predict },
};

static void print_help(void)
{
	puts("Usage: wattr-power COMMAND [OPTION...]\n\nPredict a machine's power from its sensors.\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-9s%s\n", commands[i].name, commands[i].summary);
	puts("\nSee 'wattr-power COMMAND --help' and wattr-power(1).");
}

int main(int argc, char **argv)
{
	struct suggestion nearest = { .word = argv[1] };

	message_init("wattr-power");
	if (argc < 2)
		die_usage("give a command: run, record, train or predict");
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_help();
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts("wattr-power " WATTR_VERSION);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[1], commands[i].name))
			return commands[i].run(argc - 1, argv + 1);
		suggest_consider(&nearest, commands[i].name);
	}
	die_usage("unknown command '%s'%s", argv[1], suggest_hint(&nearest));
}
