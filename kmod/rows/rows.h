/* SPDX-License-Identifier: GPL-2.0-only */
/* The totals that readers see: the trees of rows, and all that is kept beside them. */
#ifndef WATTR_ROWS_H
#define WATTR_ROWS_H

#include <linux/list.h>
#include <linux/rculist.h>
#include <linux/types.h>

#include "core.h"

/*
 * The nodes of the module's trees.  Everything in them is under the core lock.
 *
 * There are two trees of rows, one for tags and one for the commands of untagged work.  Each has
 * a root for the host, and below that a root for each owner.  A third tree mirrors the cgroups.
 * A row's counters are in its shares, of which it has one for each cgroup that it ran in.
 */

/* A row's label.  When the row is evicted, this moves to the table of evicted labels. */
struct wattr_row_label {
	/* Only while it is in that table. */
	struct hlist_node node;
	struct list_head list;
	u64 tag;
	u64 parent_tag;
	u32 uid;
	u32 expired_in;	 /* the last scan that had begun when is_expired was set */
	bool is_expired; /* libraries have been told to name the tag again */

	bool was_asked; /* a thread may remember which budgets are over the tag */
	u16 key_bytes;	/* 0 for a bare tag or a root */
	u16 value_bytes;
	u32 hash; /* of the key and the value; 0 until a budget by label needs it */
	u32 key_hash;
	char text[] __aligned(8); /* the key, the value, and zeros up to a whole word */
};

struct wattr_row {
	/* What eviction reads of each candidate, in one cache line. */
	struct list_head sibling;
	struct wattr_row *parent; /* constant; NULL for the host's root */
	u64 weight_ns;		  /* all the time that was charged to the subtree */
	u32 subtree_rows;	  /* this one included */
	u32 touched; /* the parent's "births" when this subtree was last named or charged */
	u32 held_in; /* the last scan that found a thread in the subtree */
	u32 births;  /* how many children it has ever had */
	unsigned long kept_until; /* jiffies: the subtree has a budget, or holds memory */
	u8 depth;		  /* 0 for a root */
	bool is_chain; /* its subtree has never branched, as is usual in a flood of tags */
	bool is_command;
	bool is_evicted; /* it is out of the tree, and is freed with its last reference */
	u32 uid;

	u64 tag;
	struct hlist_node node; /* unhashed once a newer row has its tag */
	struct hlist_head shares;
	u32 nr_shares;
	u32 references;		 /* from children, evicted ones included, and from pairs */
	struct wattr_root *root; /* its owner's; for a root, itself */
	struct wattr_row_label *label;
	u64 birth;
	struct list_head all; /* in order of birth */

	/* What eviction reads of a parent. */
	struct list_head children;
	struct wattr_row *largest; /* a hint: the child with the most rows, or NULL */
	u32 nr_children;
	u32 chain_rows;		  /* in the subtrees of those children that are chains */
	u32 tried_in;		  /* the scan that the next two are about */
	u32 misses;		  /* children that were looked at in vain */
	u8 exhausted;		  /* the ways of evicting from it that found nothing */
	u32 trimmed_in;		  /* the last scan in which it was past a limit and trimmed */
	struct list_head crowded; /* on a list while it is past a limit */

	u32 captured_in;       /* the last capture that has it, */
	size_t capture_offset; /* and where its record is */
	u64 lone_ticks;	       /* of rows below it that had no other tick; see split.c */
};

/* The top row of an owner or of the host, with sums over all the rows below it. */
struct wattr_root {
	struct wattr_row row;
	struct wattr_root *host; /* NULL for the host's own */
	atomic64_t cpu_ns;
	u32 nr_shares;
	u32 nr_latency_blocks;
	u64 slow_calls;	 /* kept or not; only the tree of tags counts them */
	u32 label_bytes; /* as padded in a dump */
	u32 rows_at_depth[WATTR_MAX_DEPTH + 1];
	u32 nr_held; /* rows that threads held in the scan held_in */
	u32 held_in;
	/* After an eviction that could not make room: */
	u32 extra_rows;		/* how far the limit is stretched for rows that threads hold */
	u32 retry_rows;		/* try again at this many rows, */
	unsigned long retry_at; /* or at this time, in jiffies */
};

