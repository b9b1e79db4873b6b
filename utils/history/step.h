/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A span as the history stores it.  A step needs no other to be read, so any can
 * be deleted.  Numbers are LEB128, and texts end in a zero.
 *
 *	step	= figures energy entry... checksum
 *	figures	= count value...	stored_figures[] in step.c
 *	energy	= count value...	enum span_energy
 *	entry	= 0 tag			defines a bare tag
 *		| 1 parent key value	defines a named tag, which is the hash of these
 *		| 2+flags tag uid+1 mask value...
 *	checksum: XXH3-64 of all before it, in 8 bytes, little-endian
 *
 * A row's tag, and a parent, is the position of a definition, from 1; or 0 for
 * tag 0.  An empty key repeats the one before.  Bit N of the mask stands for the
 * counter whose wattr_counter_id() is N, and a value follows for each bit that is
 * set, lowest first.  A reader skips the figures and counters that it does not know.
 */
#ifndef WATTR_HISTORY_STEP_H
#define WATTR_HISTORY_STEP_H

#include "span.h"

struct step_data {
	unsigned char *bytes;
	size_t size;
};

/* All but the host, the births and the two times.  The caller frees the bytes. */
struct step_data step_encode(const struct span *span);

/* Adds a step to @span.  Returns 0, or -EBADMSG or -EOVERFLOW with only a part added. */
int step_decode(const void *bytes, size_t size, enum span_parts parts, struct span *span);

#endif
