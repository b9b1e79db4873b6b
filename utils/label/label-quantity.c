// SPDX-License-Identifier: GPL-2.0-or-later
/* Quantities as people read them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "label.h"

struct scale {
	const char *suffix;
	double next; /* how many make the next unit; 0 in the last */
};

static const struct scale scales[][8] = {
	[WATTR_UNIT_COUNT] = { { "", 1000 },
			       { " k", 1000 },
			       { " M", 1000 },
			       { " G", 1000 },
			       { " T", 1000 },
			       { " P", 1000 },
			       { " E" } },
	[WATTR_UNIT_NS] = { { " ns", 1000 },
			    { " us", 1000 },
			    { " ms", 1000 },
			    { " s", 60 },
			    { " min", 60 },
			    { " h", 24 },
			    { " d" } },
	[WATTR_UNIT_BYTES] = { { " B", 1024 },
			       { " KiB", 1024 },
			       { " MiB", 1024 },
			       { " GiB", 1024 },
			       { " TiB", 1024 },
			       { " PiB", 1024 },
			       { " EiB" } },
	[WATTR_UNIT_UJ] = { { " uJ", 1000 },
			    { " mJ", 1000 },
			    { " J", 1000 },
			    { " kJ", 1000 },
			    { " MJ", 1000 },
			    { " GJ" } },
};

char *label_quantity(char buffer[LABEL_SHORT_BYTES], uint64_t value, enum wattr_unit unit)
{
	const struct scale *scale = scales[unit];
	double amount = value;
	int decimals = 2;

	if (!value || (unit == WATTR_UNIT_COUNT && value < 100000)) {
		snprintf(buffer, LABEL_SHORT_BYTES, "%" PRIu64, value);
		return buffer;
	}
	for (; scale->next && amount >= 999.5; scale++)
		amount /= scale->next;
	if (scale == scales[unit] || amount >= 99.95)
		decimals = 0;
	else if (amount >= 9.995)
		decimals = 1;
	snprintf(buffer, LABEL_SHORT_BYTES, "%.*f%s", decimals, amount, scale->suffix);
	return buffer;
}

char *label_percent(char buffer[LABEL_SHORT_BYTES], uint64_t part, uint64_t whole)
{
	if (whole)
		snprintf(buffer, LABEL_SHORT_BYTES, "%.1f", 100.0 * part / whole);
	else
		strcpy(buffer, "-");
	return buffer;
}

char *label_losses(const struct wattr_snapshot *snapshot)
{
	char *text = NULL;

	for (int i = 0; wattr_figure_describe(i); i++) {
		uint64_t count = wattr_snapshot_figure(snapshot, i);
		char *before = text;

		if (!count || !(wattr_figure_flags(i) & WATTR_FIGURE_IS_LOSS))
			continue;
		text = xasprintf("%s%s%s: %" PRIu64, before ? before : "", before ? ", " : "",
				 wattr_figure_describe(i)->name, count);
		free(before);
	}
	return text;
}
