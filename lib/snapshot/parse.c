// SPDX-License-Identifier: MIT
/* The records of a dump.  They need not be aligned, so each is copied before it is read. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "parse.h"

#define TAKE(NAME, field) figures[WATTR_FIGURE_##NAME] = host.field

static int add_host(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	uint64_t *figures = snapshot->figures;
	struct wattr_host_record host;

	if (bytes < sizeof(host) || snapshot->from_module)
		return -EBADMSG;
	memcpy(&host, data, sizeof(host));
	snapshot->from_module = true;

	TAKE(LOAD_ID, load_id);
	TAKE(FROM_NS, loaded_at_ns);
	TAKE(TO_NS, taken_at_ns);
	TAKE(ELAPSED_NS, elapsed_ns);
	TAKE(CPUS, cpus);
	TAKE(CAPACITY_NS, capacity_ns);
	TAKE(TAGGED_NS, tagged_ns);
	TAKE(HIDDEN_NS, hidden_ns);
	TAKE(HELD_NS, held_ns);
	TAKE(OVERFLOW_NS, overflow_ns);
	TAKE(IDLE_NS, idle_ns);
	TAKE(UNTAGGED_NS, untagged_ns);
	TAKE(EVICTIONS, evictions);
	TAKE(REFUSED_LABELS, refused_labels);
	TAKE(REFUSED_THREADS, refused_threads);
	TAKE(MISSED_FORKS, missed_forks);
	TAKE(INTERRUPTS, interrupts);
	TAKE(ABI_VERSION, abi_version);
	TAKE(FLAGS, flags);
	TAKE(KERNEL_BYTES, kernel_bytes);
	TAKE(CPU_BYTES, cpu_bytes);
	TAKE(THREAD_BYTES, thread_bytes);
	TAKE(ROWS, rows);
	TAKE(OWNER_ROWS, owner_rows);
	TAKE(THREADS, threads);
	TAKE(MAX_ROWS, max_rows);
	TAKE(MAX_OWNER_ROWS, max_owner_rows);
	TAKE(MAX_OWNER_THREADS, max_owner_threads);
	memcpy(snapshot->max_children, host.max_children, sizeof(host.max_children));
	return 0;
}

static int add_off_time(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_off_record record;

	if (bytes < sizeof(record))
		return -EBADMSG;
	memcpy(&record, data, sizeof(record));
	snapshot->figures[WATTR_FIGURE_OFF_NS] = record.off_ns;
	return 0;
}

static int add_lock_time(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_lock_record record;

	if (bytes < sizeof(record))
		return -EBADMSG;
	memcpy(&record, data, sizeof(record));
	snapshot->figures[WATTR_FIGURE_LOCK_NS] = record.held_ns;
	return 0;
}

/* The time of 256 CPUs wraps after two years.  Diffs go on, but the totals are no longer known. */
static void finish_figures(struct wattr_snapshot *snapshot)
{
	uint64_t *figures = snapshot->figures, most_ns;

	memcpy(snapshot->dumped_figures, figures, sizeof(snapshot->figures));
	if (!__builtin_mul_overflow(figures[WATTR_FIGURE_ELAPSED_NS], figures[WATTR_FIGURE_CPUS],
				    &most_ns))
		return;
	figures[WATTR_FIGURE_CAPACITY_NS] = UINT64_MAX;
	figures[WATTR_FIGURE_COMMANDS_NS] = UINT64_MAX;
	figures[WATTR_FIGURE_TAGGED_NS] = UINT64_MAX;
	figures[WATTR_FIGURE_IDLE_NS] = UINT64_MAX;
	figures[WATTR_FIGURE_UNTAGGED_NS] = UINT64_MAX;
	if (figures[WATTR_FIGURE_FLAGS] & WATTR_HOST_SEES_ALL)
		return;
	figures[WATTR_FIGURE_HIDDEN_NS] = UINT64_MAX;
	figures[WATTR_FIGURE_HIDDEN_COMMANDS_NS] = UINT64_MAX;
}

/* Adds as the module does: an overflow sets WATTR_COUNTER_WRAPS. */
static void add_dumped(uint64_t *counter, uint64_t more)
{
	if (__builtin_add_overflow(*counter, more, counter))
		*counter |= WATTR_COUNTER_WRAPS;
}

