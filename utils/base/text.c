// SPDX-License-Identifier: GPL-2.0-or-later
#include "text.h"

#include <langinfo.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"

#define ESCAPE_BYTES 4
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* The length of the character at @text, or 0 if it is not valid UTF-8. */
static size_t decode_utf8(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned char lead = *text;
	size_t length = 2;

	*code = lead;
	if (lead < 0x80)
		return 1;
	if (lead < 0xc0 || lead > 0xf4)
		return 0;
	if (lead >= 0xf0)
		length = 4;
	else if (lead >= 0xe0)
		length = 3;
	*code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

bool text_is_utf8(const char *text)
{
	size_t length = 1;
	uint32_t code;

	for (; *text && length; text += length)
		length = *text & 0x80 ? decode_utf8(text, &code) : 1;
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

static bool steers_terminal(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static void copy_escaped(char *buffer, size_t size, const char *text, bool terminal)
{
	size_t used = 0;

	while (*text) {
		uint32_t code;
		size_t length = decode_utf8(text, &code);
		bool escape = !length || (terminal && steers_terminal(code));

		if (used + (escape ? ESCAPE_BYTES : length) >= size)
			break;
		if (escape) {
			used += snprintf(buffer + used, size - used, "\\x%02x",
					 (unsigned char)*text++);
		} else {
			memcpy(buffer + used, text, length);
			used += length;
			text += length;
		}
	}
	buffer[used] = '\0';
}

static char *escaped_copy(const char *text, bool terminal)
{
	size_t size = ESCAPE_BYTES * strlen(text) + 1;
	char *buffer = xreallocarray(NULL, size, 1);

	copy_escaped(buffer, size, text, terminal);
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

void text_terminal_copy(char *buffer, size_t size, const char *text)
{
	copy_escaped(buffer, size, text, true);
}

void text_write_json(FILE *out, const char *text)
{
	const char *unwritten = text;

	putc_unlocked('"', out);
	while (*text) {
		uint32_t code = (unsigned char)*text;
		size_t length = code < 0x80 ? 1 : decode_utf8(text, &code);

		if (length && code != '"' && code != '\\' && !steers_terminal(code)) {
			text += length;
			continue;
		}
		fwrite_unlocked(unwritten, 1, text - unwritten, out);
		if (!length)
			fprintf(out, "\\\\x%02x", (unsigned char)*text);
		else if (steers_terminal(code))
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
