// SPDX-License-Identifier: GPL-2.0-or-later
#include "suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define LONGEST_WORD 64

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits that turn one word into the other; swapping neighbours counts as one. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned char edits[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			int least = (int)(i + j);

			if (i && j) {
				least = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
				least = MIN(least,
					    edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
			}
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				least = MIN(least, edits[i - 2][j - 2] + 1);
			edits[i][j] = least;
		}
	}
	return edits[a_length][b_length];
}

void suggest_consider(struct suggestion *suggestion, const char *known)
{
	size_t typed_length = strlen(suggestion->word), known_length = strlen(known), distance;
	bool begins = typed_length >= 3 && !strncasecmp(suggestion->word, known, typed_length);

	if (typed_length > LONGEST_WORD || known_length > LONGEST_WORD)
		return;
	distance = edit_distance(suggestion->word, typed_length, known, known_length);
	if (!begins && distance > (typed_length + 2) / 3)
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = known;
		suggestion->distance = distance;
	}
}

const char *suggest_hint(struct suggestion *suggestion)
{
	if (!suggestion->best)
		return "";
	snprintf(suggestion->hint, sizeof(suggestion->hint), "; did you mean '%s'?",
		 suggestion->best);
	return suggestion->hint;
}
