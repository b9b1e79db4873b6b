// SPDX-License-Identifier: GPL-2.0-or-later
#include "message.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "suggest.h"
#include "utf8.h"

#define MESSAGE_BYTES 2048

static const char *program_name, *help_command;

static const char *name_of_program(void)
{
	return program_name ? program_name : program_invocation_short_name;
}

/* Allocates nothing, since it also reports that memory ran out. */
static PRINTF_LIKE(1, 0) void message_print(const char *format, va_list arguments)
{
	char raw[MESSAGE_BYTES], safe[2 * MESSAGE_BYTES];
	int saved = errno;

	vsnprintf(raw, sizeof(raw), format, arguments);
	utf8_escape(safe, sizeof(safe), raw, true);
	fprintf(stderr, "%s: %s\n", name_of_program(), safe);
	errno = saved;
}

void message(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	message_print(format, arguments);
	va_end(arguments);
}

void die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	message_print(format, arguments);
	va_end(arguments);
	exit(EXIT_FAILURE);
}

void die_usage(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	message_print(format, arguments);
	va_end(arguments);
	fprintf(stderr, "Try '%s --help'.\n", help_command ? help_command : name_of_program());
	exit(EXIT_USAGE);
}

static bool refuses_value(const char *word, const struct option *options)
{
	if (strncmp(word, "--", 2) || !strchr(word, '='))
		return false;
	for (; options->name; options++)
		if (options->has_arg == no_argument && options->val == optopt &&
		    !strncmp(options->name, word + 2, strcspn(word + 2, "=")))
			return true;
	return false;
}

void die_option(int result, char *const argv[], const struct option *options)
{
	const char *word = argv[optind - 1];
	char name[64];
	struct suggestion nearest = { .word = name };

	if (result == ':')
		die_usage("option '%s' needs a value", word);
	/* Within a word such as "-top", optind has not moved on, and @word is the one before. */
	if (optopt && !refuses_value(word, options))
		die_usage("unknown option '-%c'", optopt);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	if (optopt)
		die_usage("option '--%s' takes no value", name);
	for (; options->name; options++)
		suggest_consider(&nearest, options->name);
	if (nearest.best)
		die_usage("unknown option '--%s'; did you mean '--%s'?", name, nearest.best);
	die_usage("unknown option '--%s'", name);
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	int option = getopt_long(argc, argv, letters, options, NULL);

	if (option == '?' || option == ':')
		die_option(option, argv, options);
	return option;
}

static void close_stdout(void)
{
	bool failed = ferror(stdout), pending = __fpending(stdout);
	int cause = errno;

	/* A closed standard output is an error only if the command wrote to it. */
	if (fclose(stdout) && (pending || errno != EBADF)) {
		failed = true;
		cause = errno;
	}
	if (!failed)
		return;
	if (cause != EPIPE)
		message("cannot write to standard output: %s", strerror(cause ? cause : EIO));
	_exit(EXIT_FAILURE);
}

void message_init(const char *name)
{
	program_name = name;
	atexit(close_stdout);
}

void message_set_help(const char *command)
{
	help_command = command;
}
