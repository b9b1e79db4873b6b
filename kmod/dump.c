// SPDX-License-Identifier: GPL-2.0-only
/*
 * A dump shows the tree at one moment, though its builder lets go of the lock
 * every few rows: whoever is about to change a row that the builder has not
 * reached copies it into the dump first.
 */
#include <linux/mm.h>
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "budget.h"
#include "clock.h"
#include "collect.h"
#include "dump.h"
#include "memory.h"
#include "owner.h"
#include "params.h"
#include "status.h"
#include "thread.h"
#include "tree.h"

#define ROWS_AT_ONCE 256

/* One builder at a time.  Taken before the memory lock and the tree lock. */
static DEFINE_MUTEX(builder_lock);

static struct {
	struct wattr_records *records;
	size_t capacity;
	u32 number;
	u32 uid; /* WATTR_UID_ANY for all */

	/* Under the tree lock. */
	u64 last_birth;		  /* later rows are not in the dump; 0 while no rows are copied */
	struct list_head *cursor; /* the next row */
} builder;

static void *append(u32 type, u32 bytes)
{
	struct wattr_record *record = builder.records->data + builder.records->bytes;

	if (bytes > builder.capacity - builder.records->bytes)
		return NULL;
	builder.records->bytes += bytes;
	memset(record, 0, bytes);
	record->type = type;
	record->bytes = bytes;
	return record;
}

static bool is_visible(u32 uid)
{
	return builder.uid == WATTR_UID_ANY || builder.uid == uid;
}

static void add_row(const struct wattr_row *row)
{
	struct wattr_row_record *record = append(WATTR_RECORD_ROW, wattr_row_dump_bytes(row));
	u64 *own, *other;

	if (WARN_ON_ONCE(!record))
		return;
	record->tag = row->tag;
	record->birth = row->birth;
	record->parent_birth = row->parent ? row->parent->birth : 0;
	record->uid = row->uid;
	record->nr_counters = WATTR_NR_COUNTERS;
	record->key_bytes = row->key_bytes;
	record->value_bytes = row->value_bytes;

	own = (u64 *)(record + 1);
	other = own + WATTR_NR_COUNTERS;
	memcpy(own, row->own, sizeof(row->own));
	memcpy(other, row->other, sizeof(row->other));
	if (row->memory_dump == builder.number)
		(row->tag ? own : other)[WATTR_MEMORY_BYTES] = row->memory_bytes;
	if (row->label)
		memcpy(other + WATTR_NR_COUNTERS, row->label, row->key_bytes + row->value_bytes);
}

void wattr_dump_preserve(struct wattr_row *row)
{
	wattr_tree_assert_locked();
	if (row->birth > builder.last_birth || row->dumped == builder.number ||
	    !is_visible(row->uid))
		return;
	row->dumped = builder.number;
	add_row(row);
}

void wattr_dump_forget(struct wattr_row *row)
{
	wattr_dump_preserve(row);
	if (builder.cursor == &row->all)
		builder.cursor = row->all.next;
}

/* Drops the tree lock now and then. */
static void add_rows(void)
{
	unsigned int count = 0;

	builder.last_birth = list_last_entry(&wattr_tree_rows, struct wattr_row, all)->birth;
	builder.cursor = wattr_tree_rows.next;
	while (builder.cursor != &wattr_tree_rows) {
		struct wattr_row *row = list_entry(builder.cursor, struct wattr_row, all);

		if (row->birth > builder.last_birth)
			break;
		builder.cursor = row->all.next;
		wattr_dump_preserve(row);
		if (++count % ROWS_AT_ONCE == 0) {
			wattr_tree_unlock();
			cond_resched();
			wattr_tree_lock();
		}
	}
	builder.last_birth = 0;
	builder.cursor = NULL;
}

/* The top of what the caller sees, or NULL. */
static struct wattr_row *visible_root(void)
{
	return builder.uid == WATTR_UID_ANY ? &wattr_tree_root : wattr_tree_find(builder.uid, 0);
}

