/* SPDX-License-Identifier: GPL-2.0-only */
/* The probes in the scheduler, which charge time to this CPU's table.  They know nothing of rows. */
#ifndef WATTR_SCHED_H
#define WATTR_SCHED_H

#include <linux/atomic.h>
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/hash.h>
#include <linux/jump_label.h>
#include <linux/kernel_stat.h>
#include <linux/llist.h>
#include <linux/math64.h>
#include <linux/overflow.h>
#include <linux/percpu.h>
#include <linux/rculist.h>
#include <linux/sched.h>
#include <linux/sched/clock.h>
#include <linux/sched/isolation.h>
#include <linux/seqlock.h>
#include <linux/tick.h>

#include "core.h"

/* A stamp is a reading of the CPU's cycle counter, which userspace can read too. */

#if defined(CONFIG_X86_64)
#include <asm/tsc.h>
#define wattr_counter_read() rdtsc()
#define wattr_counter_hz() (check_tsc_unstable() ? 0 : tsc_khz * 1000ULL)
#elif defined(CONFIG_ARM64)
#include <clocksource/arm_arch_timer.h>
#include <asm/arch_timer.h>
#define wattr_counter_read() __arch_counter_get_cntvct_stable()
#define wattr_counter_hz() ((u64)arch_timer_get_cntfrq())
#else
#define wattr_counter_read() 0
#define wattr_counter_hz() 0
#endif

DECLARE_STATIC_KEY_TRUE(wattr_clock_counts);

/* Nanoseconds for each stamp, times 2^32. */
extern u64 wattr_clock_scale;
/* Stamps for each nanosecond, times 2^WATTR_RATE_SHIFT. */
#define WATTR_RATE_SHIFT 16
extern u64 wattr_clock_rate;

/* About a second.  Up to so many stamps, their product with the scale fits an s64. */
extern u64 wattr_short_stamps;

/* The distance between sampling points, which is a power of two, and its logarithm. */
extern u64 wattr_point_stamps;
extern unsigned int wattr_point_shift;

u64 wattr_clock_without_counter(void);

static __always_inline u64 wattr_clock_now(void)
{
	if (static_branch_likely(&wattr_clock_counts))
		return wattr_counter_read();
	return wattr_clock_without_counter();
}

/* Clocks of different CPUs may disagree a little, so time can seem to run backward. */
static __always_inline u64 wattr_clock_span(u64 from, u64 to)
{
	return to > from ? to - from : 0;
}

static __always_inline u64 wattr_clock_ns(u64 stamps, u64 scale)
{
	return mul_u64_u64_shr(stamps, scale, 32);
}

static __always_inline u64 wattr_clock_span_ns(u64 from, u64 to)
{
	return wattr_clock_ns(wattr_clock_span(from, to), wattr_clock_scale);
}

/* The result is approximate, and overflows for more than some hours. */
static __always_inline u64 wattr_clock_stamps(u64 ns)
{
	return ns * wattr_clock_rate >> WATTR_RATE_SHIFT;
}

/*
 * How far the running task's se.sum_exec_runtime can lag behind the truth: about one tick.
 * There is no limit if that clock counts all the time that stamps do, or if the CPU has no tick.
 */
static inline u64 wattr_clock_max_lag_ns(void)
{
	if (WATTR_CLOCK_SKIPS && !tick_nohz_full_cpu(smp_processor_id()))
		return TICK_NSEC + TICK_NSEC / 8;
	return S64_MAX;
}

/* Whether threads may write stamps. */
#define wattr_clock_shared() static_branch_likely(&wattr_clock_counts)

void wattr_clock_watch(void);
void wattr_clock_unwatch(void);
int wattr_clock_init(void);

/* What the module reads from the kernel's own task. */

/* Call these with preemption off, so that the cgroup and the credentials cannot be freed. */
static __always_inline u32 wattr_task_cgroup(const struct task_struct *task)
{
#ifdef CONFIG_CGROUPS
	u32 id = cgroup_id(rcu_dereference_raw(task->cgroups)->dfl_cgrp);
#else
	u32 id = WATTR_ROOT_CGROUP;
#endif

	return unlikely(task->flags & PF_KTHREAD) && id == WATTR_ROOT_CGROUP ? WATTR_KERNEL_CGROUP :
									       id;
}

/* The key of a task's untagged work. */
static __always_inline struct wattr_key wattr_task_key(const struct task_struct *task, u32 cgroup)
{
	/* In the initial user namespace, a uid is the kernel's own number. */
	struct wattr_key key = { .tag = get_unaligned((const u64 *)task->comm),
				 .how = get_unaligned((const u64 *)task->comm + 1),
				 .uid = __kuid_val(rcu_dereference_raw(task->real_cred)->euid),
				 .cgroup = cgroup };

	static_assert(offsetofend(struct wattr_key, kind) == sizeof(task->comm));
	return key;
}

/*
 * Since Linux 6.12, run_delay can include a sleep.  So a wait that seems longer than this is
 * checked against the time of the wake-up.
 */
#define WATTR_SHORT_WAIT_NS (100 * NSEC_PER_USEC)

/*
 * run_delay starts when a CPU takes a woken task from its wake list.  If that was more than this
 * after the wake-up, the CPU was idle and had to wake first, which counts as a wait too.
 */
#define WATTR_PROMPT_WAKE_NS (4 * NSEC_PER_USEC)

/* io_uring marks each of its waits as one for I/O, but only it does so in an interruptible sleep. */
static __always_inline bool wattr_task_awaits_io(const struct task_struct *task)
{
	return unlikely(task->in_iowait) && !(wattr_task_state(task) & TASK_INTERRUPTIBLE);
}

