/* SPDX-License-Identifier: GPL-2.0-only */
/* What every other folder uses: the per-CPU tables, the core lock, and the limits of each owner. */
#ifndef WATTR_CORE_H
#define WATTR_CORE_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/build_bug.h>
#include <linux/cred.h>
#include <linux/irq_work.h>
#include <linux/jump_label.h>
#include <linux/list.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/types.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "wattr.h"

/*
 * The module's one table of counters.
 *
 * A slot of a per-CPU table is one cache line, with room for five counters.  So counters come in
 * groups of five, and a tag has one slot for each group in which it has counted something.  The
 * switch probe touches only the first group.
 *
 * That group has a sixth counter, so that a request needs only one slot: the tag changes are the
 * low half of its last column, and the calls are the high half.
 */

#define WATTR_SLOT_COLUMNS 5
#define WATTR_HALVED_COLUMN (WATTR_SLOT_COLUMNS - 1)

enum wattr_group {
	WATTR_GROUP_SWITCH,
	WATTR_GROUP_RARE,
	WATTR_GROUP_IO,
	WATTR_GROUP_NONE, /* for what no probe counts; the column only has to be unique */
};

/* Untagged work has this counter of the switch group too. */
#define WATTR_OF_UNTAGGED 0x1
/* The counter is a time, and counts toward the weight that protects a row from eviction. */
#define WATTR_WEIGHS 0x2

/* X(counter, group, column, flags) */
#define WATTR_COUNTERS(X)                                                             \
	X(WATTR_CPU_NS, WATTR_GROUP_SWITCH, 0, WATTR_OF_UNTAGGED | WATTR_WEIGHS)      \
	X(WATTR_RUNQUEUE_NS, WATTR_GROUP_SWITCH, 1, WATTR_OF_UNTAGGED | WATTR_WEIGHS) \
	X(WATTR_BLOCKED_NS, WATTR_GROUP_SWITCH, 2, WATTR_OF_UNTAGGED | WATTR_WEIGHS)  \
	X(WATTR_SWITCHES, WATTR_GROUP_SWITCH, 3, WATTR_OF_UNTAGGED)                   \
	X(WATTR_SETS, WATTR_GROUP_SWITCH, 4, 0)                                       \
	X(WATTR_CALLS, WATTR_GROUP_SWITCH, 5, 0)                                      \
	X(WATTR_UNITS, WATTR_GROUP_RARE, 0, 0)                                        \
	X(WATTR_THROTTLED_NS, WATTR_GROUP_RARE, 1, WATTR_WEIGHS)                      \
	X(WATTR_IO_WAIT_NS, WATTR_GROUP_RARE, 2, 0)                                   \
	X(WATTR_READ_BYTES, WATTR_GROUP_IO, 0, 0)                                     \
	X(WATTR_WRITE_BYTES, WATTR_GROUP_IO, 1, 0)                                    \
	X(WATTR_MINOR_FAULTS, WATTR_GROUP_IO, 2, 0)                                   \
	X(WATTR_MAJOR_FAULTS, WATTR_GROUP_IO, 3, 0)                                   \
	X(WATTR_MEMORY_BYTES, WATTR_GROUP_NONE, 0, 0)                                 \
	X(WATTR_ENERGY_UJ, WATTR_GROUP_NONE, 1, 0)                                    \
	X(WATTR_SYSTEM_NS, WATTR_GROUP_NONE, 2, WATTR_OF_UNTAGGED)

/* What system time is worked out from: the last two columns of WATTR_GROUP_RARE, tagged or not. */
struct wattr_modes {
	u64 ticks;    /* all of them in the low half, and those in the kernel in the high half */
	u64 timed_ns; /* system time on nohz_full CPUs */
};

#define wattr_slot_modes(slot) ((struct wattr_modes *)&(slot)->columns[WATTR_SLOT_COLUMNS - 2])
#define WATTR_USER_TICK 1ULL
#define WATTR_SYSTEM_TICK (1ULL << 32 | 1)

