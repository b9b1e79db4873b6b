// SPDX-License-Identifier: GPL-2.0-only
/*
 * A collection has each CPU swap its two tables, and then folds the spare ones into the trees.
 * No reader waits for another: each does whatever is left of the work that it needs.
 */
#include <linux/delay.h>
#include <linux/smp.h>

#include "collect.h"

static void charge_sleep(const struct wattr_key *key, u32 flags, enum wattr_cause cause,
			 u64 sleep_ns, struct wattr_slot *slot)
{
	struct wattr_slot rare = { *key };

	rare.key.kind += WATTR_GROUP_RARE;
	static_assert((int)WATTR_THROTTLED_NS_GROUP == (int)WATTR_GROUP_RARE &&
		      (int)WATTR_IO_WAIT_NS_GROUP == (int)WATTR_GROUP_RARE);
	if (flags & WATTR_THROTTLED) {
		rare.columns[WATTR_THROTTLED_NS_COLUMN] = sleep_ns;
	} else {
		wattr_slot_counter(slot, WATTR_BLOCKED_NS) = sleep_ns;
		if (flags & WATTR_IO_SLEEP || cause == WATTR_ASLEEP_FOR_IO)
			rare.columns[WATTR_IO_WAIT_NS_COLUMN] = sleep_ns;
		else if (cause != WATTR_WOKEN_UNKNOWN && wattr_counts_causes())
			wattr_fold_cause(key, cause, NULL, sleep_ns);
	}
	wattr_fold_slot(&rare);
}

/*
 * A thread's own CPU charges its sleep and wait only when it next runs.  So that a reader sees
 * them while they last, this charges them up to now.  It advances thread->offcpu_charged_until,
 * and the thread's CPU later charges only the rest.
 */
static void charge_offcpu_time(struct wattr_thread *thread, struct task_struct *task, void *unused)
{
	/* Pairs with the release in wattr_note_leaving(). */
	u64 from = smp_load_acquire(&thread->offcpu_charged_until), until = wattr_clock_now();
	struct wattr_slot slot = { wattr_thread_peek_work(thread, task) };
	u64 woken_at = READ_ONCE(thread->woken_at), ready_at = from;
	u32 flags = READ_ONCE(thread->flags);

	/* After a reset of the counter, as in a suspend, the sleep goes on from the new count. */
	if (from > until)
		cmpxchg(&thread->offcpu_charged_until, from, until);
	if (!from || until <= from || wattr_key_is_empty(&slot.key))
		return;
	if (READ_ONCE(thread->slept)) {
		if (woken_at > READ_ONCE(thread->left_at))
			ready_at = clamp(woken_at, from, until);
		else if (!task_is_running(task))
			ready_at = until;
		else
			return; /* woken, but no probe has said when */
	}
	/* In a defer, the wait belongs to a tag that is yet to come. */
	if (flags & WATTR_DEFERRING)
		until = ready_at;
	/* If this holds, the thread has not run since it was looked at. */
	if (until == from || cmpxchg(&thread->offcpu_charged_until, from, until) != from)
		return;

	if (ready_at > from)
		charge_sleep(&slot.key, flags, wattr_sleep_cause_so_far(task, thread),
			     wattr_clock_span_ns(from, ready_at), &slot);
	wattr_slot_counter(&slot, WATTR_RUNQUEUE_NS) = wattr_clock_span_ns(ready_at, until);
	wattr_fold_slot(&slot);
}

/* Under the core lock.  Collections of all scopes are numbered together. */
static u64 last_number;
static struct {
	u64 started_ns;
	u64 number;
	u64 finished_number;
} rounds[WATTR_NR_SCOPES];

struct collection {
	enum wattr_scope scope;
	u64 number; /* 0 if it is of one CPU, and nobody waits for it */
	const struct cpumask *cpus;
	bool is_incomplete; /* some CPU's spare was not empty, so it must be asked again */
};

/* Each CPU has a work item that collects it, so no one thread has to fold for the whole host. */
struct collector {
	struct work_struct work;
	int cpu;
	unsigned long flipped_at; /* jiffies */
};

static DEFINE_PER_CPU(struct collector, collectors);