/* Adds a dump's @counters to the share that has the node, cgroup and flag of @share. */
static int add_counters(struct wattr_snapshot *snapshot, struct wattr_share share,
			const char *counters, size_t count)
{
	uint64_t key = wattr_share_key(share.node, share.cgroup, share.is_other);
	size_t position = snapshot->shares.count;
	int err;

	/* An older module has fewer counters, and the rest stay 0.  A newer one has more. */
	memcpy(share.counters, counters, MIN(count * sizeof(uint64_t), sizeof(share.counters)));
	if (wattr_counters_are_zero(share.counters))
		return 0;
	if (!wattr_array_reserve(snapshot->shares, position + 1))
		return -ENOMEM;
	err = wattr_lookup_add(&snapshot->share_by_key, key, position);
	if (err == -EEXIST) {
		position = wattr_lookup_find(&snapshot->share_by_key, key);
		for (int i = 0; i < WATTR_NR_COUNTERS; i++)
			add_dumped(&snapshot->shares.at[position].counters[i], share.counters[i]);
		return 0;
	}
	if (!err)
		snapshot->shares.at[snapshot->shares.count++] = share;
	return err;
}

static int add_share(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_share_record record;
	struct wattr_share share = {};

	if (bytes < sizeof(record))
		return -EBADMSG;
	memcpy(&record, data, sizeof(record));
	share.node = wattr_lookup_find(&snapshot->node_by_birth, record.row_birth);
	share.cgroup = wattr_lookup_find(&snapshot->cgroup_by_birth, record.cgroup_birth);
	share.is_other = record.flags & WATTR_SHARE_OTHER;
	if ((bytes - sizeof(record)) / sizeof(uint64_t) < record.nr_counters ||
	    share.node == WATTR_NOWHERE || share.cgroup == WATTR_NOWHERE)
		return -EBADMSG;
	return add_counters(snapshot, share, data + sizeof(record), record.nr_counters);
}

/* For a row or a command. */
static int add_node(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_share share = { snapshot->nodes.count, WATTR_NOWHERE };
	const char *counters = data + sizeof(struct wattr_row_record);
	struct wattr_row_record row;
	struct wattr_node *node;
	size_t array_bytes;
	int err;

	if (bytes < sizeof(row))
		return -EBADMSG;
	memcpy(&row, data, sizeof(row));
	array_bytes = row.nr_counters * sizeof(uint64_t);
	if (bytes < sizeof(row) + 2 * array_bytes + row.key_bytes + row.value_bytes ||
	    row.birth <= row.parent_birth)
		return -EBADMSG;
	err = wattr_lookup_add(&snapshot->node_by_birth, row.birth, snapshot->nodes.count);
	if (err)
		return err == -EEXIST ? -EBADMSG : err;
	node = wattr_array_append(snapshot->nodes);
	if (!node)
		return -ENOMEM;
	*node = (struct wattr_node){ { snapshot->host, NULL, row.tag, row.birth, row.uid },
				     row.parent_birth };

	if (row.record.type == WATTR_RECORD_COMMAND)
		err = wattr_parse_command(snapshot, node, &row,
					  counters + 2 * array_bytes + row.key_bytes);
	if (!err)
		err = add_counters(snapshot, share, counters, row.nr_counters);
	share.is_other = true;
	if (!err)
		err = add_counters(snapshot, share, counters + array_bytes, row.nr_counters);
	return err;
}

static int add_row_label(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_row_record row;
	size_t parent;

	memcpy(&row, data, sizeof(row));
	parent = wattr_lookup_find(&snapshot->node_by_birth, row.parent_birth);
	return wattr_parse_label(snapshot, row.tag,
				 parent == WATTR_NOWHERE ? 0 : snapshot->nodes.at[parent].work.tag,
				 data + sizeof(row) + 2 * sizeof(uint64_t) * row.nr_counters,
				 row.key_bytes, row.value_bytes);
}

static int add_thread(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_thread_info *thread;

	if (bytes < sizeof(thread->record))
		return -EBADMSG;
	thread = wattr_array_append(snapshot->threads);
	if (!thread)
		return -ENOMEM;
	memcpy(&thread->record, data, sizeof(thread->record));
	thread->record.name[sizeof(thread->record.name) - 1] = '\0';
	return 0;
}

static int add_budget(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_budget_record record;
	struct wattr_budget_info *budget;

	if (bytes < sizeof(record))
		return -EBADMSG;
	memcpy(&record, data, sizeof(record));
	if (bytes - sizeof(record) < record.label_bytes)
		return -EBADMSG;
	budget = wattr_array_append(snapshot->budgets);
	if (!budget)
		return -ENOMEM;
	*budget = (struct wattr_budget_info){ record, { .tag = record.tag } };
	wattr_parse_budget_tail(budget, data, bytes);
	return wattr_parse_path(snapshot, &(wattr_tag_t){ record.root }, data + sizeof(record),
				record.label_bytes);
}

