// SPDX-License-Identifier: GPL-2.0-or-later
#include "naming.h"

#include <string.h>

static const struct {
	const char *suffix, *base_suffix;
	int decimals;
} units[] = {
	[WATTR_UNIT_COUNT] = { "", "", 0 },
	[WATTR_UNIT_NS] = { "_ns", "_seconds", 9 },
	[WATTR_UNIT_BYTES] = { "_bytes", "_bytes", 0 },
	[WATTR_UNIT_UJ] = { "_uj", "_joules", 6 },
};

void naming_begin_family(FILE *out, char name[METRIC_BYTES], const char *part,
			 const struct wattr_quantity *quantity, const char *help)
{
	int stem = strlen(quantity->key) - strlen(units[quantity->unit].suffix);

	snprintf(name, METRIC_BYTES, "wattr_%s%.*s%s%s", part, stem, quantity->key,
		 units[quantity->unit].base_suffix, quantity->is_level ? "" : "_total");
	prom_family(out, name, quantity->is_level ? "gauge" : "counter", help);
}

/* Users' keys are in lower case, so none can be mistaken for one with the prefix. */
void naming_add_label(struct prom_line *line, const char *key, const char *value)
{
	char prefixed[sizeof("X_") + WATTR_MAX_KEY_BYTES];

	if (!strncmp(key, "__", 2) || !strcmp(key, "le") || !strcmp(key, "quantile") ||
	    !strcmp(key, "energy_source")) {
		snprintf(prefixed, sizeof(prefixed), "X_%s", key);
		key = prefixed;
	}
	prom_add_label(line, key, value);
}

void naming_end_sample(struct prom_line *line, prom_total_t value, enum wattr_unit unit)
{
	prom_end_exact(line, value, units[unit].decimals);
}

const char *naming_energy_source(bool estimated)
{
	return estimated ? "estimated" : "measured";
}
