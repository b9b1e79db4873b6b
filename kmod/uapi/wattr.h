/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The interface of the wattr module.  It only grows.
 *
 * Unknown flags and non-zero reserved fields get -EINVAL.  A request past one
 * of its owner's limits gets -EDQUOT, and one that needs the probes gets
 * -ESHUTDOWN while the module is switched off.  An administrator has
 * CAP_SYS_ADMIN in the initial user namespace.  Every uid that the module
 * reports or takes is one of that namespace.
 */
#ifndef _UAPI_LINUX_WATTR_H
#define _UAPI_LINUX_WATTR_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define WATTR_ABI_VERSION 1
#define WATTR_DEVICE_PATH "/dev/wattr"

#define WATTR_MAX_DEPTH 16
#define WATTR_MAX_KEY_BYTES 64
#define WATTR_MAX_VALUE_BYTES 256
#define WATTR_MAX_TEXT_BYTES 1024
#define WATTR_MAX_HELD_NS 10000000
#define WATTR_UID_ANY 0xffffffffU

/* Labels and records are padded with zeros to a multiple of 8 bytes. */
#define WATTR_ALIGN(bytes) (((bytes) + 7) & ~7UL)

/*
 * Handles
 *
 * An open device, or a mapping of it, keeps the module from being unloaded.  A handle takes the
 * same ioctls and the same mapping, and does not.  So open the device, ask it for a handle with
 * WATTR_IOC_OPEN_HANDLE, and close it.
 *
 * When the module is unloaded, wattr_status.abi_version becomes 0 first.  Sleeps for a budget end
 * with -ESHUTDOWN, every later ioctl on a handle gets -ENOTTY, and reading a dump gets -EIO.
 * Then each journal's @attached becomes 0.  The mapping stays readable.  To go on, get a handle
 * from the next module's device, map its status, attach again, and name the tags again.
 */

/* Tagging */

#define WATTR_JOURNAL_BYTES 4096
#define WATTR_JOURNAL_ENTRIES 128

/* What an entry means, in the low bits of its stamp. */
#define WATTR_ENTRY_SET 0
#define WATTR_ENTRY_DEFER 1
#define WATTR_ENTRY_SPEND 2
/* With the value 1, one more call.  A larger one is the nanoseconds of a call that has ended. */
#define WATTR_ENTRY_CALL 3
#define WATTR_ENTRY_KIND_MASK 3

/**
 * struct wattr_entry - one call, written down instead of made
 * @stamp: the TSC (x86-64) or CNTVCT_EL0 (arm64), with the kind in its low bits;
 *	for WATTR_ENTRY_CALL, the kind alone will do
 * @value: what the ioctl of the same name takes
 */
struct wattr_entry {
	__u64 stamp;
	__u64 value;
};

/**
 * struct wattr_off_cpu - where a thread's time went while it did not run; no two overlap
 * @runqueue_ns: waiting for a CPU
 * @sleep_ns: asleep, for any reason but the next two
 * @io_wait_ns: asleep for I/O
 * @throttled_ns: asleep for a budget
 */
struct wattr_off_cpu {
	__u64 runqueue_ns;
	__u64 sleep_ns;
	__u64 io_wait_ns;
	__u64 throttled_ns;
};

/**
 * struct wattr_journal - the start of a page that a thread shares with the module
 * @head: the thread's count of entries; the next goes at @head % WATTR_JOURNAL_ENTRIES
 * @limit: set by the module; the thread may append while (__s32)(@limit - @head) > 0,
 *	and otherwise makes the ioctl, which also empties the journal
 * @attached: set by the module; 0 once it no longer reads this page
 * @timed_from: the thread copies @sequence here whenever a call begins, pauses or resumes;
 *	it may clear this while no call is under way
 * @epoch: set by the module for a new page, never to 0; totals of two epochs cannot be subtracted
 * @sequence: set by the module; odd, and rises by 2 whenever @off_cpu changes
 * @off_cpu: running totals.  While @timed_from is not 0, the module adds to them at each switch-in
 * @woken_in: @sequence after the last switch-in that ended a sleep
 * @woken_wait_us: the wait for a CPU between that wake-up and that switch-in
 * @entries: the ring
 * @user: the thread's own; the module never touches it
 */
struct wattr_journal {
	__u32 head;
	__u32 limit;
	__u32 attached;
	__u32 timed_from;
	__u32 epoch;
	__u32 sequence;
	struct wattr_off_cpu off_cpu;
	__u32 woken_in;
	__u32 woken_wait_us;
	struct wattr_entry entries[WATTR_JOURNAL_ENTRIES];
	__u64 user[248];
};

/* The thread cannot read stamps.  The module sets this too, if they are unusable. */
#define WATTR_ATTACH_NO_STAMPS 0x1

/**
 * struct wattr_attach - give the calling thread a journal
 * @journal: address of a private, anonymous, small page; mark it MADV_WIPEONFORK
 * @flags: WATTR_ATTACH_*, in and out
 * @uid: out: the owner of the thread's tags from now on, its effective uid
 */
struct wattr_attach {
	__u64 journal;
	__u32 flags;
	__u32 uid;
};

/*
 * Timed calls
 *
 * At a call's start, a thread counts it, sets its journal's @timed_from, and reads @epoch,
 * @off_cpu and a stamp; if @sequence has moved meanwhile, it does so again.  At the end it appends
 * the duration to its journal.  For a call of wattr_status.slow_call_ns or more, or if the journal
 * has no room, it makes WATTR_IOC_END_CALL instead.
 */

#define WATTR_MAX_CALL_ID_BYTES 64

/* Only the duration is known, as when the journal's epoch has changed during the call. */
#define WATTR_CALL_NO_PARTS 0x1

/**
 * struct wattr_call_end - record a call under the thread's tag, and keep it if it was slow
 * @duration_ns: from its start to its end
 * @off_cpu: how far the journal's totals rose while the call had a thread
 * @paused_ns: for how long it had none, as a coroutine that has yielded
 * @from: the journal's sequence when the call began on this thread, or resumed
 * @until: the same when it ended, or paused; only culprits between the two are named
 * @flags: WATTR_CALL_*
 * @id_bytes: up to WATTR_MAX_CALL_ID_BYTES
 * @id: any text, such as the id of a trace
 *
 * The rest of the duration was on a CPU.  Readers ignore parts that exceed it by over 1 %.
 */
