// SPDX-License-Identifier: GPL-2.0-or-later
/* Telling people which meters are summed, and why the others are not. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "overlap.h"

static const struct meter *find_summed_outer(const struct meters *meters, const struct meter *meter)
{
	for (size_t i = 0; i < meters->count; i++)
		if (meters->all[i].summed && overlap_contains(&meters->all[i], meter))
			return &meters->all[i];
	return NULL;
}

static char *why_not_summed(const struct meters *meters, const struct meter *meter)
{
	const struct meter *outer = find_summed_outer(meters, meter) ?: meter->outer;

	if (meter->error)
		return xasprintf("it cannot be opened: %s", strerror(meter->error));
	if (meters->by_name && !meter->chosen)
		return xstrdup("the setting 'meters' does not name it");
	if (overlap_is_copy(meter))
		return xasprintf("it shows the same counter as %s", meter->twin->name);
	if (meter->distrusted || meter->too_low_ns)
		return xasprintf("it showed %.1f W, less than the %.1f W of the meters inside it",
				 meter->low_watts, meter->parts_watts);
	if (outer)
		return xasprintf("it is inside %s", outer->name);
	if (meter->rank == METER_PART)
		return xstrdup("it measures only a part of the machine");
	if (isnan(meter->watts))
		return xstrdup(meter->fault ?: "its counter does not move");
	if (meter->rank == METER_UNKNOWN)
		return xstrdup("what it measures is unknown; name it in 'meters' to use it");
	if (meter->rank > meters->rank)
		return xstrdup(
			"it overlaps the summed meters; name it in 'meters' to use it instead");
	return xstrdup("another meter of its kind is missing, or gives no reading");
}

char *meters_explain(const struct meters *meters, const struct meter *meter)
{
	char *title = *meter->label ? xasprintf("%s (%s)", meter->name, meter->label) :
				      xstrdup(meter->name);
	char *reason = NULL, *text;

	if (meter->summed) {
		text = xasprintf("%s is summed", title);
	} else {
		reason = why_not_summed(meters, meter);
		text = xasprintf("%s is not summed: %s", title, reason);
	}
	free(title);
	free(reason);
	return text;
}

void meters_log_changes(struct meters *meters)
{
	if (!meters->changed)
		return;
	meters->changed = false;
	for (size_t i = 0; i < meters->count; i++) {
		char *text = meters_explain(meters, &meters->all[i]);

		message("meter %s", text);
		free(text);
	}
}