/* In sched_migrate_task: whether the task is taken from a run queue, and not just waking. */
static inline bool wattr_task_is_waiting(const struct task_struct *task)
{
	return READ_ONCE(task->on_rq) && task_is_running(task);
}

/* The task's own counts of faults and I/O. */
struct wattr_io {
	u64 read_bytes;
	u64 write_bytes;
	u64 minor_faults;
	u64 major_faults;
};

static __always_inline struct wattr_io wattr_task_io(const struct task_struct *task)
{
	return (struct wattr_io){
#ifdef CONFIG_TASK_IO_ACCOUNTING
		.read_bytes = task->ioac.read_bytes,
		.write_bytes = task->ioac.write_bytes,
#endif
		.minor_faults = task->min_flt,
		.major_faults = task->maj_flt,
	};
}

/* The counts only rise, so this changes whenever one of them does. */
static __always_inline u64 wattr_io_sum(struct wattr_io io)
{
	return io.read_bytes + io.write_bytes + io.minor_faults + io.major_faults;
}

/*
 * The scheduler's load-tracking clock stops for a cgroup while cpu.max throttles
 * it.  So a running task's copy of that clock lags its topmost ancestor's by all
 * the time that its cgroup has been throttled on this CPU.
 *
 * Returns a number that stands for the pair of cgroup and CPU, or 0 if the task
 * cannot be throttled.  *clock_ns gets the ancestor's copy.
 */
static inline unsigned long wattr_task_throttling(const struct task_struct *task, u64 *total_ns,
						  u64 *clock_ns)
{
#if defined(CONFIG_CFS_BANDWIDTH) && defined(CONFIG_SMP)
	const struct sched_entity *top = task->se.parent;

	if (!top || task->prio < MAX_RT_PRIO)
		return 0;
	while (top->parent)
		top = top->parent;
	*clock_ns = top->avg.last_update_time;
	*total_ns = *clock_ns - task->se.avg.last_update_time;
	return (unsigned long)task->se.parent;
#else
	return 0;
#endif
}

/* A tracked thread is one that has a struct wattr_thread, because it has used a tag. */

/* A thread's flags.  Any of them takes its next switch off the fast path. */
#define WATTR_DEFERRING BIT(0)
#define WATTR_MID_SLICE BIT(1)	  /* settled at least once since it was switched in */
#define WATTR_UNSYNCED BIT(2)	  /* tracked only since this slice, so charged_ns is not valid */
#define WATTR_FIRST_HELD BIT(3)	  /* the defer that the slice began in has not ended */
#define WATTR_THROTTLED BIT(4)	  /* asleep for a budget, or about to be */
#define WATTR_IO_SLEEP BIT(5)	  /* its last switch-out was to wait for I/O */
#define WATTR_PRECHARGED BIT(6)	  /* a reader has charged part of the time before this slice */
#define WATTR_HOLDS_SYSTEM BIT(7) /* its defer has held_modes or a sampled_defer */
/* With any of these, the reason for a sleep is known, and its waker is not blamed. */
#define WATTR_SLEEP_IS_EXPLAINED (WATTR_THROTTLED | WATTR_IO_SLEEP | WATTR_DEFERRING)

/*
 * Unless noted, a field is written only by the CPU that the thread is running on, with
 * interrupts off.  Other CPUs may read it, but the value can be out of date at once.
 *
 * A switch needs only the first three cache lines.
 */
struct wattr_thread {
	/* The first line seldom changes.  Every look-up reads it. */
	struct hlist_node node;
	/* Not a reference, and NULL once retired. */
	struct task_struct *task;
	/* Never NULL: a thread that writes no stamps has one that stays empty. */
	struct wattr_journal *journal;
	struct wattr_journal *page; /* pinned, or NULL */
	struct wattr_owner *owner;  /* whose limit it counts against; constant */
	u64 cgroup_moves;	    /* wattr_cgroup_moves, when its cgroup was last read */
	seqcount_t base_count;	    /* guards requested_base */
	unsigned int base_taken;

	/* The second has all that a waker reads, and woken_at, which the waker writes. */
	u64 woken_at;
	u64 left_at; /* the stamp of the last switch-out */
	u32 flags;
	bool slept; /* the last switch-out was to sleep, and not a preemption */
	bool owned; /* own.uid is set */
	struct wattr_key own;
	u32 tail;
	unsigned int io_epoch;
	u64 held_wait_ns;

	/*
	 * The third is written at the switch-in, which therefore never waits for the waker.
	 *
	 * While the thread is off the CPU, this is the stamp up to which that time has been
	 * charged; otherwise 0.  A reader advances it, and the switch-in takes it, both atomically.
	 */
	u64 offcpu_charged_until;
	u64 since; /* the stamp of the switch-in, or of the last settling after it */
	/* The slot at its last switch-out.  It is valid only in the table that has this epoch. */
	struct wattr_slot *slot;
	u64 slot_epoch;
	u64 charged_ns; /* how much of se.sum_exec_runtime has been charged; may run ahead */
	u64 delay_ns;	/* the same for sched_info.run_delay */
	u64 io_sum;	/* wattr_io_sum() of the task, when "io" was last updated */
	u64 held_cpu_ns;

	struct wattr_key base;
	/* The base tag that it takes up when it is next settled.  Written under the threads' lock. */
	struct wattr_key requested_base;
	u64 precharged_until; /* what the switch-in took, while WATTR_PRECHARGED */
	u64 blamed_delay_ns;  /* sched_info.run_delay, as written by the CPU that last moved it */

	u64 lock_blamed_until; /* under pi_lock; past left_at, the sleep is known to be for a lock */

	/* While WATTR_MID_SLICE: the key at switch-in, and se.sum_exec_runtime as last seen. */
	struct wattr_key first;
	u64 runtime_ns;