struct wattr_call_end {
	__u64 duration_ns;
	struct wattr_off_cpu off_cpu;
	__u64 paused_ns;
	__u32 from;
	__u32 until;
	__u32 flags;
	__u32 id_bytes;
	char id[WATTR_MAX_CALL_ID_BYTES];
};

/*
 * Durations are counted in buckets, five to each doubling.  Bucket 5 * d + i begins at
 * 2^(d - 24) seconds times 16, 18, 21, 24 or 28, for i from 0 to 4.  So the first begins at about a
 * microsecond, and the last ends at 12 days.  Those two also take what lies beyond them.
 */
#define WATTR_LATENCY_STEPS 5
#define WATTR_LATENCY_BUCKETS 200

/* Labels */

/**
 * struct wattr_label - one level of a path; the key and the value follow, then padding
 * @tag: the tag that the path has reached with this label
 * @key_bytes: 1 to WATTR_MAX_KEY_BYTES
 * @value_bytes: up to WATTR_MAX_VALUE_BYTES
 * @reserved: zero
 */
struct wattr_label {
	__u64 tag;
	__u16 key_bytes;
	__u16 value_bytes;
	__u32 reserved;
};

#define WATTR_MAX_PATH_BYTES \
	(WATTR_MAX_DEPTH *   \
	 (sizeof(struct wattr_label) + WATTR_MAX_KEY_BYTES + WATTR_MAX_VALUE_BYTES))

/**
 * struct wattr_path - a tag, with what is known of its labels
 * @root: 0, or the bare tag that the labels continue, which counts as one level
 * @labels: address of the labels, coarse to fine
 * @bytes: their size; with none, the path stands for @root itself
 * @reserved: zero
 *
 * The module does not check that a tag is the hash of its labels.  Readers do.
 */
struct wattr_path {
	__u64 root;
	__u64 labels;
	__u32 bytes;
	__u32 reserved;
};

/**
 * struct wattr_text - words for a label, wherever in the owner's tree it stands
 * @bytes: address of the key, the value and the text, one after the other
 * @key_bytes: as in struct wattr_label
 * @value_bytes: likewise
 * @text_bytes: up to WATTR_MAX_TEXT_BYTES; 0 removes the label's text
 * @reserved: zero
 *
 * The module keeps 8,192 texts for each owner, and 32,768 on the host.  Past either limit
 * it drops the text that was described longest ago, of the caller or of a larger owner.
 */
struct wattr_text {
	__u64 bytes;
	__u16 key_bytes;
	__u16 value_bytes;
	__u16 text_bytes;
	__u16 reserved;
};

/**
 * struct wattr_tag_text - words for one tag
 * @tag: not 0
 * @text: address of the text
 * @text_bytes: up to WATTR_MAX_TEXT_BYTES; 0 removes the tag's text
 * @reserved: zero
 *
 * An owner's equal texts are stored once, and count as one within the limits above.  The module
 * remembers the text of 131,072 tags for each owner, and of 262,144 on the host, likewise.
 */
struct wattr_tag_text {
	__u64 tag;
	__u64 text;
	__u32 text_bytes;
	__u32 reserved;
};

#define WATTR_HOLDER_BYTES 16

/**
 * struct wattr_reservation - who a tag stands for, among one owner's programs
 * @tag: not 0
 * @holder: any bytes, or zeros to ask without reserving; out: those of the first request for this tag
 *
 * It has no effect on tagging.  The module keeps 32,768 for each owner, and 131,072 on the
 * host.  Past either limit it drops the one that was asked about longest ago, as for texts.
 */
struct wattr_reservation {
	__u64 tag;
	__u8 holder[WATTR_HOLDER_BYTES];
};

/* Base tags */

/* Count the time under this base tag for WATTR_IOC_READ_METER on the same open file. */
#define WATTR_BASE_METER 0x1
/* Leave alone a thread that has a base tag. */
#define WATTR_BASE_IF_UNSET 0x2

/**
 * struct wattr_base - set the tag that applies while a thread's own is 0
 * @path: the tag, which is named for the thread's owner; 0 clears it
 * @pid: 0 for the calling thread, or a process, for all of its threads; the
 *	caller must be an administrator, or have its uid while it has no other privilege
 * @flags: WATTR_BASE_*
 */
struct wattr_base {
	struct wattr_path path;
	__s32 pid;
	__u32 flags;
};

/**
 * struct wattr_times - what the threads under a meter have used
 * @cpu_ns: time on a CPU
 * @runqueue_ns: time spent waiting for one
 * @blocked_ns: time asleep
 * @switches: context switches
 */
struct wattr_times {
	__u64 cpu_ns;
	__u64 runqueue_ns;
	__u64 blocked_ns;
	__u64 switches;
};

/* Budgets */

enum wattr_resource {
	WATTR_RESOURCE_CPU_NS,
	WATTR_RESOURCE_UNITS,
	WATTR_NR_RESOURCES
};

#define WATTR_MAX_RATE 1000000000000000ULL

/* Count the delay, and let nobody sleep. */
#define WATTR_BUDGET_DRY_RUN 0x1
/* When clearing: every budget that the caller may clear, whatever its tag. */
#define WATTR_BUDGET_ALL 0x2
/* In a record: set by an administrator. */
#define WATTR_BUDGET_ADMIN 0x4
/*
 * The path's labels are conditions, in any order: the budget covers every tag
 * that has them all, at any depth.  The path's root is 0, and the labels' own
 * tags are any numbers but 0.
 */
#define WATTR_BUDGET_BY_LABEL 0x8
/*
 * With WATTR_BUDGET_BY_LABEL: the last label is a key with an empty value, and
 * each value of that key has these terms for itself.  A budget that has the same
 * conditions and also names a value takes this one's place for that value.
 */
#define WATTR_BUDGET_EACH 0x10
/*
 * Set from the file of budgets.  When clearing: only the budget that the same
 * request would set, and only if it has this flag.
 */
#define WATTR_BUDGET_FROM_FILE 0x20
/* In a record: one value's share of the budget with WATTR_BUDGET_EACH whose id is in @root. */
#define WATTR_BUDGET_VALUE 0x40

/**
 * struct wattr_budget - set, change or clear a budget
 * @path: the tag whose subtree it covers
 * @rate: for each resource, the amount per second, up to WATTR_MAX_RATE; 0 is no limit
 * @burst: for each resource, up to WATTR_MAX_RATE; 0 is 100 ms of the rate
 * @uid: whose threads it covers; WATTR_UID_ANY is everyone's for an
 *	administrator, and the caller's own for anyone else
 * @flags: WATTR_BUDGET_*
 */
