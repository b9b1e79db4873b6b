// SPDX-License-Identifier: GPL-2.0-or-later
#include "find.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "alloc.h"
#include "text.h"

#define NO_BREAK_SPACE 0xa0

/* Only one page is made at a time. */
static locale_t utf8_locale(void)
{
	static locale_t locale;

	if (!locale)
		locale = xcheck(newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL));
	return locale;
}

char *find_fold(const char *text)
{
	locale_t previous = uselocale(utf8_locale());
	char *valid = text_utf8(text), *folded = xcalloc(2 * strlen(valid) + 1, 1), *end = folded;
	mbstate_t state = {};
	wchar_t letter;

	for (const char *at = valid; *at;) {
		at += mbrtowc(&letter, at, MB_CUR_MAX, &state);
		if (!iswspace(letter) && letter != NO_BREAK_SPACE)
			end += wcrtomb(end, (wchar_t)towlower(towupper(letter)), &state);
		else if (end > folded && end[-1] != ' ')
			*end++ = ' ';
	}
	if (end > folded && end[-1] == ' ')
		end[-1] = '\0';
	uselocale(previous);
	free(valid);
	return folded;
}

bool find_in(const char *text, const char *wanted)
{
	char *folded = find_fold(text);
	bool is_found = strstr(folded, wanted);

	free(folded);
	return is_found;
}