/* Defines WATTR_CPU_NS_GROUP and WATTR_CPU_NS_COLUMN, and so on. */
#define WATTR_DEFINE_POSITION(counter, group, column, flags)                       \
	enum {                                                                     \
		counter##_GROUP = group,                                           \
		counter##_COLUMN = column                                          \
	};                                                                         \
	static_assert(column < WATTR_SLOT_COLUMNS + (group == WATTR_GROUP_SWITCH), \
		      #counter " does not fit a slot");
WATTR_COUNTERS(WATTR_DEFINE_POSITION)

#define WATTR_ADD_COUNTER_BIT(counter, group, column, flags) +(1ULL << (counter))
static_assert(0 WATTR_COUNTERS(WATTR_ADD_COUNTER_BIT) == (1ULL << WATTR_NR_COUNTERS) - 1,
	      "WATTR_COUNTERS must list each enum wattr_counter once");

#define WATTR_POSITION_BIT(group, column) (1ULL << ((group) * (WATTR_SLOT_COLUMNS + 1) + (column)))
#define WATTR_ADD_POSITION(counter, group, column, flags) +WATTR_POSITION_BIT(group, column)
#define WATTR_OR_POSITION(counter, group, column, flags) | WATTR_POSITION_BIT(group, column)
static_assert(0 WATTR_COUNTERS(WATTR_ADD_POSITION) == (0 WATTR_COUNTERS(WATTR_OR_POSITION)),
	      "two counters share a column");

/* See WATTR_COUNTER_WRAPS. */
static __always_inline void wattr_counter_add(u64 *counter, u64 amount)
{
	*counter += amount;
	if (unlikely(*counter < amount))
		*counter |= WATTR_COUNTER_WRAPS;
}

/* Reads one counter from the columns of a slot. */
static __always_inline u64 wattr_column(const u64 *columns, enum wattr_group group,
					unsigned int column)
{
	if (group != WATTR_GROUP_SWITCH || column < WATTR_HALVED_COLUMN)
		return columns[column];
	return (u32)(columns[WATTR_HALVED_COLUMN] >> 32 * (column - WATTR_HALVED_COLUMN));
}

/* A key says whose time something is: a tag or a command, its owner, and its cgroup. */

/* In wattr_key.kind, added to an enum wattr_group.  A command's kind is only the group. */
#define WATTR_KEY_TAGGED 0x80

/*
 * Three words, so that a look-up compares it quickly.  For untagged work the
 * first two hold the task's name, except for its last byte.
 */
struct wattr_key {
	u64 tag;
	union {
		struct {
			u32 worker;   /* tells budgets which thread spent it; 0 if it never paced */
			u16 meter;    /* 0, or the base meter that also counts it */
			u8 is_exempt; /* no budget counts it */
			u8 kind;
		};
		u64 how;
	};
	union {
		struct {
			u32 uid;
			u32 cgroup; /* the low half of its id, or 0 */
		};
		u64 who;
	};
};

/* In wattr_key.cgroup: the root, for a kernel thread. */
#define WATTR_KERNEL_CGROUP U32_MAX

static inline u32 wattr_key_cgroup(const struct wattr_key *key)
{
	return key->cgroup == WATTR_KERNEL_CGROUP ? WATTR_ROOT_CGROUP : key->cgroup;
}

static inline struct wattr_key wattr_key_of_tag(u32 uid, u64 tag)
{
	return (struct wattr_key){ .tag = tag, .kind = WATTR_KEY_TAGGED, .uid = uid };
}

static inline bool wattr_key_is_tagged(const struct wattr_key *key)
{
	return key->kind & WATTR_KEY_TAGGED;
}

/* Time that is charged to nobody has a key of zeros. */
static inline bool wattr_key_is_empty(const struct wattr_key *key)
{
	return !(key->how | key->who);
}

static inline bool wattr_key_equals(const struct wattr_key *a, const struct wattr_key *b)
{
	return a->tag == b->tag && a->how == b->how && a->who == b->who;
}

/*
 * The per-CPU tables.  The active one has a single writer, its own CPU with
 * interrupts off.  The spare is folded into the trees.
 */

#define WATTR_TABLE_BUCKET_BITS 14
#define WATTR_TABLE_SLOTS 3584
/* Past this many slots, a thread must fold the table before it changes its tag again. */
#define WATTR_TABLE_ROOMY 2048
/* Likewise after so many journals or ioctls, since a slot counts tag changes and calls in 32 bits. */
#define WATTR_TABLE_CREDITS (BIT(31) / WATTR_JOURNAL_ENTRIES)
/*
 * Past the first of these limits, untagged work is no longer told apart by command.  Past the
 * second, it gets no slot at all.  That keeps the last slots for tags.
 */
#define WATTR_TABLE_COMMAND_SLOTS 2816
#define WATTR_TABLE_UNTAGGED_SLOTS 3072

#define WATTR_TABLE_SAMPLE_BUCKET_BITS 12
#define WATTR_TABLE_SAMPLES 2048

enum {
	/* nothing reads it, and no key matches it, so empty buckets point here */
	WATTR_SLOT_NOBODY,
	WATTR_SLOT_OVERFLOW,
	WATTR_SLOT_FIRST,
};

struct wattr_slot {
	struct wattr_key key;
	u64 columns[WATTR_SLOT_COLUMNS];
};

static_assert(sizeof(struct wattr_slot) == 64);

/* Time that the work of one slot spent off the CPU, for one cause. */
struct wattr_sample {
	struct wattr_key culprit;
	u64 ns;
	u16 victim; /* the index of a slot */
	u16 bucket;
	u8 cause;
};

#define WATTR_TABLE_BINS 2816

/* How many calls of one slot ended in one bucket of the histogram. */
struct wattr_bin {
	u32 calls;
	u32 key;  /* the slot's index, above the bucket's byte */
	u16 next; /* the slot's next bin, or 0 */
};

#define WATTR_CULPRITS 24

/* Time that a thread lost to one cause.  The numbers are those of its journal's sequence. */
struct wattr_culprit {
	struct wattr_key key;
	u64 ns;
	u64 stale_at_ns; /* the entry for which this is earliest makes room for a new one */
	u32 first;	 /* of the switch-in after the first such time, */
	u32 last;	 /* and after the last */
	u32 cause;
};

/* Who has lately kept one thread off the CPU, for its slow calls.  Any CPU may add to it. */
struct wattr_culprits {
	raw_spinlock_t lock;
	int left_cpu; /* 1 more than the last CPU that it was moved from while it waited, or 0 */
	struct wattr_culprit list[WATTR_CULPRITS];
};

/* Tells wattr_table_sample() that its victim is a thread which times calls. */
struct wattr_witness {
	struct wattr_culprits *culprits; /* or NULL */
	u32 sequence;			 /* of the switch-in that ends the wait or the sleep */
	u32 timed_from;
};

void wattr_witness_note(const struct wattr_witness *witness, enum wattr_cause cause,
			const struct wattr_key *key, u64 ns);
u32 wattr_culprits_copy(struct wattr_culprits *culprits, u32 from, u32 until,
			struct wattr_culprit *copies);

/* The two newest slots whose keys have this hash, as offsets in words, which saves a shift. */
struct wattr_bucket {
	u16 newer;
	u16 older;
};

#define WATTR_SLOT_WORDS (sizeof(struct wattr_slot) / sizeof(u64))

/* How far a replay has come.  It lives in the table, which saves the fast loops a register. */
struct wattr_replay {
	struct wattr_slot *slot;	 /* of the current tag */
	struct wattr_slot *tagless_slot; /* the one for tag 0, once it is known */
	u64 at;				 /* the stamp of the last entry */
	/* the fast loops stop at an entry that is further than this from "at" */
	u64 stamps_left;
	u64 spent_ns; /* the time up to "at" */
	u64 scale;
	u64 end;	 /* the stamp that no entry may pass */
	u64 noted_until; /* the stamp up to which blame.c has been told who ran */
	u64 note_stride; /* blame.c is told of one tag for each stretch of this length: */
	u64 note_at;	 /* the one that was current at this stamp */
};

struct wattr_table {
	struct wattr_slot slots[WATTR_TABLE_SLOTS];
	struct wattr_bucket buckets[1 << WATTR_TABLE_BUCKET_BITS];
	u64 seed;    /* odd */
	u64 epoch;   /* never 0, and new each time that any table is emptied */
	s64 held_ns; /* the change in deferred time */
	u32 used;
	u32 credits;	 /* how often a thread has been allowed more entries */
	bool ran_tagged; /* a tracked thread has run here */
	struct wattr_replay replay;

	u32 nr_samples;
	struct wattr_sample samples[WATTR_TABLE_SAMPLES];
	u16 sample_buckets[1 << WATTR_TABLE_SAMPLE_BUCKET_BITS]; /* an index plus 1 */
	struct wattr_witness witness;

	u32 nr_bins; /* the first is not used */
	struct wattr_bin bins[WATTR_TABLE_BINS];
	u16 first_bin[WATTR_TABLE_SLOTS];
	u16 bin_hints[8192];
};

/* A counter of the switch group, in a slot of that group. */
#define wattr_slot_counter(slot, counter)                                                 \
	((slot)->columns[counter##_COLUMN +                                               \
			 BUILD_BUG_ON_ZERO(counter##_COLUMN >= (int)WATTR_SLOT_COLUMNS || \
					   (int)counter##_GROUP != (int)WATTR_GROUP_SWITCH)])

void wattr_table_time_call(struct wattr_table *table, const struct wattr_slot *slot, u64 ns);

/* Applies a journal entry of the kind WATTR_ENTRY_CALL. */
static __always_inline void wattr_slot_count_call(struct wattr_table *table,
						  struct wattr_slot *slot, u64 value)
{
	if (likely(value == 1))
		slot->columns[WATTR_HALVED_COLUMN] += 1ULL << 32;
	else if (value)
		wattr_table_time_call(table, slot, value);
}

/* Adds to a counter of any other group, for the key of a slot of the switch group. */
#define wattr_table_count(table, slot, counter, amount) \
	wattr_table_add(table, slot, counter##_GROUP, counter##_COLUMN, amount)

/* It multiplies twice, because once leaves consecutive tags in clumps under some seeds. */
static __always_inline u32 wattr_hash(u64 tag, u64 salt, u64 seed, unsigned int bits)
{
	return rol64(tag * seed ^ salt, 32) * seed >> (64 - bits);
}

static __always_inline u32 wattr_table_bucket(const struct wattr_table *table, u64 tag, u64 how,
					      u64 who)
{
	return wattr_hash(tag, how + who, table->seed, WATTR_TABLE_BUCKET_BITS);
}

static __always_inline bool wattr_slot_is(const struct wattr_slot *slot, u64 tag, u64 how, u64 who)
{
	return slot->key.tag == tag && slot->key.how == how && slot->key.who == who;
}

static __always_inline struct wattr_slot *wattr_table_at(struct wattr_table *table, size_t words)
{
	struct wattr_slot *slot = (void *)((u64 *)table->slots + words);

	/* Without this, the compiler computes the address again for each member. */
	OPTIMIZER_HIDE_VAR(slot);
	return slot;
}

/* The slot that a key most likely has. */
static __always_inline struct wattr_slot *wattr_table_guess(struct wattr_table *table,
							    size_t bucket)
{
	return wattr_table_at(table, table->buckets[bucket].newer);
}

static __always_inline struct wattr_slot *wattr_table_append(struct wattr_table *table, u64 tag,
							     u64 how, u64 who, size_t bucket)
{
	size_t words = table->used++ * WATTR_SLOT_WORDS;
	struct wattr_slot *slot = wattr_table_at(table, words);

	table->buckets[bucket].older = table->buckets[bucket].newer;
	table->buckets[bucket].newer = words;
	slot->key.tag = tag;
	slot->key.how = how;
	slot->key.who = who;
	return slot;
}

/*
 * Finds or adds the slot of a key that wattr_table_guess() has missed.  Returns NULL if the key
 * needs a new slot and the table is crowded.
 *
 * A key that is in neither of its bucket's two slots simply gets another slot, since folding
 * adds them up.  So a collision uses more slots, but never lengthens the time with interrupts
 * off.
 */
static __always_inline struct wattr_slot *wattr_table_search(struct wattr_table *table, u64 tag,
							     u64 how, u64 who, size_t bucket)
{
	struct wattr_slot *slot = (void *)((u64 *)table->slots + table->buckets[bucket].older);

	if (wattr_slot_is(slot, tag, how, who))
		return slot;
	if (unlikely(table->used >= WATTR_TABLE_ROOMY))
		return NULL;
	return wattr_table_append(table, tag, how, who, bucket);
}

struct wattr_slot *wattr_table_probe(struct wattr_table *table, u64 tag, u64 how, u64 who,
				     u32 bucket);

/* Returns the slot of a key, which is given as its three words and must not be empty. */
static __always_inline struct wattr_slot *wattr_table_find(struct wattr_table *table, u64 tag,
							   u64 how, u64 who)
{
	u32 bucket = wattr_table_bucket(table, tag, how, who);
	struct wattr_slot *slot = wattr_table_guess(table, bucket);

	if (likely(wattr_slot_is(slot, tag, how, who)))
		return slot;
	return wattr_table_probe(table, tag, how, who, bucket);
}

static __always_inline struct wattr_slot *wattr_table_slot(struct wattr_table *table,
							   const struct wattr_key *key)
{
	return wattr_table_find(table, key->tag, key->how, key->who);
}

static inline bool wattr_table_crowded(const struct wattr_table *table)
{
	return table->used > WATTR_TABLE_ROOMY || table->credits > WATTR_TABLE_CREDITS;
}

/* The key stays, for the samples that name the slot, but no look-up finds it. */
static inline void wattr_table_clear_slot(struct wattr_table *table, struct wattr_slot *slot)
{
	table->buckets[wattr_table_bucket(table, slot->key.tag, slot->key.how, slot->key.who)] =
		(struct wattr_bucket){};
	memset(slot->columns, 0, sizeof(slot->columns));
}

/*
 * The newest sample of a bucket, if it has this victim and cause.  The bucket of a wait for a
 * client is the victim's index, since every request looks for that one.
 */
static __always_inline struct wattr_sample *
wattr_table_sample_in(struct wattr_table *table, u32 bucket, u32 victim, enum wattr_cause cause)
{
	size_t number = table->sample_buckets[bucket];

	static_assert(WATTR_TABLE_SLOTS <= 1 << WATTR_TABLE_SAMPLE_BUCKET_BITS);
	if (number && table->samples[number - 1].victim == victim &&
	    table->samples[number - 1].cause == cause)
		return &table->samples[number - 1];
	return NULL;
}

void wattr_table_add(struct wattr_table *table, const struct wattr_slot *slot, unsigned int group,
		     unsigned int column, u64 amount);
void wattr_table_sample(struct wattr_table *table, const struct wattr_slot *victim,
			enum wattr_cause cause, const struct wattr_key *culprit, u64 ns);
bool wattr_table_needs_folding(const struct wattr_table *table);
void wattr_table_reset(struct wattr_table *table);
struct wattr_table *wattr_table_new(int cpu);

/*
 * The core lock guards the trees and the budgets.
 *
 * It is a raw spinlock, so its holder cannot be descheduled, and a throttled or starved thread
 * cannot keep others waiting.  In return, long work is done in steps of some tens of
 * microseconds.  It keeps its position in shared state, so that any thread can finish it.
 * Memory comes from pools, which are filled outside the lock.
 */

/* A pool of objects of one size, which can be taken while the lock is held. */
struct wattr_pool {
	struct kmem_cache *cache;
	struct wattr_pool *next;
	void *ready;   /* linked through their first word */
	void *surplus; /* likewise; freed at the next unlock */
	u32 nr_ready;
	u32 min_ready; /* more than one step takes; its user may raise it */
};

extern raw_spinlock_t wattr_core_lock;
/* Asks the lock's holder to drop it soon, because a pool is low or the step has been slow. */
extern bool wattr_step_is_over;

#define wattr_assert_locked() lockdep_assert_held(&wattr_core_lock)

/* All three may sleep. */
void wattr_lock(void);
void wattr_unlock(void);
void wattr_lock_break(void);

/* Under the lock: for how long it has been held in all. */
u64 wattr_lock_held_ns(void);

/*
 * Shared access lets many CPUs at once look up rows, shares, cgroups, pairs and budgets, and add
 * to their counters atomically.  It writes nothing that all CPUs share.  It runs beside the
 * holder of the core lock, which therefore publishes new objects as for RCU, and calls
 * wattr_lock_exclusive() before it removes or moves one.
 *
 * If wattr_shared_begin() returns false, take the core lock instead.  Otherwise preemption is off
 * until wattr_shared_end(), and no lock may be taken.
 */
bool wattr_shared_begin(void);
void wattr_shared_end(void);
/* Under the lock.  Waits for all shared access to end, and keeps it out until the unlock. */
void wattr_lock_exclusive(void);

/* Under the lock.  An object is not zeroed, and is NULL if memory is short. */
void *wattr_pool_take(struct wattr_pool *pool);
void wattr_pool_give(struct wattr_pool *pool, void *object);

int wattr_pools_init(void);
/* Call this while the module starts.  The pool lasts until wattr_pools_exit(). */
int wattr_pool_init(struct wattr_pool *pool, const char *name, size_t object_bytes);
void wattr_pools_exit(void);

/*
 * Lists that can be walked in steps, with their lock dropped in between.  A
 * walker keeps its place by a bookmark: a link in the list that others skip.
 */

struct wattr_link {
	struct list_head node;
	bool is_bookmark;
};

static inline void wattr_link_add(struct wattr_link *link, struct list_head *list)
{
	link->is_bookmark = false;
	list_add_tail(&link->node, list);
}

static inline void wattr_walk_start(struct wattr_link *bookmark, struct list_head *list)
{
	bookmark->is_bookmark = true;
	list_add(&bookmark->node, list);
}

/* At the end of the list it returns NULL, and takes the bookmark out. */
static inline struct wattr_link *wattr_walk_advance(struct wattr_link *bookmark,
						    struct list_head *list)
{
	struct wattr_link *link = bookmark;

	list_for_each_entry_continue(link, list, node) {
		if (!link->is_bookmark) {
			list_move(&bookmark->node, &link->node);
			return link;
		}
	}
	list_del(&bookmark->node);
	return NULL;
}

/* The next entry, of a type whose member "link" is in the list. */
#define wattr_walk_next(bookmark, list, type)                                  \
	({                                                                     \
		struct wattr_link *link_ = wattr_walk_advance(bookmark, list); \
		link_ ? container_of(link_, type, link) : NULL;                \
	})

/* The module's own workqueue, and a way to reach it from a probe. */

extern struct workqueue_struct *wattr_workqueue;

/* A probe may hold a run queue's lock, and so cannot queue work by itself. */
struct wattr_job {
	struct irq_work kick;
	struct work_struct work;
	bool is_open;
};

/* This job folds crowded tables and evicts rows.  Lower folders ask for that through it. */
extern struct wattr_job wattr_tidy_job;

void wattr_job_open(struct wattr_job *job, work_func_t function);
void wattr_job_kick(struct wattr_job *job);
void wattr_job_run(struct wattr_job *job);
void wattr_job_close(struct wattr_job *job);

int wattr_jobs_init(void);
void wattr_jobs_exit(void);

/* Each uid's use of the module is counted and limited, so that no user can starve the others. */

enum wattr_holding {
	WATTR_HOLDS_THREAD,
	WATTR_HOLDS_DUMP,
	WATTR_HOLDS_BUDGET,
	WATTR_HOLDS_METER,
	WATTR_HOLDS_MEMORY_PAGE,
	WATTR_NR_HOLDINGS
};

struct wattr_owner;

static inline u32 wattr_uid(kuid_t uid)
{
	return from_kuid(&init_user_ns, uid);
}

static inline u32 wattr_current_uid(void)
{
	return wattr_uid(current_euid());
}

struct cred;
struct mm_struct;

struct wattr_task wattr_task_name(const struct task_struct *task);
bool wattr_cred_is_only(const struct cred *cred, kuid_t uid);

struct wattr_owner *wattr_owner_charge(u32 uid, enum wattr_holding holding);
bool wattr_owner_charge_again(struct wattr_owner *owner, enum wattr_holding holding);
void wattr_owner_uncharge(struct wattr_owner *owner, enum wattr_holding holding);

/* A piece of a process's memory that the module can read in any context. */

void *wattr_page_pin(struct mm_struct *mm, u64 address);
void wattr_page_unpin(void *page);

/* What the module says about itself: the mapped status area, and counts of trouble. */

struct vm_area_struct;

/* As in struct wattr_host_record. */
struct wattr_stats {
	atomic64_t refused_labels;
	atomic64_t refused_threads;
	atomic64_t missed_forks;
	atomic64_t interrupts;
};

extern struct wattr_status *wattr_status;
extern struct wattr_stats wattr_stats;

/* Under the core lock. */
void wattr_status_evicted(u64 tag);
void wattr_status_budgets_changed(void);

int wattr_status_map(struct vm_area_struct *vma);
int wattr_status_init(void);
void wattr_status_exit(void);

/* The values of the module's parameters.  Those that can change are read with READ_ONCE(). */

struct wattr_params {
	bool enabled;
	bool untagged;
	bool causes;
	bool stamps;
	bool collide;
	unsigned int max_rows;
	unsigned int max_owner_rows;
	unsigned int max_owner_threads;
	unsigned int max_commands;
	unsigned int slow_call_us;
	unsigned int sample_hz;
	unsigned int max_children[WATTR_MAX_DEPTH];
};

extern struct wattr_params wattr_params;

/* Whether the probes for "untagged" and for "causes" are attached. */
DECLARE_STATIC_KEY_FALSE(wattr_untagged_key);
DECLARE_STATIC_KEY_FALSE(wattr_causes_key);
#define wattr_counts_untagged() static_branch_likely(&wattr_untagged_key)
#define wattr_counts_causes() static_branch_likely(&wattr_causes_key)

#endif
