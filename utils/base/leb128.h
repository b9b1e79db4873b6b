/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unsigned numbers in seven bits for each byte, the lowest first. */
#ifndef WATTR_BASE_LEB128_H
#define WATTR_BASE_LEB128_H

#include <stdbool.h>
#include <stdint.h>

#define LEB128_MAX_BYTES 10

/* Returns the end of what it wrote. */
static inline unsigned char *leb128_put(unsigned char *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = number | 0x80;
	*at++ = number;
	return at;
}

/* Moves @from past a number.  Returns false, with nothing changed, if none ends before @end. */
static inline bool leb128_get(const unsigned char **from, const unsigned char *end,
			      uint64_t *number)
{
	const unsigned char *at = *from;
	uint64_t sum = 0;

	for (int shift = 0; shift < 64 && at < end; shift += 7) {
		sum |= (uint64_t)(*at & 0x7f) << shift;
		if (*at++ < 0x80) {
			*from = at;
			*number = sum;
			return true;
		}
	}
	return false;
}

#endif
