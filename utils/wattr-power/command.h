/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The subcommands, and their options. */
#ifndef WATTR_POWER_COMMAND_H
#define WATTR_POWER_COMMAND_H

#include "config.h"

int command_run(int argc, char **argv);
int command_record(int argc, char **argv);
int command_train(int argc, char **argv);
int command_predict(int argc, char **argv);

/*
 * Makes a long option of each of @keys, and sets @settings by them; a
 * CONFIG_BOOL takes no value.  Answers --help with @usage, and dies on a mistake.
 * Returns the one argument that @operand names, or with NULL expects none.
 */
const char *command_parse(int argc, char **argv, const struct config_key *keys, void *settings,
			  const char *operand, const char *usage);

/* The help for the options of struct spelling. */
#define SPELLING_USAGE                                                                          \
	"  --decimal MARK       point or comma, where the file leaves it in doubt\n"            \
	"  --time-format FORMAT dmy, mdy, days, s, ms, us or ns, likewise\n"                    \
	"  --target-unit UNIT   watts; or for a running total of energy joules, millijoules,\n" \
	"                       microjoules, wh or kwh\n"

#endif
