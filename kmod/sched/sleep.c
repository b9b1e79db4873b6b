// SPDX-License-Identifier: GPL-2.0-only
/*
 * Why a task sleeps, and who is to blame.  The reason is read from the system call that the task
 * is in.  Where that does not settle it, the task that ends the sleep is blamed.
 */
#include <linux/audit.h>
#include <linux/futex.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <asm/syscall.h>
#include <asm/unistd.h>

#include "sched.h"

/* A wait for a lock that begins again so soon after a timer or a signal is still the same wait. */
#define RESUME_NS (10 * NSEC_PER_MSEC)

#define BUSY (-1)

struct reason {
	enum wattr_cause cause; /* WATTR_WOKEN_UNKNOWN if only the waker can tell */
	int call;		/* the number of the system call, or -1 */
	unsigned long object;	/* of a lock or a futex: its address, descriptor or id */
};

/* How a task's last sleep ended. */
struct last_sleep {
	u64 channel;
	u32 request; /* a hash of its tag and the lock */
	u64 from_ns;
	u64 released_ns; /* when the culprit stopped being in its way */
	u64 woken_ns;
	struct wattr_key culprit; /* empty if a timer or a signal ended it */
};

static struct {
	atomic_t pid; /* or BUSY */
	struct last_sleep sleep;
} ____cacheline_aligned_in_smp buckets[WATTR_PID_BUCKETS];

u32 wattr_submitted_io_at[WATTR_PID_BUCKETS];
static DEFINE_PER_CPU(u64, io_completed_at);

/* When a task in each bucket last stopped waiting for what may be a lock, in jiffies. */
static u64 lock_wait_ends[WATTR_PID_BUCKETS];

#define lock_wait_end_of(task) lock_wait_ends[(u32)(task)->pid % WATTR_PID_BUCKETS]
#define bucket_of(task) (&buckets[(u32)(task)->pid % WATTR_PID_BUCKETS])

/* False if another task has taken the bucket. */
static bool recall_sleep(const struct task_struct *task, struct last_sleep *sleep)
{
	int pid = atomic_xchg(&bucket_of(task)->pid, BUSY);

	if (pid == BUSY)
		return false;
	*sleep = bucket_of(task)->sleep;
	atomic_set_release(&bucket_of(task)->pid, pid);
	return pid == task->pid;
}

static void remember_sleep(const struct task_struct *task, const struct last_sleep *sleep)
{
	if (atomic_xchg(&bucket_of(task)->pid, BUSY) == BUSY)
		return;
	bucket_of(task)->sleep = *sleep;
	atomic_set_release(&bucket_of(task)->pid, task->pid);
}

void wattr_probe_io_done(void *unused, struct request *request, wattr_io_status status,
			 unsigned int bytes)
{
	this_cpu_write(io_completed_at, wattr_clock_now());
}

/* A ring waits for sockets and for disks alike, so only what ends the wait tells which it was. */
static bool is_woken_by_disk(const struct task_struct *task)
{
	if (in_task() && current->flags & PF_IO_WORKER)
		return true;
	return wattr_has_submitted_io(task) &&
	       ((in_task() && current->flags & PF_WQ_WORKER) ||
		wattr_clock_now() - __this_cpu_read(io_completed_at) < wattr_point_stamps / 2);
}

/*
 * A futex does not say what it is for, but the libraries have habits.  Their mutexes and
 * read-write locks wait while it holds 2 or 3, or with FUTEX_WAIT for any value but 0.  Condition
 * variables and semaphores use FUTEX_WAIT_BITSET with other values.
 */
static enum wattr_cause reason_of_futex(const unsigned long *arguments, bool has_own_tag)
{
	int command = arguments[1] & FUTEX_CMD_MASK;
	u32 value = arguments[2];

	if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET &&
	    command != FUTEX_WAIT_REQUEUE_PI)
		return WATTR_ASLEEP_FOR_LOCK; /* with priority inheritance */
	if (command != FUTEX_WAIT && value != 2 && value != 3)
		return has_own_tag ? WATTR_WOKEN_UNKNOWN : WATTR_WOKEN_BY_CLIENT;
	if (!has_own_tag)
		return WATTR_ASLEEP_MAYBE_IDLE;
	return value ? WATTR_ASLEEP_FOR_LOCK : WATTR_WOKEN_UNKNOWN;
}

