// SPDX-License-Identifier: GPL-2.0-or-later
/* Meters, on a sysfs tree made here. */
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "duration.h"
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

static void put_file(const char *directory, const char *file, const char *text)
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

static void put_zone(const char *directory, const char *name, const char *uj)
{
	put_file(directory, "name", name);
	put_file(directory, "max_energy_range_uj", RANGE);
	put_file(directory, "energy_uj", uj);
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

UNIT_TEST(a_counter_wraps_at_its_range)
{
	put_zone("intel-rapl:0", "package-0", "262143000000");
	meters = meters_open(root, 0);
	put_file("intel-rapl:0", "energy_uj", "24671150");
	expect_uj(25000000, 1);
}

UNIT_TEST(a_reset_is_not_a_wrap_and_a_missed_read_is_made_up)
{
	put_zone("intel-rapl:0", "package-0", "5000000000");
	meters = meters_open(root, 0);
	put_file("intel-rapl:0", "energy_uj", "100");
	expect_problem("rapl.package-0 gives no reading");
	put_file("intel-rapl:0", "energy_uj", "");
	expect_problem("gives no reading");
	put_file("intel-rapl:0", "energy_uj", "700");
	expect_uj(600, 2);
}

static void put_two_sockets(bool later)
{
	put_zone("intel-rapl:0", "package-0", later ? "10" : "0");
	put_zone("intel-rapl:0:0", "core", later ? "1" : "0");
	put_zone("intel-rapl:0:1", "dram", later ? "100" : "0");
	put_zone("intel-rapl:1", "package-0", later ? "1000" : "0");
	put_zone("intel-rapl:1:0", "dram", later ? "10000" : "0");
	put_zone("intel-rapl-mmio:0", "package-0", later ? "100000" : "0");
}

UNIT_TEST(packages_and_dram_count_once_whatever_their_names)
{
	put_two_sockets(false);
	meters = meters_open(root, 0);
	put_two_sockets(true);
	expect_uj(11110, 1);
	ck_assert_uint_eq(meters->count, 5);
	for (size_t i = 1; i < meters->count; i++)
		for (size_t j = 0; j < i; j++)
			ck_assert_str_ne(meters->all[i].name, meters->all[j].name);
}

/* _i: whether psys counts, or is one of those that stand still. */
UNIT_LOOP_TEST(psys_stands_for_all_that_it_contains, 0, 2)
{
	put_two_sockets(false);
	put_zone("intel-rapl:2", "psys", "0");
	meters = meters_open(root, 0);
	put_two_sockets(true);
	put_file("intel-rapl:2", "energy_uj", _i ? "20000" : "0");
	expect_uj(_i ? 20000 : 11110, 1);
}

UNIT_TEST(meters_can_be_chosen_by_name)
{
	put_two_sockets(false);
	meters = meters_open(root, 0);
	ck_assert_pstr_eq(meters_choose(meters, (char *[]){ "gpu" }, 1), "gpu");
	ck_assert_pstr_eq(meters_choose(meters, (char *[]){ "*.core" }, 1), NULL);
	put_two_sockets(true);
	expect_uj(1, 1);
}

UNIT_LOOP_TEST(hwmon_shows_microwatts_or_no_reading, 0, 2)
{
	const char *directory = _i ? "hwmon1/device" : "hwmon1";

	put_file("hwmon0", "name", "amdgpu");
	put_file("hwmon0", "power1_average", "9000000");
	put_file("hwmon1", "name", "power_meter");
	put_file(directory, "power1_average", "22040000");
	put_file(directory, "power1_input", "30000000");
	meters = meters_open(root, 0);
	expect_uj(22040000, 1);
	put_file(directory, "power1_average", "4294967295000");
	expect_problem("hwmon.power_meter.power1 gives no reading");
	put_file(directory, "power1_average", "65535000000");
	expect_problem("more than is possible");
	put_file(directory, "power1_average", "0");
	expect_problem("gives no reading");
	put_file(directory, "power1_average", "22040000");
	expect_uj(22040000, 1);
}

UNIT_TEST(no_meter_is_said_in_words)
{
	meters = meters_open(root, 0);
	expect_problem("no power meter");
}

/* _i: whether privilege goes after the meters are open, or before. */
UNIT_LOOP_TEST(only_opening_needs_permission, 0, 2)
{
	static const char path[] = "class/powercap/intel-rapl:0/energy_uj";
	uid_t user = geteuid();

	put_zone("intel-rapl:0", "package-0", "0");
	if (_i)
		meters = meters_open(root, 0);
	put_file("intel-rapl:0", "energy_uj", "7");
	ck_assert(!chmod(path, 0) && (user || !seteuid(NOBODY)));
	if (_i) {
		expect_uj(7, 1);
	} else {
		meters = meters_open(root, 0);
		expect_problem("no permission");
	}
	ck_assert(!seteuid(user));
}

/* A zone whose counter has run for some seconds at @watts, from a start of its own. */
static void put_running_zone(const char *directory, const char *name, double watts, int seconds)
{
	char uj[32];

	snprintf(uj, sizeof(uj), "%.0f", 1e6 * watts * (1000 + seconds));
	put_zone(directory, name, uj);
}

static void put_acpi_meter(int number, const char *label, double watts)
{
	char directory[32], uw[32];

	snprintf(directory, sizeof(directory), "hwmon%d/device", number);
	snprintf(uw, sizeof(uw), "%.0f", 1e6 * watts);
	put_file(directory, "name", "power_meter");
	put_file(directory, "power1_oem_info", label);
	put_file(directory, "power1_average", uw);
}

static void expect_explanation(size_t index, const char *expected)
{
	char *text = meters_explain(meters, &meters->all[index]);

	ck_assert_str_eq(text, expected);
	free(text);
}

static void put_grace_sockets(void)
{
	put_acpi_meter(0, "Grace Power Socket 0", 104);
	put_acpi_meter(1, "CPU Power Socket 0", 53);
	put_acpi_meter(2, "SysIO Power Socket 0", 6.3);
	put_acpi_meter(3, "SysIO Power Socket 1", 6.3);
	put_acpi_meter(4, "CPU Power Socket 1", 53);
	put_acpi_meter(5, "Grace Power Socket 1", 104);
}

/* _i: whether the user names them all. */
UNIT_LOOP_TEST(the_rails_inside_a_grace_socket_are_not_added_to_it, 0, 2)
{
	put_grace_sockets();
	meters = meters_open(root, 0);
	meters_choose(meters, (char *[]){ "hwmon.power_meter.*" }, _i);
	expect_uj(208000000, 1);
	expect_explanation(0, "hwmon.power_meter.power1 (Grace Power Socket 0) is summed");
	expect_explanation(
		4,
		"hwmon.power_meter.power1.5 (CPU Power Socket 1) is not summed: it is inside hwmon.power_meter.power1.6");
	put_acpi_meter(5, "Grace Power Socket 1", 55);
	if (!_i)
		expect_problem(
			"power1.6 gives no reading: it shows less than the meters inside it");
}

/* The watts of the two modules, where 0 is none at all, and of the machine. */
static const double modules[][3] = { { 500, 400, 900 }, { 500, 0, 208 }, { 500, 90, 208 } };

UNIT_LOOP_TEST(modules_stand_for_their_sockets_if_all_can_be_right, 0, ARRAY_SIZE(modules))
{
	put_grace_sockets();
	put_acpi_meter(6, "Module Power Socket 0", modules[_i][0]);
	if (modules[_i][1])
		put_acpi_meter(7, "Module Power Socket 1", modules[_i][1]);
	meters = meters_open(root, 0);
	expect_uj(1e6 * modules[_i][2], 1);
}

UNIT_TEST(power_supplies_are_summed_without_the_parts_that_they_feed)
{
	put_acpi_meter(0, "", 110);
	put_acpi_meter(1, "PSU 2", 120);
	put_acpi_meter(2, "Total CPU Power", 150);
	put_acpi_meter(3, "Grace Power Socket 0", 160);
	meters = meters_open(root, 0);
	expect_uj(230000000, 1);
}

static void put_laptop(double psys_watts, int seconds)
{
	put_running_zone("intel-rapl:0", "package-0", 45, seconds);
	put_running_zone("intel-rapl:0:0", "dram", 4, seconds);
	put_running_zone("intel-rapl:1", "psys", psys_watts, seconds);
}

/* _i: whether the user names them all. */
UNIT_LOOP_TEST(a_psys_below_its_parts_is_passed_over, 0, 2)
{
	put_laptop(2.5, 0);
	meters = meters_open(root, 0);
	meters_choose(meters, (char *[]){ "rapl.*" }, _i);
	for (int second = 1; second < 15; second++) {
		put_laptop(2.5, second);
		expect_uj(49000000, 1);
	}
	expect_explanation(
		2,
		"rapl.psys is not summed: it showed 2.5 W, less than the 49.0 W of the meters inside it");
}

UNIT_TEST(a_total_that_goes_wrong_gives_no_reading_and_is_replaced_after_ten_seconds)
{
	char uj[32];

	put_laptop(60, 0);
	meters = meters_open(root, 0);
	put_laptop(60, 1);
	expect_uj(60000000, 1);
	for (int second = 2; second <= 12; second++) {
		put_laptop(60, second);
		snprintf(uj, sizeof(uj), "%d000000", 60 * 1001 + second);
		put_file("intel-rapl:1", "energy_uj", uj);
		if (second < 11)
			expect_problem("rapl.psys gives no reading: it shows less");
		else
			expect_uj(49000000, 1);
	}
}

UNIT_TEST(a_total_that_starts_late_does_not_count_reported_time_again)
{
	put_laptop(60, 0);
	meters = meters_open(root, 0);
	put_laptop(60, 1);
	put_running_zone("intel-rapl:1", "psys", 60, 0);
	expect_uj(49000000, 1);
	put_laptop(60, 2);
	expect_uj(60000000, 1);
}

UNIT_TEST(an_unknown_meter_does_not_stand_in_for_a_package_that_is_wrong)
{
	for (int second = 0; second < 2; second++) {
		put_running_zone("intel-rapl:0", "package-0", 5, second);
		put_running_zone("intel-rapl:0:0", "core", 40, second);
		put_file("hwmon0", "name", "ina226");
		put_file("hwmon0", "power1_input", "3000000");
		if (!second)
			meters = meters_open(root, 0);
	}
	expect_problem("less than the meters inside it");
}

static void put_channel(const char *directory, const char *chip, int number, const char *label,
			int watts)
{
	char file[32], value[32];

	put_file(directory, "name", chip);
	snprintf(file, sizeof(file), "power%d_label", number);
	put_file(directory, file, label);
	snprintf(file, sizeof(file), "power%d_input", number);
	snprintf(value, sizeof(value), "%d000000", watts);
	put_file(directory, file, value);
}

UNIT_TEST(a_lone_card_is_the_machine_only_if_the_operator_says_so)
{
	put_channel("hwmon0", "amdgpu", 1, "PPT", 9);
	put_channel("hwmon1", "qaic", 1, "", 14);
	meters = meters_open(root, 0);
	expect_problem("such as hwmon.qaic.power1, in 'meters'");
	ck_assert(!meters_choose(meters, (char *[]){ "hwmon.qaic.*" }, 1));
	expect_uj(14000000, 1);
}

UNIT_LOOP_TEST(nor_is_one_that_acpi_describes, 0, 3)
{
	put_acpi_meter(0, (const char *[]){ "Accelerator 0 Power", "IO power", "Fans" }[_i], 14);
	meters = meters_open(root, 0);
	expect_problem("no power meter is known to cover the machine");
}

UNIT_TEST(two_ampere_sockets_add_up_without_a_card)
{
	put_channel("hwmon0", "apm_xgene", 1, "CPU power", 12);
	put_channel("hwmon0", "apm_xgene", 2, "IO power", 30);
	put_channel("hwmon1", "apm_xgene", 1, "CPU power", 100);
	put_channel("hwmon1", "apm_xgene", 2, "IO power", 31);
	put_channel("hwmon2", "qaic", 1, "", 14);
	meters = meters_open(root, 0);
	expect_uj(173000000, 1);
}

/* By default; with all of its channels named; and beside a meter of what it draws from the wall. */
UNIT_LOOP_TEST(a_supply_counts_once, 0, 3)
{
	put_channel("hwmon1", "corsairpsu", 1, "power total", 140);
	put_channel("hwmon1", "corsairpsu", 2, "power +12v", 120);
	put_channel("hwmon1", "corsairpsu", 3, "power +5v", 15);
	if (_i == 2)
		put_acpi_meter(0, "", 155);
	meters = meters_open(root, 0);
	ck_assert(!_i || !meters_choose(meters, (char *[]){ "hwmon.*" }, 1));
	expect_uj(_i == 2 ? 155000000 : 140000000, 1);
}

UNIT_LOOP_TEST(two_zones_for_the_platform_count_once, 0, 2)
{
	for (int second = 0; second < 2; second++) {
		put_running_zone("intel-rapl:0", _i ? "psys-1" : "psys", 300, second);
		put_running_zone("intel-rapl:1", "psys", 301, second);
		if (!second)
			meters = meters_open(root, 0);
	}
	expect_uj(300000000, 1);
}

/* _i: whether each die has a counter of its own, as Intel's do. */
UNIT_LOOP_TEST(dies_that_show_one_counter_count_once, 0, 2)
{
	for (int second = 0; second < 5; second++) {
		put_running_zone("intel-rapl:0", "package-0-die-0", 68, second);
		put_running_zone("intel-rapl:1", "package-0-die-1", 68 + _i, second);
		put_running_zone("intel-rapl:2", "package-1-die-0", 68, second);
		if (second)
			expect_uj(_i ? 205000000 : 136000000, 1);
		else
			meters = meters_open(root, 0);
	}
	if (!_i)
		expect_explanation(
			1,
			"rapl.package-0-die-1 is not summed: it shows the same counter as rapl.package-0-die-0");
}

UNIT_TEST(a_file_with_two_paths_counts_once)
{
	put_acpi_meter(0, "", 100);
	put_file("hwmon1", "name", "power_meter");
	ck_assert(!symlink("../hwmon0/device", "class/hwmon/hwmon1/device"));
	meters = meters_open(root, 0);
	expect_uj(100000000, 1);
}

UNIT_TEST(sockets_that_two_drivers_show_count_once)
{
	put_file("hwmon0", "name", "amd_energy");
	put_file("hwmon0", "energy65_label", "Esocket0");
	put_file("hwmon0", "energy65_input", "5000000");
	put_file("hwmon1", "name", "amd_hsmp_hwmon");
	put_file("hwmon1", "power1_input", "91000000");
	meters = meters_open(root, 0);
	put_file("hwmon0", "energy65_input", "95000000");
	expect_uj(90000000, 1);
}

/* Their DRAM zones stand still. */
UNIT_TEST(twelve_packages_are_numbered_in_hex)
{
	char directory[32], name[32];

	for (int second = 0; second < 2; second++) {
		for (int package = 0; package < 12; package++) {
			snprintf(directory, sizeof(directory), "intel-rapl:%x", package);
			snprintf(name, sizeof(name), "package-%d", package);
			put_running_zone(directory, name, 100, second);
			snprintf(directory, sizeof(directory), "intel-rapl:%x:0", package);
			put_zone(directory, "dram", "7");
		}
		if (!second)
			meters = meters_open(root, 0);
	}
	expect_uj(1200000000, 1);
	ck_assert_str_eq(meters->all[23].name, "rapl.package-11.dram");
}

/* 280 W for 300 s are 84,000 J, on a counter of 65,533 J. */
UNIT_TEST(a_counter_that_may_have_wrapped_unseen_gives_no_reading)
{
	put_zone("intel-rapl:0", "package-0", "0");
	put_file("intel-rapl:0", "max_energy_range_uj", "65532610987");
	meters = meters_open(root, 0);
	put_file("intel-rapl:0", "energy_uj", "18467389013");
	now_ns = 299 * NS_PER_SECOND;
	expect_problem("it was not read for too long");
	put_file("intel-rapl:0", "energy_uj", "18747389013");
	expect_uj(280000000, 1);
}

/* _i: whether the second package's counter leaps forward, or is reset. */
UNIT_LOOP_TEST(one_impossible_step_spoils_the_whole_reading_but_not_the_next, 0, 2)
{
	for (int second = 0; second < 3; second++) {
		put_running_zone("intel-rapl:0", "package-0", 100, second);
		put_running_zone("intel-rapl:1", "package-1", 50,
				 second + !!second * (_i ? 900 : -900));
		if (second == 0)
			meters = meters_open(root, 0);
		else if (second == 1)
			expect_problem(_i ? "rose by more than is possible" : "was reset");
	}
	expect_uj(150000000, 1);
}

UNIT_FIXTURE(make_tree, remove_tree)
