// SPDX-License-Identifier: GPL-2.0-only
/* Journal replay, against a scheduler clock that the test moves.  A stamp is a nanosecond. */
#include "kernel.h"
#include "unit.h"

#include "../../kmod/sched/replay.c"
#include "../../kmod/sched/settle.c"

#define US 1000ULL
#define MS 1000000ULL
#define TAGS 8

static struct task_struct task = { .real_cred = &root_cred };
struct task_struct *current = &task;
bool tickless;
bool wattr_clock_counts = true, wattr_untagged_key, wattr_causes_key = true;
u64 wattr_clock_scale = 1ULL << 32, wattr_clock_rate = 1 << WATTR_RATE_SHIFT;
u64 wattr_point_stamps = 1 << 17, wattr_short_stamps = 1 << 30, wattr_cgroup_moves;

static struct wattr_table the_table = { .epoch = 1,
					.used = WATTR_TABLE_ROOMY,
					.seed = 0x9e3779b97f4a7c15 };
struct wattr_cpu wattr_cpu = { .table = &the_table };
static struct wattr_journal journal;
static struct wattr_thread self = { .journal = &journal, .own.kind = WATTR_KEY_TAGGED };

/* Tag n is always in slot n + 1.  Some tags are found at once, some second, and some never. */
struct wattr_slot *wattr_table_probe(struct wattr_table *table, u64 tag, u64 how, u64 who,
				     u32 bucket)
{
	table->slots[tag + 1].key = (struct wattr_key){ .tag = tag, .how = how, .who = who };
	if (tag % 4 == 3)
		table->buckets[bucket].older = (tag + 1) * WATTR_SLOT_WORDS;
	else if (tag % 4)
		table->buckets[bucket].newer = (tag + 1) * WATTR_SLOT_WORDS;
	return &table->slots[tag + 1];
}

struct wattr_slot *wattr_untagged_slot(struct wattr_table *table, u32 cgroup)
{
	return &table->slots[WATTR_SLOT_NOBODY];
}

void wattr_system_release(struct wattr_thread *thread, struct wattr_table *table,
			  const struct wattr_slot *slot)
{
	ck_abort_msg("no tick was held");
}

void wattr_timed_switch_in(struct wattr_thread *thread, const struct task_struct *switched)
{
	ck_abort_msg("the thread has no page");
}

void wattr_table_time_call(struct wattr_table *table, const struct wattr_slot *slot, u64 ns)
{
	ck_assert_uint_gt(ns, 1);
}

static u64 faults[TAGS + 1], noted_ns[TAGS + 1], blamed_wait_ns[TAGS + 1];

void wattr_table_add(struct wattr_table *table, const struct wattr_slot *slot, unsigned int group,
		     unsigned int column, u64 amount)
{
	if (group == WATTR_MINOR_FAULTS_GROUP && column == WATTR_MINOR_FAULTS_COLUMN)
		faults[slot->key.tag] += amount;
}

void wattr_blame_note_run(const struct wattr_key *key, u64 from, u64 until)
{
	noted_ns[key->tag] +=
		(until / wattr_point_stamps - from / wattr_point_stamps) * wattr_point_stamps;
}

void wattr_blame_wait(struct wattr_table *table, const struct wattr_slot *victim, u64 until,
		      u64 wait_ns, bool is_switch)
{
	blamed_wait_ns[victim->key.tag] += wait_ns;
}

void wattr_blame_end_slice(struct wattr_table *table)
{
}

static u64 client_ns[TAGS + 1];

void wattr_table_sample(struct wattr_table *table, const struct wattr_slot *victim,
			enum wattr_cause cause, const struct wattr_key *culprit, u64 ns)
{
	if (cause == WATTR_WOKEN_BY_CLIENT)
		client_ns[victim->key.tag] += ns;
}

#define count(tag, counter) the_table.slots[(tag) ? (tag) + 1 : 0].columns[counter##_COLUMN]
#define assert_cpu(tag, ns) ck_assert_uint_le(count(tag, WATTR_CPU_NS) + 4 - (ns), 8)

static void append(u64 stamp, u64 value)
{
	journal.entries[journal.head++ % WATTR_JOURNAL_ENTRIES] =
		(struct wattr_entry){ stamp, value };
}

