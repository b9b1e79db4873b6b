// SPDX-License-Identifier: GPL-2.0-or-later
#include "too-large.h"

#include <stdlib.h>

#include "alloc.h"

const char *too_large_quantity(char buffer[LABEL_SHORT_BYTES], uint64_t value, enum wattr_unit unit)
{
	if (value == TOO_LARGE)
		return TOO_LARGE_TEXT;
	return label_quantity(buffer, value, unit);
}

void too_large_put_json(struct json_writer *json, const char *key, uint64_t value)
{
	json_put_u64_or_null(json, key, value, value != TOO_LARGE);
}

static bool is_in_a_row(const struct wattr_snapshot *snapshot, unsigned int counter)
{
	const struct wattr_row *row;

	if (wattr_snapshot_total(snapshot, counter) != TOO_LARGE)
		return false;
	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++)
		if (wattr_row_counter(row, counter) == TOO_LARGE)
			return true;
	return false;
}

static void append_key(char **list, const char *key)
{
	char *shorter = *list;

	*list = shorter ? xasprintf("%s, %s", shorter, key) : xstrdup(key);
	free(shorter);
}

char *too_large_warning(const struct wattr_snapshot *snapshot)
{
	char *keys = NULL, *warning;

	for (int i = 0; wattr_counter_describe(i); i++)
		if (is_in_a_row(snapshot, i))
			append_key(&keys, wattr_counter_describe(i)->key);
	for (int i = 0; wattr_figure_describe(i); i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_STORED &&
		    wattr_snapshot_figure(snapshot, i) == TOO_LARGE)
			append_key(&keys, wattr_figure_describe(i)->key);
	if (!keys)
		return NULL;
	warning = xasprintf(
		"Some sums of %s are too large for 64 bits; to see them, " TOO_LARGE_ADVICE ".",
		keys);
	free(keys);
	return warning;
}