/* An owner's root, and then the host's. */
#define wattr_for_each_root(root, first) for (root = (first); root; root = root->host)

struct wattr_cgroup {
	struct hlist_node node; /* unhashed once it is evicted */
	struct list_head list;	/* of those that exist, or of those that were removed */
	struct hlist_head shares;
	struct wattr_cgroup *parent;
	u64 birth;
	u64 evicted_at; /* 0, or the birth number from which on its parent stands for it */
	u32 id;
	u32 nr_children; /* that are not evicted */
	u32 references;	 /* children, pairs, and one until it is evicted */
	u32 captured_in;
	u32 seen_in; /* the last scan that found it */
	bool is_removed;
	u8 name_bytes;
	char name[255];
};

/* What a share's system time is worked out from. */
struct wattr_split {
	u64 cpu_ns;	     /* the share's, at the last split */
	atomic64_t ticks;    /* since then, as in struct wattr_modes */
	atomic64_t timed_ns; /* since then, on nohz_full CPUs */
	u16 fraction;	     /* of system time in the last split */
	bool has_fraction;   /* that fraction is from the share's own ticks */
};

#define WATTR_BLOCK_BUCKETS (2 * WATTR_LATENCY_STEPS)

/* Some buckets of a share's histogram of calls. */
struct wattr_latency {
	struct wattr_latency *next;
	u32 first_bucket;
	u64 calls[WATTR_BLOCK_BUCKETS];
};

struct wattr_share {
	struct hlist_node in_row;
	u32 cgroup_id; /* 0 without a cgroup */
	bool is_other; /* it holds what was evicted from below the row */
	u32 captured_in;
	struct wattr_row *row;
	struct wattr_cgroup *cgroup; /* or NULL */
	struct hlist_node in_cgroup;
	struct hlist_node node;
	struct wattr_latency *latency;
	u64 counts[WATTR_NR_COUNTERS];
	struct wattr_split split;
};

static inline u32 wattr_row_label_bytes(const struct wattr_row_label *label)
{
	return WATTR_ALIGN(label->key_bytes + label->value_bytes);
}

/* Paths of labels from userspace. */

/* A checked copy of a struct wattr_path. */
struct wattr_labels {
	u64 root;
	u64 tag; /* where it ends */
	u32 bytes;
	u8 data[] __aligned(8);
};

static inline u32 wattr_label_bytes(const struct wattr_label *label)
{
	return sizeof(*label) + WATTR_ALIGN(label->key_bytes + label->value_bytes);
}

/* Its key, then its value. */
static inline const char *wattr_label_text(const struct wattr_label *label)
{
	return (const char *)(label + 1);
}

#define wattr_for_each_label(label, labels)                        \
	for (label = (const void *)(labels)->data;                 \
	     (const u8 *)label < (labels)->data + (labels)->bytes; \
	     label = (const void *)label + wattr_label_bytes(label))

int wattr_labels_read(struct wattr_labels *labels, const struct wattr_path *path);
struct wattr_labels *wattr_labels_copy(const struct wattr_path *path);

/* The labels of rows, and the table of those whose rows were evicted.  Under the core lock. */

struct wattr_row_label *wattr_label_new(const struct wattr_label *from);
void wattr_label_free(struct wattr_row_label *label);
u64 wattr_labels_bytes(void);

struct wattr_row_label *wattr_evicted_find(u32 uid, u64 tag);
void wattr_evicted_add(struct wattr_row_label *label, u32 uid, u64 tag, u64 parent_tag);
void wattr_evicted_remove(struct wattr_row_label *label);
void wattr_evicted_replace(struct wattr_row_label *label);
void wattr_evicted_keep(u32 uid, u64 tag);
bool wattr_evicted_expire_step(u32 max_labels, u32 last_scan);
bool wattr_evicted_free_step(u32 finished_scan);

