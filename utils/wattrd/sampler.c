// SPDX-License-Identifier: GPL-2.0-or-later
#include "sampler.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "duration.h"
#include "message.h"

#define DUMP_FLAGS                                                                        \
	(WATTR_DUMP_ROWS | WATTR_DUMP_BUDGETS | WATTR_DUMP_ALL_WORK | WATTR_DUMP_CAUSES | \
	 WATTR_DUMP_SLOW_CALLS | WATTR_VIA_NETLINK)
#define CLOCK_JUMP_NS (100 * NS_PER_MS)

/* After a jump of the clock, only the end and the length of the interval are known. */
static void correct_for_clock_jump(struct span *interval)
{
	int64_t elapsed_ns = wattr_snapshot_figure(interval->snapshot, WATTR_FIGURE_ELAPSED_NS);
	int64_t to_ns = span_to_ns(interval), wall_ns = to_ns - span_from_ns(interval);

	if (wall_ns <= 0 || llabs(wall_ns - elapsed_ns) > CLOCK_JUMP_NS)
		wattr_snapshot_set_figure(interval->snapshot, WATTR_FIGURE_FROM_NS,
					  to_ns > elapsed_ns ? to_ns - elapsed_ns : 0);
}

/* A gateway may name a tag that only other hosts spend time on. */
static void copy_new_names(struct span *interval, const struct wattr_snapshot *before,
			   const struct wattr_snapshot *after)
{
	const struct wattr_name *name;

	for (size_t i = 0; (name = wattr_snapshot_name(after, i)); i++)
		if (!before || !wattr_snapshot_find_name(before, wattr_name_tag(name)))
			span_copy_path(interval, after, wattr_name_tag(name));
}

static int fill_interval(struct span *interval, const struct sampler *sampler,
			 const struct wattr_snapshot *now)
{
	struct wattr_snapshot *diff = NULL;
	int err = 0;

	/* The first snapshot is only a baseline, unless the module was loaded while we watched. */
	if (!sampler->latest && !sampler->saw_no_module)
		return 0;
	if (sampler->latest)
		err = wattr_snapshot_diff(sampler->latest, now, &diff);
	if (!err)
		span_add(interval, diff ?: now, SPAN_STORED);
	wattr_snapshot_free(diff);
	copy_new_names(interval, sampler->latest, now);
	correct_for_clock_jump(interval);
	return err;
}

static const char *explain_failure(int err)
{
	if (err == -ENOENT)
		return "the wattr module is not loaded; run 'sudo modprobe wattr'";
	if (err == -EOPNOTSUPP)
		return MODULE_TOO_OLD;
	return err ? strerror(-err) : NULL;
}

static bool is_same_load(const struct wattr_snapshot *a, const struct wattr_snapshot *b)
{
	return a && wattr_snapshot_figure(a, WATTR_FIGURE_LOAD_ID) ==
			    wattr_snapshot_figure(b, WATTR_FIGURE_LOAD_ID);
}

/*
 * If the module has gone, this gives what it had counted at its end.  Its successor's counters
 * can wait, since they run from its load.
 */
static int take_next(struct sampler *sampler, struct wattr_snapshot **out)
{
	int err = wattr_snapshot_take(DUMP_FLAGS, out), next;
	struct wattr_snapshot *last;

	if (!err && is_same_load(sampler->latest, *out))
		return 0;
	next = err ? -1 : wattr_snapshot_open_last(DUMP_FLAGS);
	if (sampler->last_dump >= 0 && !wattr_snapshot_read_last(sampler->last_dump, &last)) {
		wattr_snapshot_free(*out);
		*out = last;
	} else if (err) {
		/* The unload may still be under way. */
		return err;
	}
	if (sampler->last_dump >= 0)
		close(sampler->last_dump);
	sampler->last_dump = next;
	return 0;
}

struct span sampler_next(struct sampler *sampler)
{
	struct wattr_snapshot *now = NULL;
	int err = take_next(sampler, &now);
	struct span interval = {};

	if (!err) {
		bool sees_all =
			wattr_snapshot_figure(now, WATTR_FIGURE_FLAGS) & WATTR_HOST_SEES_ALL;

		containers_name(&sampler->containers, now);
		interval = span_new(sampler->host ?: wattr_snapshot_host(now));
		err = fill_interval(&interval, sampler, now);
		wattr_snapshot_free(sampler->latest);
		sampler->latest = now;
		trouble_set(&sampler->privilege, sees_all ? NULL : "wattrd lacks CAP_PERFMON",
			    "only this user's tags are seen", "all users' tags are seen");
	}
	if (err) {
		span_free(&interval);
		interval = span_new(NULL);
	}
	sampler->saw_no_module |= err == -ENOENT;
	trouble_set(&sampler->module, explain_failure(err), "waiting for a snapshot",
		    "the module answers now");
	return interval;
}

void sampler_free(struct sampler *sampler)
{
	wattr_snapshot_free(sampler->latest);
	if (sampler->last_dump >= 0)
		close(sampler->last_dump);
	containers_free(&sampler->containers);
	free(sampler->module.cause);
	free(sampler->privilege.cause);
}