	struct wattr_modes held_modes; /* for the tag that ends its defer */
	u64 sampled_defer;	       /* the number that wattr:sample gave that defer, or 0 */

	struct wattr_io io;		 /* how much of the task's counts has been charged */
	struct wattr_culprits *culprits; /* not NULL once it has had a page */
	struct llist_node idle;		 /* in the pool, or waiting to be freed */
	struct wattr_link link;
	struct rcu_head rcu;
};

extern struct wattr_journal wattr_no_journal;

/* Read from another CPU, the three words may be torn.  At worst they name a tag with no row. */
static inline struct wattr_key wattr_key_peek(const struct wattr_key *key)
{
	return (struct wattr_key){ .tag = READ_ONCE(key->tag),
				   .how = READ_ONCE(key->how),
				   .who = READ_ONCE(key->who) };
}

/* The key of a thread that is off the CPU, as its next slice will begin.  Its tag may be 0. */
static inline struct wattr_key wattr_thread_peek_key(const struct wattr_thread *thread,
						     const struct task_struct *task)
{
	struct wattr_key key = wattr_key_peek(&thread->own);

	if (!key.tag)
		key = wattr_key_peek(&thread->requested_base);
	key.kind = WATTR_KEY_TAGGED;
	key.cgroup = wattr_task_cgroup(task);
	return key;
}

/* The same, but that of its command if it has no tag.  It is empty if that is not counted. */
static inline struct wattr_key wattr_thread_peek_work(const struct wattr_thread *thread,
						      const struct task_struct *task)
{
	struct wattr_key key = wattr_thread_peek_key(thread, task);

	if (key.tag)
		return key;
	key = wattr_task_key(task, key.cgroup);
	/* The task may be in the middle of a renaming. */
	key.kind = 0;
	return wattr_counts_untagged() ? key : (struct wattr_key){};
}

/* Threads that time calls.  A thread's page may be read only while it cannot attach or end. */

#define WATTR_SEQUENCE_STEP 2

static __always_inline bool wattr_thread_times_calls(const struct wattr_thread *thread)
{
	return thread->page && READ_ONCE(thread->page->timed_from);
}

/* For the time off the CPU before the thread's present slice, or else before its next. */
static inline struct wattr_witness wattr_witness_of(const struct wattr_thread *thread,
						    bool is_running)
{
	if (!thread || likely(!wattr_thread_times_calls(thread)))
		return (struct wattr_witness){};
	return (struct wattr_witness){
		thread->culprits,
		READ_ONCE(thread->page->sequence) + (is_running ? 0 : WATTR_SEQUENCE_STEP),
		READ_ONCE(thread->page->timed_from),
	};
}

void wattr_timed_switch_in(struct wattr_thread *thread, const struct task_struct *task);
struct wattr_culprits *wattr_culprits_new(void);
struct wattr_culprits *wattr_timed_attach(struct wattr_thread *thread, struct wattr_journal *page,
					  struct wattr_culprits *culprits);

/* What the module keeps for each CPU. */

enum wattr_spare_state {
	WATTR_SPARE_EMPTY,
	WATTR_SPARE_FLIPPING, /* the two tables are being swapped */
	/* swapped by another CPU; a probe may use it for an RCU grace period */
	WATTR_SPARE_COOLING,
	WATTR_SPARE_FULL, /* to be folded */
};

/* The current slice of a task that is not tracked. */
struct wattr_untagged_slice {
	struct task_struct *task; /* NULL if there is none, or it is not counted */
	u64 charged_ns;		  /* as in struct wattr_thread */
	u64 delay_ns;
	u64 since;
	u32 cgroup;
	struct wattr_io io;	    /* minor_faults is U64_MAX if it began without "causes" */
	struct wattr_key estimated; /* what the slice's last estimate was charged to */
};

/* The slice of an isolated CPU that a reader last charged from afar. */
struct wattr_remote_slice {
	struct wattr_key key;
	u64 since; /* the start of the slice, which identifies it */
	u64 until; /* the stamp up to which it was charged */
};

#define WATTR_REFUNDS 32

/* Time that keys have been charged beyond what this CPU's tables have brought so far. */
struct wattr_refunds {
	raw_spinlock_t lock; /* taken with interrupts off, inside any other lock */
	u32 next;	     /* the entry to use for a new key */
	struct wattr_refund {
		struct wattr_key key;
		u64 cpu_ns;
	} ring[WATTR_REFUNDS];
	bool are_due; /* some entry has time */
};

struct wattr_cpu {
	/* Written by the CPU itself, with interrupts off. */
	struct wattr_thread *running; /* current's, if that is tracked */
	struct wattr_table *table;    /* NULL until the CPU is first online */
	struct wattr_untagged_slice untagged;
	struct wattr_runs *runs;
	u64 *delays;	  /* see WATTR_REMEMBERED_DELAYS */
	u64 interrupt_ns; /* the CPU's total, at the last switch-in or settling */

	/* Whoever takes the spare from WATTR_SPARE_EMPTY swaps the tables, and sets these. */
	atomic_t spare_state;
	struct wattr_table *spare;
	u64 flipped_in; /* the newest collection that had begun by then */
	unsigned int flips;
	unsigned long cooling_cookie;

	/* Written under the core lock. */
	struct wattr_remote_slice remote;

	struct wattr_refunds refunds;
};

DECLARE_PER_CPU(struct wattr_cpu, wattr_cpu);

#define wattr_cpu_table() __this_cpu_read(wattr_cpu.table)

/*
 * Returns the time that went to interrupts since the last call, if the kernel leaves that out of
 * threads' clocks.  Most kernels do not, and there it is 0.
 */