/* These take the lock. */
int wattr_labels_init(void);
void wattr_labels_exit(void);

/*
 * The trees of tags and of commands.  Finding and touching a row need only shared access, and
 * the rest is under the core lock.
 */

#define WATTR_TREE_BUCKET_BITS 16

struct wattr_tree {
	struct wattr_root root; /* the host's */
	u64 evictions;
};

extern struct wattr_tree wattr_tags, wattr_commands;
extern struct list_head wattr_tree_rows;
extern struct hlist_head wattr_tree_buckets[1 << WATTR_TREE_BUCKET_BITS];
extern u64 wattr_tree_seed;

/* Rows, cgroups and pairs take their birth numbers from this, and budgets their ids. */
extern u64 wattr_last_birth;

/* Before an eviction, a scan finds the rows that threads hold.  These number the newest scans. */
extern u32 wattr_scan_begun, wattr_scan_finished;

static inline struct wattr_tree *wattr_tree_of(const struct wattr_row *row)
{
	return row->is_command ? &wattr_commands : &wattr_tags;
}

static __always_inline struct hlist_head *wattr_tree_bucket(u32 uid, u64 tag)
{
	return &wattr_tree_buckets[wattr_hash(tag, uid, wattr_tree_seed, WATTR_TREE_BUCKET_BITS)];
}

/* Tag 0 finds the owner's root. */
static __always_inline struct wattr_row *wattr_tree_find(const struct wattr_tree *tree, u32 uid,
							 u64 tag)
{
	struct wattr_row *row;

	hlist_for_each_entry_rcu(row, wattr_tree_bucket(uid, tag), node)
		if (likely(row->tag == tag && row->uid == uid &&
			   row->is_command == (tree == &wattr_commands)))
			return row;
	return NULL;
}

/* NULL if the owner has no rows. */
static inline struct wattr_root *wattr_tree_find_root(const struct wattr_tree *tree, u32 uid)
{
	struct wattr_row *row = wattr_tree_find(tree, uid, 0);

	return row ? row->root : NULL;
}

struct wattr_root *wattr_tree_get_root(struct wattr_tree *tree, u32 uid);
struct wattr_row *wattr_tree_add(struct wattr_row *parent, u64 tag,
				 const struct wattr_label *label);
struct wattr_row *wattr_tree_restore(struct wattr_row *parent, struct wattr_row_label *label);
struct wattr_row *wattr_tree_get(struct wattr_tree *tree, u32 uid, u64 tag,
				 const struct wattr_label *label);
void wattr_tree_unhash(struct wattr_row *row);
void wattr_tree_touch(struct wattr_row *row, u64 weight_ns);
void wattr_tree_hold(struct wattr_row *row, u32 scan);
void wattr_tree_keep(struct wattr_row *row, unsigned long until);
void wattr_tree_evict(struct wattr_row *row);
void wattr_tree_put(struct wattr_row *row);
u64 wattr_tree_bytes(void);

/* These take the lock. */
void wattr_tree_check_limits(void);
int wattr_tree_init(void);
void wattr_tree_exit(void);

/*
 * A row's counters, in one share for each cgroup.  Finding a share and adding to it need only
 * shared access, and the rest is under the core lock.
 */

/* As wattr_counter_add(), for a counter that other CPUs may be adding to. */
static __always_inline void wattr_counter_add_shared(u64 *counter, u64 amount)
{
	if (unlikely((u64)atomic64_add_return_relaxed(amount, (atomic64_t *)counter) < amount))
		atomic64_or(WATTR_COUNTER_WRAPS, (atomic64_t *)counter);
}

/* Returns the row's newest share if that is its own share in this cgroup, or else NULL. */
static inline struct wattr_share *wattr_share_peek(const struct wattr_row *row, u32 cgroup_id)
{
	struct wattr_share *share =
		hlist_entry_safe(READ_ONCE(row->shares.first), struct wattr_share, in_row);

	return share && share->cgroup_id == cgroup_id && !share->is_other ? share : NULL;
}

