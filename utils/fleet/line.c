// SPDX-License-Identifier: GPL-2.0-or-later
#include "line.h"

#include <string.h>

#include "number.h"

/* Undoes the next field's escapes in place.  It may then hold zeros, so @length is set. */
static char *next_field(struct line *line, size_t *length)
{
	static const char letters[] = "0bfnrt", bytes[] = "\0\b\f\n\r\t";
	char *field = strsep(&line->rest, "\t"), *out = field;

	*length = 0;
	line->failed |= !field;
	if (line->failed)
		return NULL;
	for (const char *at = field; *at; at++) {
		const char *letter = NULL;

		if (*at == '\\' && at[1])
			letter = strchr(letters, *++at);
		*out++ = letter ? bytes[letter - letters] : *at;
	}
	*out = '\0';
	*length = out - field;
	return field;
}

const char *line_text(struct line *line)
{
	size_t length;

	return next_field(line, &length) ?: "";
}

uint64_t line_number(struct line *line)
{
	uint64_t number = 0;

	line->failed |= number_parse_u64(line_text(line), &number) != 0;
	return number;
}

size_t line_numbers(struct line *line, uint64_t *numbers, size_t room)
{
	size_t length, count = 0;
	char *field = next_field(line, &length), *rest, *word;

	line->failed |= !field || *field != '[' || field[length - 1] != ']';
	if (line->failed || length == strlen("[]"))
		return 0;
	field[length - 1] = '\0';
	for (rest = field + 1; !line->failed && (word = strsep(&rest, ","));)
		line->failed = count == room || number_parse_u64(word, &numbers[count++]);
	return line->failed ? 0 : count;
}

size_t line_texts(struct line *line, const char **texts, size_t room)
{
	size_t length, count = 0;
	const char *field = next_field(line, &length);

	for (size_t at = 0; at < length; at += strlen(field + at) + 1) {
		if (count == room) {
			line->failed = true;
			return 0;
		}
		texts[count++] = field + at;
	}
	return count;
}
