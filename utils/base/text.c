// SPDX-License-Identifier: GPL-2.0-or-later
#include "text.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "utf8.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

bool text_is_utf8(const char *text)
{
	size_t length = 1;
	uint32_t code;

	for (; *text && length; text += length)
		length = *text & 0x80 ? utf8_decode(text, &code) : 1;
	return length;
}

bool text_locale_is_utf8(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

const char *text_skip_mark(const char *text)
{
	size_t length = strlen(BYTE_ORDER_MARK);

	return strncmp(text, BYTE_ORDER_MARK, length) ? text : text + length;
}

/* The size of the blank that starts @text, or with @at_end that ends it; or 0. */
static size_t blank_bytes(const char *text, size_t length, bool at_end)
{
	static const char *const blanks[] = { " ", "\t", "\r", "\n", NO_BREAK_SPACE };

	for (size_t i = 0; i < ARRAY_SIZE(blanks); i++) {
		size_t bytes = strlen(blanks[i]);

		if (bytes <= length &&
		    !memcmp(text + (at_end ? length - bytes : 0), blanks[i], bytes))
			return bytes;
	}
	return 0;
}

char *text_trim(const char *text, size_t length)
{
	size_t bytes;

	for (; (bytes = blank_bytes(text, length, false)); length -= bytes)
		text += bytes;
	while ((bytes = blank_bytes(text, length, true)))
		length -= bytes;
	return xstrndup(text, length);
}

static char *escaped_copy(const char *text, bool terminal)
{
	size_t size = UTF8_ESCAPE_BYTES * strlen(text) + 1;
	char *buffer = xreallocarray(NULL, size, 1);

	utf8_escape(buffer, size, text, terminal);
	return xreallocarray(buffer, strlen(buffer) + 1, 1);
}

char *text_utf8(const char *text)
{
	return escaped_copy(text, false);
}

char *text_terminal(const char *text)
{
	return escaped_copy(text, true);
}

void text_write_json(FILE *out, const char *text)
{
	const char *unwritten = text;

	putc_unlocked('"', out);
	while (*text) {
		uint32_t code = (unsigned char)*text;
		size_t length = code < 0x80 ? 1 : utf8_decode(text, &code);

		if (length && code != '"' && code != '\\' && !utf8_steers_terminal(code)) {
			text += length;
			continue;
		}
		fwrite_unlocked(unwritten, 1, text - unwritten, out);
		if (!length)
			fprintf(out, "\\\\x%02x", (unsigned char)*text);
		else if (utf8_steers_terminal(code))
			fprintf(out, "\\u%04x", code);
		else
			fprintf(out, "\\%c", code);
		text += length ?: 1;
		unwritten = text;
	}
	fwrite_unlocked(unwritten, 1, text - unwritten, out);
	putc_unlocked('"', out);
}

/* Half of PostgreSQL's query ids are negative, and with a ' would not join to its views. */
static bool is_negative_integer(const char *text)
{
	return *text == '-' && text[1] && !text[1 + strspn(text + 1, "0123456789")];
}

void text_write_csv(FILE *out, const char *text)
{
	char *safe = text_terminal(text);
	char first = safe[strspn(safe, " ")];
	/* Where the list separator is ';', a bare one would start a new cell. */
	bool quote = strpbrk(safe, ",;\"") || *safe == ' ' || (*safe && strchr(safe, 0)[-1] == ' ');

	if (quote)
		putc('"', out);
	if (first && strchr("=+-@", first) && !is_negative_integer(safe))
		putc('\'', out);
	for (const char *at = safe; *at; at++) {
		if (*at == '"')
			putc('"', out);
		putc(*at, out);
	}
	if (quote)
		putc('"', out);
	free(safe);
}

void text_write_label(FILE *out, const char *text)
{
	char *mended = text_is_utf8(text) ? NULL : text_utf8(text);

	putc_unlocked('"', out);
	for (const char *at = mended ?: text; *at; at++) {
		size_t plain = strcspn(at, "\"\\\n");

		fwrite_unlocked(at, 1, plain, out);
		at += plain;
		if (!*at)
			break;
		putc_unlocked('\\', out);
		putc_unlocked(*at == '\n' ? 'n' : *at, out);
	}
	putc_unlocked('"', out);
	free(mended);
}

void text_puts(const char *text)
{
	char *safe = text_terminal(text);

	puts(safe);
	free(safe);
}

void text_append(char **list, const char *separator, const char *item)
{
	char *shorter = *list;

	*list = xasprintf("%s%s%s", shorter, *shorter ? separator : "", item);
	free(shorter);
}

void text_write_html(FILE *out, const char *text)
{
	char *safe = text_terminal(text);

	for (const char *at = safe; *at; at++) {
		if (*at == '<')
			fputs("&lt;", out);
		else if (*at == '&')
			fputs("&amp;", out);
		else
			putc_unlocked(*at, out);
	}
	free(safe);
}