struct wattr_budget {
	struct wattr_path path;
	__u64 rate[WATTR_NR_RESOURCES];
	__u64 burst[WATTR_NR_RESOURCES];
	__u32 uid;
	__u32 flags;
};

/**
 * struct wattr_pace - a safe point; fails with -EINTR, and is never restarted
 * @max_sleep_ns: the longest that the call may sleep
 * @delay_ns: out: how much longer the thread ought to sleep
 * @lease_ns: out: for how long it need not ask again under this tag
 * @lease_units: out: how many units it may spend meanwhile
 * @reserved: zero
 */
struct wattr_pace {
	__u64 max_sleep_ns;
	__u64 delay_ns;
	__u64 lease_ns;
	__u64 lease_units;
	__u64 reserved;
};

/*
 * Ask how long the budgets over the thread's tag stay in debt as a whole, for a
 * server that refuses new work instead of sleeping.  @max_sleep_ns must be 0.
 */
#define WATTR_ASK_ADMISSION 0x1
/* With WATTR_ASK_ADMISSION: count a refusal, for the budget that has the longest delay. */
#define WATTR_ASK_REFUSAL 0x2
/* With WATTR_ASK_ADMISSION: @max_sleep_ns is CPU time to leave out of each budget's debt. */
#define WATTR_ASK_GRACE 0x4

/* The cover of every tag whose budgets are all far from their limits. */
#define WATTR_COVER_SLACK 1

/**
 * struct wattr_ask - a safe point whose lease also holds under other tags
 * @pace: as for WATTR_IOC_PACE
 * @flags: WATTR_ASK_*
 * @generation: out: wattr_status.budget_generation, for as long as @cover holds
 * @cover: out: equal for tags under the same budgets, below 2^24, and 0 under none
 * @reserved: zero
 */
struct wattr_ask {
	struct wattr_pace pace;
	__u32 flags;
	__u32 generation;
	__u32 cover;
	__u32 reserved;
};

/* Memory */

#define WATTR_MEMORY_PAGE_BYTES 4096

/**
 * struct wattr_memory_slot - a claim, in a page given to WATTR_IOC_ADD_MEMORY
 * @tag: 0 in a free slot; change it only while @bytes is 0
 * @bytes: held under @tag now, children not included
 */
struct wattr_memory_slot {
	__u64 tag;
	__u64 bytes;
};

/* The status area: mmap() the device or a handle read-only and shared, at offset 0. */

#define WATTR_EVICTION_BUCKETS 16384

/**
 * struct wattr_status - what a thread can learn without a system call
 * @abi_version: WATTR_ABI_VERSION, or 0 once this module has been unloaded
 * @enabled: 0 while the module is switched off
 * @budgets: how many budgets the host has
 * @stamp_khz: the rate of stamps, or 0 if they are unusable
 * @has_evicted: 0 until the module first forgets the labels of an evicted tag
 * @budget_generation: changes when a tag may have come under other budgets; 0 if
 *	the module is too old for WATTR_IOC_ASK and WATTR_ENTRY_CALL
 * @all_have_slack: 1 while no budget is near its limit.  A lease for WATTR_COVER_SLACK then
 *	holds under every tag
 * @is_replaced: 1 if it was unloaded by a reload, so that the next module should follow at once
 * @reserved: zero
 * @stamp_scale: nanoseconds for each stamp, times 2^32; 0 if the module is too old to time calls
 * @slow_call_ns: a call that takes this long or longer is slow; with 0, none is
 * @evicted: changes at tag % WATTR_EVICTION_BUCKETS when it forgets that tag's labels
 *
 * Each load starts @budget_generation and @evicted at random, and an unload changes them.
 */
struct wattr_status {
	__u32 abi_version;
	__u32 enabled;
	__u32 budgets;
	__u32 stamp_khz;
	__u32 has_evicted;
	__u32 budget_generation;
	__u32 all_have_slack;
	__u32 is_replaced;
	__u32 reserved[4];
	__u64 stamp_scale;
	__u64 slow_call_ns;
	__u32 evicted[WATTR_EVICTION_BUCKETS];
};

/*
 * Dumps
 *
 * A dump is an immutable series of records, of which the first is the host's.
 * It shows the rows of the caller's effective uid, or all of them to a caller
 * with CAP_PERFMON in the initial user namespace.  Readers skip records of an
 * unknown type, and bytes that they do not know at the end of a record.
 */

#define WATTR_DUMP_ROWS 0x1
#define WATTR_DUMP_THREADS 0x2
#define WATTR_DUMP_BUDGETS 0x4
/* With WATTR_DUMP_ROWS: add untagged work, and divide each row by cgroup. */
#define WATTR_DUMP_ALL_WORK 0x100
/* With WATTR_DUMP_ALL_WORK: add who made each row wait, and who woke it. */
#define WATTR_DUMP_CAUSES 0x200
/* Add the texts that describe labels and tags. */
#define WATTR_DUMP_TEXTS 0x400
/* With WATTR_DUMP_ROWS: add how long each row's calls took. */
#define WATTR_DUMP_LATENCY 0x800
#define WATTR_DUMP_SLOW_CALLS 0x1000
/* Add what the next module needs to take over; for an administrator.  See "Reloading". */
#define WATTR_DUMP_STATE 0x40000
/*
 * Take the dump when the module is unloaded; for a caller who sees all.  The descriptor is that of
 * a plain file, which outlasts the module.  Until the dump is whole, the file is empty or begins
 * with zeros.  The host can have 16 of these open.
 */
#define WATTR_DUMP_AT_UNLOAD 0x20000

enum wattr_record_type {
	WATTR_RECORD_HOST = 1,
	WATTR_RECORD_ROW,
	WATTR_RECORD_THREAD,
	WATTR_RECORD_BUDGET,
	WATTR_RECORD_LABEL_BUDGET,
	WATTR_RECORD_UNTAGGED,
	WATTR_RECORD_COMMAND,
	WATTR_RECORD_CGROUP,
	WATTR_RECORD_SHARE,
	WATTR_RECORD_CAUSE,
	WATTR_RECORD_TEXT,
	WATTR_RECORD_OFF,
	WATTR_RECORD_TAG_TEXT,
	WATTR_RECORD_LOCK,
	WATTR_RECORD_LATENCY,
	WATTR_RECORD_SLOW_CALLS,
	WATTR_RECORD_SLOW_CALL,
	WATTR_RECORD_SAVED_THREAD,
	WATTR_RECORD_SAVED_PAGE,
	WATTR_RECORD_SAVED_DEBT,
	WATTR_RECORD_SAVED_RESERVATION,
	WATTR_RECORD_CAUSE_TOTAL,
};

