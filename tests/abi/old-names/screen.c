// SPDX-License-Identifier: GPL-2.0-or-later
/* Calls curses' functions of the same names.  The test may include <wattr.h> around it. */
#include <curses.h>

#include "parts.h"

int curses_works(void)
{
	__typeof__(wattr_get) *get = wattr_get;
	attr_t called = 0, by_address = 0, by_macro = 0;
	short pair;

	if (!newterm("dumb", stdout, stdin))
		return 0;
	wattr_set(stdscr, A_BOLD, 0, NULL);
	wattr_get(stdscr, &called, &pair, NULL);
	get(stdscr, &by_address, &pair, NULL);
	attr_set(A_DIM, 0, NULL);
	attr_get(&by_macro, &pair, NULL);
#ifdef WATTR_H
	if (wattr_set(7) != 0 || wattr_get() != 7 || wattr_tag_set(0) != 7)
		return 0;
#endif
	return called == A_BOLD && by_address == A_BOLD && by_macro == A_DIM;
}
