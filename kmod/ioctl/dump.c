// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cache.h>
#include <linux/mm.h>
#include <linux/pid.h>
#include <linux/slab.h>

#include "ioctl.h"

/* The host has few owners.  If it has more, the largest of the rest is found by the hint. */
#define MAX_SEARCHED_OWNERS 1024

/* The top of what a dump shows of a tree, or NULL. */
static struct wattr_root *visible_root(const struct wattr_records *records, struct wattr_tree *tree)
{
	if (records->uid == WATTR_UID_ANY)
		return &tree->root;
	return wattr_tree_find_root(tree, records->uid);
}

static u64 visible_cpu_ns(const struct wattr_records *records, struct wattr_tree *tree)
{
	const struct wattr_root *root = visible_root(records, tree);

	return root ? atomic64_read(&root->cpu_ns) : 0;
}

static void fill_in_times(const struct wattr_records *records, struct wattr_host_record *host)
{
	const struct wattr_machine *machine = &wattr_totals.machine;
	u64 all_tagged_ns = atomic64_read(&wattr_tags.root.cpu_ns);

	host->load_id = machine->load_id;
	host->loaded_at_ns = machine->loaded_at_ns;
	host->taken_at_ns = machine->taken_at_ns;
	host->elapsed_ns = machine->elapsed_ns;
	host->cpus = machine->cpus;
	host->tagged_ns = visible_cpu_ns(records, &wattr_tags);
	host->hidden_ns = all_tagged_ns - host->tagged_ns;
	/* CPUs' tables are folded in turn, so a release can be seen before its holding. */
	host->held_ns = max_t(s64, atomic64_read(&wattr_totals.held_ns), 0);
	host->overflow_ns = atomic64_read(&wattr_totals.overflow_ns);
	host->idle_ns = machine->idle_ns;

	/* For the same reason the parts can be a moment ahead of the whole. */
	host->capacity_ns = all_tagged_ns + host->held_ns + host->overflow_ns + host->idle_ns;
	host->untagged_ns = machine->capacity_ns - host->capacity_ns;
	/* After years on a large host, the top bit of the remainder is no longer a sign. */
	if ((s64)host->untagged_ns < 0 && machine->elapsed_ns < S64_MAX / nr_cpu_ids)
		host->untagged_ns = 0;
	host->capacity_ns += host->untagged_ns;
}

static u32 largest_owner_rows(const struct wattr_records *records)
{
	const struct wattr_root *root = visible_root(records, &wattr_tags);
	const struct wattr_row *owner, *largest = root ? &root->row : NULL;
	int count = 0;

	if (records->uid == WATTR_UID_ANY) {
		largest = root->row.largest;
		list_for_each_entry(owner, &root->row.children, sibling) {
			if (!largest || owner->subtree_rows > largest->subtree_rows)
				largest = owner;
			if (++count == MAX_SEARCHED_OWNERS)
				break;
		}
	}
	return largest ? largest->subtree_rows - 1 : 0;
}

static void fill_in_limits(const struct wattr_records *records, struct wattr_host_record *host)
{
	int depth;

	host->rows = wattr_tags.root.row.subtree_rows - 1;
	host->owner_rows = largest_owner_rows(records);
	host->threads = wattr_threads_count();
	host->kernel_bytes = wattr_tree_bytes();
	host->cpu_bytes = wattr_cpu_bytes();
	host->thread_bytes = L1_CACHE_ALIGN(sizeof(struct wattr_thread)) + PAGE_SIZE +
			     roundup_pow_of_two(sizeof(struct wattr_culprits));

	host->max_rows = READ_ONCE(wattr_params.max_rows);
	host->max_owner_rows = READ_ONCE(wattr_params.max_owner_rows);
	host->max_owner_threads = READ_ONCE(wattr_params.max_owner_threads);
	for (depth = 0; depth < WATTR_MAX_DEPTH; depth++)
		host->max_children[depth] = READ_ONCE(wattr_params.max_children[depth]);

	host->evictions = wattr_tags.evictions;
	host->refused_labels = atomic64_read(&wattr_stats.refused_labels);
	host->refused_threads = atomic64_read(&wattr_stats.refused_threads);
	host->missed_forks = atomic64_read(&wattr_stats.missed_forks);
	host->interrupts = atomic64_read(&wattr_stats.interrupts);
}