static void leave(u64 now, u64 runtime_ns)
{
	task.se.sum_exec_runtime = runtime_ns;
	if (!wattr_thread_is_quiet(&self) || !wattr_switch_out_quickly(&self, &task, now, false))
		wattr_settle_last(&self, now, false);
}

UNIT_LOOP_TEST(what_the_stamps_missed_goes_to_the_first_tag, 0, 2)
{
	self.own.tag = 1;
	wattr_switch_in(&self, &task, 100 * MS);
	append(101 * MS, 2);
	/* Settled in between or not. */
	if (_i)
		wattr_settle(&self, 102 * MS);
	leave(103 * MS, 4 * MS);
	assert_cpu(1, 2 * MS);
	assert_cpu(2, 2 * MS);
}

UNIT_LOOP_TEST(what_the_stamps_missed_goes_to_the_tag_that_ended_the_first_defer, 0, 2)
{
	wattr_settle_entry(&self, WATTR_ENTRY_DEFER, 1);
	wattr_switch_in(&self, &task, 100 * MS);
	wattr_settle(&self, 101 * MS);
	append(102 * MS, 2);
	append(103 * MS, 3);
	if (_i)
		wattr_settle(&self, 103 * MS);
	leave(104 * MS, 5 * MS);
	assert_cpu(1, 0);
	assert_cpu(2, 4 * MS);
	assert_cpu(3, MS);
}

UNIT_TEST(stolen_time_comes_off_every_tag_alike)
{
	self.own.tag = 1;
	wattr_switch_in(&self, &task, 0);
	append(2 * MS, 2);
	leave(8 * MS, 4 * MS);
	assert_cpu(1, MS);
	assert_cpu(2, 3 * MS);
}

UNIT_TEST(time_in_interrupts_stays_out_of_an_estimate)
{
	self.own.tag = 1;
	kernel_cpustat.cpustat[CPUTIME_IRQ] = 50 * MS;
	wattr_switch_in(&self, &task, 100 * MS);
	kernel_cpustat.cpustat[CPUTIME_IRQ] += MS / 4;
	kernel_cpustat.cpustat[CPUTIME_SOFTIRQ] += 3 * MS / 4;
	wattr_settle(&self, 103 * MS);
	assert_cpu(1, 2 * MS);
}

UNIT_TEST(an_overestimate_is_repaid_and_no_counter_falls)
{
	self.own.tag = 1;
	wattr_switch_in(&self, &task, 0);
	wattr_settle(&self, 3 * MS);
	leave(3 * MS, MS);
	assert_cpu(1, 3 * MS);
	wattr_switch_in(&self, &task, 10 * MS);
	leave(15 * MS, 6 * MS);
	assert_cpu(1, 6 * MS);
}

UNIT_TEST(a_tickless_cpu_loses_nothing_to_its_stale_clock)
{
	tickless = true;
	self.own.tag = 1;
	wattr_switch_in(&self, &task, 0);
	wattr_settle(&self, 300 * MS);
	assert_cpu(1, 300 * MS);
	task.se.sum_exec_runtime = 310 * MS;
	wattr_settle(&self, 850 * MS);
	assert_cpu(1, 850 * MS);
}

UNIT_TEST(steady_steal_does_not_pile_up_in_a_long_slice)
{
	self.own.tag = 1;
	wattr_switch_in(&self, &task, 0);
	for (u64 second = 1; second <= 100; second++) {
		task.se.sum_exec_runtime = second * 900 * MS;
		wattr_settle(&self, second * 1000 * MS);
	}
	ck_assert_uint_le(count(1, WATTR_CPU_NS) - 90000 * MS, 5 * MS);
}

UNIT_TEST(a_thread_first_seen_in_mid_slice_is_not_charged_for_before)
{
	self.flags = WATTR_UNSYNCED;
	self.own.tag = 1;
	task.se.sum_exec_runtime = 500 * MS;
	wattr_switch_in(&self, &task, 0);
	leave(MS, 504 * MS);
	wattr_switch_in(&self, &task, 10 * MS);
	leave(12 * MS, 506 * MS);
	assert_cpu(1, 3 * MS);
}

static void sleep_under_tag_one(void)
{
	self.own.tag = 1;
	wattr_switch_in(&self, &task, MS);
	task.se.sum_exec_runtime = MS;
	wattr_settle_last(&self, 2 * MS, true);
}