/**
 * struct wattr_record - the start of every record
 * @type: an enum wattr_record_type
 * @bytes: the size of the whole record, padding included
 */
struct wattr_record {
	__u32 type;
	__u32 bytes;
};

/* The dump holds every owner's rows. */
#define WATTR_HOST_SEES_ALL 0x1
#define WATTR_HOST_ENABLED 0x2
/* Stamps are usable, so a tag change needs no system call. */
#define WATTR_HOST_STAMPS 0x4
/* The parameters "untagged" and "causes" are on. */
#define WATTR_HOST_UNTAGGED 0x8
#define WATTR_HOST_CAUSES 0x10

/**
 * struct wattr_host_record - the machine, since the module was loaded
 * @record: WATTR_RECORD_HOST
 * @abi_version: WATTR_ABI_VERSION
 * @flags: WATTR_HOST_*
 * @load_id: random, and new with each load
 * @loaded_at_ns: CLOCK_REALTIME at the load
 * @taken_at_ns: CLOCK_REALTIME at the dump
 * @elapsed_ns: CLOCK_MONOTONIC between the two
 * @capacity_ns: the time for which CPUs were online: the sum of the next six
 * @tagged_ns: CPU time in the rows that the caller sees
 * @hidden_ns: CPU time in other owners' rows
 * @held_ns: deferred, and waiting for a tag; it falls when the tag comes
 * @overflow_ns: tagged, but a per-CPU table was full
 * @idle_ns: idle, waiting for I/O included
 * @untagged_ns: the remainder, which may dip
 * @evictions: rows evicted
 * @refused_labels: labels that were malformed or past a limit
 * @refused_threads: threads that could not be followed for a limit
 * @missed_forks: children that lost their base tag for want of memory or a limit
 * @interrupts: CPUs interrupted to collect their tables
 * @kernel_bytes: the memory that rows and their labels take
 * @cpu_bytes: the memory that each CPU's tables take
 * @thread_bytes: the memory that a thread with a journal takes
 * @cpus: online now
 * @rows: on the host
 * @owner_rows: of the caller, or of the largest owner if the caller sees all
 * @threads: followed on the host
 * @max_rows: the limit of @rows
 * @max_owner_rows: the limit of @owner_rows
 * @max_owner_threads: the limit of one owner's threads
 * @reserved: zero
 * @max_children: the limit of one parent's children at each depth; 0 is none
 *
 * The sums of CPU time wrap at 2^64, which takes 256 CPUs two years.
 */
struct wattr_host_record {
	struct wattr_record record;
	__u32 abi_version;
	__u32 flags;
	__u64 load_id;
	__u64 loaded_at_ns;
	__u64 taken_at_ns;
	__u64 elapsed_ns;
	__u64 capacity_ns;
	__u64 tagged_ns;
	__u64 hidden_ns;
	__u64 held_ns;
	__u64 overflow_ns;
	__u64 idle_ns;
	__u64 untagged_ns;
	__u64 evictions;
	__u64 refused_labels;
	__u64 refused_threads;
	__u64 missed_forks;
	__u64 interrupts;
	__u64 kernel_bytes;
	__u32 cpu_bytes;
	__u32 thread_bytes;
	__u32 cpus;
	__u32 rows;
	__u32 owner_rows;
	__u32 threads;
	__u32 max_rows;
	__u32 max_owner_rows;
	__u32 max_owner_threads;
	__u32 reserved;
	__u32 max_children[WATTR_MAX_DEPTH];
};

/**
 * struct wattr_off_record - in every dump, once the module has been switched off
 * @record: WATTR_RECORD_OFF
 * @off_ns: the part of the host's elapsed_ns for which it was off
 */
struct wattr_off_record {
	struct wattr_record record;
	__u64 off_ns;
};

/**
 * struct wattr_lock_record - in every dump whose reader sees all
 * @record: WATTR_RECORD_LOCK
 * @held_ns: for how long the one lock that all CPUs share has been held
 */
struct wattr_lock_record {
	struct wattr_record record;
	__u64 held_ns;
};

/*
 * A row's counter, or a cause's time, is exact until it reaches this bit.  From then on the
 * bit stays set and the 63 below it wrap, so that differences stay right.  The sleep of
 * 5,000 threads gets there in three weeks.
 */
#define WATTR_COUNTER_WRAPS (1ULL << 63)

/*
 * All but WATTR_MEMORY_BYTES, which is a level, only rise.  Untagged work has
 * none of those that an application counts.
 */
enum wattr_counter {
	WATTR_CPU_NS,
	WATTR_RUNQUEUE_NS,
	WATTR_BLOCKED_NS,
	WATTR_SWITCHES,
	WATTR_SETS,
	WATTR_UNITS,
	WATTR_THROTTLED_NS,
	WATTR_MEMORY_BYTES,
	WATTR_ENERGY_UJ, /* always 0 in a dump; programs of 0.1.0 fill in this number */
	WATTR_CALLS,
	WATTR_IO_WAIT_NS, /* a part of WATTR_BLOCKED_NS */
	WATTR_READ_BYTES, /* these two as in /proc/PID/io */
	WATTR_WRITE_BYTES,
	WATTR_MINOR_FAULTS,
	WATTR_MAJOR_FAULTS,
	WATTR_SYSTEM_NS, /* a part of WATTR_CPU_NS, by the ticks since the row was last dumped */
	WATTR_NR_COUNTERS
};

/**
 * struct wattr_row_record - a node of the tag tree
 * @record: WATTR_RECORD_ROW
 * @tag: 0 for a root
 * @birth: never 0, unique within a load, and greater than @parent_birth
 * @parent_birth: the row above, which never changes
 * @uid: the owner
 * @nr_counters: the length of each of the two arrays
 * @key_bytes: 0 for a bare tag or a root
 * @value_bytes: may be 0
 * @reserved: zero
 *
 * There follow the row's own counters and its "other" counters, each as
 * @nr_counters __u64 indexed by enum wattr_counter, then the key and the value.
 * Evicting a row adds both of its arrays to its parent's "other".
 *
 * The host's root has WATTR_UID_ANY and no parent, and is shown only to callers
 * who see all.  Below it is a root for each owner, and below that are the bare
 * tags and first labels.  Roots have only "other" counters.
 *
 * Rows come in no particular order.  An owner may have several with one tag,
 * because naming a bare tag starts a new row.
 */