static u32 host_flags(const struct wattr_records *records)
{
	u32 flags = 0;

	if (records->uid == WATTR_UID_ANY)
		flags |= WATTR_HOST_SEES_ALL;
	if (READ_ONCE(wattr_status->enabled))
		flags |= WATTR_HOST_ENABLED;
	if (wattr_clock_shared())
		flags |= WATTR_HOST_STAMPS;
	if (READ_ONCE(wattr_params.untagged))
		flags |= WATTR_HOST_UNTAGGED;
	if (READ_ONCE(wattr_params.causes))
		flags |= WATTR_HOST_CAUSES;
	return flags;
}

static void summarize_untagged(struct wattr_records *records)
{
	struct wattr_untagged_record *record =
		wattr_records_append(records, WATTR_RECORD_UNTAGGED, sizeof(*record));

	record->seen_ns = visible_cpu_ns(records, &wattr_commands);
	record->hidden_ns = atomic64_read(&wattr_commands.root.cpu_ns) - record->seen_ns;
	record->evictions = wattr_commands.evictions + wattr_cgroups.evictions;
	record->commands = wattr_commands.root.row.subtree_rows - 1;
	record->max_commands = READ_ONCE(wattr_params.max_commands);
	record->cgroups = wattr_cgroups.count;
	record->causes = wattr_pairs_count();
}

static void summarize_off_time(struct wattr_records *records)
{
	struct wattr_off_record *record =
		wattr_records_append(records, WATTR_RECORD_OFF, sizeof(*record));

	record->off_ns = wattr_totals.machine.off_ns;
}

static void summarize_lock(struct wattr_records *records)
{
	struct wattr_lock_record *record =
		wattr_records_append(records, WATTR_RECORD_LOCK, sizeof(*record));

	record->held_ns = wattr_lock_held_ns();
}

/* The records have room for this. */
static void summarize_host(struct wattr_records *records)
{
	struct wattr_host_record *host =
		wattr_records_append(records, WATTR_RECORD_HOST, sizeof(*host));

	host->abi_version = WATTR_ABI_VERSION;
	host->flags = host_flags(records);
	fill_in_times(records, host);
	fill_in_limits(records, host);
	if (records->flags & WATTR_DUMP_ALL_WORK)
		summarize_untagged(records);
	if (wattr_totals.machine.off_ns)
		summarize_off_time(records);
	if (records->uid == WATTR_UID_ANY)
		summarize_lock(records);
}

static u32 thread_flags(const struct wattr_thread *thread)
{
	u32 state = READ_ONCE(thread->flags), flags = 0;

	if (!READ_ONCE(thread->own.tag))
		flags |= WATTR_THREAD_BASE;
	if (state & WATTR_DEFERRING)
		flags |= WATTR_THREAD_DEFERRING;
	if (state & WATTR_THROTTLED)
		flags |= WATTR_THREAD_THROTTLED;
	if (READ_ONCE(thread->journal) != &wattr_no_journal)
		flags |= WATTR_THREAD_JOURNAL;
	return flags;
}

