/* SPDX-License-Identifier: MIT */
/*
 * wattr_set() and wattr_get() are release 0.1.0's names for wattr_tag_set() and
 * wattr_tag_get().  Curses has functions of the same names, so these are macros:
 *
 *  - In a file without <curses.h>, each stands for the new name.
 *  - In a file with it, a call with four arguments is curses' and any other call is
 *    wattr's.  The name alone, as when its address is taken, is curses'.
 */
#ifndef WATTR_OLD_NAMES_H
#define WATTR_OLD_NAMES_H

#define WATTR_OLD_FIFTH(a, b, c, d, fifth, ...) fifth
#define WATTR_OLD_CALL(curses, ours, ...) \
	WATTR_OLD_FIFTH(__VA_ARGS__, curses, ours, ours, ours, unused)(__VA_ARGS__)

#ifdef __NCURSES_H

#undef wattr_set
#undef wattr_get
#define wattr_set(...) WATTR_OLD_CALL(wattr_set, wattr_tag_set, __VA_ARGS__)
#define wattr_get(...) WATTR_OLD_CALL(wattr_get, wattr_tag_get, __VA_ARGS__)

#else

/* If <curses.h> follows, it declares its two functions under these names. */
#pragma redefine_extname wattr_curses_set wattr_set
#pragma redefine_extname wattr_curses_get wattr_get
#define wattr_curses_set(...) WATTR_OLD_CALL(wattr_curses_set, wattr_tag_set, __VA_ARGS__)
#define wattr_curses_get(...) WATTR_OLD_CALL(wattr_curses_get, wattr_tag_get, __VA_ARGS__)

/* Decided at each use: the include guard of <curses.h> expands to nothing once it is defined. */
#define WATTR_OLD_PICK_(curses, ours) curses
#define WATTR_OLD_PICK___NCURSES_H(curses, ours) ours
#define WATTR_OLD_PASTE(guard) WATTR_OLD_PICK_##guard
#define WATTR_OLD_NAME(guard, curses, ours) WATTR_OLD_PASTE(guard)(curses, ours)
#define wattr_set WATTR_OLD_NAME(__NCURSES_H, wattr_curses_set, wattr_tag_set)
#define wattr_get WATTR_OLD_NAME(__NCURSES_H, wattr_curses_get, wattr_tag_get)

#endif

#endif
