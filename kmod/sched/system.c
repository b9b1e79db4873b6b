// SPDX-License-Identifier: GPL-2.0-only
/*
 * Telling system time from user time, in the two ways that the kernel does for getrusage().  On
 * most CPUs the tick samples the mode.  A nohz_full CPU times each stay in the kernel instead.
 * Both use events that happen anyway, so no CPU is woken or interrupted.
 */
#include <linux/preempt.h>

#include "sched.h"

/* The current task's times when a timer's function began. */
static DEFINE_PER_CPU(u64, utime_before);
static DEFINE_PER_CPU(u64, stime_before);

static struct wattr_modes *modes_of_key(struct wattr_table *table, struct wattr_key key)
{
	if (wattr_key_is_empty(&key))
		return wattr_slot_modes(&table->slots[WATTR_SLOT_NOBODY]);
	/* Budgets and meters do not need these, so all threads of a tag can share one slot. */
	if (wattr_key_is_tagged(&key)) {
		key.how = 0;
		key.kind = WATTR_KEY_TAGGED;
	}
	key.kind += WATTR_GROUP_RARE;
	return wattr_slot_modes(wattr_table_slot(table, &key));
}

/* Gives what was counted during a defer to the slot that gets the defer's CPU time. */
void wattr_system_release(struct wattr_thread *thread, struct wattr_table *table,
			  const struct wattr_slot *slot)
{
	struct wattr_modes *modes = modes_of_key(table, slot->key);

	modes->ticks += thread->held_modes.ticks;
	modes->timed_ns += thread->held_modes.timed_ns;
	thread->held_modes = (struct wattr_modes){};
	thread->flags &= ~WATTR_HOLDS_SYSTEM;
	if (thread->sampled_defer)
		wattr_sample_end_defer(thread, &slot->key);
}

/* Has the end of the current thread's defer release it.  NULL if that defer can hold no more. */
struct wattr_thread *wattr_system_hold(void)
{
	struct wattr_thread *thread = __this_cpu_read(wattr_cpu.running);

	if (!thread || !wattr_thread_is_current(thread))
		return NULL;
	/* Otherwise an earlier defer in the journal would release it. */
	wattr_settle(thread, wattr_clock_now());
	if (!(thread->flags & WATTR_DEFERRING) || thread->held_cpu_ns >= WATTR_MAX_HELD_NS)
		return NULL;
	thread->flags |= WATTR_HOLDS_SYSTEM;
	return thread;
}

static noinline struct wattr_modes *modes_of_current(void)
{
	struct wattr_thread *thread;
	struct wattr_key key;
	bool is_deferring;

	if (!wattr_peek_current_key(&key, &is_deferring))
		key = (struct wattr_key){};
	thread = is_deferring ? wattr_system_hold() : NULL;
	return thread ? &thread->held_modes : modes_of_key(wattr_cpu_table(), key);
}

/* The tick has no tracepoint.  But it is the only timer that adds to the current task's times. */
void wattr_probe_timer_entry(void *unused, struct hrtimer *timer, wattr_timer_now now)
{
	if (!hardirq_count())
		return;
	__this_cpu_write(utime_before, current->utime);
	__this_cpu_write(stime_before, current->stime);
}

void wattr_probe_timer_exit(void *unused, struct hrtimer *timer)
{
	if (!hardirq_count())
		return;
	if (current->stime != __this_cpu_read(stime_before))
		modes_of_current()->ticks += WATTR_SYSTEM_TICK;
	else if (current->utime != __this_cpu_read(utime_before))
		modes_of_current()->ticks += WATTR_USER_TICK;
}

#ifdef CONFIG_NO_HZ_FULL

/* With interrupts off, just before the kernel adds the same time to the task's own count. */
static void end_stay_in_kernel(void)
{
	struct wattr_modes *modes;

	if (!tick_nohz_full_cpu(smp_processor_id()) || current->vtime.state != VTIME_SYS)
		return;
	/* The clock is read last, since the look-up is system time too. */
	modes = modes_of_current();
	modes->timed_ns += wattr_clock_span(current->vtime.starttime, sched_clock());
}

void wattr_probe_user_enter(void *unused, int dummy)
{
	end_stay_in_kernel();
}

void wattr_probe_tickless_switch(void *unused, bool preempt, WATTR_SWITCH_ARGUMENTS(prev, next))
{
	end_stay_in_kernel();
}

#endif
