/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Curses has a wattr_set() and a wattr_get() of its own, for a window's attributes.
 * Its declarations are renamed here.  The linker binds to libwattr's, which comes
 * first, and symbol versions keep the two apart at run time.
 */
#ifndef WATTRCTL_TOP_TERMINAL_H
#define WATTRCTL_TOP_TERMINAL_H

#define NCURSES_NOMACROS
#define wattr_get curses_wattr_get
#define wattr_set curses_wattr_set
#include <curses.h>
#undef wattr_get
#undef wattr_set

#endif
