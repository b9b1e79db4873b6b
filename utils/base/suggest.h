/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The known word that a mistyped one was probably meant to be:
 *
 *	struct suggestion nearest = { .word = typed };
 *
 *	for (each known word)
 *		suggest_consider(&nearest, known);
 *	die("unknown key '%s'%s", typed, suggest_hint(&nearest));
 */
#ifndef WATTR_BASE_SUGGEST_H
#define WATTR_BASE_SUGGEST_H

#include <stddef.h>

struct suggestion {
	const char *word;
	const char *best; /* NULL while nothing is near enough */
	size_t distance;
	char hint[160];
};

void suggest_consider(struct suggestion *suggestion, const char *known);

/* "; did you mean 'BEST'?", or "". */
const char *suggest_hint(struct suggestion *suggestion);

#endif
