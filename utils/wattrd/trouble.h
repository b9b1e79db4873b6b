/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A state that is logged when it changes, and not each interval. */
#ifndef WATTRD_TROUBLE_H
#define WATTRD_TROUBLE_H

/* Start from zeros. */
struct trouble {
	char *cause; /* NULL while all is well */
};

/* Logs "@bad: @cause" when the cause changes, and @good when it becomes NULL. */
void trouble_set(struct trouble *trouble, const char *cause, const char *bad, const char *good);

#endif
