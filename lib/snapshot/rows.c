// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "private.h"

/* The snapshot's one copy of a host's name, so that rows can compare pointers. */
static const char *intern_host(struct wattr_snapshot *snapshot, const char *host)
{
	size_t bytes, position;
	uint64_t digest;
	char *copy;

	if (snapshot->host && !strcmp(host, snapshot->host))
		return snapshot->host;
	bytes = strlen(host) + 1;
	digest = wattr_lookup_digest(host, bytes);
	position = wattr_lookup_find(&snapshot->host_by_text, digest);
	if (position != WATTR_NOWHERE)
		return snapshot->hosts.at[position];

	position = snapshot->hosts.count;
	copy = wattr_snapshot_alloc(snapshot, bytes);
	if (!copy || !wattr_array_reserve(snapshot->hosts, position + 1) ||
	    wattr_lookup_add(&snapshot->host_by_text, digest, position))
		return NULL;
	snapshot->hosts.at[snapshot->hosts.count++] = memcpy(copy, host, bytes);
	return copy;
}

static int adopt_host(struct wattr_snapshot *snapshot, struct wattr_work *work)
{
	if (!work->host || work->host == snapshot->host) {
		work->host = snapshot->host;
		return 0;
	}
	work->host = intern_host(snapshot, work->host);
	return work->host ? 0 : -ENOMEM;
}

int wattr_snapshot_adopt_work(struct wattr_snapshot *snapshot, struct wattr_work *work)
{
	if (work->cgroup) {
		work->cgroup = wattr_cgroup_copy(snapshot, work->cgroup);
		if (!work->cgroup)
			return -ENOMEM;
	}
	return adopt_host(snapshot, work);
}

int wattr_snapshot_import_work(struct wattr_snapshot *snapshot, struct wattr_work *work)
{
	if (work->flags & ~WATTR_ROW_FLAGS)
		return -EINVAL;
	if (work->flags & WATTR_ROW_REST)
		work->flags |= WATTR_ROW_OTHER;
	if (work->cgroup && *work->cgroup) {
		work->cgroup = wattr_cgroup_intern(snapshot, work->cgroup);
		if (!work->cgroup)
			return -ENOMEM;
	} else {
		work->cgroup = NULL;
	}
	return adopt_host(snapshot, work);
}

uint64_t wattr_work_identity(const struct wattr_work *work)
{
	uint64_t parts[] = { (uintptr_t)work->host, (uintptr_t)work->cgroup, work->tag, work->birth,
			     (uint64_t)work->uid << 32 | work->flags };

	return wattr_lookup_digest(parts, sizeof(parts));
}

/* Indexes the rows that were appended or moved since, and makes room for one more. */
static int index_rows(struct wattr_snapshot *snapshot)
{
	struct wattr_lookup *lookup = &snapshot->row_by_identity;
	size_t count = snapshot->rows.count;

	if (!wattr_array_reserve(snapshot->rows, count + 1) ||
	    wattr_lookup_reserve(lookup, count + 1))
		return -ENOMEM;
	for (size_t i = lookup->count; i < count; i++)
		wattr_lookup_add(lookup, wattr_work_identity(&snapshot->rows.at[i].work), i);
	return 0;
}

static void add_to_totals(struct wattr_snapshot *snapshot, const struct wattr_work *work,
			  const uint64_t *counters)
{
	wattr_add_counters(snapshot->totals, counters);
	if (work->flags & WATTR_ROW_UNTAGGED && counters[WATTR_BLOCKED_NS])
		snapshot->has_untagged_sleep = true;
	if (counters[WATTR_SYSTEM_NS])
		snapshot->has_system_time = true;
}

