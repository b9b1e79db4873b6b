#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# wattrd on the real module.  The rest of its behaviour is in host/wattrd.sh.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../wattrd.sh"
INTERVAL=500ms
CPU=wattr_cpu_seconds_total
PARAMETERS=/sys/module/wattr/parameters

kernel_cpu_ns() {
	wattrctl snapshot --where "tenant=$1" --by tenant --format csv -o cpu --no-headings |
		awk '{ sum += $1 } END { printf "%.0f\n", sum }'
}

test_with_only_perfmon_it_sees_all_users_and_reads_a_meter_of_roots() {
	local zone=sys/class/powercap/intel-rapl:0

	mkdir -p $zone
	echo package-0 >$zone/name
	echo 262143328850 >$zone/max_energy_range_uj
	echo 1000000 >$zone/energy_uj
	chmod 400 $zone/energy_uj
	printf '[energy]\nsysfs = sys\nmin_interval = 0\nidle_watts = 0\n' >wattrd.conf
	chown nobody .
	# The work and the energy must fall in one interval.
	INTERVAL=5m start --user nobody
	expect_eq "$(awk '/^(Uid|CapEff|CapPrm|NoNewPrivs):/ { print $2 }' "/proc/$daemon/status" | xargs)" \
		"$(id -u nobody) 0000004000000000 0000004000000000 1"
	workload set tenant=wattrd-seen burn 50ms set 0
	echo 8000000 1<>$zone/energy_uj
	stop
	expect_eq "$(report '[.rows[0].cpu_ns, .energy.measured_uj, .rows[0].energy_uj > 0]' --where tenant=wattrd-seen)" \
		"[$(kernel_cpu_ns wattrd-seen),7000000,true]"
}

test_time_switched_off_between_two_samples_is_a_gap() {
	local outer inner

	INTERVAL=5m start
	outer=$(date +%s%N)
	wattrctl off
	inner=$(date +%s%N)
	sleep 0.2
	inner=$(($(date +%s%N) - inner))
	wattrctl on
	outer=$(($(date +%s%N) - outer))
	stop
	expect_eq "$(report "[.gaps[] | .cause, .off_ns >= $inner and .off_ns <= $outer]")" '["off",true]'

	wattrctl watch --interval 100ms --format json >series 2>remarks &
	wait_for 60 test -s series
	wattrctl off
	wattrctl on
	wait_for 60 grep -q 'accounting was switched off for' remarks
}

test_eviction_moves_no_counter() {
	local limit round before=0 now

	limit=$(cat $PARAMETERS/max_owner_rows)
	start
	echo 64 >$PARAMETERS/max_owner_rows
	for round in 1 2 3; do
		workload set "tenant=wattrd-flood,round=$round" flood 100 set 0
		scrape >metrics
		now=$(sum $CPU metrics)
		((now >= before)) || break
		before=$now
	done
	echo "$limit" >$PARAMETERS/max_owner_rows
	expect_eq "$before" "$now"
	settle
	scrape >metrics
	stop
	(($(value wattr_evictions_total metrics) > 200)) || fail "too few evictions"
	[[ $(value wattr_lock_seconds_total metrics) =~ ^[0-9.]*[1-9] ]] || fail "evicting took no lock"
	grep 'tenant="wattrd-flood"' metrics >flood
	expect_eq "$(sum $CPU flood)" "$(kernel_cpu_ns wattrd-flood)"
	expect_eq "$(report '[.rows[].cpu_ns] | add' --where tenant=wattrd-flood)" "$(sum $CPU flood)"
}

# The module has room for fewer rows than this, so it evicts all the while.
test_two_thousand_tenants_are_exact() {
	INTERVAL=5s start
	tenants 2000 20 >expected
	stop
	report '.rows[] | select(.labels.tenant != "") | [.labels.tenant, .units, .partial // empty] | join(" ")' \
		--by tenant --where cluster=wattrd-tenants | sort >found
	expect_eq "$(sort expected | comm -3 - found | wc -l)" 0
}

test_untagged_work_reaches_the_history() {
	ln -s "$(command -v workload)" wattrd-untagged
	start
	./wattrd-untagged burn 100ms
	stop
	expect_eq "$(report '.rows[] | [.untagged, .cpu_ns >= 1e8]' --all --by command --where command=wattrd-untagged)" \
		'[true,true]'
	expect_eq "$(report '[any(.rows[]; .untagged), ([.rows[].cpu_ns] | add // 0) == .tagged_ns]' --tagged)" '[false,true]'
}

test_a_full_file_system_loses_nothing() {
	mkdir disk
	mount -t tmpfs -o size=2m tmpfs disk
	start --history disk/history.db
	workload set tenant=wattrd-full burn 5ms set 0
	dd if=/dev/zero of=disk/filler bs=64k 2>/dev/null || true
	wait_for 60 grep -q 'disk is full' log
	workload set tenant=wattrd-full burn 5ms set 0
	rm disk/filler
	wait_for 60 grep -q 'written again' log
	stop
	cp disk/history.db .
	umount disk
	expect_eq "$(report '[.rows[0].cpu_ns, .gaps]' --where tenant=wattrd-full)" "[$(kernel_cpu_ns wattrd-full),[]]"
}

test_it_does_not_hold_the_module_and_follows_a_reload() {
	local first mode group

	read -r mode group < <(stat -c '%a %g' /dev/wattr)
	start
	workload set tenant=wattrd-reload burn 20ms set 0
	settle
	first=$(kernel_cpu_ns wattrd-reload)
	rmmod wattr
	wait_for 60 grep -q 'not loaded' log
	insmod "$WATTR_KO"
	chgrp "$group" /dev/wattr
	chmod "$mode" /dev/wattr
	workload set tenant=wattrd-reload burn 10ms set 0
	stop
	expect_eq "$(report '[.rows[0].cpu_ns, (.gaps | length)]' --where tenant=wattrd-reload)" \
		"[$((first + $(kernel_cpu_ns wattrd-reload))),1]"
}

tap_main "$@"
