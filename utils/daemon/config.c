// SPDX-License-Identifier: GPL-2.0-or-later
/* Settings: a value of each type, from a file or an option. */
#include "config.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "duration.h"
#include "listener.h"
#include "number.h"
#include "suggest.h"
#include "text.h"

bool config_same_name(const char *typed, const char *name)
{
	for (; *typed && *name; typed++, name++)
		if (tolower((unsigned char)*typed) != *name &&
		    !(strchr("-_", *typed) && strchr("-_", *name)))
			return false;
	return !*typed && !*name;
}

void config_list_add(struct config_list *list, const char *items)
{
	while (*items) {
		size_t length = strcspn(items, ",");
		char *item = text_trim(items, length);

		if (*item)
			*XAPPEND(list->items, list->count) = item;
		else
			free(item);
		items += length + (items[length] == ',');
	}
}

void config_list_free(struct config_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct config_list){ 0 };
}

static char *check_range(const struct config_key *key, const char *value, double number)
{
	bool low = number < key->min;
	double limit = low ? key->min : key->max;
	char text[NUMBER_BYTES];

	if (!low && (!key->max || number <= key->max))
		return NULL;
	return xasprintf("'%s' is too %s; the %s is %s", value, low ? "small" : "large",
			 low ? "least" : "most",
			 key->type == CONFIG_DURATION ? duration_format(text, (int64_t)limit) :
							number_format(text, limit));
}

static char *parse_choice(const char *const *choices, const char *value, int *index)
{
	char *cause = xasprintf("'%s' is not one of", value);

	for (int i = 0; choices[i]; i++) {
		char *shorter = cause;

		if (config_same_name(value, choices[i])) {
			*index = i;
			free(cause);
			return NULL;
		}
		cause = xasprintf("%s%s %s", shorter, i ? "," : "", choices[i]);
		free(shorter);
	}
	return cause;
}

static char *parse_bool(const char *value, bool *field)
{
	static const char *const words[] = { "yes", "no", "true", "false", "on",
					     "off", "1",  "0",	  NULL };
	int index = 0;
	char *cause = parse_choice(words, value, &index);

	*field = index % 2 == 0;
	return cause;
}

static char *parse_string(const char *value, char **field)
{
	free(*field);
	*field = xstrdup(value);
	return *value ? NULL : xstrdup("the value is missing");
}

static char *parse_value(const struct config_key *key, const char *value, void *field)
{
	switch (key->type) {
	case CONFIG_STRING:
		return parse_string(value, field);
	case CONFIG_ADDRESS:
		return parse_string(value, field) ?: listener_check(value);
	case CONFIG_LIST:
		config_list_add(field, value);
		return NULL;
	case CONFIG_BOOL:
		return parse_bool(value, field);
	case CONFIG_UINT:
		if (number_parse_u64(value, field))
			return xasprintf("'%s' is not a whole number from 0 to 2^64 - 1", value);
		return check_range(key, value, (double)*(uint64_t *)field);
	case CONFIG_DOUBLE:
		if (number_parse_double(value, field))
			return xasprintf("'%s' is not a number such as 60 or 0.5", value);
		return check_range(key, value, *(double *)field);
	case CONFIG_DURATION:
		if (duration_parse(value, field))
			return xasprintf("'%s' is not a duration such as " DURATION_EXAMPLES,
					 value);
		return check_range(key, value, (double)*(int64_t *)field);
	case CONFIG_CHOICE:
		return parse_choice(key->choices, value, field);
	default:
		return key->parse(value, field);
	}
}

const struct config_key *config_find_key(const struct config_key *keys, const char *name)
{
	for (; keys->name; keys++)
		if (config_same_name(name, keys->name))
			return keys;
	return NULL;
}

char *config_set(const struct config_key *keys, const char *name, const char *value, void *settings)
{
	const struct config_key *key = config_find_key(keys, name);
	struct suggestion nearest = { .word = name };
	char *cause, *error;

	if (!key) {
		for (; keys->name; keys++)
			suggest_consider(&nearest, keys->name);
		return xasprintf("unknown key '%s'%s", name, suggest_hint(&nearest));
	}
	cause = parse_value(key, value, (char *)settings + key->offset);
	error = cause ? xasprintf("%s: %s", name, cause) : NULL;
	free(cause);
	return error;
}

void config_free(const struct config_key *keys, void *settings)
{
	for (; keys->name; keys++) {
		void *field = (char *)settings + keys->offset;

		if (keys->type == CONFIG_STRING || keys->type == CONFIG_ADDRESS)
			free(*(char **)field);
		else if (keys->type == CONFIG_LIST)
			config_list_free(field);
	}
}
