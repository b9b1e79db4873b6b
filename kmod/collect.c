// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/workqueue.h>

#include "budget.h"
#include "collect.h"
#include "memory.h"
#include "meter.h"
#include "status.h"
#include "thread.h"
#include "tree.h"

struct wattr_totals wattr_totals;

/* Taken before the hotplug lock, the memory lock and the tree lock. */
static DEFINE_RT_MUTEX(collect_lock);
static u64 started_ns;

static void fold_slot(const struct wattr_slot *slot)
{
	struct wattr_row *row;
	u64 any = 0;
	int i;

	for (i = 0; i < WATTR_SLOT_COUNTERS; i++)
		any |= slot->count[i];
	if (!any)
		return;

	row = wattr_tree_get(slot->key.who.uid, slot->key.tag);
	wattr_tree_charge(row, slot->count, WATTR_SLOT_COUNTERS);
	if (slot->key.who.meter)
		wattr_meter_add(slot);
	if (wattr_status->budgets)
		wattr_budgets_debit(row, slot);
}

static void fold(struct wattr_table *table)
{
	u32 index;

	wattr_tree_assert_locked();
	for (index = WATTR_SLOT_FIRST; index < table->used; index++)
		fold_slot(&table->slots[index]);
	wattr_totals.overflow_ns += table->slots[WATTR_SLOT_OVERFLOW].count[WATTR_CPU_NS];
	wattr_totals.held_ns += table->held_ns;
	wattr_table_empty(table);
}

static void flip(struct wattr_cpu *state)
{
	struct wattr_table *spare = state->spare;

	state->spare = state->table;
	WRITE_ONCE(state->table, spare);
}

static void flip_here(void *unused)
{
	wattr_thread_settle_current();
	flip(this_cpu_ptr(&wattr_cpu));
}

static bool has_news(struct wattr_cpu *state)
{
	if (READ_ONCE(state->running))
		return true;
	/* Pairs with the barrier in the switch probe. */
	smp_rmb();
	return READ_ONCE(state->table->used) > WATTR_SLOT_FIRST || READ_ONCE(state->table->held_ns);
}

static void collect_cpu(int cpu)
{
	struct wattr_cpu *state = per_cpu_ptr(&wattr_cpu, cpu);

	wattr_tree_lock();
	if (has_news(state)) {
		if (!cpu_online(cpu))
			flip(state);
		else if (!smp_call_function_single(cpu, flip_here, NULL, 1))
			atomic64_inc(&wattr_stats.interrupts);
		fold(state->spare);
	}
	wattr_tree_unlock();
}

static void collect_all(void)
{
	struct wattr_machine machine;
	int cpu;

	cpus_read_lock();
	wattr_machine_read(&machine);
	for_each_possible_cpu(cpu)
		collect_cpu(cpu);
	cpus_read_unlock();

	if (wattr_tree_crowded())
		wattr_memory_claim(WATTR_UID_ANY);
	wattr_tree_lock();
	wattr_totals.machine = machine;
	wattr_tree_trim(NULL);
	wattr_tree_unlock();
}

/*
 * Brings the tree up to the moment of the call, slices that still run included.
 * Waits for gap_ns to pass since the last collection, and shares the next.
 */
void wattr_collect(u64 gap_ns)
{
	u64 asked_ns = ktime_get_ns();
	s64 wait_ns;

	do {
		u64 now_ns;

		rt_mutex_lock(&collect_lock);
		now_ns = ktime_get_ns();
		wait_ns = started_ns > asked_ns ? 0 : started_ns + gap_ns - now_ns;
		if (started_ns <= asked_ns && wait_ns <= 0) {
			started_ns = now_ns;
			collect_all();
		}
		rt_mutex_unlock(&collect_lock);
		if (wait_ns > 0)
			usleep_range(wait_ns / NSEC_PER_USEC + 1, wait_ns / NSEC_PER_USEC + 100);
	} while (wait_ns > 0);
}

/* Collects the caller's own CPU, and the others only if rows must then be evicted. */
void wattr_collect_here(void)
{
	struct wattr_table *table;

	wattr_tree_lock();
	local_irq_disable();
	flip_here(NULL);
	table = __this_cpu_read(wattr_cpu.spare);
	local_irq_enable();
	fold(table);
	wattr_tree_unlock();

	if (wattr_tree_crowded())
		wattr_collect(WATTR_FLOOD_GAP_NS);
}

static void collect_crowded(struct work_struct *work)
{
	bool crowded = false;
	int cpu;

	/* The tagging thread has usually been faster. */
	for_each_possible_cpu(cpu)
		crowded |= wattr_table_crowded(READ_ONCE(per_cpu(wattr_cpu, cpu).table));
	if (crowded)
		wattr_collect(WATTR_FLOOD_GAP_NS);
}

static DECLARE_WORK(collect_work, collect_crowded);

static void kick_worker(struct irq_work *work)
{
	queue_work(system_unbound_wq, &collect_work);
}

static DEFINE_IRQ_WORK(kick, kick_worker);

/* Safe under the run queue's lock. */
void wattr_collect_soon(void)
{
	irq_work_queue(&kick);
}

void wattr_collect_exit(void)
{
	irq_work_sync(&kick);
	cancel_work_sync(&collect_work);
}