struct wattr_row_record {
	struct wattr_record record;
	__u64 tag;
	__u64 birth;
	__u64 parent_birth;
	__u32 uid;
	__u16 nr_counters;
	__u16 key_bytes;
	__u16 value_bytes;
	__u16 reserved[3];
};

/*
 * The whole host: WATTR_DUMP_ALL_WORK
 *
 * Untagged work is a second tree, whose records are of type WATTR_RECORD_COMMAND
 * and have the layout of struct wattr_row_record.  It too has a root for the
 * host and one for each owner.  Below those is a row for each command, with the
 * key "command", the command as its value, and a tag that means nothing outside
 * this load.  Births are unique across both trees, cgroups and causes.
 *
 * A row's counters then leave out what is in its shares.
 */

/**
 * struct wattr_untagged_record - how much of the host's untagged_ns has rows
 * @record: WATTR_RECORD_UNTAGGED
 * @seen_ns: CPU time in the commands' rows that the caller sees
 * @hidden_ns: CPU time in other owners' commands
 * @evictions: commands and removed cgroups evicted
 * @commands: rows of untagged work on the host
 * @max_commands: the limit of @commands
 * @cgroups: known to the module, removed ones included
 * @causes: records of type WATTR_RECORD_CAUSE on the host
 */
struct wattr_untagged_record {
	struct wattr_record record;
	__u64 seen_ns;
	__u64 hidden_ns;
	__u64 evictions;
	__u32 commands;
	__u32 max_commands;
	__u32 cgroups;
	__u32 causes;
};

/* It has been removed, and will be evicted once enough newer ones have been. */
#define WATTR_CGROUP_REMOVED 0x1

/**
 * struct wattr_cgroup_record - a cgroup of version 2; its name follows, then padding
 * @record: WATTR_RECORD_CGROUP
 * @birth: as of a row; a cgroup that is made again under one name gets a new one
 * @parent_birth: 0 for the root, whose name is empty
 * @name_bytes: up to 255
 * @flags: WATTR_CGROUP_*
 *
 * A dump has the cgroups that its shares and causes name, and their ancestors.
 */
struct wattr_cgroup_record {
	struct wattr_record record;
	__u64 birth;
	__u64 parent_birth;
	__u32 name_bytes;
	__u32 flags;
};

/* It is a part of the row's "other" counters, and not of its own. */
#define WATTR_SHARE_OTHER 0x1

/**
 * struct wattr_share_record - what a row was charged in one cgroup; the counters follow
 * @record: WATTR_RECORD_SHARE
 * @row_birth: of a row or a command
 * @cgroup_birth: never 0; what has no cgroup stays in the row's record
 * @nr_counters: as in struct wattr_row_record
 * @flags: WATTR_SHARE_*
 *
 * Several records may have the same births and flags: add them up.  A share
 * moves only when its row or its cgroup is evicted, and then to the nearest
 * ancestor of each that is left.  If its row went, it becomes "other".
 */
struct wattr_share_record {
	struct wattr_record record;
	__u64 row_birth;
	__u64 cgroup_birth;
	__u32 nr_counters;
	__u32 flags;
};

enum wattr_cause {
	/* Of run-queue wait. */
	WATTR_WAIT_FOR_WORK,	 /* the culprit had the CPU */
	WATTR_WAIT_HIDDEN,	 /* other owners' work had it, all of them together */
	WATTR_WAIT_CPU_MAX,	 /* the victim's own cgroup was throttled */
	WATTR_WAIT_FOR_IDLE_CPU, /* the CPU was idle, and had yet to wake up */
	WATTR_WAIT_UNKNOWN,
	WATTR_WAIT_ANY = 7, /* only with WATTR_WAIT_TOTAL: the sum of all causes */
	/* Of blocked time other than I/O wait. */
	WATTR_WOKEN_BY_WORK = 16, /* the culprit ended the sleep */
	WATTR_WOKEN_HIDDEN,
	WATTR_WOKEN_BY_INTERRUPT, /* a timer, a device or the network */
	WATTR_WOKEN_BY_CLIENT,	  /* the victim was idle, and waited for work */
	WATTR_WOKEN_UNKNOWN,
	WATTR_WOKEN_BY_HOLDER,	   /* the culprit held a lock */
	WATTR_WOKEN_HIDDEN_HOLDER, /* another owner's work held one */
	WATTR_ASLEEP_FOR_LOCK,	   /* its holder is not known, or not yet */
	WATTR_ASLEEP_FOR_TIMER,
	WATTR_ASLEEP_MAYBE_IDLE, /* in a futex or a read, without a tag of its own */
	WATTR_ASLEEP_FOR_PEER,	 /* under its own tag, for something that has not come yet */
	WATTR_ASLEEP_FOR_IO,	 /* only in struct wattr_sleep */
};

/*
 * Added to a cause of run-queue wait, in a record of type WATTR_RECORD_CAUSE_TOTAL.  Its victim is
 * all of one owner's tags in one cgroup.  Other records count the same time again, by victim, for
 * as many pairs of victim and culprit as there is room for.
 */
#define WATTR_WAIT_TOTAL 8

/* An untagged sleep counts when it ends: whole up to this length, or else from the last dump on. */
#define WATTR_WHOLE_SLEEP_NS 1000000000ULL

/* The thread's row has the sleep already, up to the last dump. */
#define WATTR_SLEEP_IS_COUNTED 0x1

/**
 * struct wattr_sleep - what a thread, tagged or not, is asleep for now
 * @tid: in: a thread with the caller's effective uid, or any with CAP_PERFMON
 * @cause: an enum wattr_cause that has no culprit
 * @flags: WATTR_SLEEP_*
 * @reserved: zero
 * @asleep_ns: since it left its CPU; 0 if it is not asleep
 * @since_lock_ns: it has not waited for a lock for at least so long
 */
struct wattr_sleep {
	__s32 tid;
	__u32 cause;
	__u32 flags;
	__u32 reserved;
	__u64 asleep_ns;
	__u64 since_lock_ns;
};