static bool take_spare(struct wattr_cpu *state)
{
	return atomic_cmpxchg(&state->spare_state, WATTR_SPARE_EMPTY, WATTR_SPARE_FLIPPING) ==
	       WATTR_SPARE_EMPTY;
}

/* Call this after take_spare(), with preemption off.  It serves all collections up to a number. */
static void flip_tables(struct wattr_cpu *state, u64 number, enum wattr_spare_state then)
{
	struct wattr_table *empty = state->spare;

	WRITE_ONCE(state->spare, state->table);
	/* A collector that finds the new table must also find the spare taken. */
	smp_store_release(&state->table, empty);
	WRITE_ONCE(state->flipped_in, number);
	if (then == WATTR_SPARE_COOLING)
		WRITE_ONCE(state->cooling_cookie, get_state_synchronize_rcu());
	/* Whoever sees this flip also finds a cookie that is at least as new. */
	smp_store_release(&state->flips, state->flips + 1);
	atomic_set_release(&state->spare_state, then);
}

/* With interrupts off.  False if the spare is not empty. */
static bool flip_this_cpu(void)
{
	struct wattr_cpu *state = this_cpu_ptr(&wattr_cpu);
	u64 number = READ_ONCE(last_number);

	if (!take_spare(state)) {
		/*
		 * This runs on the CPU itself with interrupts off, so no probe is using the
		 * spare.
		 */
		atomic_cmpxchg(&state->spare_state, WATTR_SPARE_COOLING, WATTR_SPARE_FULL);
		return false;
	}
	wattr_thread_settle_current();
	flip_tables(state, number, WATTR_SPARE_FULL);
	__this_cpu_write(collectors.flipped_at, jiffies);
	return true;
}

static void flip_by_interrupt(void *collection)
{
	if (!flip_this_cpu())
		WRITE_ONCE(((struct collection *)collection)->is_incomplete, true);
}

static bool has_tagged_data(struct wattr_cpu *state)
{
	if (READ_ONCE(state->running))
		return true;
	/* Pairs with the barrier in the switch probe. */
	smp_rmb();
	return READ_ONCE(READ_ONCE(state->table)->ran_tagged);
}

static bool has_other_data(struct wattr_cpu *state, enum wattr_scope scope)
{
	const struct wattr_table *table = READ_ONCE(state->table);

	if (scope < WATTR_COLLECT_ALL)
		return wattr_table_needs_folding(table);
	return READ_ONCE(state->untagged.task) || READ_ONCE(table->used) > WATTR_SLOT_FIRST;
}

/* Runs with preemption off.  An isolated CPU with only untagged work is flipped from here. */
static bool needs_interrupt(int cpu, void *context)
{
	struct wattr_cpu *state = per_cpu_ptr(&wattr_cpu, cpu);
	struct collection *collection = context;
	bool is_tagged = has_tagged_data(state);

	if (collection->number && READ_ONCE(state->flipped_in) >= collection->number)
		return false;
	if (!(is_tagged && collection->scope >= WATTR_COLLECT_SPENDING) &&
	    !has_other_data(state, collection->scope))
		return false;
	if (is_tagged || !wattr_cpu_is_isolated(cpu) || cpu == smp_processor_id()) {
		atomic64_inc(&wattr_stats.interrupts);
		return true;
	}
	if (take_spare(state))
		flip_tables(state, collection->number, WATTR_SPARE_COOLING);
	else
		WRITE_ONCE(collection->is_incomplete, true);
	return false;
}

/* Returns when what a CPU's spare holds now has been folded. */
static void drain_spare(int cpu, bool may_skip_untagged)
{
	struct wattr_cpu *state = per_cpu_ptr(&wattr_cpu, cpu);
	unsigned int flip;
	int spare_state;

	/* The swap runs with preemption off, and takes some microseconds. */
	while ((spare_state = atomic_read_acquire(&state->spare_state)) == WATTR_SPARE_FLIPPING)
		cpu_relax();
	if (spare_state == WATTR_SPARE_EMPTY)
		return;
	/* Pairs with the release in flip_tables(). */
	flip = smp_load_acquire(&state->flips);
	if (spare_state == WATTR_SPARE_COOLING) {
		if (may_skip_untagged && !READ_ONCE(READ_ONCE(state->spare)->ran_tagged))
			return;
		cond_synchronize_rcu(READ_ONCE(state->cooling_cookie));
	}
	wattr_fold_spare(cpu, flip, spare_state == WATTR_SPARE_COOLING);
}

