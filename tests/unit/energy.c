// SPDX-License-Identifier: GPL-2.0-or-later
/* Meters, on a sysfs tree made here, and the sharing of their energy. */
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "duration.h"
#include "estimate.h"
#include "meters.h"
#include "unit.h"

#define RANGE "262143328850"
#define NOBODY 65534

static char root[32];
static struct meters *meters;
static int64_t now_ns;

static void make_tree(void)
{
	snprintf(root, sizeof(root), "/tmp/wattr-sysfs-XXXXXX");
	ck_assert(mkdtemp(root) && !chmod(root, 0755) && !chdir(root));
	umask(022);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void remove_tree(void)
{
	meters_close(meters);
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *directory, const char *file, const char *text)
{
	char *path = xasprintf("class/%s/%s/%s", *directory == 'h' ? "hwmon" : "powercap",
			       directory, file);
	FILE *out;

	for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
	out = fopen(path, "w");
	fprintf(out, "%s\n", text);
	fclose(out);
	free(path);
}

static void zone(const char *directory, const char *name, const char *uj)
{
	put(directory, "name", name);
	put(directory, "max_energy_range_uj", RANGE);
	put(directory, "energy_uj", uj);
}

static void expect_uj(uint64_t uj, int seconds)
{
	struct energy energy;

	ck_assert_pstr_eq(meters_read(meters, now_ns += NS_PER_SECOND, &energy), NULL);
	ck_assert_uint_eq(energy.uj, uj);
	ck_assert_int_eq(energy.span_ns, seconds * NS_PER_SECOND);
}

static void expect_problem(const char *part)
{
	const char *problem = meters_read(meters, now_ns += NS_PER_SECOND, &(struct energy){});

	ck_assert_msg(problem && strstr(problem, part), "got '%s'",
		      problem ? problem : "a reading");
}

START_TEST(a_counter_wraps_at_its_range)
{
	zone("intel-rapl:0", "package-0", "262143000000");
	meters = meters_open(root, 0);
	put("intel-rapl:0", "energy_uj", "24671150");
	expect_uj(25000000, 1);
}
END_TEST

START_TEST(a_reset_is_not_a_wrap_and_a_missed_read_is_made_up)
{
	zone("intel-rapl:0", "package-0", "5000000000");
	meters = meters_open(root, 0);
	put("intel-rapl:0", "energy_uj", "100");
	expect_problem("rapl.package-0 gives no reading");
	put("intel-rapl:0", "energy_uj", "");
	expect_problem("gives no reading");
	put("intel-rapl:0", "energy_uj", "700");
	expect_uj(600, 2);
}
END_TEST

static void two_sockets(bool later)
{
	zone("intel-rapl:0", "package-0", later ? "1" : "0");
	zone("intel-rapl:0:0", "core", later ? "10" : "0");
	zone("intel-rapl:0:1", "dram", later ? "100" : "0");
	zone("intel-rapl:1", "package-0", later ? "1000" : "0");
	zone("intel-rapl:1:0", "dram", later ? "10000" : "0");
	zone("intel-rapl-mmio:0", "package-0", later ? "100000" : "0");
}

START_TEST(packages_and_dram_count_once_whatever_their_names)
{
	two_sockets(false);
	meters = meters_open(root, 0);
	two_sockets(true);
	expect_uj(11101, 1);
	ck_assert_uint_eq(meters->count, 5);
	for (size_t i = 1; i < meters->count; i++)
		for (size_t j = 0; j < i; j++)
			ck_assert_str_ne(meters->all[i].name, meters->all[j].name);
}
END_TEST

/* _i: whether psys counts, or is one of those that stand still. */
START_TEST(psys_stands_for_all_that_it_contains)
{
	two_sockets(false);
	zone("intel-rapl:2", "psys", "0");
	meters = meters_open(root, 0);
	two_sockets(true);
	put("intel-rapl:2", "energy_uj", _i ? "20000" : "0");
	expect_uj(_i ? 20000 : 11101, 1);
}
END_TEST

START_TEST(meters_can_be_chosen_by_name)
{
	two_sockets(false);
	meters = meters_open(root, 0);
	ck_assert_pstr_eq(meters_choose(meters, (char *[]){ "gpu" }, 1), "gpu");
	ck_assert_pstr_eq(meters_choose(meters, (char *[]){ "*.core" }, 1), NULL);
	two_sockets(true);
	expect_uj(10, 1);
}
END_TEST

START_TEST(hwmon_shows_microwatts_or_no_reading)
{
	const char *directory = _i ? "hwmon1/device" : "hwmon1";

	put("hwmon0", "name", "amdgpu");
	put("hwmon0", "power1_average", "9000000");
	put("hwmon1", "name", "power_meter");
	put(directory, "power1_average", "22040000");
	put(directory, "power1_input", "30000000");
	meters = meters_open(root, 0);
	expect_uj(22040000, 1);
	put(directory, "power1_average", "4294967295000");
	expect_problem("hwmon.power_meter.power1 gives no reading");
	put(directory, "power1_average", "0");
	expect_problem("gives no reading");
	put(directory, "power1_average", "22040000");
	expect_uj(22040000, 1);
}
END_TEST

START_TEST(no_meter_is_said_in_words)
{
	meters = meters_open(root, 0);
	expect_problem("no power meter");
}
END_TEST

/* _i: whether privilege goes after the meters are open, or before. */
START_TEST(only_opening_needs_permission)
{
	static const char path[] = "class/powercap/intel-rapl:0/energy_uj";
	uid_t user = geteuid();

	zone("intel-rapl:0", "package-0", "0");
	if (_i)
		meters = meters_open(root, 0);
	put("intel-rapl:0", "energy_uj", "7");
	ck_assert(!chmod(path, 0) && (user || !seteuid(NOBODY)));
	if (_i) {
		expect_uj(7, 1);
	} else {
		meters = meters_open(root, 0);
		expect_problem("no permission");
	}
	ck_assert(!seteuid(user));
}
END_TEST

START_TEST(idle_is_set_aside_and_the_rest_shared_by_cpu_time)
{
	struct energy second = { 200000000, NS_PER_SECOND };
	uint64_t shares[2];

	ck_assert_uint_eq(energy_split(second, 60, (uint64_t[]){ 3, 1 }, 2, shares), 60000000);
	ck_assert_uint_eq(shares[0], 105000000);
	ck_assert_uint_eq(shares[1], 35000000);
	ck_assert_uint_eq(energy_split(second, 250, (uint64_t[]){ 3, 1 }, 2, shares), second.uj);
	ck_assert_uint_eq(energy_split(second, 60, (uint64_t[]){ 0, 0 }, 2, shares), second.uj);
	ck_assert_uint_eq(shares[0] + shares[1], 0);
}
END_TEST

START_TEST(shares_always_add_up_to_the_meter)
{
	uint64_t seed = 1, cpu_ns[50], shares[50];

	for (int round = 0; round < 2000; round++) {
		struct energy energy = { unit_random(&seed) >> (20 + round % 40), NS_PER_SECOND };
		uint64_t sum;

		for (size_t i = 0; i < ARRAY_SIZE(cpu_ns); i++)
			cpu_ns[i] = unit_random(&seed) >> (unit_random(&seed) % 64);
		sum = energy_split(energy, 1, cpu_ns, ARRAY_SIZE(cpu_ns), shares);
		ck_assert_uint_eq(sum, energy.uj < 1000000 ? energy.uj : 1000000);
		for (size_t i = 0; i < ARRAY_SIZE(shares); i++)
			ck_assert(!__builtin_add_overflow(sum, shares[i], &sum));
		ck_assert_uint_eq(sum, energy.uj);
	}
}
END_TEST

START_TEST(idle_power_is_learnt_only_from_an_idle_machine)
{
	struct energy_idle idle = { 0 };

	energy_idle_observe(&idle, (struct energy){ 50000000, NS_PER_SECOND }, 0.9);
	ck_assert(!idle.known);
	energy_idle_observe(&idle, (struct energy){ 60000000, NS_PER_SECOND }, 0.01);
	energy_idle_observe(&idle, (struct energy){ 70000000, NS_PER_SECOND }, 0.01);
	ck_assert(idle.known && idle.watts == 60);
}
END_TEST

START_TEST(an_estimate_counts_only_while_it_moves)
{
	struct estimate_reader reader = { 0 };
	struct energy energy;

	ck_assert(strstr(estimate_read(&reader, "estimate", &energy), "does not exist"));
	estimate_write("estimate", 1, (struct energy){ 100, 10 });
	ck_assert(strstr(estimate_read(&reader, "estimate", &energy), "first look"));
	estimate_write("estimate", 1, (struct energy){ 350, 30 });
	ck_assert_pstr_eq(estimate_read(&reader, "estimate", &energy), NULL);
	ck_assert(energy.uj == 250 && energy.span_ns == 20);
	ck_assert(strstr(estimate_read(&reader, "estimate", &energy), "has not moved"));
	estimate_write("estimate", 2, (struct energy){ 900, 90 });
	ck_assert(strstr(estimate_read(&reader, "estimate", &energy), "first look"));
	put("hwmon0", "newer", "wattr-estimate 2 x");
	ck_assert(
		strstr(estimate_read(&reader, "class/hwmon/hwmon0/newer", &energy), "newer wattr"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, make_tree, remove_tree);
	tcase_add_test(tests, a_counter_wraps_at_its_range);
	tcase_add_test(tests, a_reset_is_not_a_wrap_and_a_missed_read_is_made_up);
	tcase_add_test(tests, packages_and_dram_count_once_whatever_their_names);
	tcase_add_loop_test(tests, psys_stands_for_all_that_it_contains, 0, 2);
	tcase_add_test(tests, meters_can_be_chosen_by_name);
	tcase_add_loop_test(tests, hwmon_shows_microwatts_or_no_reading, 0, 2);
	tcase_add_test(tests, no_meter_is_said_in_words);
	tcase_add_loop_test(tests, only_opening_needs_permission, 0, 2);
	tcase_add_test(tests, idle_is_set_aside_and_the_rest_shared_by_cpu_time);
	tcase_add_test(tests, shares_always_add_up_to_the_meter);
	tcase_add_test(tests, idle_power_is_learnt_only_from_an_idle_machine);
	tcase_add_test(tests, an_estimate_counts_only_while_it_moves);
}
