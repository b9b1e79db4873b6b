/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Users' text on the screen of curses, measured in cells. */
#ifndef WATTRCTL_TOP_DRAW_H
#define WATTRCTL_TOP_DRAW_H

#include "message.h"

int top_text_width(const char *text);

/* Draws at line @y from cell @x, up to the right edge, and marks a cut.  Returns the next cell. */
int top_text_put(int y, int x, const char *format, ...) PRINTF_LIKE(3, 4);

/* An ellipsis that the terminal can show. */
const char *top_text_ellipsis(void);

#endif