/*
 * A task can keep an isolated CPU for hours, and must not be interrupted.  So its slice so far
 * is charged by the stamps, and is refunded when the CPU's own table brings it.
 */
static void charge_isolated_slice(struct wattr_cpu *state)
{
	struct wattr_remote_slice *remote = &state->remote;
	struct task_struct *task = READ_ONCE(state->untagged.task);
	u64 since, now = wattr_clock_now();
	struct wattr_slot slot = {};

	/* Pairs with the barrier in wattr_untagged_switch_in(). */
	smp_rmb();
	since = READ_ONCE(state->untagged.since);
	if (!task)
		return;
	if (since != remote->since) {
		remote->key = wattr_task_key(task, READ_ONCE(state->untagged.cgroup));
		/* The task may be in the middle of a renaming. */
		remote->key.kind = 0;
		remote->until = since;
		/* Pairs with the acquire in slot_of_slice(). */
		smp_store_release(&remote->since, since);
	}

	slot.key = remote->key;
	wattr_slot_counter(&slot, WATTR_CPU_NS) = wattr_clock_span_ns(remote->until, now);
	remote->until = now;
	wattr_refund(state, &slot.key, wattr_slot_counter(&slot, WATTR_CPU_NS));
	wattr_fold_slot(&slot);
}

static void charge_isolated_slices(void)
{
	int cpu;

	for_each_online_cpu(cpu) {
		if (!wattr_cpu_is_isolated(cpu))
			continue;
		wattr_lock();
		if (cpu != smp_processor_id() && wattr_counts_untagged())
			charge_isolated_slice(per_cpu_ptr(&wattr_cpu, cpu));
		wattr_unlock();
	}
}

static void collect_tables(struct collection *collection)
{
	bool may_skip_untagged = collection->number && collection->scope != WATTR_COLLECT_ALL;
	int cpu;

	do {
		collection->is_incomplete = false;
		on_each_cpu_cond_mask(needs_interrupt, flip_by_interrupt, collection, true,
				      collection->cpus);
		/* Pairs with the release in flip_tables(). */
		smp_rmb();
		for_each_cpu(cpu, collection->cpus)
			drain_spare(cpu, may_skip_untagged && !collection->is_incomplete);
		cond_resched();
	} while (collection->is_incomplete);
}

/* Joins or starts a collection that began after the call.  False if that one has finished. */
static bool join_collection(struct collection *collection, u64 gap_ns)
{
	typeof(rounds[0]) *round = &rounds[collection->scope];
	u64 asked_ns = ktime_get_ns();
	bool is_finished;

	wattr_lock();
	while (round->started_ns <= asked_ns) {
		u64 now_ns = ktime_get_ns();
		s64 wait_ns = round->started_ns + gap_ns - now_ns;

		if (wait_ns <= 0) {
			round->started_ns = now_ns;
			round->number = last_number + 1;
			WRITE_ONCE(last_number, round->number);
			break;
		}
		wattr_unlock();
		usleep_range(wait_ns / NSEC_PER_USEC + 1, wait_ns / NSEC_PER_USEC + 100);
		wattr_lock();
	}
	collection->number = round->number;
	is_finished = round->finished_number >= round->number;
	wattr_unlock();
	return !is_finished;
}

/*
 * Brings the trees up to the moment of the call, slices that still run included.
 * Waits for gap_ns to pass since the last such collection, and shares the next.
 */