struct wattr_share *wattr_share_find(const struct wattr_row *row, const struct wattr_cgroup *cgroup,
				     bool is_other);
struct wattr_share *wattr_share_get(struct wattr_row *row, struct wattr_cgroup *cgroup,
				    bool is_other);
void wattr_share_move(struct wattr_share *share, struct wattr_row *row,
		      struct wattr_cgroup *cgroup);
void wattr_share_free(struct wattr_share *share);
int wattr_shares_init(void);

/* Shares' histograms of calls.  Finding a count and adding to it need only shared access. */

#define WATTR_LATENCY_RECORD_BYTES \
	(sizeof(struct wattr_latency_record) + WATTR_BLOCK_BUCKETS * sizeof(u64))

/* NULL if the share has no block for the bucket yet. */
static inline u64 *wattr_latency_find(const struct wattr_share *share, u32 bucket)
{
	struct wattr_latency *block;

	for (block = READ_ONCE(share->latency); block; block = block->next)
		if (bucket - block->first_bucket < WATTR_BLOCK_BUCKETS)
			return &block->calls[bucket - block->first_bucket];
	return NULL;
}

void wattr_latency_add(struct wattr_share *share, u32 bucket, u64 calls);
void wattr_latency_count(const struct wattr_share *share, int change);
void wattr_latency_bequeath(struct wattr_share *share, struct wattr_share *heir);
void wattr_latency_capture(const struct wattr_share *share, u64 cgroup_birth);
int wattr_latency_init(void);

void wattr_split_add(struct wattr_share *share, u64 ticks, u64 timed_ns);
void wattr_split(struct wattr_share *share);

/*
 * The module's mirror of the cgroups, which outlives them.  Finding one needs only shared access,
 * and the rest is under the core lock.
 */

struct wattr_cgroups {
	u32 count;
	u32 nr_removed;
	u64 record_bytes; /* that a dump needs for all of them */
	u64 evictions;
};

extern struct wattr_cgroups wattr_cgroups;

struct wattr_cgroup *wattr_cgroup_find(u32 id);
bool wattr_cgroup_add(u32 id, u32 parent_id, const char *name, u32 scan);
void wattr_cgroup_remove(u32 id);
bool wattr_cgroups_remove_unseen_step(u32 scan);
bool wattr_cgroups_crowded(void);
bool wattr_cgroups_evict_step(void);
void wattr_cgroup_put(struct wattr_cgroup *cgroup);

/* These take the lock. */
int wattr_cgroups_init(void);
void wattr_cgroups_exit(void);

/* Keeping the mirror of the cgroups up to date. */

struct cgroup;

void wattr_probe_cgroup_mkdir(void *unused, struct cgroup *cgroup, const char *path);
void wattr_probe_cgroup_rmdir(void *unused, struct cgroup *cgroup, const char *path);

/* Applies some of the queued events, under the core lock.  Returns true if none is left. */
bool wattr_cgroup_events_step(void);

/* Returns when the mirror has all the cgroups that exist. */
void wattr_cgroups_rescan(void);

int wattr_cgroup_events_init(void);
void wattr_cgroup_events_exit(void);

/*
 * A capture copies the trees into a dump as they were at one moment.  It works in steps, so
 * whoever is about to change something that has not been copied yet must copy it first.  There
 * is one capture at a time.  All of it is under the core lock.
 */

#define WATTR_COUNTS_BYTES (WATTR_NR_COUNTERS * sizeof(u64))
#define WATTR_ROW_RECORD_BYTES (sizeof(struct wattr_row_record) + 2 * WATTR_COUNTS_BYTES)
#define WATTR_SHARE_RECORD_BYTES (sizeof(struct wattr_share_record) + WATTR_COUNTS_BYTES)

/* A dump's records, as they are being written. */
struct wattr_records {
	void *data;
	size_t bytes;
	size_t capacity;
	u32 flags; /* WATTR_DUMP_* */
	u32 uid;   /* whose rows it shows; WATTR_UID_ANY for all */
};

