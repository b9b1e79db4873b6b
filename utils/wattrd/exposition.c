// SPDX-License-Identifier: GPL-2.0-or-later
#include "exposition.h"

#include <stdbool.h>
#include <string.h>

#include "text.h"

static const struct {
	const char *suffix, *base_suffix;
	int decimals;
} units[] = {
	[WATTR_UNIT_COUNT] = { "", "", 0 },
	[WATTR_UNIT_NS] = { "_ns", "_seconds", 9 },
	[WATTR_UNIT_BYTES] = { "_bytes", "_bytes", 0 },
	[WATTR_UNIT_UJ] = { "_uj", "_joules", 6 },
};

char *exposition_name(char buffer[METRIC_BYTES], const char *part,
		      const struct wattr_quantity *quantity)
{
	int stem = strlen(quantity->key) - strlen(units[quantity->unit].suffix);

	snprintf(buffer, METRIC_BYTES, "wattr_%s%.*s%s%s", part, stem, quantity->key,
		 units[quantity->unit].base_suffix, quantity->is_level ? "" : "_total");
	return buffer;
}

/* Keys are in lower case, so none can be taken for one with the prefix. */
void exposition_label(FILE *out, const char *key, const char *value)
{
	bool taken = !strncmp(key, "__", 2) || !strcmp(key, "le") || !strcmp(key, "quantile") ||
		     !strcmp(key, "energy_source");

	fputs_unlocked(taken ? ",X_" : ",", out);
	fputs_unlocked(key, out);
	putc_unlocked('=', out);
	text_write_label(out, value);
}

void exposition_sample(FILE *out, const char *name, const char *labels, const char *more,
		       wide_t value, enum wattr_unit unit)
{
	char text[48], *at = text + sizeof(text);

	*--at = '\0';
	*--at = '\n';
	for (int place = -units[unit].decimals; value || place <= 0; place++) {
		wide_t tenth = value >> 64 ? value / 10 : (uint64_t)value / 10;

		if (!place && units[unit].decimals)
			*--at = '.';
		*--at = '0' + (int)(value - 10 * tenth);
		value = tenth;
	}
	*--at = ' ';

	fputs_unlocked(name, out);
	if (*labels || *more) {
		putc_unlocked('{', out);
		fputs_unlocked(*labels ? labels + 1 : "", out);
		fputs_unlocked(*labels ? more : more + 1, out);
		putc_unlocked('}', out);
	}
	fputs_unlocked(at, out);
}
