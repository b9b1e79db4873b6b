// SPDX-License-Identifier: GPL-2.0-or-later
#include "number.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"

static locale_t c_locale;

static void make_c_locale(void)
{
	c_locale = xcheck(newlocale(LC_ALL_MASK, "C", NULL));
}

static locale_t get_c_locale(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_c_locale);
	return c_locale;
}

int number_parse_u64(const char *text, uint64_t *out)
{
	uint64_t value;

	if (!*text || text[strspn(text, "0123456789")])
		return -EINVAL;
	errno = 0;
	value = strtoull(text, NULL, 10);
	if (errno)
		return -ERANGE;
	*out = value;
	return 0;
}

int number_parse_double(const char *text, double *out)
{
	double value;
	char *end;

	if (!*text || text[strspn(text, "0123456789+-.eE")])
		return -EINVAL;
	value = strtod_l(text, &end, get_c_locale());
	if (*end)
		return -EINVAL;
	if (!isfinite(value))
		return -ERANGE;
	*out = value;
	return 0;
}

char *number_format(char buffer[NUMBER_BYTES], double value)
{
	locale_t before = uselocale(get_c_locale());

	for (int digits = 15; digits <= 17; digits++) {
		snprintf(buffer, NUMBER_BYTES, "%.*g", digits, value);
		if (strtod(buffer, NULL) == value)
			break;
	}
	uselocale(before);
	return buffer;
}

char *number_format_u64(char buffer[NUMBER_BYTES], uint64_t value)
{
	char *start = buffer + NUMBER_BYTES - 1;

	*start = '\0';
	do {
		*--start = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	return start;
}
