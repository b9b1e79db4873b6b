// SPDX-License-Identifier: MIT
/* A snapshot's slow calls. */
#include <errno.h>
#include <string.h>

#include "private.h"

static int import_cause(struct wattr_snapshot *snapshot, const struct wattr_work *victim,
			struct wattr_cause_info *info)
{
	info->victim = *victim;
	info->cause = wattr_cause_normalise(info->cause);
	info->culprit.birth = 0;
	if (wattr_cause_has_culprit(info->cause))
		return wattr_snapshot_import_work(snapshot, &info->culprit);
	info->culprit = (struct wattr_work){ .uid = WATTR_UID_ANY };
	return 0;
}

int wattr_snapshot_append_slow_call(struct wattr_snapshot *snapshot, struct wattr_slow_call call,
				    uint64_t birth)
{
	size_t id_bytes = strlen(call.id) + 1, cause_bytes = call.nr_causes * sizeof(*call.causes);
	struct wattr_cause_info *causes = wattr_snapshot_alloc(snapshot, cause_bytes + id_bytes);
	int err;

	if (!causes || !wattr_array_reserve(snapshot->slow_calls, snapshot->slow_calls.count + 1))
		return -ENOMEM;
	call.work.birth = 0;
	err = wattr_snapshot_import_work(snapshot, &call.work);
	for (size_t i = 0; !err && i < call.nr_causes; i++) {
		causes[i] = call.causes[i];
		err = import_cause(snapshot, &call.work, &causes[i]);
	}
	if (err)
		return err;
	call.causes = causes;
	call.id = memcpy(causes + call.nr_causes, call.id, id_bytes);
	snapshot->slow_calls.at[snapshot->slow_calls.count++] =
		(struct wattr_stored_call){ call, birth };
	return 0;
}

int wattr_snapshot_add_slow_call(struct wattr_snapshot *snapshot,
				 const struct wattr_slow_call *call)
{
	if (call->flags & ~WATTR_CALL_NO_PARTS || !call->id ||
	    strlen(call->id) > WATTR_MAX_CALL_ID_BYTES)
		return -EINVAL;
	return wattr_snapshot_append_slow_call(snapshot, *call, 0);
}

size_t wattr_snapshot_slow_call_count(const struct wattr_snapshot *snapshot)
{
	return snapshot->slow_calls.count;
}

const struct wattr_slow_call *wattr_snapshot_slow_call(const struct wattr_snapshot *snapshot,
						       size_t index)
{
	return index < snapshot->slow_calls.count ? &snapshot->slow_calls.at[index].call : NULL;
}