static __always_inline u64 wattr_take_interrupt_ns(void)
{
	u64 before_ns, total_ns;

	if (!IS_ENABLED(CONFIG_IRQ_TIME_ACCOUNTING))
		return 0;
	before_ns = __this_cpu_read(wattr_cpu.interrupt_ns);
	total_ns = __this_cpu_read(kernel_cpustat.cpustat[CPUTIME_IRQ]) +
		   __this_cpu_read(kernel_cpustat.cpustat[CPUTIME_SOFTIRQ]);
	__this_cpu_write(wattr_cpu.interrupt_ns, total_ns);
	return total_ns - before_ns;
}

/* A reader never interrupts such a CPU just to collect untagged work. */
static inline bool wattr_cpu_is_isolated(int cpu)
{
	return tick_nohz_full_cpu(cpu) || !housekeeping_test_cpu(cpu, HK_TYPE_DOMAIN);
}

size_t wattr_cpu_bytes(void);
int wattr_cpu_prepare(unsigned int cpu);
void wattr_cpus_exit(void);

/*
 * Who made a thread wait.  All of it needs interrupts off.
 *
 * There is a sampling point every 0.55 to 1.1 milliseconds.  Each CPU notes who ran at each
 * point, and a wait is divided among those who ran at the points within it.  Most short slices
 * and waits contain no point, and so cost almost nothing.
 */

#define WATTR_RUNS 4096
#define WATTR_THROTTLE_BITS 8
#define WATTR_DEPARTURES 16

/* One key had the CPU from one sampling point to another.  The points' numbers wrap. */
struct wattr_run {
	struct wattr_key key;
	u32 first_point;
	u32 last_point;
};

/* The last time that cpu.max held a cgroup back on this CPU. */
struct wattr_throttle {
	unsigned long group; /* from wattr_task_throttling() */
	u64 total_ns;	     /* by the load-tracking clock, */
	u64 clock_ns;	     /* which read this */
	u64 read_at;	     /* at this stamp */
	u64 from;	     /* stamps */
	u64 until;
};

/* The wait of a task that was then moved to another CPU. */
struct wattr_departure {
	struct wattr_key key;
	u64 until; /* a stamp */
	u64 wait_ns;
	const struct task_struct *task; /* only to look up; it may have ended since */
	struct wattr_witness witness;
};

struct wattr_runs {
	struct wattr_run ring[WATTR_RUNS];
	u64 count;
	u32 searched_at_point;
	u32 searched_for_call_at_point;
	u32 phase; /* of the next search's first sample, as a fraction of 2^32 */
	struct wattr_throttle throttles[1 << WATTR_THROTTLE_BITS];

	/* Other CPUs add these, under this one's run-queue lock. */
	struct wattr_departure departures[WATTR_DEPARTURES];
	u32 departures_added;
	u32 departures_taken;
};

/* Whether there is a sampling point after one stamp, and up to another. */
static __always_inline bool wattr_has_point(u64 from, u64 until)
{
	return (from ^ until) >= wattr_point_stamps;
}

/* The same for a slice that began at since, together with the wait before it. */
static __always_inline bool wattr_slice_has_point(u64 wait_ns, u64 since, u64 now)
{
	return wattr_has_point(since - wattr_clock_stamps(wait_ns), now);
}

void wattr_blame_note_run(const struct wattr_key *key, u64 from, u64 until);
void wattr_blame_wait(struct wattr_table *table, const struct wattr_slot *victim, u64 until,
		      u64 wait_ns, bool is_switch);
void wattr_blame_end_slice(struct wattr_table *table);
void wattr_blame_untagged(const struct wattr_slot *slot, u64 wait_ns, u64 now, bool is_switch);
void wattr_blame_departure(int cpu, const struct wattr_key *key, u64 wait_ns,
			   const struct wattr_thread *thread);

/* Why a task sleeps, and who is to blame.  The first two are for its waker, with interrupts off. */

void wattr_sleep_end_tracked(struct wattr_thread *thread, struct task_struct *task, u64 now);
void wattr_sleep_end_untagged(struct task_struct *task, struct wattr_slot *slot, u64 sleep_ns,
			      u64 sampled_ns);

/* When a task in each bucket last submitted block I/O, in jiffies. */
#define WATTR_PID_BUCKETS 4096
extern u32 wattr_submitted_io_at[WATTR_PID_BUCKETS];

#define wattr_submitted_io_at_of(task) wattr_submitted_io_at[(u32)(task)->pid % WATTR_PID_BUCKETS]
#define wattr_has_submitted_io(task) ((u32)jiffies - READ_ONCE(wattr_submitted_io_at_of(task)) < HZ)

/* These need RCU. */
enum wattr_cause wattr_sleep_cause_so_far(struct task_struct *task,
					  const struct wattr_thread *thread);
void wattr_sleep_read(struct task_struct *task, struct wattr_sleep *sleep);
int wattr_sleep_blame_holder(struct task_struct *task, u32 uid, u64 holder_tag);

/*
 * A key can be charged ahead of its CPU's tables: by an estimate that was too high, when its
 * thread has no later slice to repay it; or by a reader, for the slice of an isolated CPU.
 */

void wattr_refund(struct wattr_cpu *state, const struct wattr_key *key, u64 cpu_ns);
void wattr_refund_here(const struct wattr_key *key, u64 cpu_ns);
void wattr_refunds_pay(struct wattr_cpu *state);

/*
 * Work without a tag is counted by command, owner and cgroup.  Such a task need not be tracked:
 * its CPU notes the kernel's clocks at the switch-in, and charges the difference at the
 * switch-out.  All of it needs interrupts off.
 */

/*
 * When a waiting task is moved, the kernel adds its wait so far to run_delay, and
 * so before the next switch-in.  To find that part, each CPU remembers the run_delay
 * with which its tasks last left it, above their pid in one word.
 */
