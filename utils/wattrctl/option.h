/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Options and arguments that several commands have. */
#ifndef WATTRCTL_OPTION_H
#define WATTRCTL_OPTION_H

#include <stdbool.h>
#include <stdint.h>

#define OPTION_VIA_HELP "      --via CHANNEL      dev (default) or netlink\n"

/* These end the program with a message on a mistake. */
unsigned int option_parse_via(const char *text);
int64_t option_parse_interval(const char *text);
void option_check_history(const char *path);
void option_refuse_arguments(int argc, char **argv);

/* For a command that has no other option, and no argument. */
bool option_wants_help(int argc, char **argv);

/* False under NO_COLOR, or on a terminal that has none. */
bool option_may_use_colour(void);

#endif
