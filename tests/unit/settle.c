// SPDX-License-Identifier: GPL-2.0-only
/* Journal replay, against a scheduler clock that the test moves.  A stamp is a nanosecond. */
#include "kernel.h"
#include "unit.h"

#include "../../kmod/settle.c"

#define MS 1000000ULL
#define TAGS 8

static struct task_struct task;
struct task_struct *current = &task;
bool tickless;
u64 wattr_clock_scale = 1ULL << 32;

static struct wattr_table the_table;
struct wattr_cpu wattr_cpu = { .table = &the_table };
static struct wattr_journal journal;
static struct wattr_thread self = { .journal = &journal };

/* Tag n is always in slot n + 1, and never in a bucket. */
struct wattr_slot *wattr_table_probe(struct wattr_table *table, u64 tag, u64 who, u32 bucket)
{
	table->slots[tag + 1].key.tag = tag;
	return &table->slots[tag + 1];
}

static u64 count(u64 tag, int counter)
{
	return the_table.slots[tag ? tag + 1 : 0].count[counter];
}

#define assert_cpu(tag, ns) ck_assert_uint_le(count(tag, WATTR_CPU_NS) + 4 - (ns), 8)

static void append(u64 stamp, u64 value)
{
	journal.entries[journal.head++ % WATTR_JOURNAL_ENTRIES] =
		(struct wattr_entry){ stamp, value };
}

static void leave(u64 now, u64 runtime_ns)
{
	task.se.sum_exec_runtime = runtime_ns;
	wattr_switch_out(&self, &task, now, false);
}

START_TEST(what_the_stamps_missed_goes_to_the_first_tag)
{
	self.own.tag = 1;
	wattr_switch_in(&self, 100 * MS);
	append(101 * MS, 2);
	/* Settled in between or not. */
	if (_i)
		wattr_settle(&self, 102 * MS);
	leave(103 * MS, 4 * MS);
	assert_cpu(1, 2 * MS);
	assert_cpu(2, 2 * MS);
}
END_TEST

START_TEST(or_to_the_tag_that_ended_the_first_defer)
{
	wattr_settle_entry(&self, WATTR_ENTRY_DEFER, 1);
	wattr_switch_in(&self, 100 * MS);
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
END_TEST

START_TEST(stolen_time_comes_off_every_tag_alike)
{
	self.own.tag = 1;
	wattr_switch_in(&self, 0);
	append(2 * MS, 2);
	leave(8 * MS, 4 * MS);
	assert_cpu(1, MS);
	assert_cpu(2, 3 * MS);
}
END_TEST

START_TEST(an_overestimate_is_repaid_and_no_counter_falls)
{
	self.own.tag = 1;
	wattr_switch_in(&self, 0);
	wattr_settle(&self, 3 * MS);
	leave(3 * MS, MS);
	assert_cpu(1, 3 * MS);
	wattr_switch_in(&self, 10 * MS);
	leave(15 * MS, 6 * MS);
	assert_cpu(1, 6 * MS);
}
END_TEST

START_TEST(a_tickless_cpu_loses_nothing_to_its_stale_clock)
{
	tickless = true;
	self.own.tag = 1;
	wattr_switch_in(&self, 0);
	wattr_settle(&self, 300 * MS);
	assert_cpu(1, 300 * MS);
	task.se.sum_exec_runtime = 310 * MS;
	wattr_settle(&self, 850 * MS);
	assert_cpu(1, 850 * MS);
}
END_TEST

START_TEST(steady_steal_does_not_pile_up_in_a_long_slice)
{
	self.own.tag = 1;
	wattr_switch_in(&self, 0);
	for (u64 second = 1; second <= 100; second++) {
		task.se.sum_exec_runtime = second * 900 * MS;
		wattr_settle(&self, second * 1000 * MS);
	}
	ck_assert_uint_le(count(1, WATTR_CPU_NS) - 90000 * MS, 5 * MS);
}
END_TEST

START_TEST(a_thread_first_seen_in_mid_slice_is_not_charged_for_before)
{
	self.flags = WATTR_UNSYNCED;
	self.own.tag = 1;
	task.se.sum_exec_runtime = 500 * MS;
	wattr_switch_in(&self, 0);
	leave(MS, 504 * MS);
	wattr_switch_in(&self, 10 * MS);
	leave(12 * MS, 506 * MS);
	assert_cpu(1, 3 * MS);
}
END_TEST

START_TEST(any_journal_adds_up_to_the_clock)
{
	uint64_t state = _i;
	u64 now = 1000, runtime_ns = 0, before[TAGS + 1] = {};

	for (int slice = 0; slice < 300; slice++) {
		u64 span = unit_random(&state) % (20 * MS) + 1, sum = 0;

		wattr_switch_in(&self, now);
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
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, what_the_stamps_missed_goes_to_the_first_tag, 0, 2);
	tcase_add_loop_test(tests, or_to_the_tag_that_ended_the_first_defer, 0, 2);
	tcase_add_test(tests, stolen_time_comes_off_every_tag_alike);
	tcase_add_test(tests, an_overestimate_is_repaid_and_no_counter_falls);
	tcase_add_test(tests, a_tickless_cpu_loses_nothing_to_its_stale_clock);
	tcase_add_test(tests, steady_steal_does_not_pile_up_in_a_long_slice);
	tcase_add_test(tests, a_thread_first_seen_in_mid_slice_is_not_charged_for_before);
	tcase_add_loop_test(tests, any_journal_adds_up_to_the_clock, 1, 3);
}