#define WATTR_REMEMBERED_DELAYS 1024
#define WATTR_PID_BITS 22

/*
 * Since Linux 6.12 a sleeping task can stay on its run queue.  If it is moved meanwhile, the
 * kernel counts the rest of its sleep as a wait.  So the time of such a task's wake-up is kept
 * here, as a coarse stamp above the pid, and bounds the true wait.
 */
#define WATTR_EARLY_WAKE_UPS 64
extern u64 wattr_early_wake_ups[WATTR_EARLY_WAKE_UPS];

static __always_inline bool wattr_is_word_of(u64 word, const struct task_struct *task)
{
	return word % (1U << WATTR_PID_BITS) == (u32)task->pid;
}

/* The word that bounds a wait, or 0.  Short waits keep away from lines that all CPUs write. */
static __always_inline u64 wattr_early_wake_up(const struct task_struct *task, u64 wait_ns)
{
	u64 word;

	if (likely(wait_ns <= WATTR_SHORT_WAIT_NS))
		return 0;
	word = READ_ONCE(wattr_early_wake_ups[(u32)task->pid % WATTR_EARLY_WAKE_UPS]);
	return wattr_is_word_of(word, task) ? word : 0;
}

/* A longer slice never takes the fast path, since a reader may have charged much of it. */
#define WATTR_QUICK_SLICE_NS (2000 * NSEC_PER_USEC)

struct wattr_slot *wattr_untagged_slot(struct wattr_table *table, u32 cgroup);
void wattr_untagged_switch_out(u64 now);
void wattr_untagged_settle(u64 now);
void wattr_untagged_migrate(struct task_struct *task, int to_cpu);
void wattr_untagged_wake(struct task_struct *task);
void wattr_untagged_note_dump(void);

/* The task that another CPU last woke onto this one.  It has a cache line of its own. */
struct wattr_arrival {
	const struct task_struct *task;
	u64 woken_at_ns; /* local_clock() */
};

DECLARE_PER_CPU_ALIGNED(struct wattr_arrival, wattr_arrival);
/* How far this CPU's clock for tasks is behind local_clock(), if WATTR_CLOCK_SKIPS. */
DECLARE_PER_CPU_ALIGNED(u64, wattr_clock_lag_ns);

/* For how long a task that is not tracked has been off its CPU, or 0.  A move zeroes exec_start. */
static __always_inline u64 wattr_untagged_off_cpu_ns(const struct task_struct *task, u64 now_ns)
{
	u64 left_ns = READ_ONCE(task->se.exec_start);

	if (WATTR_CLOCK_SKIPS && left_ns)
		left_ns += READ_ONCE(per_cpu(wattr_clock_lag_ns, task_cpu(task)));
	return likely(left_ns) ? wattr_clock_span(left_ns, now_ns) : 0;
}

/* At the switch-out of a task that goes to sleep, the scheduler has just set its exec_start. */
static __always_inline void wattr_note_clock_lag(const struct task_struct *task)
{
	if (WATTR_CLOCK_SKIPS && wattr_counts_causes() && !task_is_running(task))
		__this_cpu_write(wattr_clock_lag_ns, local_clock() - task->se.exec_start);
}

/* What run_delay misses of the wait of a task that is being switched in. */
static __always_inline u64 wattr_take_arrival_ns(const struct task_struct *task)
{
	u64 ns;

	if (likely(__this_cpu_read(wattr_arrival.task) != task))
		return 0;
	__this_cpu_write(wattr_arrival.task, NULL);
	ns = task->sched_info.last_queued - __this_cpu_read(wattr_arrival.woken_at_ns);
	return ns > WATTR_PROMPT_WAKE_NS && ns < NSEC_PER_SEC / 10 ? ns : 0;
}

static __always_inline void wattr_remember_delay(u64 *delays, const struct task_struct *task)
{
	WRITE_ONCE(delays[(u32)task->pid % WATTR_REMEMBERED_DELAYS],
		   task->sched_info.run_delay << WATTR_PID_BITS | (u32)task->pid);
}

static __always_inline void wattr_untagged_switch_in(struct task_struct *task, u64 now)
{
	if (unlikely(!task->pid)) {
		__this_cpu_write(wattr_cpu.untagged.task, NULL);
		return;
	}
	__this_cpu_write(wattr_cpu.untagged.charged_ns, task->se.sum_exec_runtime);
	if (wattr_counts_causes()) {
		struct wattr_io io = wattr_task_io(task);

		__this_cpu_write(wattr_cpu.untagged.io.read_bytes, io.read_bytes);
		__this_cpu_write(wattr_cpu.untagged.io.write_bytes, io.write_bytes);
		__this_cpu_write(wattr_cpu.untagged.io.minor_faults, io.minor_faults);
		__this_cpu_write(wattr_cpu.untagged.io.major_faults, io.major_faults);
		__this_cpu_write(wattr_cpu.untagged.delay_ns,
				 task->sched_info.run_delay - wattr_take_arrival_ns(task));
	} else {
		__this_cpu_write(wattr_cpu.untagged.io.minor_faults, U64_MAX);
		__this_cpu_write(wattr_cpu.untagged.delay_ns, task->sched_info.run_delay);
	}
	__this_cpu_write(wattr_cpu.untagged.cgroup, wattr_task_cgroup(task));
	__this_cpu_write(wattr_cpu.untagged.since, now);
	wattr_take_interrupt_ns();
	/* Pairs with the barrier in charge_isolated_slice(). */
	smp_wmb();
	__this_cpu_write(wattr_cpu.untagged.task, task);
}