struct wattr_capture {
	struct wattr_records *records; /* NULL while there is no capture */
	u32 number;
	u64 last_birth; /* whatever is born later is not in it */
	struct list_head *rows;
	struct list_head *next_row;
};

extern struct wattr_capture wattr_capture;

static inline bool wattr_records_show(const struct wattr_records *records, u32 uid)
{
	return records->uid == WATTR_UID_ANY || records->uid == uid;
}

/* Needs no lock.  Returns a zeroed record with its header set, or NULL if it does not fit. */
void *wattr_records_append(struct wattr_records *records, u32 type, u32 bytes);

/* The same for a record of WATTR_DUMP_STATE.  It takes the size of the body, and returns that. */
static inline void *wattr_records_save(struct wattr_records *records, u32 type, u32 bytes)
{
	struct wattr_record *record = wattr_records_append(records, type, sizeof(*record) + bytes);

	return record ? record + 1 : NULL;
}

#define WATTR_SAVED_BYTES(body) (sizeof(struct wattr_record) + sizeof(body))

void wattr_capture_begin(struct wattr_records *records, struct list_head *rows, u64 last_birth);
bool wattr_capture_rows_step(void);
void wattr_capture_share(struct wattr_share *share);
void wattr_capture_leaving_row(struct wattr_row *row);
u64 wattr_capture_cgroup(struct wattr_cgroup *cgroup);
void wattr_capture_add_level(struct wattr_row *row, enum wattr_counter counter, u64 amount);

static inline bool wattr_capture_has(const struct wattr_row *row)
{
	return row->captured_in == wattr_capture.number;
}

/* Call this before a share changes. */
static inline void wattr_capture_before(struct wattr_share *share)
{
	if (unlikely(wattr_capture.records))
		wattr_capture_share(share);
}

/* Pairs: the sum of the time that one victim lost to one cause. */

/* Work in one cgroup.  Either may be NULL. */
struct wattr_party {
	struct wattr_row *row;
	struct wattr_cgroup *cgroup;
};

/* With shared access.  It does nothing and returns false if a new pair is needed. */
bool wattr_pair_try_add(struct wattr_party victim, enum wattr_cause cause,
			struct wattr_party culprit, u64 ns);

/* Under the core lock. */
/* What a cause that has a culprit becomes for a reader who may not see that. */
static inline enum wattr_cause wattr_cause_hidden(enum wattr_cause cause)
{
	if (cause == WATTR_WOKEN_BY_HOLDER)
		return WATTR_WOKEN_HIDDEN_HOLDER;
	return cause < WATTR_WOKEN_BY_WORK ? WATTR_WAIT_HIDDEN : WATTR_WOKEN_HIDDEN;
}

u32 wattr_pairs_count(void);
void wattr_pair_add(struct wattr_party victim, enum wattr_cause cause, struct wattr_party culprit,
		    u64 ns);

/* Call these once the capture has all rows.  The step returns true when it has all pairs too. */
void wattr_pairs_start_capture(struct wattr_link *bookmark);
bool wattr_pairs_capture_step(struct wattr_link *bookmark);

/* These take the lock. */
void wattr_pairs_trim(void);
int wattr_pairs_init(void);
void wattr_pairs_exit(void);

/* The texts of labels and tags, such as a query's SQL, and reservations.  Each owner has its own. */

int wattr_text_describe(const struct wattr_text *request, u32 uid);
int wattr_text_describe_tag(const struct wattr_tag_text *request, u32 uid);
int wattr_text_reserve_tag(struct wattr_reservation *request, u32 uid);

/* Under the core lock. */
size_t wattr_texts_dump_bytes(const struct wattr_records *records);
void wattr_texts_dump(struct wattr_records *records);

int wattr_texts_init(void);
void wattr_texts_exit(void);

/* The slow calls that are kept. */

#define WATTR_MAX_SLOW_CALL_BYTES 6784

/* Under the core lock. */
size_t wattr_slow_calls_dump_bytes(void);
void wattr_slow_calls_dump(struct wattr_records *records, const struct wattr_root *root);