static void describe_time(struct wattr_host_record *host)
{
	const struct wattr_machine *machine = &wattr_totals.machine;
	const struct wattr_row *root = visible_root();

	host->load_id = machine->load_id;
	host->loaded_at_ns = machine->loaded_at_ns;
	host->taken_at_ns = machine->taken_at_ns;
	host->elapsed_ns = machine->elapsed_ns;
	host->cpus = machine->cpus;
	host->tagged_ns = root ? root->subtree_cpu_ns : 0;
	host->hidden_ns = wattr_tree_root.subtree_cpu_ns - host->tagged_ns;
	/* CPUs are collected in turn, so a release can be seen before its holding. */
	host->held_ns = max_t(s64, wattr_totals.held_ns, 0);
	host->overflow_ns = wattr_totals.overflow_ns;
	host->idle_ns = machine->idle_ns;

	/* For the same reason the parts can be a moment ahead of the whole. */
	host->capacity_ns =
		wattr_tree_root.subtree_cpu_ns + host->held_ns + host->overflow_ns + host->idle_ns;
	host->untagged_ns = max_t(s64, machine->capacity_ns - host->capacity_ns, 0);
	host->capacity_ns += host->untagged_ns;
}

static void describe_limits(struct wattr_host_record *host)
{
	const struct wattr_row *root;
	int depth;

	host->rows = wattr_tree_root.subtree_rows - 1;
	list_for_each_entry(root, &wattr_tree_root.children, sibling)
		if (is_visible(root->uid))
			host->owner_rows = max(host->owner_rows, root->subtree_rows - 1);
	host->threads = wattr_threads_count();
	host->kernel_bytes = wattr_tree_bytes();
	host->cpu_bytes = 2 * PAGE_ALIGN(sizeof(struct wattr_table));
	host->thread_bytes = kmalloc_size_roundup(sizeof(struct wattr_thread)) + PAGE_SIZE;

	host->max_rows = READ_ONCE(wattr_params.max_rows);
	host->max_owner_rows = READ_ONCE(wattr_params.max_owner_rows);
	host->max_owner_threads = READ_ONCE(wattr_params.max_owner_threads);
	for (depth = 0; depth < WATTR_MAX_DEPTH; depth++)
		host->max_children[depth] = READ_ONCE(wattr_params.max_children[depth]);

	host->evictions = atomic64_read(&wattr_stats.evictions);
	host->refused_labels = atomic64_read(&wattr_stats.refused_labels);
	host->refused_threads = atomic64_read(&wattr_stats.refused_threads);
	host->missed_forks = atomic64_read(&wattr_stats.missed_forks);
	host->interrupts = atomic64_read(&wattr_stats.interrupts);
}

static void add_host(void)
{
	struct wattr_host_record *host = append(WATTR_RECORD_HOST, sizeof(*host));

	host->abi_version = WATTR_ABI_VERSION;
	host->flags = (builder.uid == WATTR_UID_ANY ? WATTR_HOST_SEES_ALL : 0) |
		      (READ_ONCE(wattr_status->enabled) ? WATTR_HOST_ENABLED : 0) |
		      (wattr_clock_shared() ? WATTR_HOST_STAMPS : 0);
	describe_time(host);
	describe_limits(host);
}

static void add_thread(struct wattr_thread *thread, struct task_struct *task, void *unused)
{
	bool is_own = READ_ONCE(thread->own.tag);
	struct wattr_key key = wattr_key_peek(is_own ? &thread->own : &thread->order);
	u32 flags = READ_ONCE(thread->flags);
	struct wattr_thread_record *record;

	if (!key.tag || !is_visible(key.who.uid))
		return;
	/* Only threads that came during the dump can find it full. */
	record = append(WATTR_RECORD_THREAD, sizeof(*record));
	if (!record)
		return;
	record->tag = key.tag;
	record->uid = key.who.uid;
	record->pid = task_tgid_vnr(task);
	record->tid = task_pid_vnr(task);
	record->state = task_state_to_char(task);
	record->flags =
		(is_own ? 0 : WATTR_THREAD_BASE) |
		(flags & WATTR_DEFERRING ? WATTR_THREAD_DEFERRING : 0) |
		(flags & WATTR_NAPPING ? WATTR_THREAD_THROTTLED : 0) |
		(READ_ONCE(thread->journal) != &wattr_no_journal ? WATTR_THREAD_JOURNAL : 0);
	if (READ_ONCE(per_cpu(wattr_cpu, task_cpu(task)).running) != thread)
		record->off_cpu_ns =
			wattr_clock_span_ns(READ_ONCE(thread->left_at), wattr_clock_now());
	strscpy_pad(record->name, task->comm, sizeof(record->name));
}