/* The slot of a task's command if the first look finds it, or NULL. */
static __always_inline struct wattr_slot *wattr_untagged_guess_slot(const struct task_struct *task,
								    u32 cgroup)
{
	struct wattr_key key = wattr_task_key(task, cgroup);
	struct wattr_table *table = wattr_cpu_table();
	struct wattr_slot *slot =
		wattr_table_guess(table, wattr_table_bucket(table, key.tag, key.how, key.who));

	return wattr_slot_is(slot, key.tag, key.how, key.who) ? slot : NULL;
}

static __always_inline bool wattr_untagged_has_io(const struct task_struct *task)
{
	return wattr_io_sum(wattr_task_io(task)) !=
	       __this_cpu_read(wattr_cpu.untagged.io.read_bytes) +
		       __this_cpu_read(wattr_cpu.untagged.io.write_bytes) +
		       __this_cpu_read(wattr_cpu.untagged.io.minor_faults) +
		       __this_cpu_read(wattr_cpu.untagged.io.major_faults);
}

/*
 * The fast path of an untagged switch-out, for a short slice without I/O whose slot is found at
 * once.  Otherwise it returns NULL.  It makes no call, and so needs no stack frame.
 */
static __always_inline struct wattr_slot *wattr_untagged_charge_quickly(struct task_struct *task,
									u64 *wait_ns)
{
	struct wattr_slot *slot =
		wattr_untagged_guess_slot(task, __this_cpu_read(wattr_cpu.untagged.cgroup));
	u64 ran_ns;

	if (unlikely(!slot))
		return NULL;
	barrier();
	if (wattr_counts_causes() && unlikely(wattr_untagged_has_io(task)))
		return NULL;
	*wait_ns = task->sched_info.run_delay - __this_cpu_read(wattr_cpu.untagged.delay_ns);
	ran_ns = task->se.sum_exec_runtime - __this_cpu_read(wattr_cpu.untagged.charged_ns);
	if (unlikely(ran_ns > WATTR_QUICK_SLICE_NS || wattr_early_wake_up(task, *wait_ns)))
		return NULL;
	wattr_slot_counter(slot, WATTR_CPU_NS) += ran_ns;
	wattr_slot_counter(slot, WATTR_RUNQUEUE_NS) += *wait_ns;
	wattr_slot_counter(slot, WATTR_SWITCHES)++;
	wattr_remember_delay(__this_cpu_read(wattr_cpu.delays), task);
	wattr_note_clock_lag(task);
	return slot;
}

/* Dividing a slice among the tags in a thread's journal.  All of it needs interrupts off. */

struct wattr_slot *wattr_replay_many(struct wattr_thread *thread, struct wattr_table *table,
				     struct wattr_slot *slot, u32 head, u64 scale, u64 now);

/* The slot of the current thread's own tag, or else of its base tag or its command. */
static __always_inline struct wattr_slot *wattr_thread_slot(const struct wattr_thread *thread,
							    struct wattr_table *table)
{
	const struct wattr_key *key = &thread->own;

	if (unlikely(!key->tag)) {
		key = &thread->base;
		if (!key->tag)
			return wattr_untagged_slot(table, thread->own.cgroup);
	}
	return wattr_table_slot(table, key);
}

#define wattr_cpu_ns_of(slot) wattr_slot_counter(slot, WATTR_CPU_NS)

/* During a defer, moves cpu_ns from the slot that was just charged with it to the held time. */
static __always_inline void wattr_hold_cpu_time(struct wattr_thread *thread,
						struct wattr_table *table, struct wattr_slot *slot,
						u64 cpu_ns)
{
	if (!(thread->flags & WATTR_DEFERRING))
		return;
	cpu_ns = min_t(u64, cpu_ns, WATTR_MAX_HELD_NS - thread->held_cpu_ns);
	thread->held_cpu_ns += cpu_ns;
	table->held_ns += cpu_ns;
	wattr_cpu_ns_of(slot) -= cpu_ns;
}

static __always_inline void wattr_charge_cpu_time(struct wattr_thread *thread,
						  struct wattr_table *table,
						  struct wattr_slot *slot, u64 cpu_ns)
{
	wattr_cpu_ns_of(slot) += cpu_ns;
	wattr_hold_cpu_time(thread, table, slot, cpu_ns);
}

void wattr_system_release(struct wattr_thread *thread, struct wattr_table *table,
			  const struct wattr_slot *slot);

/* Ends a defer, if there is one, and charges the held time to a slot. */
static __always_inline void wattr_end_defer(struct wattr_thread *thread, struct wattr_table *table,
					    struct wattr_slot *slot)
{
	if (!(thread->flags & WATTR_DEFERRING))
		return;
	wattr_cpu_ns_of(slot) += thread->held_cpu_ns;
	wattr_slot_counter(slot, WATTR_RUNQUEUE_NS) += thread->held_wait_ns;
	table->held_ns -= thread->held_cpu_ns;
	thread->held_cpu_ns = 0;
	thread->held_wait_ns = 0;
	if (unlikely(thread->flags & (WATTR_FIRST_HELD | WATTR_HOLDS_SYSTEM))) {
		if (thread->flags & WATTR_FIRST_HELD)
			thread->first = slot->key;
		if (thread->flags & WATTR_HOLDS_SYSTEM)
			wattr_system_release(thread, table, slot);
	}
	thread->flags &= ~(WATTR_DEFERRING | WATTR_FIRST_HELD);
}

/* Applies a set or a defer that leads from one slot to the next.  own.tag is the new tag already. */
static __always_inline void wattr_change_slot(struct wattr_thread *thread,
					      struct wattr_table *table, struct wattr_slot *slot,
					      struct wattr_slot *next, unsigned int kind)
{
	if (kind == WATTR_ENTRY_SET && thread->own.tag) {
		wattr_slot_counter(next, WATTR_SETS)++;
		slot = next;
	}
	wattr_end_defer(thread, table, slot);
	if (kind == WATTR_ENTRY_DEFER)
		thread->flags |= WATTR_DEFERRING;
}

