/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Messages on standard error, and leaving the program.  Each message gets the
 * program's name and a newline, and is made safe for a terminal, so users' text
 * can go straight into one.  "%m" works, and errno is kept.
 */
#ifndef WATTR_BASE_MESSAGE_H
#define WATTR_BASE_MESSAGE_H

#define EXIT_USAGE 2

/* What -EOPNOTSUPP from libwattr means. */
#define MODULE_TOO_OLD "the loaded module is too old for this; run 'sudo wattrctl reload'"

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/*
 * Call first in main().  From then on a failed write to standard output fails
 * the command at exit, and a reader that leaves early (head) ends it quietly.
 */
void message_init(const char *program);

/* Makes die_usage() point to a subcommand's help, such as "wattrctl top". */
void message_set_help(const char *command);

void message(const char *format, ...) PRINTF_LIKE(1, 2);

/* Exits with status 1. */
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1, 2);

/* Points to --help, and exits with EXIT_USAGE. */
_Noreturn void die_usage(const char *format, ...) PRINTF_LIKE(1, 2);

/* For the '?' or ':' that getopt_long() returns when its short options start with ':'. */
struct option;
_Noreturn void die_option(int result, char *const argv[], const struct option *options);

/* getopt_long() with that.  It returns only one of the options, or -1 after the last. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

#endif
