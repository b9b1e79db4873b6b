// SPDX-License-Identifier: GPL-2.0-only
/* System time from ticks, against work whose true share the test knows. */
#include "kernel.h"
#include "unit.h"

#include "../../kmod/rows/split.c"

#define US 1000ULL
#define MS 1000000ULL
#define BRIEF_TAGS 20000

static struct wattr_row host, owner = { .parent = &host };
static struct wattr_row tenants[] = { { .parent = &owner }, { .parent = &owner } };
static struct wattr_row rows[BRIEF_TAGS];
static struct wattr_share shares[BRIEF_TAGS];
static uint64_t seed = 1;

static struct wattr_share *new_share(int number, int tenant)
{
	rows[number].parent = &tenants[tenant];
	shares[number].row = &rows[number];
	return &shares[number];
}

/* Runs for ns, of which so many percent are in the kernel, and begins anywhere between two ticks. */
static void run(struct wattr_share *share, u64 ns, unsigned int percent)
{
	u64 ticks = 0;

	for (u64 at = unit_random(&seed) % TICK_NSEC; at < ns; at += TICK_NSEC)
		ticks += unit_random(&seed) % 100 < percent ? WATTR_SYSTEM_TICK : WATTR_USER_TICK;
	wattr_counter_add(&share->counts[WATTR_CPU_NS], ns);
	wattr_split_add(share, ticks, 0);
}

/* Returns the rise of system time. */
static u64 split(struct wattr_share *share)
{
	u64 before_ns = share->counts[WATTR_SYSTEM_NS];

	wattr_split(share);
	return (share->counts[WATTR_SYSTEM_NS] - before_ns) & ~WATTR_COUNTER_WRAPS;
}

UNIT_TEST(a_change_of_mode_shows_at_once_after_a_long_past)
{
	struct wattr_share *share = new_share(0, 0);

	run(share, 3600000 * MS, 0);
	ck_assert_uint_eq(split(share), 0);
	run(share, 1001 * MS, 100);
	ck_assert_uint_eq(split(share), 1001 * MS);
	run(share, 1001 * MS, 0);
	ck_assert_uint_eq(split(share), 0);
}

UNIT_TEST(frequent_readers_do_not_bias_a_tag_that_seldom_meets_a_tick)
{
	struct wattr_share *share = new_share(0, 0);

	for (int i = 0; i < 400000; i++) {
		run(share, 200 * US, 30);
		ck_assert_uint_le(split(share), 200 * US);
	}
	ck_assert_double_eq_tol(share->counts[WATTR_SYSTEM_NS], 24000 * MS, 1600 * MS);
}

UNIT_TEST(brief_tags_add_up_for_each_tenant_beside_a_large_one_of_another_kind)
{
	u64 system_ns[2] = {};

	run(new_share(0, 0), 100000 * MS, 100);
	for (int i = 1; i < BRIEF_TAGS; i++)
		run(new_share(i, i % 2), 500 * US, i % 2 ? 80 : 10);
	for (int i = 1; i < BRIEF_TAGS; i++)
		system_ns[i % 2] += split(&shares[i]);
	ck_assert_double_eq_tol(system_ns[0], 500 * MS, 150 * MS);
	ck_assert_double_eq_tol(system_ns[1], 4000 * MS, 150 * MS);
	ck_assert_msg(!host.lone_ticks, "one owner's ticks would tell of another's");
}

UNIT_TEST(time_on_a_tickless_cpu_is_not_scaled_by_ticks_from_elsewhere)
{
	struct wattr_share *share = new_share(0, 0);

	run(share, 40 * MS, 100);
	share->counts[WATTR_CPU_NS] += 1000 * MS;
	wattr_split_add(share, 0, 3 * MS);
	ck_assert_uint_eq(split(share), 43 * MS);
	share->counts[WATTR_CPU_NS] += 1000 * MS;
	ck_assert_uint_eq(split(share), 0);
}

UNIT_TEST(neither_cpu_time_nor_ticks_overflow)
{
	struct wattr_share *share = new_share(0, 0);

	share->counts[WATTR_CPU_NS] = share->split.cpu_ns = UINT64_MAX - MS;
	run(share, 80 * MS, 100);
	for (int i = 0; i < 12; i++)
		wattr_split_add(share, (WATTR_SYSTEM_TICK + 3 * WATTR_USER_TICK) << 27, 0);
	ck_assert_uint_eq(split(share), 20 * MS);
}