UNIT_TEST(a_sleep_that_the_kernel_calls_a_wait_is_blocked_time)
{
	sleep_under_tag_one();
	self.woken_at = 1000 * MS;
	task.sched_info.run_delay = 900 * MS;
	wattr_switch_in(&self, &task, 1003 * MS);
	leave(1004 * MS, 2 * MS);
	ck_assert_uint_eq(count(1, WATTR_RUNQUEUE_NS), 3 * MS);
	ck_assert_uint_eq(count(1, WATTR_BLOCKED_NS), 998 * MS);
}

/* The wait and the slice contain no sampling point. */
UNIT_TEST(so_is_a_short_one)
{
	wattr_point_stamps = 1 << 20;
	sleep_under_tag_one();
	self.woken_at = 2900 * US;
	task.sched_info.run_delay = 700 * US;
	wattr_switch_in(&self, &task, 2910 * US);
	leave(2920 * US, MS + 10 * US);
	ck_assert_uint_eq(count(1, WATTR_RUNQUEUE_NS), 10 * US);
	ck_assert_uint_eq(count(1, WATTR_BLOCKED_NS), 900 * US);
}

/* It sleeps from 2 to 10 ms in a defer, and waits until 14. */
UNIT_TEST(a_request_gets_the_wait_before_it_and_the_fallback_gets_the_sleep)
{
	wattr_switch_in(&self, &task, MS);
	append(MS + 500 * US + WATTR_ENTRY_DEFER, 1);
	task.se.sum_exec_runtime = MS;
	wattr_settle_last(&self, 2 * MS, true);

	task.sched_info.run_delay = 4 * MS;
	wattr_switch_in(&self, &task, 14 * MS);
	append(14 * MS + 100 * US, 2);
	append(15 * MS + WATTR_ENTRY_DEFER, 1);
	leave(16 * MS, 3 * MS);
	assert_cpu(1, 0);
	assert_cpu(2, 1500 * US);
	ck_assert_uint_eq(count(2, WATTR_SETS), 1);
	ck_assert_uint_eq(count(2, WATTR_RUNQUEUE_NS), 4 * MS);
	ck_assert_uint_eq(blamed_wait_ns[2], 4 * MS);
	ck_assert_uint_eq(count(1, WATTR_BLOCKED_NS), 8 * MS);
	ck_assert_uint_eq(client_ns[1], 8 * MS);
}

/* The sleep ends at 10 ms and the wait at 14.  A reader has booked up to 7 or 12. */
UNIT_LOOP_TEST(what_a_reader_has_booked_is_not_booked_again, 0, 2)
{
	sleep_under_tag_one();
	self.offcpu_charged_until = _i ? 12 * MS : 7 * MS;
	task.sched_info.run_delay = 4 * MS;
	wattr_switch_in(&self, &task, 14 * MS);
	leave(15 * MS, 2 * MS);
	ck_assert_uint_eq(count(1, WATTR_BLOCKED_NS), _i ? 0 : 3 * MS);
	ck_assert_uint_eq(count(1, WATTR_RUNQUEUE_NS), _i ? 2 * MS : 4 * MS);
}

UNIT_TEST(faults_go_to_the_tag_before_the_journal)
{
	self.own.tag = 1;
	wattr_switch_in(&self, &task, 0);
	task.min_flt = 3;
	append(MS, 2);
	wattr_settle(&self, 2 * MS);
	task.min_flt = 8;
	leave(2 * MS + 4, 2 * MS + 4);
	ck_assert_uint_eq(faults[1], 3);
	ck_assert_uint_eq(faults[2], 5);
}

/* Tag 1 works for three quarters of the time, and each slice ends under tag 2. */
UNIT_LOOP_TEST(each_tag_is_noted_as_a_culprit_for_as_long_as_it_ran, 0, 2)
{
	uint64_t state = 1;
	u64 now = 0;

	for (int slice = 0; slice < 2000; slice++) {
		wattr_switch_in(&self, &task, now);
		for (int pairs = _i ? 60 : 1; pairs--;) {
			u64 quarter = (unit_random(&state) % 10000 + 1) * 4;

			append(now, 1);
			append(now + 3 * quarter, 2);
			now += 4 * quarter;
		}
		leave(now, now);
	}
	ck_assert_uint_eq(noted_ns[1] + noted_ns[2], now - now % wattr_point_stamps);
	ck_assert_double_eq_tol((double)noted_ns[1] / (double)now, 0.75, 0.03);
}

