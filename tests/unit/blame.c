// SPDX-License-Identifier: GPL-2.0-only
/* Dividing a wait among those who ran meanwhile.  A stamp is a nanosecond. */
#include "kernel.h"
#include "unit.h"

#include "../../kmod/sched/blame.c"

#define US 1000ULL
#define MS 1000000ULL
#define TAGS 4

static struct sched_entity group;
static struct task_struct task = { .se.parent = &group, .real_cred = &root_cred };
struct task_struct *current = &task;
bool tickless, wattr_clock_counts, wattr_untagged_key = true;
u64 wattr_clock_scale = 1ULL << 32, wattr_clock_rate = 1 << WATTR_RATE_SHIFT;
u64 wattr_point_stamps = 1 << 17;
unsigned int wattr_point_shift = 17;

static struct wattr_table the_table;
static struct wattr_runs the_runs;
struct wattr_cpu wattr_cpu = { .runs = &the_runs };
static double by_tag[TAGS + 1], by_cause[WATTR_WAIT_UNKNOWN + 1];
static u64 now = MS;

struct wattr_slot *wattr_table_probe(struct wattr_table *table, u64 tag, u64 how, u64 who,
				     u32 bucket)
{
	return NULL;
}

void wattr_table_sample(struct wattr_table *table, const struct wattr_slot *victim,
			enum wattr_cause cause, const struct wattr_key *culprit, u64 ns)
{
	by_tag[culprit->tag] += (double)ns;
	by_cause[cause] += (double)ns;
}

u64 wattr_clock_without_counter(void)
{
	return now;
}

static void run_for(u64 tag, u64 ns)
{
	struct wattr_key key = wattr_key_of_tag(0, tag);

	wattr_blame_note_run(&key, now, now + ns);
	now += ns;
}

/* Waits are of 30 microseconds to 30 milliseconds, and tag 4 is the victim's own. */
UNIT_LOOP_TEST(culprits_get_the_shares_for_which_they_ran, 0, 3)
{
	u64 slices = (u64[]){ 1, 10, 1000 }[_i], ran_ns[TAGS + 1] = {}, waited_ns = 0;
	uint64_t state = 1;

	while (waited_ns < 20000 * MS) {
		u64 from = now;

		for (u64 i = 0; i < slices; i++) {
			u64 tag = unit_random(&state) % 3 + 1,
			    ns = unit_random(&state) % (tag * 30 * US);

			run_for(tag, ns);
			ran_ns[tag] += ns;
		}
		waited_ns += now - from;
		wattr_blame_wait(&the_table, NULL, now, now - from, true);
		run_for(4, 20 * US);
	}
	for (int tag = 1; tag <= TAGS; tag++)
		ck_assert_double_eq_tol(by_tag[tag], (double)ran_ns[tag],
					0.025 * (double)waited_ns);
}

UNIT_TEST(a_gap_is_an_idle_cpu_and_what_the_ring_has_lost_is_unknown)
{
	run_for(1, MS);
	now += 10 * MS;
	wattr_blame_wait(&the_table, NULL, now, 10 * MS, true);
	ck_assert_double_eq_tol(by_cause[WATTR_WAIT_FOR_IDLE_CPU], 10 * MS, 0.2 * MS);

	for (int i = 0; i < 2 * WATTR_RUNS; i++)
		run_for(1 + i % 2, MS);
	wattr_blame_wait(&the_table, NULL, now, 2 * WATTR_RUNS * MS, true);
	ck_assert_double_eq_tol(by_cause[WATTR_WAIT_UNKNOWN] / MS, WATTR_RUNS, 10);
}

UNIT_TEST(throttled_time_is_no_neighbours_fault)
{
	wattr_blame_wait(&the_table, NULL, now, 0, true);
	run_for(1, 93 * MS);
	group.avg.last_update_time = 93 * MS;
	task.se.avg.last_update_time = 3 * MS;
	wattr_blame_wait(&the_table, NULL, now, 93 * MS, true);
	ck_assert_double_eq(by_cause[WATTR_WAIT_CPU_MAX], 90 * MS);
	ck_assert_double_eq_tol(by_tag[1], 3 * MS, 0.2 * MS);
}

/* The neighbour keeps the CPU busy at 53 % of its highest frequency, and so slows that clock. */
UNIT_TEST(nor_is_it_on_a_cpu_below_its_turbo_frequency)
{
	wattr_blame_wait(&the_table, NULL, now, 0, true);
	run_for(1, 92 * MS);
	group.avg.last_update_time = 92 * MS * 53 / 100;
	task.se.avg.last_update_time = 2 * MS * 53 / 100;
	wattr_blame_wait(&the_table, NULL, now, 92 * MS, true);
	ck_assert_double_eq_tol(by_cause[WATTR_WAIT_CPU_MAX], 90 * MS, 0.01 * MS);
	ck_assert_double_eq_tol(by_tag[1], 2 * MS, 0.2 * MS);
}