/* These take the lock. */
void wattr_slow_call_add(const struct wattr_slow_call_record *record);
int wattr_slow_calls_init(void);
void wattr_slow_calls_exit(void);

/* The bytes that processes say they hold under each tag. */

int wattr_memory_add(u64 address, u32 uid);
void wattr_memory_keep_rows(void);
void wattr_memory_make_rows(u32 uid);
void wattr_memory_exit(void);

/* For a reload.  The size is under the core lock. */
size_t wattr_memory_saved_bytes(void);
void wattr_memory_save(struct wattr_records *records);
int wattr_memory_restore(struct mm_struct *mm, const struct wattr_saved_page *page);

/* Under the core lock, once the capture has all rows.  The step returns true at the end. */
void wattr_memory_start_capture(struct wattr_link *bookmark);
bool wattr_memory_capture_step(struct wattr_link *bookmark);

/*
 * A base meter counts the time of one tree of processes, apart from others with the same base
 * tag.
 */

struct file;

int wattr_meter_start(struct file *file, struct wattr_key *base);
void wattr_meter_add(const struct wattr_slot *slot);
int wattr_meter_read(struct file *file, struct wattr_times *times);
void wattr_meter_release(struct file *file);

/* The machine's own totals, which all the rows must add up to. */

/* As in struct wattr_host_record. */
struct wattr_machine {
	u64 load_id;
	u64 loaded_at_ns;
	u64 taken_at_ns;
	u64 elapsed_ns;
	u64 capacity_ns;
	u64 idle_ns;
	u64 off_ns;
	u32 cpus;
};

int wattr_machine_add_cpu(unsigned int cpu);
int wattr_machine_remove_cpu(unsigned int cpu);
void wattr_machine_set_off(bool off);
void wattr_machine_read(struct wattr_machine *out);
int wattr_machine_init(void);

/* Choosing which rows to evict.  It runs under the core lock, but is otherwise pure logic. */

/* What eviction needs to know and do. */
struct wattr_evictor {
	u32 scan;	   /* rows that were held in this scan or a later one are spared */
	unsigned long now; /* in jiffies, for kept_until */
	u32 spared_levels; /* rows at a lesser depth are spared */
	/* Evicts a leaf.  Or it keeps the leaf and its ancestors, and returns false. */
	bool (*evict_leaf)(struct wattr_row *row);
};

/*
 * Each does a bounded step toward evicting count rows, or children, from below a
 * row, and returns false if nothing more can go.
 */
bool wattr_evict_rows_step(const struct wattr_evictor *evictor, struct wattr_row *top, u32 count);
bool wattr_evict_children_step(const struct wattr_evictor *evictor, struct wattr_row *parent,
			       u32 count);

/*
 * How many rows there may be, and which rows have too many below them.  All of it is under the
 * core lock.
 *
 * A large limit is not strict.  When the rows pass it by an eighth, a job is queued to evict
 * some.  When they pass it by a quarter, a thread that names a tag must evict by itself.
 */

void wattr_limit_check_path(struct wattr_row *parent);
void wattr_limit_reconsider(struct wattr_row *row);
bool wattr_limit_is_reached(const struct wattr_root *root);
bool wattr_limit_is_overrun(const struct wattr_root *root);
bool wattr_limit_is_overdue(const struct wattr_root *root);
bool wattr_limit_has_room(const struct wattr_row *parent);
bool wattr_limit_ask_for_room(struct wattr_row *parent);

u32 wattr_limit_max_evicted_labels(const struct wattr_root *host);
u32 wattr_limit_spared_levels(const struct wattr_root *root);
bool wattr_limit_take_request(void);
struct wattr_row *wattr_limit_next_crowded(u32 uid, u32 scan);
u32 wattr_limit_surplus_rows(const struct wattr_row *row);
u32 wattr_limit_surplus_children(const struct wattr_row *row);
void wattr_limit_trimmed(struct wattr_row *row, bool is_stuck, u32 scan);

#endif
