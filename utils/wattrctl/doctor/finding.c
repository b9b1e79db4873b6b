// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "alloc.h"
#include "doctor.h"
#include "option.h"
#include "text.h"

#define REMEDY_INDENT 16

static bool anything_wrong;

void print_finding(enum verdict verdict, const char *subject, const char *format, ...)
{
	static const char *const words[] = { "ok", "note", "FAIL" };
	static const char *const colours[] = { "\033[32m", "\033[33m", "\033[1;31m" };
	bool colour = isatty(STDOUT_FILENO) && option_may_use_colour();
	va_list arguments;

	printf("%s%-5s%s %-9s ", colour ? colours[verdict] : "", words[verdict],
	       colour ? "\033[0m" : "", subject);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	fflush(stdout);
	anything_wrong |= verdict == WRONG;
}

void print_remedy(const char *format, ...)
{
	va_list arguments;
	char *text, *safe;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	safe = text_terminal(text);
	printf("%*s%s\n", REMEDY_INDENT, "", safe);
	free(safe);
	free(text);
}

bool is_anything_wrong(void)
{
	return anything_wrong;
}
