// SPDX-License-Identifier: MIT
/*
 * Splits SQL into tokens, by the rules of "Lexical Structure" in PostgreSQL's manual.  The
 * server's own scanner will not do: it drops comments, allocates, sends notices and throws.
 */
#include "extension.h"

#include <parser/parser.h>

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
	return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || IS_HIGHBIT_SET(c);
}

/* Past white space and "--" comments. */
static const char *skip_space(const char *at)
{
	for (;;) {
		if (*at == ' ' || (*at >= '\t' && *at <= '\r'))
			at++;
		else if (at[0] == '-' && at[1] == '-')
			at += strcspn(at, "\r\n");
		else
			return at;
	}
}

/* Each of the next functions takes a token's start, and returns its end or the text's. */

static const char *skip_comment(const char *at)
{
	int depth = 0;

	do {
		if (at[0] == '/' && at[1] == '*') {
			depth++;
			at += 2;
		} else if (at[0] == '*' && at[1] == '/') {
			depth--;
			at += 2;
		} else {
			at += 1 + strcspn(at + 1, "/*");
		}
	} while (depth && *at);
	return at;
}

/* A string that follows another continues it, under the same rule for backslashes. */
static const char *skip_string(const char *at, bool has_escapes)
{
	const char *end;

	do {
		for (at++; *at != '\''; at++) {
			if (*at == '\\' && has_escapes)
				at++;
			if (!*at)
				return at;
		}
		end = at + 1;
		at = skip_space(end);
	} while (*at == '\'');
	return end;
}

static const char *skip_quoted_name(const char *at)
{
	do {
		at = strchrnul(at + 1, '"');
	} while (*at && *++at == '"');
	return at;
}

static const char *skip_number(const char *at)
{
	for (at++;; at++) {
		bool is_exponent_sign =
			(*at == '+' || *at == '-') && (at[-1] | 0x20) == 'e' && is_digit(at[1]);

		if (!is_digit(*at) && !is_letter(*at) && *at != '.' && !is_exponent_sign)
			return at;
	}
}

/* A parameter, a string in dollar quotes, or a stray dollar sign. */
static struct token read_dollar(const char *start)
{
	const char *at = start + 1;
	size_t quote_bytes;

	if (is_digit(*at))
		return (struct token){ TOKEN_PARAMETER, start, skip_number(at) };
	while (is_letter(*at) || is_digit(*at))
		at++;
	if (*at != '$')
		return (struct token){ TOKEN_SYMBOL, start, start + 1 };
	quote_bytes = ++at - start;
	while (*(at = strchrnul(at, '$')) && strncmp(at, start, quote_bytes))
		at++;
	return (struct token){ TOKEN_STRING, start, *at ? at + quote_bytes : at };
}

/* A keyword, a name, or a string with a prefix. */
static struct token read_word(const char *start)
{
	const char *at = start + 1;
	char prefix = (char)(*start | 0x20);

	if (*at == '\'' && prefix == 'e')
		return (struct token){ TOKEN_STRING, start, skip_string(at, true) };
	if (*at == '\'' && prefix == 'n')
		return (struct token){ TOKEN_PLAIN_STRING, start,
				       skip_string(at, !standard_conforming_strings) };
	if (*at == '\'' && (prefix == 'b' || prefix == 'x'))
		return (struct token){ TOKEN_STRING, start, skip_string(at, false) };
	if (prefix == 'u' && at[0] == '&' && at[1] == '\'')
		return (struct token){ TOKEN_STRING, start, skip_string(at + 1, false) };
	while (is_letter(*at) || is_digit(*at) || *at == '$')
		at++;
	return (struct token){ TOKEN_WORD, start, at };
}

struct token token_read(const char *at)
{
	at = skip_space(at);
	if (is_letter(*at))
		return read_word(at);
	if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
		return (struct token){ TOKEN_NUMBER, at, skip_number(at) };
	if (at[0] == '/' && at[1] == '*')
		return (struct token){ TOKEN_COMMENT, at, skip_comment(at) };

	switch (*at) {
	case '\0':
		return (struct token){ TOKEN_END, at, at };
	case ';':
		return (struct token){ TOKEN_SEMICOLON, at, at + 1 };
	case '\'':
		return (struct token){ TOKEN_PLAIN_STRING, at,
				       skip_string(at, !standard_conforming_strings) };
	case '"':
		return (struct token){ TOKEN_WORD, at, skip_quoted_name(at) };
	case '$':
		return read_dollar(at);
	default:
		return (struct token){ TOKEN_SYMBOL, at, at + 1 };
	}
}
