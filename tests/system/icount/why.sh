#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The verdict, on incidents whose cause is known.  slow/verdicts.sh generates many more.
# shellcheck source=tests/system/why/incident.sh
. "$(dirname "$0")/../why/incident.sh"
# shellcheck source=tests/system/wattrd.sh
. "$TOP/tests/system/wattrd.sh"

test_an_untagged_reader_of_a_slow_disk_waits_for_it_and_not_for_a_busy_unit() {
	stage none neighbour threads=0
	in_cgroup reader.service dd if=/dev/nullb0 of=/dev/null bs=4k iflag=direct 2>/dev/null &
	sleep 0.2
	ask_why --where unit=reader.service --interval 1s
	expect_answer '.verdict.state == "io" and .io_wait_ns > 0.85 * busy'
	expect_answer '(.read_bytes / 4096 * 5e6 / .io_wait_ns - 1 | fabs) < 0.03'
}

# The holder has the lock from a program that has ended, as in any shell script.
test_an_untagged_service_is_stuck_on_another_units_flock() {
	local waiter

	INTERVAL=200ms start
	mkfifo release
	started in_cgroup holder.service bash -c 'exec 9>lock; flock 9; touch ready; read -r <release'
	in_cgroup stuck.service flock lock true &
	waiter=$!
	sleep 1
	ask_why --where unit=stuck.service --interval 500ms
	expect_answer '.verdict.state == "lock" and .verdict.labels.unit == "holder.service"'
	expect_has "$(wattrctl why --where unit=stuck.service --interval 100ms | head -n 1)" \
		'Waits for a lock that unit=holder.service,command=bash holds (100 %)'
	expect_eq "$(csv threads --where unit=stuck.service -i 100ms -o pid,state,asleep,cpu,how)" \
		"$waiter,S,lock,0,untagged"

	echo >release
	wait $waiter
	settle
	ask_why --where unit=stuck.service --history history.db --since all
	expect_answer '.verdict.state == "lock" and .verdict.labels.unit == "holder.service"'
}

test_the_holder_of_a_mutex_is_named_while_five_threads_queue_for_it() {
	stage own mutex threads=5 hold=100000
	ask_why --where tenant=victim --interval 500ms
	expect_answer '.verdict.state == "lock" and .verdict.labels.tenant == "culprit"'
	expect_answer '.woken_by[0].labels.tenant == "culprit" and .woken_by[0].ns > 0.9 * .blocked_ns'
}

test_idle_threads_do_not_outvote_a_saturated_one() {
	local line

	stage base compute idle=4
	ask_why --where tenant=victim --interval 500ms
	expect_answer '.verdict.state == "cpu" and .cpu_ns > 0.9 * busy'
	line=$(csv threads --where unit=victim.service --interval 200ms -o tid,cpu | head -n 1)
	expect_near "${line#*,}" 200000000 30
	expect_answer ".verdict.text | startswith(\"One thread is saturated: victim (tid ${line%,*})\")"
}

test_a_ring_waits_for_io_only_when_a_disk_ends_the_wait() {
	local tagging

	for tagging in base none; do
		stage $tagging rest-in-ring
		ask_why --where unit=victim.service --interval 500ms
		expect_answer '.verdict.state == "idle" and .io_wait_ns == 0'
		clear_stage
		stage $tagging ring
		ask_why --where unit=victim.service --interval 200ms
		expect_answer '.verdict.state == "io" and .io_wait_ns > 0.9 * busy'
		clear_stage
	done
}

test_a_unit_at_its_quota_has_a_metric_for_that() {
	local kernel_us

	INTERVAL=200ms start
	stage none compute
	kernel_us=$(awk '$1 == "throttled_usec" { print -$2 }' $CGROUPS/victim.service/cpu.stat)
	echo '20000 100000' >$CGROUPS/victim.service/cpu.max
	ask_why --where unit=victim.service --interval 2s
	expect_answer '.verdict.state == "cpu.max" and .verdict.labels == {}'
	echo max >$CGROUPS/victim.service/cpu.max
	((kernel_us += $(awk '$1 == "throttled_usec" { print $2 }' $CGROUPS/victim.service/cpu.stat)))
	settle
	settle
	expect_near "$(value 'wattr_unit_cpu_max_seconds_total{unit="victim.service"}')" \
		"${kernel_us}e-6" 10
}

test_what_is_not_counted_is_not_shown_as_zero() {
	keep_parameters
	wattrctl limits causes=0
	stage none disk
	ask_why --where unit=victim.service --interval 200ms 2>/dev/null
	expect_answer '.verdict.state == "unknown" and .io_wait_ns == null and .read_bytes == null'
	expect_eq "$(csv snapshot --where command=victim -i 100ms -o blocked,read 2>/dev/null)" ,
}

test_a_few_generated_incidents() {
	local seed

	for seed in 4 5 7 9; do
		incident $seed | tee result
		grep -q ^right result
	done
}

make_units
tap_main "$@"