static bool is_wait_for_events(int call)
{
	switch (call) {
#ifdef __NR_poll
	case __NR_poll:
	case __NR_select:
	case __NR_epoll_wait:
	case __NR_pause:
#endif
#ifdef __NR_epoll_pwait2
	case __NR_epoll_pwait2:
#endif
	case __NR_ppoll:
	case __NR_pselect6:
	case __NR_epoll_pwait:
	case __NR_accept:
	case __NR_accept4:
	case __NR_wait4:
	case __NR_waitid:
	case __NR_rt_sigsuspend:
	case __NR_rt_sigtimedwait:
	case __NR_restart_syscall:
		return true;
	default:
		return false;
	}
}

static bool is_wait_for_ring(int call)
{
	return call == __NR_io_uring_enter || call == __NR_io_getevents ||
	       call == __NR_io_pgetevents;
}

/* Under a thread's own tag, every sleep is part of a request.  Otherwise many are waits for work. */
static enum wattr_cause reason_of_call(struct reason *reason, struct task_struct *task,
				       bool has_own_tag)
{
	unsigned long arguments[6];

	if (is_wait_for_events(reason->call) || is_wait_for_ring(reason->call))
		return has_own_tag ? WATTR_WOKEN_UNKNOWN : WATTR_WOKEN_BY_CLIENT;
	syscall_get_arguments(task, task_pt_regs(task), arguments);
	reason->object = arguments[0];
	switch (reason->call) {
	case __NR_futex:
		return reason_of_futex(arguments, has_own_tag);
	case __NR_flock:
	case __NR_fcntl:
		return WATTR_ASLEEP_FOR_LOCK;
	case __NR_semop:
	case __NR_semtimedop:
		return has_own_tag ? WATTR_ASLEEP_FOR_LOCK : WATTR_ASLEEP_MAYBE_IDLE;
	case __NR_nanosleep:
	case __NR_clock_nanosleep:
		return has_own_tag ? WATTR_ASLEEP_FOR_TIMER : WATTR_WOKEN_BY_CLIENT;
	default:
		return WATTR_WOKEN_UNKNOWN;
	}
}

/* The caller holds the task's pi_lock, so the task cannot die, and its stack stays. */
static struct reason find_reason(struct task_struct *task, const struct wattr_thread *thread)
{
	struct reason reason = { WATTR_WOKEN_UNKNOWN, .call = -1 };
	unsigned int state = wattr_task_state(task);

	if (task->flags & (PF_KTHREAD | PF_IO_WORKER)) {
		if (state & (TASK_INTERRUPTIBLE | TASK_NOLOAD))
			reason.cause = WATTR_WOKEN_BY_CLIENT;
	} else if (syscall_get_arch(task) & __AUDIT_ARCH_64BIT) {
		reason.call = syscall_get_nr(task, task_pt_regs(task));
		if (state & TASK_INTERRUPTIBLE)
			reason.cause = reason_of_call(&reason, task, thread && thread->own.tag);
		else if (reason.call == __NR_fsync || reason.call == __NR_fdatasync)
			reason.cause = WATTR_ASLEEP_FOR_IO;
	}
	if (wattr_task_awaits_io(task))
		reason.cause = WATTR_ASLEEP_FOR_IO;
	if (thread && thread->lock_blamed_until > thread->left_at)
		reason.cause = WATTR_ASLEEP_FOR_LOCK;
	return reason;
}

static bool is_asleep(const struct task_struct *task)
{
	return wattr_task_state(task) & TASK_NORMAL && !wattr_task_is_on_cpu(task);
}

