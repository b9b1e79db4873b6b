#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Energy for each tag, from a made-up sysfs tree and a scripted module.
# shellcheck disable=SC2016,SC2119
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../wattrd.sh"
WATTRD=wattrd-scripted
JOULES=wattr_energy_joules_total
RAPL=sys/class/powercap/intel-rapl:0

configure() {
	mkdir -p sys
	printf '%s\n' '[energy]' 'sysfs = sys' 'estimate_file = estimate' "$@" >wattrd.conf
}

# In place and in one write, since the daemon keeps the file open.
set_rapl() {
	mkdir -p $RAPL
	[ -e $RAPL/name ] || { echo package-0 >$RAPL/name && echo 262143328850 >$RAPL/max_energy_range_uj; }
	printf '%012d\n' "$1" 1<>$RAPL/energy_uj
}

estimate() {
	echo "wattr-estimate 1 7 $1 $2" >estimate.new
	mv estimate.new estimate
}

has_energy() {
	scrape >metrics
	(($(sum wattr_host_energy_joules_total metrics) >= $1)) || return
	# The first scrape shows a new counter as 0.
	scrape >metrics
}

test_with_60_watts_idle_of_200_tags_at_3_to_1_get_105_and_35() {
	configure 'idle_watts = 60' 'min_interval = 0'
	make_meter 200000000
	load_module 1 'row 0 tenant=a 0 75' 'row 0 tenant=b 0 25'
	start
	wait_for 60 has_energy 50000000
	stop
	expect_eq "$(report '.energy as $e | [$e.source, (.rows[].energy_uj, $e.idle_uj | . * 1000 / $e.covered_ns | round)]')" \
		'["measured",105,35,60]'
	expect_has "$(wattrctl report --history history.db)" 'Energy, measured: '
	promtool check metrics <./metrics
}

# The scripted machine is idle, unless it has rows.
test_idle_power_outlives_a_restart_on_a_busy_host_and_its_absence_is_told() {
	local watts='.energy as $e | [.rows[].energy_uj, $e.idle_uj | . * 1000 / $e.covered_ns | round]' since

	configure 'min_interval = 0'
	make_meter 200000000
	load_module 1 'row 0 tenant=a 0 100'
	start
	wait_for 60 has_energy 1
	stop
	expect_eq "$(value wattr_idle_power_known metrics)" 0
	expect_has "$(cat log)" 'idle power is not known'
	expect_eq "$(report '.energy | .idle_unknown_ns == .covered_ns')" true
	expect_has "$(wattrctl report --history history.db)" 'Idle power was not known for'

	make_meter 60000000
	load_module 2
	start
	wait_for 60 has_energy 1
	stop

	make_meter 200000000
	load_module 3 'row 0 tenant=a 0 100'
	since=$EPOCHREALTIME
	start
	wait_for 60 has_energy 1
	stop
	expect_near "$(value wattr_idle_power_watts metrics)" 60 0.1
	expect_eq "$(report "$watts, .energy.idle_unknown_ns" --since "$since" | xargs)" '[140,60] 0'

	# Another meter has another idle power.
	put sys/class/hwmon/hwmon0/name acpi_power_meter
	start
	wait_for 60 has_energy 1
	expect_eq "$(value wattr_idle_power_known metrics)" 0
}

test_commands_divide_the_untagged_part_and_the_tags_keep_theirs() {
	configure 'idle_watts = 0' 'min_interval = 0'
	set_rapl 0
	load_module 1
	INTERVAL=5m start
	module 'untagged 0 0 100 0' 'unit db.service' 'row 0 tenant=a 600 0' 'command 0 command=gzip 300 0'
	set_rapl 5000
	stop
	expect_eq "$(report '[.rows[].energy_uj, .energy.untagged_uj]' --tagged)" '[3000,2000]'
	expect_eq "$(report '[.rows[].energy_uj, .energy.untagged_uj]' --all)" '[3000,1500,2000]'
}

test_shares_add_up_to_the_meter_across_a_wrap() {
	configure 'idle_watts = 0' 'min_interval = 0'
	set_rapl 262143000000
	load_module 1 'row 0 tenant=a 0 30' 'row 0 tenant=b 0 30' 'untagged 0 0 0 40'
	start
	settle
	set_rapl 24671150
	wait_for 60 has_energy 1
	stop
	expect_eq "$(sum wattr_host_energy_joules_total metrics)" 25000000
	expect_eq "$(value 'wattr_host_energy_joules_total{part="tagged",energy_source="measured"}' metrics | tr -d .)" \
		"$(sum $JOULES metrics)"
	expect_near "$(value "$JOULES"'{tenant="a",energy_source="measured"}' metrics)" 7.5 0.01
	expect_eq "$(report '[.energy.measured_uj, ([.rows[].energy_uj, .energy.idle_uj, .energy.untagged_uj] | add)]')" \
		'[25000000,25000000]'
}

test_a_counter_that_wraps_between_two_readings_is_followed() {
	configure 'min_interval = 6s'
	run_counter 1500 8000
	load_module 1 'row 0 tenant=a 0 50'
	start
	wait_for 60 has_energy 1
	stop
	expect_near "$(report '.energy | .measured_uj * 1000 / .covered_ns')" 1500 25
	expect_has "$(cat log)" 'meter rapl.package-0 is summed'
}

test_a_late_estimate_goes_to_those_who_ran_meanwhile() {
	configure 'idle_watts = 10' 'min_interval = 0'
	estimate 5000000 1000000000
	load_module 1
	start
	module 'row 0 tenant=a 300 0'
	settle
	module 'row 0 tenant=a 300 0' 'row 0 tenant=b 100 0'
	settle
	estimate 65000000 3000000000
	wait_for 60 has_energy 1
	stop
	expect_eq "$(value "$JOULES"'{tenant="a",energy_source="estimated"}' metrics)" 30.000000
	expect_eq "$(report '[.energy.source, .energy.idle_uj, .rows[].energy_uj]')" \
		'["estimated",20000000,30000000,10000000]'
}

test_energy_is_no_finer_than_a_second() {
	configure
	make_meter 100000000
	load_module 1 'row 0 tenant=a 0 50'
	start
	wait_for 60 has_energy 1
	(($(sum wattr_host_energy_joules_total metrics) >= 98000000)) || fail "$(grep joules metrics)"
}

test_no_meter_is_said_in_words_and_is_never_zero() {
	configure
	load_module 1 'row 0 tenant=a 0 50'
	start
	settle
	scrape >metrics
	stop
	expect_has "$(grep '^wattr_energy_info' metrics)" 'energy_source="none",reason="no '
	expect_eq "$(sed -n /joules/p metrics)" ''
	expect_eq "$(report '[.energy.source, (.rows[0] | has("energy_uj"))]')" '[null,false]'
	wattrctl report --history history.db >table 2>&1
	expect_eq "$(grep -ci energy table || true)" 0
	expect_error 0 'No energy was recorded: no ' wattrctl report --history history.db -o +energy
	expect_has "$(report .energy.reason)" 'is wattr-power running'
}

tap_main "$@"