static void summarize_thread(struct wattr_thread *thread, struct task_struct *task, void *records)
{
	struct wattr_key key = wattr_thread_peek_key(thread, task);
	struct wattr_thread_record *record;

	if (!key.tag || !wattr_records_show(records, key.uid))
		return;
	record = wattr_records_append(records, WATTR_RECORD_THREAD, sizeof(*record));
	if (!record)
		return;
	record->tag = key.tag;
	record->uid = key.uid;
	record->pid = task_tgid_vnr(task);
	record->tid = task_pid_vnr(task);
	record->state = task_state_to_char(task);
	record->flags = thread_flags(thread);
	if (READ_ONCE(per_cpu(wattr_cpu, task_cpu(task)).running) != thread)
		record->off_cpu_ns =
			wattr_clock_span_ns(READ_ONCE(thread->left_at), wattr_clock_now());
	strscpy_pad(record->name, task->comm, sizeof(record->name));
}

/*
 * A reader allocates before it takes the core lock.  If another reader's capture is
 * under way, it finishes that one first, since its reader may have been descheduled.
 */

/* The phase of the capture, under the core lock. */
static enum {
	COPYING_ROWS,
	ADDING_MEMORY,
	COPYING_PAIRS
} phase;
static struct wattr_link bookmark;

static void capture_step(void)
{
	switch (phase) {
	case COPYING_ROWS:
		if (wattr_capture_rows_step()) {
			phase = ADDING_MEMORY;
			wattr_memory_start_capture(&bookmark);
		}
		break;
	case ADDING_MEMORY:
		if (!wattr_memory_capture_step(&bookmark))
			break;
		if (wattr_capture.records->flags & WATTR_DUMP_CAUSES) {
			phase = COPYING_PAIRS;
			wattr_pairs_start_capture(&bookmark);
		} else {
			WRITE_ONCE(wattr_capture.records, NULL);
		}
		break;
	case COPYING_PAIRS:
		if (wattr_pairs_capture_step(&bookmark))
			WRITE_ONCE(wattr_capture.records, NULL);
		break;
	}
}

/* Under the lock, which it drops between steps, but not after the last. */
static void finish_capture(void)
{
	u32 number = wattr_capture.number;

	while (wattr_capture.records && wattr_capture.number == number) {
		capture_step();
		if (wattr_capture.records)
			wattr_lock_break();
	}
}

static size_t tree_bytes(const struct wattr_records *records, struct wattr_tree *tree)
{
	const struct wattr_root *root = visible_root(records, tree);
	size_t bytes;

	if (!root)
		return 0;
	bytes = root->row.subtree_rows * WATTR_ROW_RECORD_BYTES + root->label_bytes;
	if (records->flags & WATTR_DUMP_ALL_WORK)
		bytes += root->nr_shares * WATTR_SHARE_RECORD_BYTES;
	if (records->flags & WATTR_DUMP_LATENCY)
		bytes += root->nr_latency_blocks * WATTR_LATENCY_RECORD_BYTES;
	return bytes;
}

static size_t bytes_needed(const struct wattr_records *records)
{
	size_t bytes = sizeof(struct wattr_host_record) + sizeof(struct wattr_untagged_record) +
		       sizeof(struct wattr_off_record) + sizeof(struct wattr_lock_record);

	if (records->flags & WATTR_DUMP_ROWS)
		bytes += tree_bytes(records, &wattr_tags);
	if (records->flags & WATTR_DUMP_ALL_WORK)
		bytes += tree_bytes(records, &wattr_commands) + wattr_cgroups.record_bytes;
	if (records->flags & WATTR_DUMP_CAUSES)
		bytes += wattr_pairs_count() * sizeof(struct wattr_cause_record);
	if (records->flags & WATTR_DUMP_BUDGETS)
		bytes += wattr_budgets_dump_bytes(records);
	if (records->flags & WATTR_DUMP_THREADS)
		bytes += wattr_threads_count() * sizeof(struct wattr_thread_record);
	if (records->flags & WATTR_DUMP_TEXTS)
		bytes += wattr_texts_dump_bytes(records);
	if (records->flags & WATTR_DUMP_STATE)
		bytes += wattr_reload_dump_bytes();
	if (records->flags & WATTR_DUMP_SLOW_CALLS)
		bytes += wattr_slow_calls_dump_bytes();
	return bytes;
}