/* The reason for a sleep that goes on, or WATTR_WOKEN_UNKNOWN.  The thread may be NULL. */
enum wattr_cause wattr_sleep_cause_so_far(struct task_struct *task,
					  const struct wattr_thread *thread)
{
	struct reason reason = { WATTR_WOKEN_UNKNOWN, .call = -1 };
	u32 explained = thread ? READ_ONCE(thread->flags) & WATTR_SLEEP_IS_EXPLAINED : 0;
	unsigned long flags;

	if (explained & WATTR_IO_SLEEP)
		return WATTR_ASLEEP_FOR_IO;
	if (explained)
		return explained & WATTR_THROTTLED ? WATTR_WOKEN_UNKNOWN : WATTR_WOKEN_BY_CLIENT;

	raw_spin_lock_irqsave(&task->pi_lock, flags);
	if (is_asleep(task))
		reason = find_reason(task, thread);
	/* Without a tag of its own, a read may be a wait for the next request, or for an answer. */
	if (reason.cause == WATTR_WOKEN_UNKNOWN && reason.call >= 0 &&
	    wattr_task_state(task) & TASK_INTERRUPTIBLE)
		reason.cause =
			thread && thread->own.tag ? WATTR_ASLEEP_FOR_PEER : WATTR_ASLEEP_MAYBE_IDLE;
	raw_spin_unlock_irqrestore(&task->pi_lock, flags);
	if (is_wait_for_ring(reason.call) && reason.cause != WATTR_ASLEEP_FOR_IO &&
	    wattr_has_submitted_io(task))
		return WATTR_WOKEN_UNKNOWN;
	return reason.cause;
}

void wattr_sleep_read(struct task_struct *task, struct wattr_sleep *sleep)
{
	const struct wattr_thread *thread = wattr_thread_find(task);

	sleep->cause = wattr_sleep_cause_so_far(task, thread);
	sleep->flags = thread ? WATTR_SLEEP_IS_COUNTED : 0;
	sleep->since_lock_ns = (get_jiffies_64() - READ_ONCE(lock_wait_end_of(task))) * TICK_NSEC;
	sleep->asleep_ns = 0;
	preempt_disable();
	if (is_asleep(task) && thread)
		sleep->asleep_ns =
			wattr_clock_span_ns(READ_ONCE(thread->left_at), wattr_clock_now());
	else if (is_asleep(task))
		sleep->asleep_ns = wattr_untagged_off_cpu_ns(task, local_clock());
	preempt_enable();
}

/* A sleep that is being blamed.  All of it needs interrupts off. */
struct sleep {
	struct task_struct *task;
	struct wattr_thread *thread; /* or NULL */
	struct wattr_slot *victim;
	struct reason reason;
	u64 ns;
	u64 weight_ns; /* more than that if it stands for a whole sampling period */
};

/* A sleep is numbered just before the wait that follows it, since a call may begin in between. */
static struct wattr_witness witness_of_sleep(const struct sleep *sleep)
{
	struct wattr_witness witness = wattr_witness_of(sleep->thread, false);

	witness.sequence--;
	return witness;
}

static void book(const struct sleep *sleep, enum wattr_cause cause, const struct wattr_key *culprit,
		 u64 ns)
{
	struct wattr_table *table = wattr_cpu_table();

	if (sleep->weight_ns > sleep->ns)
		ns = mul_u64_u64_div_u64(min(ns, sleep->ns), sleep->weight_ns, sleep->ns ?: 1);
	table->witness = witness_of_sleep(sleep);
	wattr_table_sample(table, sleep->victim, cause, culprit, ns);
	table->witness.culprits = NULL;
}

static bool is_futex_lock(const struct sleep *sleep)
{
	return sleep->reason.call == __NR_futex && sleep->reason.cause == WATTR_ASLEEP_FOR_LOCK;
}

/* Tasks with the same channel may stand in one queue.  Only file locks join those of two owners. */
static u64 channel_of(const struct sleep *sleep)
{
	const struct reason *reason = &sleep->reason;
	u64 channel = reason->call;

	if (reason->call == __NR_flock || reason->call == __NR_fcntl)
		return channel;
	if (is_futex_lock(sleep))
		channel = reason->object;
	return channel ^ (u64)sleep->victim->key.uid << 32;
}

/*
 * In a queue, each task is woken by the one before it.  While the waker slept in that queue too,
 * it was no more to blame than the sleeper.  So that time goes to the waker's own culprit.
 */