int wattr_snapshot_measures(const struct wattr_snapshot *snapshot, unsigned int row_flags,
			    unsigned int counter)
{
	uint64_t flags = snapshot->figures[WATTR_FIGURE_FLAGS];
	bool is_sleep = counter == WATTR_BLOCKED_NS || counter == WATTR_IO_WAIT_NS;
	bool is_io = counter == WATTR_READ_BYTES || counter == WATTR_WRITE_BYTES ||
		     counter == WATTR_MINOR_FAULTS || counter == WATTR_MAJOR_FAULTS;
	bool is_untagged = row_flags & WATTR_ROW_UNTAGGED;

	/*
	 * Files keep neither the flags nor the module's version.  But on any host, some thread runs
	 * in the kernel, and some untagged thread sleeps.
	 */
	if (counter == WATTR_SYSTEM_NS)
		return flags || snapshot->has_system_time;
	if (!is_io && !(is_sleep && is_untagged))
		return true;
	if (flags && !(flags & WATTR_HOST_CAUSES))
		return false;
	return !is_untagged || snapshot->has_untagged_sleep;
}

static int append_row(struct wattr_snapshot *snapshot, const struct wattr_work *work,
		      const uint64_t *counters)
{
	struct wattr_row *row = wattr_array_append(snapshot->rows);

	if (!row)
		return -ENOMEM;
	row->work = *work;
	row->latency = NULL;
	memcpy(row->counters, counters, sizeof(row->counters));
	add_to_totals(snapshot, work, counters);
	return 0;
}

ssize_t wattr_snapshot_sum_row(struct wattr_snapshot *snapshot, struct wattr_work work,
			       const uint64_t *counters)
{
	size_t position;
	uint64_t key;

	if (wattr_snapshot_adopt_work(snapshot, &work) || index_rows(snapshot))
		return -ENOMEM;
	key = wattr_work_identity(&work);
	position = wattr_lookup_find(&snapshot->row_by_identity, key);
	if (position == WATTR_NOWHERE) {
		position = snapshot->rows.count;
		wattr_lookup_add(&snapshot->row_by_identity, key, position);
		append_row(snapshot, &work, counters);
	} else {
		wattr_add_counters(snapshot->rows.at[position].counters, counters);
		add_to_totals(snapshot, &work, counters);
	}
	return position;
}

ssize_t wattr_snapshot_sum_timed_row(struct wattr_snapshot *snapshot, struct wattr_work work,
				     const uint64_t *counters, struct wattr_latency latency)
{
	ssize_t position = wattr_snapshot_sum_row(snapshot, work, counters);

	if (position >= 0 && latency.count &&
	    wattr_histogram_add(&snapshot->rows.at[position].latency, latency))
		return -ENOMEM;
	return position;
}

int wattr_snapshot_add_share_row(struct wattr_snapshot *snapshot, const struct wattr_snapshot *dump,
				 const struct wattr_share *share)
{
	struct wattr_work work = dump->nodes.at[share->node].work;
	struct wattr_latency latency = wattr_latency_trim(wattr_histogram_view(share->latency));
	uint64_t counters[WATTR_NR_COUNTERS];

	if (wattr_counters_are_zero(share->counters) && !latency.count)
		return 0;
	for (int i = 0; i < WATTR_NR_COUNTERS; i++)
		counters[i] = wattr_dumped_total(share->counters[i]);
	work.host = snapshot->host;
	if (share->is_other)
		work.flags |= WATTR_ROW_OTHER;
	if (share->cgroup == WATTR_NOWHERE) {
		if (append_row(snapshot, &work, counters))
			return -ENOMEM;
		return wattr_histogram_add(&snapshot->rows.at[snapshot->rows.count - 1].latency,
					   latency);
	}

	/* A service that was restarted has two cgroups with one path, and gets one row. */
	work.cgroup = dump->cgroups.at[share->cgroup].path;
	return wattr_snapshot_sum_timed_row(snapshot, work, counters, latency) < 0 ? -ENOMEM : 0;
}

