// SPDX-License-Identifier: GPL-2.0-or-later
#include "trouble.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"

void trouble_set(struct trouble *trouble, const char *cause, const char *bad, const char *good)
{
	if (cause && trouble->cause ? !strcmp(cause, trouble->cause) : cause == trouble->cause)
		return;
	if (cause)
		message("%s: %s", bad, cause);
	else
		message("%s", good);
	free(trouble->cause);
	trouble->cause = cause ? xstrdup(cause) : NULL;
}
