/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * INI files, read by tables into structures.  config_read() needs the package "inih".
 *
 *	static const struct config_key keys[] = {
 *		{ "interval", CONFIG_DURATION, offsetof(struct settings, interval_ns), .min = 1e8 },
 *		{ }
 *	};
 *	static const struct config_section sections[] = { { "daemon", keys }, { } };
 *
 *	error = config_read(path, sections, &settings);
 *
 * Comments start with ';' or '#', quotes around a value are dropped, and in
 * names neither case nor '-' for '_' matters.  Only a list may be set twice.
 */
#ifndef WATTR_DAEMON_CONFIG_H
#define WATTR_DAEMON_CONFIG_H

#include <stdbool.h>
#include <stddef.h>

enum config_type {
	CONFIG_STRING,	 /* char *: NULL or allocated, and freed when replaced; never empty */
	CONFIG_ADDRESS,	 /* likewise, and fit for listener_open() */
	CONFIG_LIST,	 /* struct config_list: split at commas, and added to */
	CONFIG_BOOL,	 /* bool: yes, no, true, false, on, off, 1, 0 */
	CONFIG_UINT,	 /* uint64_t */
	CONFIG_DOUBLE,	 /* double */
	CONFIG_DURATION, /* int64_t nanoseconds */
	CONFIG_CHOICE,	 /* int: an index into choices */
	CONFIG_CUSTOM,	 /* whatever parse() makes of it */
};

struct config_list {
	char **items;
	size_t count;
};

struct config_key {
	const char *name;
	enum config_type type;
	size_t offset;
	double min, max;	    /* of a number or duration; a max of 0 is none */
	const char *const *choices; /* ends with NULL */
	char *(*parse)(const char *value, void *field); /* NULL, or the cause, allocated */
};

struct config_section {
	const char *name;	       /* "" for keys before the first heading */
	const struct config_key *keys; /* ends with an empty entry */
	/*
	 * For headings such as [sensor NAME]: returns the structure that the
	 * keys go into, or NULL with an allocated cause in @error.
	 */
	void *(*open)(void *settings, const char *name, int line, char **error);
};

/* Returns NULL, or "FILE:LINE: cause" for the first mistake, which the caller frees. */
char *config_read(const char *path, const struct config_section *sections, void *settings);

/* Sets one key, say from an option.  Returns NULL, or the cause, which the caller frees. */
char *config_set(const struct config_key *keys, const char *name, const char *value,
		 void *settings);

/* Neither case nor '-' for '_' matters. */
bool config_same_name(const char *typed, const char *name);
const struct config_key *config_find_key(const struct config_key *keys, const char *name);

/* Frees the strings and lists that @keys name. */
void config_free(const struct config_key *keys, void *settings);

void config_list_add(struct config_list *list, const char *items);
void config_list_free(struct config_list *list);

#endif