/* Applies one journal entry.  Takes the current slot, and returns the slot after the entry. */
static __always_inline struct wattr_slot *wattr_apply_entry(struct wattr_thread *thread,
							    struct wattr_table *table,
							    struct wattr_slot *slot,
							    unsigned int kind, u64 value)
{
	struct wattr_slot *next = slot;

	if (kind == WATTR_ENTRY_SPEND) {
		wattr_table_count(table, slot, WATTR_UNITS, slot->key.kind ? value : 0);
	} else if (kind == WATTR_ENTRY_CALL) {
		wattr_slot_count_call(table, slot, value);
	} else {
		thread->own.tag = value;
		next = wattr_thread_slot(thread, table);
		wattr_change_slot(thread, table, slot, next, kind);
	}
	return next;
}

/* Charging a running thread's time to its tags.  All of it needs interrupts off. */

/* Rises whenever "causes" is switched on.  What threads did before that is not charged. */
extern unsigned int wattr_io_epoch;
/* Rises whenever any task moves to another cgroup, so that a switch need not look that up. */
extern u64 wattr_cgroup_moves;

void wattr_settle(struct wattr_thread *thread, u64 now);
void wattr_settle_last(struct wattr_thread *thread, u64 now, bool slept);
void wattr_settle_entry(struct wattr_thread *thread, unsigned int kind, u64 value);
void wattr_settle_io(struct wattr_thread *thread, u64 later_read_bytes, u64 later_write_bytes);
void wattr_charge_io(struct wattr_slot *slot, struct wattr_io *charged, u64 later_read_bytes,
		     u64 later_write_bytes);
void wattr_settle_held(struct wattr_thread *thread, struct task_struct *task);
void wattr_settle_keys(struct wattr_thread *thread, const struct task_struct *task);

/*
 * Lets the thread fill its journal again, unless the table is crowded and must be folded first, or
 * the thread's stamps are no longer the module's.
 */
static __always_inline void wattr_settle_credit(struct wattr_thread *thread)
{
	struct wattr_table *table = wattr_cpu_table();
	u32 limit = thread->tail;

	table->credits++;
	if (likely(!wattr_table_crowded(table)) && wattr_clock_shared())
		limit += WATTR_JOURNAL_ENTRIES;
	if (thread->journal != &wattr_no_journal)
		WRITE_ONCE(thread->journal->limit, limit);
}

/*
 * Computes the sleep before a slice, from the time between the last switch-out and the switch-in.
 * The kernel starts a thread's clock before the switch-in.  The stamps missed that part of the
 * slice, and it was not sleep.
 */
static __always_inline u64 wattr_settle_sleep(s64 off_ns, u64 missed_ns, u64 wait_ns)
{
	return max_t(s64, off_ns - missed_ns - wait_ns, 0);
}

/* Whether run_delay can be taken for the wait after the thread's sleep. */
static __always_inline bool wattr_wait_is_plain(const struct wattr_thread *thread, u64 wait_ns)
{
	return wait_ns <= WATTR_SHORT_WAIT_NS &&
	       (!wattr_counts_causes() ||
		(s64)(thread->since - READ_ONCE(thread->woken_at)) <=
			(s64)wattr_clock_stamps(wait_ns + WATTR_PROMPT_WAKE_NS));
}

static __always_inline void wattr_check_keys(struct wattr_thread *thread,
					     const struct task_struct *task)
{
	if (unlikely(raw_read_seqcount(&thread->base_count) != thread->base_taken ||
		     READ_ONCE(wattr_cgroup_moves) != thread->cgroup_moves))
		wattr_settle_keys(thread, task);
}

static __always_inline void wattr_switch_in(struct wattr_thread *thread,
					    const struct task_struct *task, u64 now)
{
	u64 offcpu_charged_until = xchg(&thread->offcpu_charged_until, 0);

	thread->since = now;
	wattr_take_interrupt_ns();
	if (unlikely(offcpu_charged_until != thread->left_at) && offcpu_charged_until) {
		thread->precharged_until = offcpu_charged_until;
		thread->flags |= WATTR_PRECHARGED;
	}
	if (unlikely(wattr_thread_times_calls(thread)))
		wattr_timed_switch_in(thread, task);
	else
		wattr_check_keys(thread, task);
}

static __always_inline bool wattr_slice_has_causes(const struct wattr_thread *thread,
						   const struct task_struct *task, u64 wait_ns,
						   u64 now)
{
	return wattr_counts_causes() && (wattr_slice_has_point(wait_ns, thread->since, now) ||
					 wattr_io_sum(wattr_task_io(task)) != thread->io_sum);
}

static __always_inline void wattr_note_leaving(struct wattr_thread *thread,
					       const struct task_struct *task, u64 now, bool slept)
{
	thread->slept = slept;
	if (wattr_task_awaits_io(task) && slept)
		thread->flags |= WATTR_IO_SLEEP;
	thread->left_at = now;
	/* Pairs with the acquire in charge_offcpu_time(), which reads the rest of the record. */
	smp_store_release(&thread->offcpu_charged_until, now);
}

/* Whether the thread has done nothing in this slice but run. */
static __always_inline bool wattr_thread_is_quiet(const struct wattr_thread *thread)
{
	return likely(!thread->flags && READ_ONCE(thread->journal->head) == thread->tail);
}

/*
 * The fast path of a tagged switch-out, for a thread that has only run.  If it does not apply,
 * it changes nothing and returns false.  It makes no call, and so needs no stack frame.
 */
