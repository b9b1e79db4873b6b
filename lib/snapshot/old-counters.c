// SPDX-License-Identifier: MIT
/*
 * The table of counters, for what was built against release 0.1.0.  Such programs loop
 * until the table ends, but size their arrays for nine counters, so they are shown only
 * those.  libwattr.a does not have this file.
 */
#include <errno.h>

#include <wattr/snapshot.h>

const struct wattr_quantity *wattr_old_counter_describe(unsigned int counter);
int wattr_old_counter_find(const char *word);

__asm__(".symver wattr_old_counter_describe, wattr_counter_describe@WATTR_0.1\n"
	".symver wattr_old_counter_find, wattr_counter_find@WATTR_0.1");

const struct wattr_quantity *wattr_old_counter_describe(unsigned int counter)
{
	return counter <= WATTR_ENERGY_UJ ? wattr_counter_describe(counter) : NULL;
}

int wattr_old_counter_find(const char *word)
{
	int counter = wattr_counter_find(word);

	return counter <= WATTR_ENERGY_UJ ? counter : -ENOENT;
}