void wattr_collect(enum wattr_scope scope, u64 gap_ns)
{
	struct collection collection = { .scope = scope, .cpus = cpu_possible_mask };
	struct wattr_machine machine = {};

	if (!join_collection(&collection, gap_ns))
		return;
	if (scope >= WATTR_COLLECT_TAGS) {
		/*
		 * This comes first, so that a thread which wakes meanwhile is settled by its
		 * CPU.
		 */
		wattr_threads_visit(charge_offcpu_time, NULL);
		wattr_lock();
		wattr_machine_read(&machine);
		wattr_unlock();
	}
	collect_tables(&collection);
	if (scope == WATTR_COLLECT_ALL) {
		wattr_untagged_note_dump();
		charge_isolated_slices();
	}

	wattr_lock();
	if (machine.elapsed_ns > wattr_totals.machine.elapsed_ns)
		wattr_totals.machine = machine;
	rounds[scope].finished_number = max(rounds[scope].finished_number, collection.number);
	wattr_unlock();
}

/* Budgets need what tracked threads have spent.  Without any, only full tables are urgent. */
static enum wattr_scope background_scope(void)
{
	return READ_ONCE(wattr_status->budgets) ? WATTR_COLLECT_SPENDING : WATTR_COLLECT_CROWDED;
}

static void collect_cpu(struct work_struct *work)
{
	int cpu = container_of(work, struct collector, work)->cpu;
	struct collection collection = { .scope = background_scope(), .cpus = cpumask_of(cpu) };

	collect_tables(&collection);
}

static bool was_flipped_within(int cpu, unsigned int ms)
{
	return time_before(jiffies,
			   READ_ONCE(per_cpu(collectors, cpu).flipped_at) + msecs_to_jiffies(ms));
}

/*
 * Has each CPU that needs it collected by a worker on its own node, and does not wait.  While all
 * budgets have slack, it leaves a CPU to its threads for as long as their leases last.
 */
void wattr_collect_soon(void)
{
	unsigned int fresh_ms = WATTR_BUDGET_TICK_MS / 2;
	enum wattr_scope scope = background_scope();
	int cpu;

	if (READ_ONCE(wattr_status->all_have_slack))
		fresh_ms += WATTR_MAX_LEASE_MS;
	for_each_online_cpu(cpu) {
		struct wattr_cpu *state = per_cpu_ptr(&wattr_cpu, cpu);
		bool has_spent = scope == WATTR_COLLECT_SPENDING &&
				 !was_flipped_within(cpu, fresh_ms) && has_tagged_data(state);

		/* A thread that began to fold the spare may have been descheduled since. */
		if (has_spent || has_other_data(state, scope) ||
		    atomic_read(&state->spare_state) == WATTR_SPARE_FULL)
			queue_work_node(cpu_to_node(cpu), wattr_workqueue,
					&per_cpu(collectors, cpu).work);
	}
}

/* Collects the caller's own CPU. */
void wattr_collect_here(void)
{
	unsigned int flip;
	bool has_flipped;
	int cpu;

	do {
		local_irq_disable();
		cpu = smp_processor_id();
		has_flipped = flip_this_cpu();
		flip = READ_ONCE(per_cpu(wattr_cpu, cpu).flips);
		local_irq_enable();
		/* If a flip from afar is under way, the next try ends it without a grace period. */
		wattr_fold_spare(cpu, flip, false);
	} while (!has_flipped);
}

/* For a thread at a safe point.  This needs no interrupt, and no worker that it could starve. */
void wattr_collect_here_if_due(void)
{
	if (!was_flipped_within(raw_smp_processor_id(), WATTR_BUDGET_TICK_MS))
		wattr_collect_here();
}

int wattr_collect_dead_cpu(unsigned int cpu)
{
	struct wattr_cpu *state = per_cpu_ptr(&wattr_cpu, cpu);
	bool has_flipped;

	do {
		preempt_disable();
		has_flipped = take_spare(state);
		if (has_flipped)
			flip_tables(state, 0, WATTR_SPARE_FULL);
		preempt_enable();
		drain_spare(cpu, false);
	} while (!has_flipped);
	return 0;
}

int wattr_collect_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct collector *collector = per_cpu_ptr(&collectors, cpu);

		INIT_WORK(&collector->work, collect_cpu);
		collector->cpu = cpu;
		collector->flipped_at = jiffies;
	}
	return 0;
}

void wattr_collect_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		cancel_work_sync(&per_cpu(collectors, cpu).work);
}