/* Returns with the lock held, room for all, and no capture under way, unless it fails. */
static int allocate_and_lock(struct wattr_records *records)
{
	for (;;) {
		size_t bytes;

		wattr_lock();
		while (wattr_capture.records && records->data && records->flags & WATTR_DUMP_ROWS)
			finish_capture();
		bytes = bytes_needed(records);
		if (bytes <= records->capacity)
			return 0;
		wattr_unlock();

		records->capacity = bytes + bytes / 8 + PAGE_SIZE;
		kvfree(records->data);
		records->data = kvmalloc(records->capacity, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
		if (!records->data)
			return -ENOMEM;
	}
}

static int build_records(struct wattr_records *records)
{
	int err;

	if (records->flags & WATTR_DUMP_ROWS)
		wattr_memory_make_rows(records->uid);
	err = allocate_and_lock(records);
	if (err)
		return err;
	/* Folds that come later see the capture, and take the lock until it ends. */
	wattr_lock_exclusive();
	summarize_host(records);
	if (records->flags & WATTR_DUMP_ROWS) {
		phase = COPYING_ROWS;
		wattr_capture_begin(records, &wattr_tree_rows, wattr_last_birth);
		finish_capture();
	}
	if (records->flags & WATTR_DUMP_SLOW_CALLS)
		wattr_slow_calls_dump(records, visible_root(records, &wattr_tags));
	wattr_unlock();

	/* Only budgets, threads and texts that came during the dump can find it full. */
	if (records->flags & WATTR_DUMP_BUDGETS)
		wattr_budgets_dump(records);
	if (records->flags & WATTR_DUMP_THREADS)
		wattr_threads_visit(summarize_thread, records);
	if (records->flags & WATTR_DUMP_TEXTS)
		wattr_texts_dump(records);
	if (records->flags & WATTR_DUMP_STATE)
		wattr_reload_dump(records);
	return 0;
}

bool wattr_dump_flags_are_valid(u32 flags)
{
	if (flags & WATTR_DUMP_CAUSES && !(flags & WATTR_DUMP_ALL_WORK))
		return false;
	if (flags & (WATTR_DUMP_ALL_WORK | WATTR_DUMP_LATENCY) && !(flags & WATTR_DUMP_ROWS))
		return false;
	return !(flags & ~(WATTR_DUMP_FLAGS | WATTR_DUMP_STATE));
}

void wattr_dump_free(struct wattr_open_dump *dump)
{
	kvfree(dump->records.data);
	wattr_owner_uncharge(dump->owner, WATTR_HOLDS_DUMP);
	kfree(dump);
}

/* Returns what to give to wattr_dump_free(), or an error pointer. */
struct wattr_open_dump *wattr_dump_take(u32 flags, bool sees_all)
{
	u32 uid = wattr_current_uid(), shown_uid = sees_all ? WATTR_UID_ANY : uid;
	struct wattr_open_dump *dump;
	int err;

	if (!wattr_dump_flags_are_valid(flags))
		return ERR_PTR(-EINVAL);
	dump = kzalloc(sizeof(*dump), GFP_KERNEL_ACCOUNT);
	if (!dump)
		return ERR_PTR(-ENOMEM);
	dump->owner = wattr_owner_charge(uid, WATTR_HOLDS_DUMP);
	if (IS_ERR(dump->owner)) {
		err = PTR_ERR(dump->owner);
		kfree(dump);
		return ERR_PTR(err);
	}
	dump->records.flags = flags;
	dump->records.uid = shown_uid;

	wattr_collect(flags & WATTR_DUMP_ALL_WORK ? WATTR_COLLECT_ALL : WATTR_COLLECT_TAGS,
		      WATTR_READER_GAP_NS);
	wattr_trim_if_crowded(shown_uid);
	err = build_records(&dump->records);
	if (!err)
		return dump;
	wattr_dump_free(dump);
	return ERR_PTR(err);
}