static void blame_queue(const struct sleep *sleep, struct last_sleep *last,
			const struct wattr_key *waker)
{
	bool is_lock = sleep->reason.cause == WATTR_ASLEEP_FOR_LOCK;
	enum wattr_cause cause = is_lock ? WATTR_WOKEN_BY_HOLDER : WATTR_WOKEN_BY_WORK;
	u64 wakers_ns = last->woken_ns - last->from_ns, passed_ns = 0, released_ns = 0;
	struct last_sleep ahead;

	if (recall_sleep(current, &ahead) && ahead.channel == last->channel &&
	    (is_lock || !wattr_key_is_empty(&ahead.culprit))) {
		u64 turn_ns = clamp(ahead.woken_ns, last->from_ns, last->woken_ns), joined_ns;
		u64 unnamed_ns;

		released_ns = clamp(ahead.released_ns, last->from_ns, turn_ns);
		joined_ns = clamp(ahead.from_ns, last->from_ns, released_ns);
		/*
		 * Only a futex's channel is one lock for certain.  With any other, the waker may
		 * have held this lock all along, and waited for another only at the end.
		 */
		passed_ns = released_ns - (is_futex_lock(sleep) ? last->from_ns : joined_ns);
		unnamed_ns = turn_ns - (is_lock ? last->from_ns : joined_ns) - passed_ns;
		wakers_ns -= passed_ns + unnamed_ns;
		book(sleep, cause, &ahead.culprit, passed_ns);
		book(sleep, sleep->reason.cause, NULL, unnamed_ns);
	}
	book(sleep, cause, waker, wakers_ns);

	/* Only the longer of the two is passed on, so no culprit is blamed for the other's time. */
	last->culprit = passed_ns > wakers_ns ? ahead.culprit : *waker;
	last->released_ns = passed_ns > wakers_ns ? released_ns : last->woken_ns;
}

static void blame_waker(const struct sleep *sleep)
{
	bool is_lock = sleep->reason.cause == WATTR_ASLEEP_FOR_LOCK, is_deferring;
	struct last_sleep last = { channel_of(sleep), .woken_ns = local_clock() }, before;
	struct wattr_key waker;

	last.request = hash_64(sleep->victim->key.tag + sleep->reason.object, 32);
	last.from_ns = last.woken_ns - min(sleep->ns, last.woken_ns);
	if (is_lock && recall_sleep(sleep->task, &before) && before.channel == last.channel &&
	    before.request == last.request && wattr_key_is_empty(&before.culprit) &&
	    last.from_ns - before.woken_ns < RESUME_NS)
		last.from_ns = before.from_ns;

	if (is_lock && (!in_task() || current->flags & PF_KTHREAD || signal_pending(sleep->task)))
		book(sleep, WATTR_ASLEEP_FOR_LOCK, NULL, sleep->ns);
	else if (!in_task())
		book(sleep, WATTR_WOKEN_BY_INTERRUPT, NULL, sleep->ns);
	else if (wattr_peek_current_key(&waker, &is_deferring))
		blame_queue(sleep, &last, &waker);
	else
		book(sleep, sleep->reason.cause, NULL, sleep->ns);
	remember_sleep(sleep->task, &last);
}

static bool depends_on_waker(const struct sleep *sleep)
{
	return sleep->reason.cause == WATTR_WOKEN_UNKNOWN ||
	       sleep->reason.cause == WATTR_ASLEEP_FOR_LOCK;
}

static void begin_wake_up(struct sleep *sleep)
{
	sleep->reason = find_reason(sleep->task, sleep->thread);
	if (is_wait_for_ring(sleep->reason.call) && is_woken_by_disk(sleep->task))
		sleep->reason.cause = WATTR_ASLEEP_FOR_IO;
	if (sleep->reason.cause == WATTR_ASLEEP_FOR_LOCK ||
	    sleep->reason.cause == WATTR_ASLEEP_MAYBE_IDLE)
		WRITE_ONCE(lock_wait_end_of(sleep->task), get_jiffies_64());
}

static void end_wake_up(const struct sleep *sleep)
{
	if (depends_on_waker(sleep))
		blame_waker(sleep);
	else
		book(sleep, sleep->reason.cause, NULL, sleep->ns);
}

static struct wattr_slot *slot_of_sleeper(const struct wattr_thread *thread,
					  const struct task_struct *task)
{
	struct wattr_table *table = wattr_cpu_table();
	struct wattr_key key = wattr_thread_peek_work(thread, task);

	if (wattr_key_is_empty(&key))
		return &table->slots[WATTR_SLOT_NOBODY];
	return wattr_table_slot(table, &key);
}

