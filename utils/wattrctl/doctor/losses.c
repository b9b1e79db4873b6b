// SPDX-License-Identifier: GPL-2.0-or-later
/* Which of the module's limits are being hit. */
#include <inttypes.h>

#include "alloc.h"
#include "doctor.h"
#include "label.h"

/* From this many on, the module may refuse an owner a new one. */
#define MANY_CAUSES 8192

static bool check_rows(const struct wattr_snapshot *host, enum wattr_figure use,
		       enum wattr_figure figure)
{
	uint64_t used = wattr_snapshot_figure(host, use),
		 limit = wattr_snapshot_figure(host, figure);
	const char *name = wattr_figure_describe(figure)->key;
	bool evicted = wattr_snapshot_figure(host, WATTR_FIGURE_EVICTIONS);

	/* Eviction frees rows in batches, so a table that is full is seldom at its limit. */
	if (used < limit - limit / 8)
		return false;
	print_finding(evicted ? WRONG : NOTE, "limits",
		      "%" PRIu64 " rows are in use, and %s is %" PRIu64, used, name, limit);
	print_remedy("for more detail, run 'sudo wattrctl limits %s=%" PRIu64 "'", name, 2 * limit);
	return true;
}

void check_limits(const struct wattr_snapshot *before, const struct wattr_snapshot *after)
{
	static const struct {
		enum wattr_figure figure;
		const char *remedy;
	} losses[] = {
		{ WATTR_FIGURE_EVICTIONS,
		  "totals stay exact; find the flood with 'wattrctl snapshot --tree --top 3', or raise 'wattrctl limits'" },
		{ WATTR_FIGURE_REFUSED_LABELS,
		  "an application gave a bad key, a value past 256 bytes or a 17th level; its time stays with the parent" },
		{ WATTR_FIGURE_REFUSED_THREADS,
		  "raise max_owner_threads with 'sudo wattrctl limits'" },
		{ WATTR_FIGURE_MISSED_FORKS,
		  "free some memory, or raise max_owner_threads with 'sudo wattrctl limits'" },
		{ WATTR_FIGURE_OVERFLOW_NS,
		  "a CPU met more tags than its table holds; use fewer distinct tags" },
	};
	bool any = check_rows(after, WATTR_FIGURE_ROWS, WATTR_FIGURE_MAX_ROWS);

	any |= check_rows(after, WATTR_FIGURE_OWNER_ROWS, WATTR_FIGURE_MAX_OWNER_ROWS);
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
		const struct wattr_quantity *quantity = wattr_figure_describe(losses[i].figure);
		uint64_t total = wattr_snapshot_figure(after, losses[i].figure);
		bool rising = total > wattr_snapshot_figure(before, losses[i].figure);
		char text[LABEL_SHORT_BYTES];

		if (!total)
			continue;
		print_finding(rising ? WRONG : NOTE, "limits", "%s: %s, %s", quantity->name,
			      label_quantity(text, total, quantity->unit),
			      rising ? "and rising" : "but none just now");
		print_remedy("%s", losses[i].remedy);
		any = true;
	}
	if (wattr_snapshot_figure(after, WATTR_FIGURE_COMMAND_EVICTIONS)) {
		print_finding(NOTE, "limits", "commands and removed cgroups evicted: %" PRIu64,
			      wattr_snapshot_figure(after, WATTR_FIGURE_COMMAND_EVICTIONS));
		print_remedy(
			"totals stay exact; for more detail, raise max_commands with 'sudo wattrctl limits'");
		any = true;
	}
	if (wattr_snapshot_figure(after, WATTR_FIGURE_CAUSES) >= MANY_CAUSES) {
		print_finding(
			NOTE, "limits",
			"%" PRIu64
			" pairs of victim and culprit are kept, so light ones may be left out",
			wattr_snapshot_figure(after, WATTR_FIGURE_CAUSES));
		print_remedy(
			"'wattrctl why' divides the rest of a tag's wait as its whole cgroup's was divided");
		any = true;
	}
	if (!any)
		print_finding(GOOD, "limits", "none has been hit");
}