/**
 * struct wattr_holder - say that a thread's present sleep is a wait for a lock
 * @tag: the holder, who is blamed for the part of the sleep that nobody has been yet; or 0
 * @tid: a thread that has a tag of the caller's owner
 * @reserved: zero
 *
 * It does nothing if the thread is awake, or sleeps in a defer, for I/O or for a budget.
 */
struct wattr_holder {
	__u64 tag;
	__s32 tid;
	__u32 reserved;
};

/* That side stands for work at or below its row, and not for the row's own. */
#define WATTR_CAUSE_VICTIM_BELOW 0x1
#define WATTR_CAUSE_CULPRIT_BELOW 0x2

/**
 * struct wattr_cause_record - time that one row spent off the CPU for one reason
 * @record: WATTR_RECORD_CAUSE or WATTR_RECORD_CAUSE_TOTAL
 * @birth: diff by this alone: the other fields move up a tree as rows are evicted
 * @victim_birth: a row or a command
 * @victim_cgroup_birth: or 0
 * @culprit_birth: a row or a command, for the causes that name work; otherwise 0
 * @culprit_cgroup_birth: or 0
 * @ns: only rises
 * @cause: an enum wattr_cause; take an unknown one for the last of its sixteen
 * @flags: WATTR_CAUSE_*
 *
 * These are estimates from samples.  One with a culprit is added when a wait or a sleep
 * ends, while a row's counters also rise during it.  Meanwhile WATTR_ASLEEP_FOR_LOCK,
 * _FOR_PEER or _MAYBE_IDLE may count the same sleep.  The module may drop a record that is
 * light, or has not risen for a minute.  So scale them to the row's counters.
 */
struct wattr_cause_record {
	struct wattr_record record;
	__u64 birth;
	__u64 victim_birth;
	__u64 victim_cgroup_birth;
	__u64 culprit_birth;
	__u64 culprit_cgroup_birth;
	__u64 ns;
	__u32 cause;
	__u32 flags;
};

/**
 * struct wattr_text_record - a label's text; the key, the value and the text follow, then padding
 * @record: WATTR_RECORD_TEXT
 * @uid: the owner that gave it; it is shown to those who may see that owner's rows
 * @key_bytes: as in struct wattr_text; or 0 for a text of tags, whose value is its 64-bit id
 * @value_bytes: likewise
 * @text_bytes: likewise, but never 0
 * @reserved: zero
 */
struct wattr_text_record {
	struct wattr_record record;
	__u32 uid;
	__u16 key_bytes;
	__u16 value_bytes;
	__u16 text_bytes;
	__u16 reserved[3];
};

/**
 * struct wattr_tag_text_record - which text a tag has
 * @record: WATTR_RECORD_TAG_TEXT
 * @uid: as in struct wattr_text_record
 * @reserved: zero
 * @tag: it need not have a row
 * @text_id: the value of a struct wattr_text_record of the same owner, unless that was dropped
 */
struct wattr_tag_text_record {
	struct wattr_record record;
	__u32 uid;
	__u32 reserved;
	__u64 tag;
	__u64 text_id;
};

/**
 * struct wattr_latency_record - a part of a row's histogram; a __u64 for each bucket follows
 * @record: WATTR_RECORD_LATENCY
 * @row_birth: as in struct wattr_share_record
 * @cgroup_birth: likewise, or 0 for the counters in the row's own record
 * @first_bucket: see WATTR_LATENCY_BUCKETS
 * @nr_buckets: how many counts of calls follow; they only rise
 * @flags: WATTR_SHARE_*
 *
 * Records for the same buckets add up, and they move with the counters of their share.
 */
struct wattr_latency_record {
	struct wattr_record record;
	__u64 row_birth;
	__u64 cgroup_birth;
	__u16 first_bucket;
	__u16 nr_buckets;
	__u32 flags;
};

/**
 * struct wattr_slow_calls_record - in every dump with WATTR_DUMP_SLOW_CALLS
 * @record: WATTR_RECORD_SLOW_CALLS
 * @count: the slow calls that the reader may see, since the load, whether they were kept or not
 * @last_birth: the dump has no call that is newer, and each later call will be
 * @slow_call_ns: as in struct wattr_status
 */
struct wattr_slow_calls_record {
	struct wattr_record record;
	__u64 count;
	__u64 last_birth;
	__u64 slow_call_ns;
};

/**
 * struct wattr_call_party - a slow call's own work, or one cause of its time off the CPU
 * @ns: of a cause: an estimate from samples, so the causes may exceed the call's own totals
 * @root: as in struct wattr_path; 0 for a command, and for a cause that names no work
 * @uid: the work's owner
 * @cause: an enum wattr_cause; 0 for the call's own work
 * @is_command: 1 if the work is untagged; it then has one label, as a command's row has
 * @label_bytes: the size of the labels, as in struct wattr_path, that follow
 * @cgroup_bytes: the size of the cgroup's path, which follows those, with padding; 0 if unknown
 * @reserved: zero
 */
struct wattr_call_party {
	__u64 ns;
	__u64 root;
	__u32 uid;
	__u16 cause;
	__u16 is_command;
	__u16 label_bytes;
	__u16 cgroup_bytes;
	__u32 reserved;
};

/**
 * struct wattr_slow_call_record - a call that was kept; its parties follow, with its own first
 * @record: WATTR_RECORD_SLOW_CALL
 * @birth: as of a row
 * @ended_at_ns: CLOCK_REALTIME
 * @call: as the thread gave it, with zeros after the id
 * @nr_parties: at least 1; the causes come largest first, and one cause may have several
 * @reserved: zero
 */
struct wattr_slow_call_record {
	struct wattr_record record;
	__u64 birth;
	__u64 ended_at_ns;
	struct wattr_call_end call;
	__u32 nr_parties;
	__u32 reserved;
};

/* @tag is the base tag. */
#define WATTR_THREAD_BASE 0x1
/* @tag is the fallback of a defer. */
#define WATTR_THREAD_DEFERRING 0x2
/* Asleep for a budget. */
#define WATTR_THREAD_THROTTLED 0x4
#define WATTR_THREAD_JOURNAL 0x8

/**
 * struct wattr_thread_record - a thread that carries a tag
 * @record: WATTR_RECORD_THREAD
 * @tag: the tag in force
 * @off_cpu_ns: since it last ran; 0 while it runs
 * @uid: the owner of @tag
 * @pid: its process, in the caller's pid namespace; 0 outside it
 * @tid: likewise
 * @flags: WATTR_THREAD_*
 * @name: as in /proc/PID/comm, ending in a zero
 * @state: the letter that /proc/PID/stat shows
 * @reserved: zero
 */
