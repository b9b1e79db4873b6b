/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sum of documents from many hosts and times, with nothing counted twice. */
#ifndef WATTRCTL_MERGER_H
#define WATTRCTL_MERGER_H

#include "document.h"

/*
 * Reorders @documents, and moves their spans into @sum, which the caller frees in any
 * case.  A copy of another document loses its sources and gaps.  Returns NULL, or
 * the cause, which the caller frees.
 */
char *merger_sum(struct document *documents, size_t count, struct span *sum);

#endif