int wattr_snapshot_add_timed_work(struct wattr_snapshot *snapshot, const struct wattr_work *work,
				  const uint64_t *counters, size_t count,
				  struct wattr_latency latency)
{
	struct wattr_row row = { *work };
	int err = wattr_snapshot_import_work(snapshot, &row.work);

	if (err)
		return err;
	if ((uint64_t)latency.first + latency.count > WATTR_LATENCY_BUCKETS)
		return -EINVAL;
	for (size_t i = 0; i < count && i < WATTR_NR_COUNTERS; i++)
		row.counters[i] = counters[i];
	if (wattr_counters_are_zero(row.counters) && !wattr_latency_trim(latency).count)
		return 0;
	if (wattr_snapshot_sum_timed_row(snapshot, row.work, row.counters, latency) < 0)
		return -ENOMEM;
	return 0;
}

int wattr_snapshot_add_work(struct wattr_snapshot *snapshot, const struct wattr_work *work,
			    const uint64_t *counters, size_t count)
{
	return wattr_snapshot_add_timed_work(snapshot, work, counters, count,
					     (struct wattr_latency){});
}

int wattr_snapshot_add_row(struct wattr_snapshot *snapshot, const char *host, uid_t uid,
			   wattr_tag_t tag, uint64_t birth, unsigned int flags,
			   const uint64_t *counters, size_t count)
{
	struct wattr_work work = { host, NULL, tag, birth, uid, flags };

	return wattr_snapshot_add_work(snapshot, &work, counters, count);
}

void wattr_snapshot_keep_top(struct wattr_snapshot *snapshot, size_t count)
{
	struct wattr_row rest = { { .host = snapshot->host,
				    .uid = WATTR_UID_ANY,
				    .flags = WATTR_ROW_OTHER | WATTR_ROW_REST |
					     WATTR_ROW_UNTAGGED } };
	bool lacks_memory = false;
	size_t kept = 0;

	for (size_t i = 0; i < snapshot->rows.count; i++) {
		const struct wattr_row *row = &snapshot->rows.at[i];

		if (kept < count && !(row->work.flags & WATTR_ROW_REST)) {
			snapshot->rows.at[kept++] = *row;
			continue;
		}
		wattr_add_counters(rest.counters, row->counters);
		if (wattr_histogram_add(&rest.latency, wattr_row_latency(row)))
			lacks_memory = true;
		free(row->latency);
		if (!(row->work.flags & WATTR_ROW_UNTAGGED))
			rest.work.flags &= ~WATTR_ROW_UNTAGGED;
	}
	/* No percentiles are better than those of some of the calls. */
	if (lacks_memory) {
		free(rest.latency);
		rest.latency = NULL;
	}
	if (kept < snapshot->rows.count)
		snapshot->rows.at[kept++] = rest;
	snapshot->rows.count = kept;
	wattr_lookup_clear(&snapshot->row_by_identity);
}

size_t wattr_snapshot_row_count(const struct wattr_snapshot *snapshot)
{
	return snapshot->rows.count;
}

const struct wattr_row *wattr_snapshot_row(const struct wattr_snapshot *snapshot, size_t index)
{
	return index < snapshot->rows.count ? &snapshot->rows.at[index] : NULL;
}

const char *wattr_row_host(const struct wattr_row *row)
{
	return row->work.host;
}

uid_t wattr_row_uid(const struct wattr_row *row)
{
	return row->work.uid;
}

wattr_tag_t wattr_row_tag(const struct wattr_row *row)
{
	return row->work.tag;
}

uint64_t wattr_row_birth(const struct wattr_row *row)
{
	return row->work.birth;
}

unsigned int wattr_row_flags(const struct wattr_row *row)
{
	return row->work.flags;
}

uint64_t wattr_row_counter(const struct wattr_row *row, unsigned int counter)
{
	return counter < WATTR_NR_COUNTERS ? row->counters[counter] : 0;
}

const struct wattr_work *wattr_row_work(const struct wattr_row *row)
{
	return &row->work;
}