struct wattr_thread_record {
	struct wattr_record record;
	__u64 tag;
	__u64 off_cpu_ns;
	__u32 uid;
	__s32 pid;
	__s32 tid;
	__u32 flags;
	char name[16];
	char state;
	__u8 reserved[7];
};

/**
 * struct wattr_budget_record - a budget that covers the caller, or any if it sees all
 * @record: WATTR_RECORD_BUDGET; or WATTR_RECORD_LABEL_BUDGET, with WATTR_BUDGET_BY_LABEL
 * @tag: whose subtree it covers; of a budget by label, an id that is unique in this load
 * @root: as in struct wattr_path; but see WATTR_BUDGET_VALUE
 * @rate: as in struct wattr_budget
 * @burst: the burst in force
 * @used: since it was first set
 * @debt: spent beyond the rate and the burst, and not yet repaid
 * @delay_ns: how long threads slept for it, or would have in a dry run
 * @paces: rises while threads under it come to safe points; near its limit, once for each ask
 * @uid: whose threads it covers, or WATTR_UID_ANY
 * @flags: WATTR_BUDGET_*
 * @workers: threads that have paced under it lately, while it was near its limit
 * @label_bytes: the size of the labels, as in struct wattr_path, that follow
 *
 * A struct wattr_budget_tail follows the labels, if the record is long enough.
 * The totals wrap around at 2^64, so subtract them as unsigned numbers.
 *
 * Of a budget for every uid, a caller who does not see all learns only the terms,
 * and nothing if it is by label.
 *
 * A budget with WATTR_BUDGET_EACH has the sums over all its values, but for @debt
 * and @workers.  Each value that is in debt or was used lately has a record too,
 * with WATTR_BUDGET_VALUE and that one label.  These directly follow the budget's.
 */
struct wattr_budget_record {
	struct wattr_record record;
	__u64 tag;
	__u64 root;
	__u64 rate[WATTR_NR_RESOURCES];
	__u64 burst[WATTR_NR_RESOURCES];
	__u64 used[WATTR_NR_RESOURCES];
	__u64 debt[WATTR_NR_RESOURCES];
	__u64 delay_ns;
	__u64 paces;
	__u32 uid;
	__u32 flags;
	__u32 workers;
	__u32 label_bytes;
};

/**
 * struct wattr_budget_tail - the end of a budget's record
 * @refusals: as counted by WATTR_ASK_REFUSAL
 */
struct wattr_budget_tail {
	__u64 refusals;
};

/*
 * Reloading: WATTR_DUMP_STATE
 *
 * Each of these four is the body of a record, after its struct wattr_record.  An administrator
 * gives the first three to the next module by ioctl.  Labels, budgets, texts and reservations are
 * set again by the usual requests, under the effective uid of their owner.
 */

/**
 * struct wattr_task - a thread, in a way that a later one with its number does not match
 * @start_ticks: when it began, as in /proc/PID/stat
 * @tid: in the initial pid namespace
 * @execs: changes with each exec, and is inherited
 */
struct wattr_task {
	__u64 start_ticks;
	__s32 tid;
	__u32 execs;
};

/**
 * struct wattr_saved_thread - a thread that the module follows
 * @task: if it may have gained privilege by an exec since, restoring gets -ESRCH
 * @base: its base tag, or 0; it is restored only to a thread that has none
 * @uid: the owner of @base, or else of the thread's own tag
 * @worker: its number among the debtors of budgets, or 0
 * @is_exempt: as for WATTR_IOC_SET_EXEMPT
 * @local_tid: in the caller's pid namespace, or 0 outside it; it stands in for a @task.tid of 0
 *
 * A thread that the module follows already keeps its own @worker and @is_exempt.
 */
struct wattr_saved_thread {
	struct wattr_task task;
	__u64 base;
	__u32 uid;
	__u32 worker;
	__u32 is_exempt;
	__s32 local_tid;
};

/**
 * struct wattr_saved_page - a page that was given to WATTR_IOC_ADD_MEMORY
 * @task: the first thread of its process; after any exec, restoring gets -ESRCH
 * @address: in that process
 * @uid: the owner of its tags
 * @reserved: zero
 */
struct wattr_saved_page {
	struct wattr_task task;
	__u64 address;
	__u32 uid;
	__u32 reserved;
};

/**
 * struct wattr_saved_debt - what has been spent and not repaid, the burst included
 * @budget: wattr_budget_record.tag of the budget or the value, whose record comes just before
 * @owed_ns: for each resource, how long the rate takes to repay it
 * @worker: who owes it; 0 is all of the budget's threads together
 * @reserved: zero
 */
struct wattr_saved_debt {
	__u64 budget;
	__u64 owed_ns[WATTR_NR_RESOURCES];
	__u32 worker;
	__u32 reserved;
};

/**
 * struct wattr_saved_reservation - an answer to WATTR_IOC_RESERVE_TAG
 * @reservation: the tag and its holder
 * @uid: the owner
 * @reserved: zero
 */
struct wattr_saved_reservation {
	struct wattr_reservation reservation;
	__u32 uid;
	__u32 reserved;
};

/**
 * struct wattr_budget_debt - add a saved debt to a budget that has been set again
 * @budget: its path, uid and flags, as in its record; with WATTR_BUDGET_VALUE for one value's debt
 * @debt: its @budget is ignored
 * @value: with WATTR_BUDGET_VALUE, the address of the value
 * @value_bytes: its size
 * @reserved: zero
 */
struct wattr_budget_debt {
	struct wattr_budget budget;
	struct wattr_saved_debt debt;
	__u64 value;
	__u32 value_bytes;
	__u32 reserved;
};

/**
 * struct wattr_dump - take a dump; the ioctl returns a descriptor to read it from
 * @flags: WATTR_DUMP_*: what to include beside the host's record
 * @reserved: zero
 * @bytes: out: the size of the dump
 */
struct wattr_dump {
	__u32 flags;
	__u32 reserved;
	__u64 bytes;
};

#define WATTR_MAX_TIMING_MS 10000