static size_t bytes_needed(u32 flags)
{
	size_t bytes = sizeof(struct wattr_host_record);
	const struct wattr_row *root = visible_root();

	if (flags & WATTR_DUMP_ROWS && root)
		bytes += root->subtree_dump_bytes;
	if (flags & WATTR_DUMP_BUDGETS)
		bytes += wattr_budgets_dump(builder.uid, NULL);
	if (flags & WATTR_DUMP_THREADS)
		bytes += wattr_threads_count() * sizeof(struct wattr_thread_record);
	return bytes;
}

/* Returns with the tree lock held and room for all, unless it fails. */
static int allocate_and_lock(u32 flags)
{
	builder.capacity = 0;
	for (;;) {
		size_t bytes;

		wattr_tree_lock();
		bytes = bytes_needed(flags);
		if (bytes <= builder.capacity)
			return 0;
		wattr_tree_unlock();

		builder.capacity = bytes + bytes / 8 + PAGE_SIZE;
		kvfree(builder.records->data);
		builder.records->data =
			kvmalloc(builder.capacity, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
		if (!builder.records->data)
			return -ENOMEM;
	}
}

static int build(struct wattr_records *records, u32 flags, u32 uid)
{
	int err;

	lockdep_assert_held(&builder_lock);
	builder.records = records;
	builder.uid = uid;
	builder.number = builder.number + 1 ?: 1;
	if (flags & WATTR_DUMP_ROWS)
		wattr_memory_sum(uid, builder.number);
	err = allocate_and_lock(flags);
	if (err)
		return err;

	add_host();
	if (flags & WATTR_DUMP_BUDGETS)
		records->bytes += wattr_budgets_dump(uid, records->data + records->bytes);
	if (flags & WATTR_DUMP_ROWS)
		add_rows();
	wattr_tree_unlock();
	if (flags & WATTR_DUMP_THREADS)
		wattr_threads_visit(add_thread, NULL);
	return 0;
}

void wattr_dump_free(struct wattr_records *records)
{
	wattr_owner_uncharge(records->owner, WATTR_HOLDS_DUMP);
	kvfree(records->data);
	kfree(records);
}

/* Returns what to give to wattr_dump_free(), or an error pointer. */
struct wattr_records *wattr_dump_take(u32 flags, bool sees_all)
{
	struct wattr_records *records;
	u32 uid = wattr_current_uid();
	struct wattr_owner *owner;
	int err;

	if (flags & ~WATTR_DUMP_FLAGS)
		return ERR_PTR(-EINVAL);
	owner = wattr_owner_charge(uid, WATTR_HOLDS_DUMP);
	if (IS_ERR(owner))
		return ERR_CAST(owner);
	records = kzalloc(sizeof(*records), GFP_KERNEL_ACCOUNT);
	if (!records) {
		wattr_owner_uncharge(owner, WATTR_HOLDS_DUMP);
		return ERR_PTR(-ENOMEM);
	}
	records->owner = owner;

	wattr_collect(WATTR_READER_GAP_NS);
	err = mutex_lock_killable(&builder_lock);
	if (!err) {
		err = build(records, flags, sees_all ? WATTR_UID_ANY : uid);
		mutex_unlock(&builder_lock);
	}
	if (!err)
		return records;
	wattr_dump_free(records);
	return ERR_PTR(err);
}