static __always_inline bool wattr_switch_out_quickly(struct wattr_thread *thread,
						     const struct task_struct *task, u64 now,
						     bool slept)
{
	struct wattr_slot *slot;
	u64 wait_ns;
	s64 ran_ns;

	if (unlikely(thread->slot_epoch != wattr_cpu_table()->epoch))
		return false;
	/* After a long sleep, the products below would not fit 64 bits. */
	if (thread->slept && unlikely(now - thread->left_at > wattr_short_stamps))
		return false;
	ran_ns = READ_ONCE(task->se.sum_exec_runtime) - READ_ONCE(thread->charged_ns);
	/* The kernel adds to run_delay after the tracepoint: this is the wait before the slice. */
	wait_ns = READ_ONCE(task->sched_info.run_delay) - READ_ONCE(thread->delay_ns);
	if (unlikely(ran_ns < 0 || wattr_slice_has_causes(thread, task, wait_ns, now)))
		return false;
	if (thread->slept && unlikely(!wattr_wait_is_plain(thread, wait_ns)))
		return false;

	slot = thread->slot;
	thread->charged_ns += ran_ns;
	thread->delay_ns += wait_ns;
	wattr_slot_counter(slot, WATTR_CPU_NS) += ran_ns;
	wattr_slot_counter(slot, WATTR_RUNQUEUE_NS) += wait_ns;
	wattr_slot_counter(slot, WATTR_SWITCHES)++;
	if (thread->slept) {
		s64 off_ns = (s64)((thread->since - thread->left_at) * wattr_clock_scale) >> 32;
		s64 seen_ns = (now - thread->since) * wattr_clock_scale >> 32;

		wattr_slot_counter(slot, WATTR_BLOCKED_NS) +=
			wattr_settle_sleep(off_ns, max_t(s64, ran_ns - seen_ns, 0), wait_ns);
	}
	wattr_note_leaving(thread, task, now, slept);
	return true;
}

/* The table of tracked threads. */

#define WATTR_THREAD_BUCKET_BITS 15

extern struct hlist_head wattr_threads[1 << WATTR_THREAD_BUCKET_BITS];

/* Keyed by address, because exec can change a pid. */
static __always_inline struct hlist_head *wattr_thread_bucket(const struct task_struct *task)
{
	return &wattr_threads[hash_ptr(task, WATTR_THREAD_BUCKET_BITS)];
}

/* Under RCU, or with preemption off. */
static __always_inline struct wattr_thread *wattr_thread_find(const struct task_struct *task)
{
	struct wattr_thread *thread;

	hlist_for_each_entry_rcu(thread, wattr_thread_bucket(task), node, true)
		if (likely(READ_ONCE(thread->task) == task))
			return thread;
	return NULL;
}

/*
 * Ask this before settling wattr_cpu.running.  Other tracers' probes of the switch run after
 * ours, and can fault or wake a task.  By then "running" is the next thread, but current is
 * still the task that leaves.  It is also false for a thread that has been retired.
 */
static __always_inline bool wattr_thread_is_current(const struct wattr_thread *thread)
{
	return READ_ONCE(thread->task) == current;
}

typedef void wattr_thread_visitor(struct wattr_thread *thread, struct task_struct *task,
				  void *context);

struct wattr_thread *wattr_thread_settle_current(void);
int wattr_thread_follow_as(struct task_struct *task, struct wattr_key own);
bool wattr_thread_request_base(struct task_struct *task, struct wattr_key base);
void wattr_thread_fork(struct task_struct *child);
void wattr_thread_exec(bool gains_privilege);
void wattr_thread_retire(struct wattr_thread *thread);

unsigned int wattr_threads_count(void);
void wattr_threads_visit(wattr_thread_visitor *visit, void *context);
void wattr_threads_open(void);
void wattr_threads_close(void);
int wattr_threads_init(void (*forget)(u32 worker));
void wattr_threads_exit(void);

static inline int wattr_thread_follow(struct task_struct *task, u32 uid)
{
	return wattr_thread_follow_as(task, (struct wattr_key){ .uid = uid });
}

/* The probe of the context switch. */

void wattr_probe_switch(void *unused, bool preempt, WATTR_SWITCH_ARGUMENTS(prev, next));

/* The probes that tell why a thread was off the CPU: wake-ups, moves, faults and I/O. */

struct address_space;
struct bio;
struct pt_regs;
struct request;
struct request_queue;
struct task_struct;
struct wattr_dirty_page;

bool wattr_peek_current_key(struct wattr_key *key, bool *is_deferring);
void wattr_probe_waking(void *unused, struct task_struct *task);
void wattr_probe_migrate(void *unused, struct task_struct *task, int to_cpu);
void wattr_probe_fault(void *unused, unsigned long address, struct pt_regs *registers,
		       unsigned long error_code);
void wattr_probe_dirty(void *unused, struct wattr_dirty_page *page, struct address_space *mapping);
void wattr_probe_bio(void *unused, WATTR_BIO_ARGUMENTS(bio));
void wattr_probe_io_done(void *unused, struct request *request, wattr_io_status status,
			 unsigned int bytes);

/* The probes that tell system time from user time.  The last two are for nohz_full CPUs. */

struct hrtimer;

struct wattr_thread *wattr_system_hold(void);
void wattr_probe_timer_entry(void *unused, struct hrtimer *timer, wattr_timer_now now);
void wattr_probe_timer_exit(void *unused, struct hrtimer *timer);
void wattr_probe_user_enter(void *unused, int dummy);
void wattr_probe_tickless_switch(void *unused, bool preempt, WATTR_SWITCH_ARGUMENTS(prev, next));

/* The module's own tracepoints, for profilers. */

void wattr_sample_end_defer(struct wattr_thread *thread, const struct wattr_key *key);
int wattr_sample_init(void);

#endif
