// SPDX-License-Identifier: GPL-2.0-or-later
#include "alloc.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void *xcheck(void *pointer)
{
	if (!pointer)
		die("out of memory");
	return pointer;
}

void *xcalloc(size_t count, size_t size)
{
	return xcheck(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *array, size_t count, size_t size)
{
	return xcheck(reallocarray(array, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
	return xcheck(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return xcheck(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text;

	return xcheck(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	return text;
}

void xclose_memstream(FILE *stream)
{
	if (ferror(stream) | fclose(stream))
		die("out of memory");
}

void *xgrow(void *array, size_t count, size_t size)
{
	/* The capacity is the next power of two, so nobody has to store it. */
	if (!(count & (count - 1)))
		array = xreallocarray(array, count ? 2 * count : 1, size);
	memset((char *)array + count * size, 0, size);
	return array;
}
