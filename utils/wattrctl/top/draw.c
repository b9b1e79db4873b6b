// SPDX-License-Identifier: GPL-2.0-or-later
#include "draw.h"

#include <curses.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "alloc.h"
#include "text.h"

/* Only what can be printed: the rest is spelled out, or '?' if the locale lacks it. */
static wchar_t *printable_wide_text(const char *text)
{
	char *safe = text_terminal(text);
	wchar_t *wide = xcalloc(strlen(safe) + 1, sizeof(*wide)), *end = wide;

	for (const char *at = safe; *at; end++) {
		int length = mbtowc(end, at, MB_CUR_MAX);

		if (length < 1 || wcwidth(*end) < 0)
			*end = L'?';
		at += length < 1 ? 1 : length;
	}
	free(safe);
	return wide;
}

int top_text_width(const char *text)
{
	wchar_t *wide = printable_wide_text(text);
	int width = wcswidth(wide, wcslen(wide));

	free(wide);
	return width;
}

const char *top_text_ellipsis(void)
{
	return text_locale_is_utf8() ? "…" : "~";
}

static int put_wide_text(int y, int x, const wchar_t *wide)
{
	bool cut = x + wcswidth(wide, wcslen(wide)) > COLS;
	int count = 0, end = x;

	for (; wide[count] && end + wcwidth(wide[count]) <= COLS - cut; count++)
		end += wcwidth(wide[count]);
	if (count)
		mvaddnwstr(y, x, wide, count);
	if (!cut)
		return end;
	mvaddstr(y, end, top_text_ellipsis());
	return COLS;
}

int top_text_put(int y, int x, const char *format, ...)
{
	va_list arguments;
	wchar_t *wide;
	char *text;

	if (y < 0 || y >= LINES || x >= COLS)
		return x;
	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	wide = printable_wide_text(text);
	x = put_wide_text(y, x, wide);
	free(wide);
	free(text);
	return x;
}
