// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading the file of budgets.  Each [budget NAME] has the settings of "budget set". */
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "budget.h"
#include "config.h"
#include "label.h"
#include "scope.h"
#include "text.h"

/* The module's limit for one user. */
#define MAX_BUDGETS 4096

#define FIELD(name) offsetof(struct budget_request, name)

/* "a = b, c = d" as "a=b,c=d".  The caller frees it. */
static char *drop_blanks_between_labels(const char *text)
{
	char *path = xcalloc(strlen(text) + 1, 1), *end = path;
	bool in_value = false;

	while (*text) {
		size_t length = 0;
		char *word;

		while (text[length] && text[length] != ',' && (in_value || text[length] != '='))
			length += text[length] == '\\' && text[length + 1] ? 2 : 1;
		word = text_trim(text, length);
		end = stpcpy(end, word);
		free(word);
		text += length;
		in_value = *text == '=';
		if (*text)
			*end++ = *text++;
	}
	return path;
}

static char *parse_tag(const char *text, void *field)
{
	char *path = drop_blanks_between_labels(text), *cause = budget_parse_path(path, field);

	free(path);
	return cause;
}

/* As "a=b c=d" does.  A value that is meant to look so can spell its '=' as \x3d. */
static bool lacks_a_comma(const char *path)
{
	regex_t pattern;
	bool found;

	if (regcomp(&pattern, "[[:blank:]][a-z_][a-z0-9_]* ?=", REG_EXTENDED | REG_NOSUB))
		die("out of memory");
	found = !regexec(&pattern, path, 0, NULL, 0);
	regfree(&pattern);
	return found;
}

static char *parse_where(const char *text, void *request)
{
	char *path = drop_blanks_between_labels(text), *cause = NULL;
	struct label_reader reader = {};

	if (!label_read(&reader, path))
		cause = xstrdup(reader.cause);
	else if (reader.root)
		cause = xasprintf("takes labels, as in tenant=acme, not '%s'", text);
	else if (lacks_a_comma(path))
		cause = xasprintf("put a comma between the labels in '%s'", text);
	for (size_t i = 0; !cause && i < reader.count; i++)
		cause = budget_add_label(request, reader.labels[i].key, reader.labels[i].value);
	free(path);
	return cause;
}

static void *open_budget(void *settings, const char *name, int line, char **cause)
{
	struct budget_file *file = settings;
	struct budget_request *request;

	if (file->count == MAX_BUDGETS) {
		*cause = xasprintf(
			"there can be at most %d budgets; one with 'each' covers any number of values",
			MAX_BUDGETS);
		return NULL;
	}
	request = XAPPEND(file->requests, file->count);
	*request = BUDGET_REQUEST();
	request->line = line;
	return request;
}

static char *finish_budget(struct budget_file *file, struct budget_request *request)
{
	char *cause = budget_finish_scope(request, "") ?: budget_finish_terms(request, "");

	for (const struct budget_request *other = file->requests; !cause && other < request;
	     other++)
		if (other->terms.uid == request->terms.uid &&
		    scope_is_same(&other->scope, &request->scope))
			cause = xasprintf("the budget on line %d covers the same work",
					  other->line);
	return cause;
}

char *budget_file_read(const char *path, struct budget_file *file)
{
	static const struct config_key keys[] = {
		{ "where", CONFIG_CUSTOM, 0, .parse = parse_where },
		{ "each", CONFIG_CUSTOM, FIELD(each), .parse = budget_parse_each },
		{ "tag", CONFIG_CUSTOM, FIELD(path), .parse = parse_tag },
		{ "cpus", CONFIG_CUSTOM, FIELD(terms.cpus), .parse = budget_parse_cpus },
		{ "cpu_burst", CONFIG_CUSTOM, FIELD(terms.cpu_burst_ns),
		  .parse = budget_parse_burst },
		{ "units_per_second", CONFIG_CUSTOM, FIELD(terms.units_per_second),
		  .parse = budget_parse_units },
		{ "units_burst", CONFIG_CUSTOM, FIELD(terms.units_burst),
		  .parse = budget_parse_units },
		{ "uid", CONFIG_CUSTOM, FIELD(terms.uid), .parse = budget_parse_owner },
		{ "dry_run", CONFIG_BOOL, FIELD(dry_run) },
		{},
	};
	static const struct config_section sections[] = { { "budget", keys, open_budget }, {} };
	char *error = config_read(path, sections, file);

	for (size_t i = 0; !error && i < file->count; i++) {
		char *cause = finish_budget(file, &file->requests[i]);

		if (cause)
			error = xasprintf("%s:%d: %s", path, file->requests[i].line, cause);
		free(cause);
	}
	return error;
}

void budget_file_free(struct budget_file *file)
{
	for (size_t i = 0; i < file->count; i++)
		budget_request_free(&file->requests[i]);
	free(file->requests);
}
