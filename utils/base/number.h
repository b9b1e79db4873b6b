/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Numbers in text.  The whole text must be the number, and the locale plays no
 * part.  Parsers return 0, -EINVAL or -ERANGE, and leave @out alone on failure.
 */
#ifndef WATTR_BASE_NUMBER_H
#define WATTR_BASE_NUMBER_H

#include <stdint.h>

#define NUMBER_BYTES 32

/* Decimal digits only. */
int number_parse_u64(const char *text, uint64_t *out);

/* A finite decimal number, such as -1, .893 or 2.5e9. */
int number_parse_double(const char *text, double *out);

/* Short text that reads back as exactly @value.  Returns @buffer. */
char *number_format(char buffer[NUMBER_BYTES], double value);

/* Decimal digits, far cheaper than by printf().  Returns where they start in @buffer. */
char *number_format_u64(char buffer[NUMBER_BYTES], uint64_t value);

#endif