UNIT_LOOP_TEST(any_journal_adds_up_to_the_clock, 1, 3)
{
	uint64_t state = _i;
	u64 now = 1000, runtime_ns = 0, before[TAGS + 1] = {};

	for (int slice = 0; slice < 300; slice++) {
		u64 span = unit_random(&state) % (20 * MS) + 1, sum = 0;

		wattr_switch_in(&self, &task, now);
		for (u64 entries = unit_random(&state) % 300; entries--;)
			append(unit_random(&state) % 8 ? now + unit_random(&state) % span :
							 unit_random(&state),
			       unit_random(&state) % (TAGS + 1));
		if (slice % 7 == 0)
			journal.head = unit_random(&state);
		now += span;
		runtime_ns += unit_random(&state) % (2 * span);
		leave(now, runtime_ns);

		for (int tag = 0; tag <= TAGS; tag++) {
			ck_assert_uint_le(count(tag, WATTR_CPU_NS) - before[tag], 50 * MS);
			before[tag] = count(tag, WATTR_CPU_NS);
			sum += before[tag];
		}
		ck_assert_uint_eq(sum + the_table.held_ns, runtime_ns);
		ck_assert_uint_le(the_table.held_ns, WATTR_MAX_HELD_NS);
	}
}

/* The model follows the manual: a defer's time goes to the next tag, or else to its fallback. */
UNIT_LOOP_TEST(long_journals_of_sets_and_defers_agree_with_a_plain_model, 1, 4)
{
	u64 due_ns[TAGS + 1] = {}, sets[TAGS + 1] = {}, now = 0, tag = 0, held_ns = 0;
	bool is_deferring = false;
	uint64_t state = _i;

	for (int slice = 0; slice < 200; slice++) {
		wattr_switch_in(&self, &task, now);
		for (u64 entries = unit_random(&state) % 128; entries--;) {
			u64 next = unit_random(&state) % (TAGS + 1),
			    ns = unit_random(&state) % 5000 * 4;
			bool is_defer = unit_random(&state) % 4 == 0 && slice % 2;

			now += ns;
			append(now + is_defer, next);
			*(is_deferring ? &held_ns : &due_ns[tag]) += ns;
			due_ns[next && !is_defer ? next : tag] += held_ns;
			sets[next] += !is_defer;
			held_ns = 0;
			tag = next;
			is_deferring = is_defer;
		}
		now += 400;
		*(is_deferring ? &held_ns : &due_ns[tag]) += 400;
		leave(now, now);
	}
	for (tag = 1; tag <= TAGS; tag++) {
		ck_assert_double_eq_tol((double)count(tag, WATTR_CPU_NS), (double)due_ns[tag], 500);
		ck_assert_uint_eq(count(tag, WATTR_SETS), sets[tag]);
	}
}

/* A short journal and a long one take different loops. */
UNIT_LOOP_TEST(calls_and_tag_changes_share_a_column_and_stay_apart, 0, 2)
{
	u64 *columns = the_table.slots[2].columns, rounds = _i ? 30 : 1;

	wattr_switch_in(&self, &task, 0);
	for (u64 round = 0; round < rounds; round++) {
		append(WATTR_ENTRY_SET, 1);
		append(WATTR_ENTRY_CALL, 1);
		append(WATTR_ENTRY_CALL, 1);
		append(WATTR_ENTRY_CALL, 2);
	}
	leave(400, 400);
	ck_assert_uint_eq(wattr_column(columns, WATTR_GROUP_SWITCH, WATTR_SETS_COLUMN), rounds);
	ck_assert_uint_eq(wattr_column(columns, WATTR_GROUP_SWITCH, WATTR_CALLS_COLUMN),
			  2 * rounds);
}

UNIT_TEST(a_table_must_be_folded_before_its_count_of_calls_can_wrap)
{
	u64 allowed = 0;

	do {
		wattr_settle_credit(&self);
		allowed += journal.limit;
	} while (journal.limit && allowed <= UINT32_MAX);
	ck_assert_uint_le(allowed, UINT32_MAX);
	ck_assert(wattr_table_crowded(&the_table));
}
