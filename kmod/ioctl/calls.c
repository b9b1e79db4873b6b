// SPDX-License-Identifier: GPL-2.0-only
/* The end of a timed call.  A slow one becomes a record, with the labels of all that it names. */
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/sort.h>
#include <linux/timekeeping.h>

#include "ioctl.h"

/* A cgroup with a longer path counts as its parent. */
#define MAX_CGROUP_BYTES 1024

struct draft {
	struct wattr_key key;
	u32 nr_culprits;
	struct wattr_culprit culprits[WATTR_CULPRITS];
	union {
		struct wattr_slow_call_record record;
		u8 bytes[WATTR_MAX_SLOW_CALL_BYTES];
	};
};

static_assert(sizeof(struct wattr_slow_call_record) + sizeof(struct wattr_call_party) +
		      WATTR_MAX_PATH_BYTES + MAX_CGROUP_BYTES <=
	      WATTR_MAX_SLOW_CALL_BYTES);

static void settle_here(void *unused)
{
	wattr_thread_settle_current();
}

/* A wait that ended in a move is divided by the old CPU, once it has settled its slice. */
static void hurry_old_cpu(void)
{
	struct wattr_thread *thread;
	int cpu = -1;

	rcu_read_lock();
	thread = wattr_thread_find(current);
	if (thread && thread->culprits)
		cpu = xchg(&thread->culprits->left_cpu, 0) - 1;
	rcu_read_unlock();
	if (cpu >= 0 && !wattr_cpu_is_isolated(cpu))
		smp_call_function_single(cpu, settle_here, NULL, 1);
}

static int read_thread(struct draft *draft, const struct wattr_call_end *request)
{
	struct wattr_thread *thread = wattr_tagging_enter();

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	draft->key = thread->own.tag ? thread->own : thread->base;
	if (!draft->key.tag)
		draft->key = wattr_task_key(current, thread->own.cgroup);
	draft->nr_culprits = 0;
	if (thread->culprits && !(request->flags & WATTR_CALL_NO_PARTS))
		draft->nr_culprits = wattr_culprits_copy(thread->culprits, request->from,
							 request->until, draft->culprits);
	wattr_tagging_leave(thread);
	return 0;
}

static bool has_label(const struct wattr_row *row)
{
	return row && row->label->key_bytes;
}

static u32 path_bytes(const struct wattr_row *row)
{
	u32 bytes = 0;

	for (; has_label(row); row = row->parent)
		bytes += sizeof(struct wattr_label) + wattr_row_label_bytes(row->label);
	return bytes;
}

/* Writes backward from the end, and returns the bare tag that the labels continue. */
static u64 write_path(const struct wattr_row *row, void *end)
{
	for (; has_label(row); row = row->parent) {
		const struct wattr_row_label *label = row->label;

		end -= wattr_row_label_bytes(label);
		memcpy(end, label->text, wattr_row_label_bytes(label));
		end -= sizeof(struct wattr_label);
		*(struct wattr_label *)end =
			(struct wattr_label){ row->tag, label->key_bytes, label->value_bytes };
	}
	return row->tag;
}

static u32 cgroup_bytes(const struct wattr_cgroup *cgroup)
{
	u32 bytes = 0;

	if (!cgroup)
		return 0;
	for (; cgroup->parent; cgroup = cgroup->parent)
		bytes += 1 + cgroup->name_bytes;
	return bytes ?: 1;
}

static void write_cgroup(const struct wattr_cgroup *cgroup, char *path, u32 bytes)
{
	memset(path, 0, WATTR_ALIGN(bytes));
	memset(path, '/', bytes);
	for (; cgroup && cgroup->parent; cgroup = cgroup->parent) {
		bytes -= 1 + cgroup->name_bytes;
		memcpy(path + bytes + 1, cgroup->name, cgroup->name_bytes);
	}
}

/* Under the core lock.  A party that does not fit is left out, and its time stays unexplained. */
static void append_party(struct draft *draft, const struct wattr_key *key, u32 cause, u64 ns)
{
	struct wattr_call_party *party = (void *)draft->bytes + draft->record.record.bytes;
	struct wattr_party work = wattr_fold_party(key);
	u32 label_bytes, name_bytes, bytes;

	/* Far past a limit, a tag gets a row above, and a command gets a root. */
	if (work.row && wattr_key_is_tagged(key) && work.row->tag != key->tag)
		work.row = NULL;
	for (name_bytes = cgroup_bytes(work.cgroup); name_bytes > MAX_CGROUP_BYTES;
	     work.cgroup = work.cgroup->parent)
		name_bytes -= 1 + work.cgroup->name_bytes;
	label_bytes = path_bytes(work.row);
	bytes = sizeof(*party) + label_bytes + WATTR_ALIGN(name_bytes);
	if (bytes > sizeof(draft->bytes) - draft->record.record.bytes)
		return;

	*party = (struct wattr_call_party){
		.ns = ns,
		.root = key->tag,
		.uid = wattr_key_is_empty(key) ? WATTR_UID_ANY : key->uid,
		.cause = cause,
		.is_command = work.row && work.row->is_command,
		.label_bytes = label_bytes,
		.cgroup_bytes = name_bytes,
	};
	if (work.row)
		party->root = write_path(work.row, (void *)(party + 1) + label_bytes);
	write_cgroup(work.cgroup, (void *)(party + 1) + label_bytes, name_bytes);
	draft->record.record.bytes += bytes;
	draft->record.nr_parties++;
}

static int compare_largest_first(const void *left, const void *right)
{
	const struct wattr_culprit *a = left, *b = right;

	return (a->ns < b->ns) - (a->ns > b->ns);
}

static void write_record(struct draft *draft, const struct wattr_call_end *request)
{
	u32 i;

	draft->record = (struct wattr_slow_call_record){
		.record = { WATTR_RECORD_SLOW_CALL, sizeof(draft->record) },
		.ended_at_ns = ktime_get_real_ns(),
		.call = *request,
	};
	memset(draft->record.call.id + request->id_bytes, 0,
	       sizeof(request->id) - request->id_bytes);
	sort(draft->culprits, draft->nr_culprits, sizeof(draft->culprits[0]), compare_largest_first,
	     NULL);

	wattr_lock();
	/* The keys may name cgroups that the mirror does not have yet. */
	while (!wattr_cgroup_events_step())
		wattr_lock_break();
	append_party(draft, &draft->key, 0, 0);
	for (i = 0; i < draft->nr_culprits; i++) {
		const struct wattr_culprit *culprit = &draft->culprits[i];

		if (wattr_step_is_over)
			wattr_lock_break();
		append_party(draft, &culprit->key, culprit->cause, culprit->ns);
	}
	wattr_unlock();
}

int wattr_call_end(const struct wattr_call_end *request)
{
	u64 slow_ns = READ_ONCE(wattr_status->slow_call_ns);
	struct draft *draft;
	int err;

	if (request->flags & ~WATTR_CALL_NO_PARTS || request->id_bytes > sizeof(request->id))
		return -EINVAL;
	err = wattr_tagging_entry(WATTR_ENTRY_CALL, max(request->duration_ns, 2ULL));
	if (err || !slow_ns || request->duration_ns < slow_ns)
		return err;

	/* The duration is recorded, so from here on the caller must not be told to try again. */
	hurry_old_cpu();
	draft = kvmalloc(sizeof(*draft), GFP_KERNEL | __GFP_NOWARN);
	if (draft && !read_thread(draft, request)) {
		write_record(draft, request);
		wattr_slow_call_add(&draft->record);
	}
	kvfree(draft);
	return 0;
}
