/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding the clearest sudden rise or fall of a rate, and how long it lasted. */
#ifndef WATTR_PAGE_CHANGE_H
#define WATTR_PAGE_CHANGE_H

#include <stdbool.h>
#include <stddef.h>

struct change {
	size_t first, end;    /* the stretch, as points; it never starts at the first */
	double before, after; /* the rate just before it, and in it */
	double weight;	      /* to rank changes by; 0 if there is none */
};

/*
 * Point i has @amounts[i] in a time of @lengths[i].  A difference counts if it is at least
 * @least_rate and a fifth of the higher rate, and stands out from the series' other steps.
 */
struct change change_find(const double *amounts, const double *lengths, size_t count,
			  double least_rate);

#endif
