// SPDX-License-Identifier: MIT
/* A snapshot's causes of waits and sleeps. */
#include <errno.h>

#include "private.h"

/* Each has an entry, but for the totals.  A cause with a culprit has no name. */
static const struct {
	const char *name;
	const char *reason;
} words[] = {
	[WATTR_WAIT_HIDDEN] = { "hidden" },
	[WATTR_WAIT_CPU_MAX] = { "cpu.max" },
	[WATTR_WAIT_FOR_IDLE_CPU] = { "idle_cpu" },
	[WATTR_WAIT_UNKNOWN] = { "unknown" },
	[WATTR_WAIT_ANY] = { "unknown" },
	[WATTR_WOKEN_HIDDEN] = { "hidden" },
	[WATTR_WOKEN_BY_INTERRUPT] = { "interrupt" },
	[WATTR_WOKEN_BY_CLIENT] = { "client", "idle" },
	[WATTR_WOKEN_UNKNOWN] = { "unknown" },
	[WATTR_WOKEN_BY_HOLDER] = { NULL, "lock" },
	[WATTR_WOKEN_HIDDEN_HOLDER] = { "hidden", "lock" },
	[WATTR_ASLEEP_FOR_LOCK] = { "unknown", "lock" },
	[WATTR_ASLEEP_FOR_TIMER] = { "interrupt", "timer" },
	[WATTR_ASLEEP_MAYBE_IDLE] = { "unknown", "maybe_idle" },
	[WATTR_ASLEEP_FOR_PEER] = { "unknown", "peer" },
	[WATTR_ASLEEP_FOR_IO] = { "unknown", "io" },
};

unsigned int wattr_cause_normalise(unsigned int cause)
{
	if (!wattr_cause_is_wait(cause))
		return cause < WATTR_ASLEEP_FOR_IO ? cause : WATTR_WOKEN_UNKNOWN;
	if (cause == (WATTR_WAIT_TOTAL | WATTR_WAIT_ANY) ||
	    (cause & ~WATTR_WAIT_TOTAL) < WATTR_WAIT_UNKNOWN)
		return cause;
	return (cause & WATTR_WAIT_TOTAL) | WATTR_WAIT_UNKNOWN;
}

const char *wattr_cause_name(unsigned int cause)
{
	cause = wattr_cause_normalise(cause);
	return words[wattr_cause_is_total(cause) ? cause & ~WATTR_WAIT_TOTAL : cause].name;
}

const char *wattr_cause_reason(unsigned int cause)
{
	return cause < sizeof(words) / sizeof(*words) ? words[cause].reason : NULL;
}

static int adopt_cause(struct wattr_snapshot *snapshot, struct wattr_cause_info *info)
{
	info->cause = wattr_cause_normalise(info->cause);
	if (!wattr_cause_has_culprit(info->cause))
		info->culprit = (struct wattr_work){ .uid = WATTR_UID_ANY };
	info->victim.birth = 0;
	info->culprit.birth = 0;
	if (wattr_snapshot_adopt_work(snapshot, &info->victim) ||
	    wattr_snapshot_adopt_work(snapshot, &info->culprit) ||
	    !wattr_array_reserve(snapshot->causes, snapshot->causes.count + 1))
		return -ENOMEM;
	return 0;
}

int wattr_snapshot_append_cause(struct wattr_snapshot *snapshot, struct wattr_cause_info info,
				uint64_t birth)
{
	uint64_t dumped_ns = info.ns;
	int err = adopt_cause(snapshot, &info);

	info.ns = wattr_dumped_total(dumped_ns);
	if (!err)
		snapshot->causes.at[snapshot->causes.count++] =
			(struct wattr_stored_cause){ info, birth, dumped_ns };
	return err;
}

static uint64_t cause_identity(const struct wattr_cause_info *info)
{
	uint64_t parts[] = { wattr_work_identity(&info->victim),
			     wattr_work_identity(&info->culprit), info->cause };

	return wattr_lookup_digest(parts, sizeof(parts));
}

struct wattr_cause_info *wattr_snapshot_find_cause(struct wattr_snapshot *snapshot,
						   const struct wattr_cause_info *like)
{
	size_t position = wattr_lookup_find(&snapshot->cause_by_identity, cause_identity(like));

	return position == WATTR_NOWHERE ? NULL : &snapshot->causes.at[position].info;
}

int wattr_snapshot_sum_cause(struct wattr_snapshot *snapshot, struct wattr_cause_info info)
{
	int err = adopt_cause(snapshot, &info);
	uint64_t identity;
	size_t position;

	if (err || !info.ns)
		return err;
	identity = cause_identity(&info);
	position = wattr_lookup_find(&snapshot->cause_by_identity, identity);
	if (position != WATTR_NOWHERE) {
		struct wattr_cause_info *sum = &snapshot->causes.at[position].info;

		sum->ns = wattr_sum(sum->ns, info.ns);
		return 0;
	}
	err = wattr_lookup_add(&snapshot->cause_by_identity, identity, snapshot->causes.count);
	if (!err)
		snapshot->causes.at[snapshot->causes.count++] = (struct wattr_stored_cause){ info };
	return err;
}

int wattr_snapshot_add_cause(struct wattr_snapshot *snapshot, const struct wattr_cause_info *info)
{
	struct wattr_cause_info copy = *info;
	int err = wattr_snapshot_import_work(snapshot, &copy.victim);

	if (!err && wattr_cause_has_culprit(copy.cause))
		err = wattr_snapshot_import_work(snapshot, &copy.culprit);
	return err ? err : wattr_snapshot_sum_cause(snapshot, copy);
}

size_t wattr_snapshot_cause_count(const struct wattr_snapshot *snapshot)
{
	return snapshot->causes.count;
}

const struct wattr_cause_info *wattr_snapshot_cause(const struct wattr_snapshot *snapshot,
						    size_t index)
{
	return index < snapshot->causes.count ? &snapshot->causes.at[index].info : NULL;
}
