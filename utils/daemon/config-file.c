// SPDX-License-Identifier: GPL-2.0-or-later
/* INI files: their lines, sections and comments. */
#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "config.h"
#include "suggest.h"
#include "text.h"

#define BLANKS " \t\r\n"
#define LINE_BYTES 4096

/* Debian's inih can take lines over 200 bytes; upstream's has no such variable. */
extern int ini_max_line __attribute__((weak));

struct assignment {
	const void *field;
	int line;
};

struct reader {
	FILE *file;
	int line;
	char *error;
	void *settings, *object;
	const struct config_section *sections, *section;
	struct assignment *assignments;
	size_t assignment_count;
};

static char *enter_section(struct reader *reader, const char *kind, const char *name)
{
	struct suggestion nearest = { .word = kind };
	const struct config_section *section;
	char *error = NULL;

	for (section = reader->sections; section->name && !config_same_name(kind, section->name);
	     section++)
		suggest_consider(&nearest, section->name);
	if (!section->name)
		return xasprintf("unknown section '%s'%s", kind, suggest_hint(&nearest));
	if (section->open && !*name)
		return xasprintf("this section needs a name, as in [%s NAME]", kind);
	if (!section->open && *name)
		return xasprintf("[%s] takes no name", kind);
	reader->section = section;
	reader->object = reader->settings;
	if (section->open) {
		/* Its structures may move, and another may take their place. */
		reader->assignment_count = 0;
		reader->object = section->open(reader->settings, name, reader->line, &error);
	}
	return error;
}

/* inih would cut a long heading short, and say nothing of an empty section. */
static char *read_heading(struct reader *reader, const char *text)
{
	size_t length = strcspn(text, "]"), kind_length;
	char *kind, *name, *error;

	if (!text[length])
		return xstrdup("the section's name has no closing ']'");
	if (!strchr(";#", text[length + 1 + strspn(text + length + 1, BLANKS)]))
		return xstrdup("text follows the section's name; give it a line of its own");
	kind = text_trim(text, length);
	kind_length = strcspn(kind, BLANKS);
	name = text_trim(kind + kind_length, strlen(kind + kind_length));
	kind[kind_length] = '\0';
	error = enter_section(reader, kind, name);
	free(kind);
	free(name);
	return error;
}

/* Hands inih one line, without the indent that it would take for a continuation. */
static char *read_line(char *buffer, int size, void *context)
{
	struct reader *reader = context;
	int length = 0, byte = 0;
	const char *start;
	char *text;

	if (reader->error)
		return NULL;
	reader->line++;
	while (!reader->error && (byte = getc(reader->file)) != EOF && byte != '\n') {
		if (!byte)
			reader->error =
				xstrdup("the line holds a zero byte; save the file as UTF-8");
		else if (length < size - 1)
			buffer[length++] = (char)byte;
		else if (*buffer != ';' && *buffer != '#')
			reader->error = xasprintf("the line is longer than %d bytes", size - 1);
	}
	if (reader->error || (byte == EOF && !length))
		return NULL;
	buffer[length] = '\0';
	start = text_skip_mark(buffer);
	text = text_trim(start, strlen(start));
	memcpy(buffer, text, strlen(text) + 1);
	free(text);
	if (strchr(buffer, '\r'))
		reader->error = xstrdup("lines end in a bare CR; save the file with LF or CRLF");
	else if (*buffer == '[')
		reader->error = read_heading(reader, buffer + 1);
	return reader->error ? NULL : buffer;
}

/* Without its quotes, or a comment that starts with '#'.  NULL if a quote is left open. */
static char *bare_value(const char *value)
{
	bool quoted = *value == '"' || *value == '\'';
	const char *end = quoted ? strchr(value + 1, *value) : NULL;

	if (quoted && !end)
		return NULL;
	if (end && strchr("#", end[1 + strspn(end + 1, BLANKS)]))
		return xstrndup(value + 1, end - value - 1);
	for (end = value; *end && !(*end == '#' && end > value && isblank((unsigned char)end[-1]));)
		end++;
	return text_trim(value, end - value);
}

static char *assign(struct reader *reader, const char *name, const char *value)
{
	const struct config_key *key =
		reader->section ? config_find_key(reader->section->keys, name) : NULL;

	for (const struct config_section *other = reader->sections; !key && other->name; other++)
		if (*other->name && config_find_key(other->keys, name))
			return xasprintf("'%s' belongs under [%s%s]", name, other->name,
					 other->open ? " NAME" : "");
	if (!reader->section)
		return xasprintf("'%s' comes before the first [section]", name);
	if (key && key->type != CONFIG_LIST) {
		const void *field = (char *)reader->object + key->offset;

		for (size_t i = 0; i < reader->assignment_count; i++)
			if (reader->assignments[i].field == field)
				return xasprintf("'%s' was already set on line %d", name,
						 reader->assignments[i].line);
		*XAPPEND(reader->assignments, reader->assignment_count) =
			(struct assignment){ field, reader->line };
	}
	return config_set(reader->section->keys, name, value, reader->object);
}

static int handle_key(void *context, const char *section, const char *name, const char *value)
{
	struct reader *reader = context;
	char *key = text_trim(name, strlen(name)), *text = text_trim(value, strlen(value));
	char *bare = bare_value(text);

	/* inih cuts a comment off even inside quotes. */
	reader->error =
		bare ? assign(reader, key, bare) :
		       xstrdup("the quote is not closed; a ';' after a blank starts a comment");
	free(bare);
	free(text);
	free(key);
	return 1;
}

char *config_read(const char *path, const struct config_section *sections, void *settings)
{
	struct reader reader = { .sections = sections, .settings = settings, .object = settings };
	char *error = NULL;
	int bad_line;

	reader.file = fopen(path, "re");
	if (!reader.file)
		return xasprintf("cannot open %s: %m", path);
	for (; sections->name; sections++)
		if (!*sections->name)
			reader.section = sections;
	if (&ini_max_line)
		ini_max_line = LINE_BYTES;
	bad_line = ini_parse_stream(read_line, &reader, handle_key, &reader);
	if (ferror(reader.file))
		error = xasprintf("cannot read %s: %m", path);
	else if (bad_line)
		error = xasprintf("%s:%d: expected 'key = value' or '[section]'", path, bad_line);
	else if (reader.error)
		error = xasprintf("%s:%d: %s", path, reader.line, reader.error);
	fclose(reader.file);
	free(reader.error);
	free(reader.assignments);
	return error;
}
