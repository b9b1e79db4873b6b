// SPDX-License-Identifier: GPL-2.0-or-later
/* A span's energy, in words and in JSON. */
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "span.h"
#include "too-large.h"

const char *const span_energy_keys[NR_ENERGY_FIGURES] = {
	"measured_uj", "estimated_uj", "idle_uj", "untagged_uj", "covered_ns", "idle_unknown_ns",
};

const char *span_energy_source(const struct span *span)
{
	if (span->energy[ENERGY_MEASURED_UJ])
		return span->energy[ENERGY_ESTIMATED_UJ] ? "mixed" : "measured";
	return span->energy[ENERGY_ESTIMATED_UJ] ? "estimated" : NULL;
}

char *span_energy_text(const struct span *span, const char *reason)
{
	const uint64_t *energy = span->energy;
	uint64_t total_uj = too_large_add(energy[ENERGY_MEASURED_UJ], energy[ENERGY_ESTIMATED_UJ]);
	uint64_t tagged_uj = total_uj - energy[ENERGY_IDLE_UJ] - energy[ENERGY_UNTAGGED_UJ];
	const char *source = span_energy_source(span);
	char text[5][LABEL_SHORT_BYTES], *sum, *both;

	if (!source && (!reason || !*reason))
		return xstrdup("No energy was recorded.");
	if (!source)
		return xasprintf("No energy was recorded: %s%s", reason,
				 reason[strlen(reason) - 1] == '?' ? "" : ".");
	if (total_uj == TOO_LARGE)
		tagged_uj = TOO_LARGE;
	sum = xasprintf("Energy, %s: %s in %s = %s tagged + %s untagged + %s idle.",
			strcmp(source, "mixed") ? source : "part measured and part estimated",
			too_large_quantity(text[0], total_uj, WATTR_UNIT_UJ),
			too_large_quantity(text[1], energy[ENERGY_COVERED_NS], WATTR_UNIT_NS),
			too_large_quantity(text[2], tagged_uj, WATTR_UNIT_UJ),
			too_large_quantity(text[3], energy[ENERGY_UNTAGGED_UJ], WATTR_UNIT_UJ),
			too_large_quantity(text[4], energy[ENERGY_IDLE_UJ], WATTR_UNIT_UJ));
	if (!energy[ENERGY_IDLE_UNKNOWN_NS])
		return sum;
	both = xasprintf(
		"%s Idle power was not known for %s, and is in the other shares; set idle_watts for wattrd.",
		sum, too_large_quantity(text[0], energy[ENERGY_IDLE_UNKNOWN_NS], WATTR_UNIT_NS));
	free(sum);
	return both;
}

void span_energy_write_json(struct json_writer *json, const struct span *span, const char *reason)
{
	const char *source = span_energy_source(span);

	json_begin_object(json, "energy");
	json_put_text(json, "source", source);
	if (!source)
		json_put_text(json, "reason", reason ?: "none was recorded");
	for (int i = 0; source && i < NR_ENERGY_FIGURES; i++)
		too_large_put_json(json, span_energy_keys[i], span->energy[i]);
	json_end_object(json);
}