typedef int record_reader(struct wattr_snapshot *snapshot, const char *data, size_t bytes);

#define NR_TYPES (WATTR_RECORD_CAUSE_TOTAL + 1)

static int read_records(struct wattr_snapshot *snapshot, const char *data, size_t bytes,
			record_reader *const readers[NR_TYPES])
{
	while (bytes) {
		struct wattr_record record;
		int err = 0;

		if (bytes < sizeof(record))
			return -EBADMSG;
		memcpy(&record, data, sizeof(record));
		if (record.bytes < sizeof(record) || record.bytes > bytes ||
		    (!snapshot->from_module && record.type != WATTR_RECORD_HOST))
			return -EBADMSG;
		if (record.type < NR_TYPES && readers[record.type])
			err = readers[record.type](snapshot, data, record.bytes);
		if (err)
			return err;
		data += record.bytes;
		bytes -= record.bytes;
	}
	return snapshot->from_module ? 0 : -EBADMSG;
}

/* Reserves for the most rows that could fit: growing the arrays costs more than parsing. */
static int reserve_arrays(struct wattr_snapshot *snapshot, size_t bytes)
{
	size_t rows = bytes / (sizeof(struct wattr_row_record) + 2 * sizeof(snapshot->totals));

	if (!wattr_array_reserve(snapshot->nodes, rows) ||
	    !wattr_array_reserve(snapshot->shares, rows) ||
	    !wattr_array_reserve(snapshot->rows, rows) ||
	    wattr_lookup_reserve(&snapshot->share_by_key, rows) ||
	    !wattr_array_reserve(snapshot->names, rows) ||
	    wattr_lookup_reserve(&snapshot->node_by_birth, rows))
		return -ENOMEM;
	return wattr_lookup_reserve(&snapshot->name_by_tag, rows);
}

int wattr_snapshot_parse(const void *records, size_t bytes, struct wattr_snapshot **out)
{
	static record_reader *const contents[NR_TYPES] = {
		[WATTR_RECORD_HOST] = add_host,
		[WATTR_RECORD_ROW] = add_node,
		[WATTR_RECORD_THREAD] = add_thread,
		[WATTR_RECORD_BUDGET] = add_budget,
		[WATTR_RECORD_LABEL_BUDGET] = wattr_parse_label_budget,
		[WATTR_RECORD_UNTAGGED] = wattr_parse_untagged,
		[WATTR_RECORD_COMMAND] = add_node,
		[WATTR_RECORD_CGROUP] = wattr_parse_cgroup,
		[WATTR_RECORD_TEXT] = wattr_parse_text,
		[WATTR_RECORD_OFF] = add_off_time,
		[WATTR_RECORD_LOCK] = add_lock_time,
		[WATTR_RECORD_SLOW_CALLS] = wattr_parse_slow_calls,
		[WATTR_RECORD_SLOW_CALL] = wattr_parse_slow_call,
	};
	/* These refer to other records, which may come later in the dump. */
	static record_reader *const references[NR_TYPES] = {
		[WATTR_RECORD_ROW] = add_row_label,
		[WATTR_RECORD_SHARE] = add_share,
		[WATTR_RECORD_CAUSE] = wattr_parse_cause,
		[WATTR_RECORD_CAUSE_TOTAL] = wattr_parse_cause,
		[WATTR_RECORD_TAG_TEXT] = wattr_parse_tag_text,
		[WATTR_RECORD_LATENCY] = wattr_parse_latency,
	};
	struct wattr_snapshot *snapshot;
	int err = wattr_snapshot_new_local(&snapshot);

	if (err)
		return err;
	err = reserve_arrays(snapshot, bytes);
	if (!err)
		err = read_records(snapshot, records, bytes, contents);
	if (!err)
		err = wattr_parse_cgroup_paths(snapshot);
	if (!err)
		err = read_records(snapshot, records, bytes, references);
	if (!err)
		err = wattr_parse_choose_texts(snapshot);
	for (size_t i = 0; !err && i < snapshot->shares.count; i++)
		err = wattr_snapshot_add_share_row(snapshot, snapshot, &snapshot->shares.at[i]);
	finish_figures(snapshot);
	return wattr_snapshot_finish(snapshot, err, out);
}