/**
 * struct wattr_timing - time the two busiest probes on all CPUs; for an administrator
 * @milliseconds: for how long, at most WATTR_MAX_TIMING_MS; a signal ends it early
 * @reserved: zero
 * @switches: out: context switches that were timed
 * @switch_ns: out: what the module added to them
 * @wakeups: out: wake-ups that were timed
 * @wakeup_ns: out: what the module added to them
 *
 * Accounting goes on.  The call fails with EBUSY while another lasts.
 */
struct wattr_timing {
	__u32 milliseconds;
	__u32 reserved;
	__u64 switches;
	__u64 switch_ns;
	__u64 wakeups;
	__u64 wakeup_ns;
};

#define WATTR_IOC_TYPE 0xea

/* Charge the calling thread to a tag from now on; 0 is none. */
#define WATTR_IOC_SET_TAG _IOW(WATTR_IOC_TYPE, 0x00, __u64)
/* Hold what follows for the next tag; the argument is the fallback. */
#define WATTR_IOC_DEFER _IOW(WATTR_IOC_TYPE, 0x01, __u64)
/* Count cost units under the thread's tag. */
#define WATTR_IOC_SPEND _IOW(WATTR_IOC_TYPE, 0x02, __u64)
#define WATTR_IOC_ATTACH _IOWR(WATTR_IOC_TYPE, 0x03, struct wattr_attach)
#define WATTR_IOC_DUMP _IOWR(WATTR_IOC_TYPE, 0x04, struct wattr_dump)
/* Give labels to each tag of a path, for the calling thread's owner. */
#define WATTR_IOC_NAME _IOW(WATTR_IOC_TYPE, 0x05, struct wattr_path)
/* Count a label that userspace refused. */
#define WATTR_IOC_REFUSE_LABEL _IO(WATTR_IOC_TYPE, 0x06)
#define WATTR_IOC_SET_BASE _IOW(WATTR_IOC_TYPE, 0x07, struct wattr_base)
#define WATTR_IOC_READ_METER _IOR(WATTR_IOC_TYPE, 0x08, struct wattr_times)
#define WATTR_IOC_SET_BUDGET _IOW(WATTR_IOC_TYPE, 0x09, struct wattr_budget)
/* Returns how many it cleared; -EPERM if only an administrator's match, -ESRCH if none. */
#define WATTR_IOC_CLEAR_BUDGET _IOW(WATTR_IOC_TYPE, 0x0a, struct wattr_budget)
#define WATTR_IOC_PACE _IOWR(WATTR_IOC_TYPE, 0x0b, struct wattr_pace)
/*
 * Takes the address of a page of slots, like a journal's; it is read until exit or exec.
 * A page that is added twice counts once.
 */
#define WATTR_IOC_ADD_MEMORY _IOW(WATTR_IOC_TYPE, 0x0c, __u64)
#define WATTR_IOC_ASK _IOWR(WATTR_IOC_TYPE, 0x0d, struct wattr_ask)
/* Count one call under the thread's tag. */
#define WATTR_IOC_COUNT_CALL _IO(WATTR_IOC_TYPE, 0x0e)
/* Give a label a text, for the calling thread's owner. */
#define WATTR_IOC_DESCRIBE _IOW(WATTR_IOC_TYPE, 0x0f, struct wattr_text)
#define WATTR_IOC_TIME_PROBES _IOWR(WATTR_IOC_TYPE, 0x10, struct wattr_timing)
/*
 * Write off the debt of the budgets that WATTR_IOC_CLEAR_BUDGET would clear, and return as
 * that does.  Labels also match one value of a budget with WATTR_BUDGET_EACH, if they are
 * its conditions and that value.  The flags may only say what kind of budget it is.
 */
#define WATTR_IOC_FORGIVE_BUDGET _IOW(WATTR_IOC_TYPE, 0x11, struct wattr_budget)
/* With 1, no budget counts or delays the calling thread.  It is inherited with a base tag. */
#define WATTR_IOC_SET_EXEMPT _IOW(WATTR_IOC_TYPE, 0x12, __u64)
/* Give one tag a text, for the calling thread's owner. */
#define WATTR_IOC_DESCRIBE_TAG _IOW(WATTR_IOC_TYPE, 0x18, struct wattr_tag_text)
#define WATTR_IOC_RESERVE_TAG _IOWR(WATTR_IOC_TYPE, 0x19, struct wattr_reservation)
#define WATTR_IOC_END_CALL _IOW(WATTR_IOC_TYPE, 0x20, struct wattr_call_end)
/* Returns a handle, which is closed on exec; or -EAGAIN while a reload restores the state. */
#define WATTR_IOC_OPEN_HANDLE _IO(WATTR_IOC_TYPE, 0x28)
/* Returns a handle that also takes WATTR_BASE_METER, as the device does and other handles do not. */
#define WATTR_IOC_OPEN_METER _IO(WATTR_IOC_TYPE, 0x29)
#define WATTR_IOC_RESTORE_THREAD _IOW(WATTR_IOC_TYPE, 0x2a, struct wattr_saved_thread)
#define WATTR_IOC_RESTORE_PAGE _IOW(WATTR_IOC_TYPE, 0x2b, struct wattr_saved_page)
#define WATTR_IOC_RESTORE_DEBT _IOW(WATTR_IOC_TYPE, 0x2c, struct wattr_budget_debt)
#define WATTR_IOC_READ_SLEEP _IOWR(WATTR_IOC_TYPE, 0x30, struct wattr_sleep)
#define WATTR_IOC_BLAME_HOLDER _IOW(WATTR_IOC_TYPE, 0x31, struct wattr_holder)

/* Generic netlink */

#define WATTR_GENL_NAME "wattr"
#define WATTR_GENL_VERSION 1

enum wattr_command {
	WATTR_CMD_UNSPEC,
	WATTR_CMD_DUMP,	     /* with NLM_F_DUMP; the module cannot be unloaded until it is read */
	WATTR_CMD_OPEN_DUMP, /* as WATTR_IOC_DUMP: the reply has WATTR_ATTR_FD and _BYTES */
};

enum wattr_attribute {
	WATTR_ATTR_UNSPEC,
	WATTR_ATTR_FLAGS,  /* u32, in the request: WATTR_DUMP_*; WATTR_DUMP_ROWS if absent */
	WATTR_ATTR_RECORD, /* binary, repeated in each reply: one record */
	WATTR_ATTR_FD,	   /* u32: a new descriptor of the sender */
	WATTR_ATTR_BYTES,  /* u64: the size of the dump */
};

#endif
