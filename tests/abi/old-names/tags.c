// SPDX-License-Identifier: GPL-2.0-or-later
/* A source file as it was written for release 0.1.0, in C or C++. */
#include <wattr.h>

#include "parts.h"

int old_names_work(void)
{
	wattr_tag_t (*set)(wattr_tag_t tag) = wattr_set;
	wattr_tag_t (*get)(void) = &wattr_get;

	return wattr_set(5) == 0 && wattr_get() == 5 && set(0) == 5 && get() == 0;
}