/* A timed call keeps its own culprits, and readers leave those alone. */
static void tell_call_of_start(const struct sleep *sleep, u64 booked_until)
{
	struct wattr_witness witness = witness_of_sleep(sleep);

	if (witness.culprits && booked_until > sleep->thread->left_at)
		wattr_witness_note(&witness, sleep->reason.cause, &(struct wattr_key){},
				   wattr_clock_span_ns(sleep->thread->left_at, booked_until));
}

/*
 * Blames a tracked thread's sleep as it ends.  A short sleep counts only if it contains a
 * sampling point, and then for a whole period.  The waker holds the task's pi_lock.
 */
void wattr_sleep_end_tracked(struct wattr_thread *thread, struct task_struct *task, u64 now)
{
	/* Pairs with the release in wattr_note_leaving().  At 0 it has not left its CPU yet. */
	u64 from = smp_load_acquire(&thread->offcpu_charged_until);
	struct sleep sleep = { task, thread };

	if (!from || !thread->slept || thread->flags & WATTR_SLEEP_IS_EXPLAINED)
		return;
	begin_wake_up(&sleep);
	/* The thread does not run before this wake-up, so nobody else writes its flags. */
	if (sleep.reason.cause == WATTR_ASLEEP_FOR_IO) {
		WRITE_ONCE(thread->flags, thread->flags | WATTR_IO_SLEEP);
		return;
	}
	/* Readers have booked the start of the sleep, but could not know its waker. */
	if (depends_on_waker(&sleep))
		from = max(thread->left_at, thread->lock_blamed_until);
	else
		tell_call_of_start(&sleep, from);
	if (now <= from || !wattr_has_point(from, now))
		return;
	sleep.victim = slot_of_sleeper(thread, task);
	sleep.ns = wattr_clock_span_ns(from, now);
	sleep.weight_ns = wattr_clock_ns(wattr_point_stamps, wattr_clock_scale);
	end_wake_up(&sleep);
}

/* The same for any other task.  sampled_ns is 0 unless this sleep stands for a sampling period. */
void wattr_sleep_end_untagged(struct task_struct *task, struct wattr_slot *slot, u64 sleep_ns,
			      u64 sampled_ns)
{
	struct sleep sleep = { task, NULL, slot, .ns = sleep_ns, .weight_ns = sampled_ns };

	begin_wake_up(&sleep);
	if (sleep.reason.cause == WATTR_ASLEEP_FOR_IO)
		wattr_table_count(wattr_cpu_table(), slot, WATTR_IO_WAIT_NS, sleep_ns);
	else if (sampled_ns)
		end_wake_up(&sleep);
}

/* Blames a thread's present sleep so far on the holder of a lock: see WATTR_IOC_BLAME_HOLDER. */
int wattr_sleep_blame_holder(struct task_struct *task, u32 uid, u64 holder_tag)
{
	struct wattr_thread *thread = wattr_thread_find(task);
	struct sleep sleep = { task, thread };
	struct wattr_key holder;
	u64 from, now;

	if (!thread)
		return -ESRCH;
	holder = wattr_thread_peek_key(thread, task);
	if (!holder.tag || holder.uid != uid)
		return -ESRCH;
	holder = (struct wattr_key){ .tag = holder_tag, .kind = holder.kind, .who = holder.who };

	raw_spin_lock_irq(&task->pi_lock);
	/* Pairs with the release in wattr_note_leaving(). */
	if (is_asleep(task) && smp_load_acquire(&thread->offcpu_charged_until) && thread->slept &&
	    !(thread->flags & WATTR_SLEEP_IS_EXPLAINED)) {
		from = max(thread->left_at + 1, thread->lock_blamed_until);
		now = holder_tag ? max(from, wattr_clock_now()) : from;
		thread->lock_blamed_until = now;
		sleep.victim = slot_of_sleeper(thread, task);
		book(&sleep, WATTR_WOKEN_BY_HOLDER, &holder, wattr_clock_span_ns(from, now));
	}
	raw_spin_unlock_irq(&task->pi_lock);
	return 0;
}
