#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Replacing the module under a running database.  The figures are in the TAP comments.
# shellcheck source=tests/system/reload.sh
. "$(dirname "$0")/../reload.sh"
[ -n "${WATTR_VM-}" ] || exec "$TOP/tests/vm/run" --icount --memory 3G --timeout 3600 -- "$0" "$@"
# shellcheck source=../postgresql/guest.sh
. "$TOP/tests/system/postgresql/guest.sh"

RELOADS=${WATTR_RELOADS:-50}
TENANTS=(acme bolt core dune)

# as_tenant TENANT COMMAND...: for a background job.
as_tenant() {
	PGOPTIONS="-c wattr.tenant=$1" PGAPPNAME=$1 exec "${@:2}"
}

backends() {
	sql admin "SELECT pid FROM pg_stat_activity WHERE application_name = '$1'"
}

has_backends() {
	[ "$(backends "$1" | wc -l)" = "$2" ]
}

# By the kernel's own count.
true_cpu_ns() {
	# shellcheck disable=SC2046
	awk '{ sum += $1 } END { printf "%.0f\n", sum }' $(backends "$1" | sed 's|.*|/proc/&/schedstat|')
}

test_the_history_is_within_its_gaps_after_50_reloads() {
	local -A start_ns
	local clients=() tenant true_ns stored_ns gaps gap_ns longest_ns lost_ns=0

	cp "$SERVER/log" earlier.log
	for tenant in "${TENANTS[@]}"; do
		as_tenant "$tenant" pgbench -n -S -U alice -c 25 -R 200 -T 100000 &>"$tenant.log" &
		clients+=($!)
		wait_for 300 has_backends "$tenant" 25
	done
	# With their clients stopped, the sessions use nothing between the two kinds of reading.
	kill -STOP "${clients[@]}"
	sleep 1
	INTERVAL=10s start
	for tenant in "${TENANTS[@]}"; do
		start_ns[$tenant]=$(true_cpu_ns "$tenant")
	done
	kill -CONT "${clients[@]}"
	for ((round = 0; round < RELOADS; round++)); do
		sleep 0.5
		reload
	done
	sleep 0.5
	kill -STOP "${clients[@]}"
	sleep 1
	stop
	# shellcheck disable=SC2064
	trap "kill -CONT ${clients[*]}; tap_stop_jobs" EXIT

	read -r gaps gap_ns longest_ns < <(report '.gaps |
		map([.from, .to] | map((.[:19] + "Z" | fromdate) + ("0" + .[19:-1] | tonumber)) | .[1] - .[0]) |
		"\(length) \(add * 1e9 | floor) \(max * 1e9 | floor)"')
	echo "$gaps gaps of $((gap_ns / 1000000)) ms in all, and $((longest_ns / 1000000)) ms at most"
	for tenant in "${TENANTS[@]}"; do
		has_backends "$tenant" 25
		expect_eq "$(grep -v '^pgbench (' "$tenant.log" || true)" ''
		true_ns=$(($(true_cpu_ns "$tenant") - ${start_ns[$tenant]}))
		stored_ns=$(report '.rows[0].cpu_ns' --by tenant --where "tenant=$tenant")
		echo "$tenant: $((stored_ns / 1000000)) ms of $((true_ns / 1000000))"
		((stored_ns <= true_ns))
		lost_ns=$((lost_ns + true_ns - stored_ns))
	done
	# The guest has one CPU, so all tenants together can have lost no more.
	((gaps == RELOADS && longest_ns < 1000000000 && lost_ns <= gap_ns))
	expect_eq "$(grep -vxFf earlier.log "$SERVER/log" | grep -E 'ERROR|WARNING|FATAL' || true)" ''
}

is_throttled() {
	[ "$(sql admin "SELECT wait_event FROM pg_stat_activity WHERE application_name = 'slow'")" = Extension ] ||
		[ "$(sql admin "SELECT wait_event FROM pg_stat_activity WHERE application_name = 'slow'")" = WattrBudget ]
}

start_sessions() {
	local tenant

	sql admin 'ALTER ROLE maint SET wattr.cpu_limit = 0.01'
	mkfifo input
	as_tenant idle psql -Xq -U alice <>input >/dev/null &
	as_tenant asleep psql -Xq -U alice -c 'SELECT pg_sleep(100000)' &
	as_tenant busy psql -Xq -U alice -c "DO 'BEGIN LOOP PERFORM burn(1), pg_sleep(0.01); END LOOP; END'" &
	as_tenant slow psql -Xq -U maint -c "DO 'BEGIN LOOP END LOOP; END'" &
	for tenant in idle asleep busy slow; do
		wait_for 60 has_threads tenant=$tenant 1
	done
	wait_for 60 is_throttled
}

end_sessions() {
	sql admin 'ALTER ROLE maint RESET wattr.cpu_limit' \
		"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename <> 'admin'" >/dev/null
}

tagged_tenants() {
	csv threads -o labels | grep -o 'tenant=[a-z]*' | sort | xargs
}

test_idle_busy_and_throttled_sessions_return_within_a_second() {
	local all='tenant=asleep tenant=busy tenant=idle tenant=slow'

	start_sessions
	reload
	sleep 1
	expect_eq "$(tagged_tenants)" "$all"
	is_throttled

	# A plain unload keeps nothing, so the server must set its limits again.
	rmmod wattr
	expect_eq "$(sql alice 'SELECT count(*) FROM tiny')" 1000
	load_plainly
	sleep 1
	expect_eq "$(tagged_tenants)" "$all"
	wait_for 5 is_throttled
	expect_has "$(wattrctl budget list)" user=maint
	end_sessions
}

test_the_view_and_a_change_of_a_limit_wait_out_a_reload() {
	local client

	cat >script <<-'END'
		ALTER ROLE bob SET wattr.cpu_limit = 0.5;
		SELECT count(*) FROM wattr_statements;
		ALTER ROLE bob RESET wattr.cpu_limit;
	END
	pgbench -n -R 50 -T 4 -f script &>bench.log &
	client=$!
	while kill -0 $client 2>/dev/null; do
		reload
		sleep 0.1
	done
	wait $client || fail "$(<bench.log)"
	expect_eq "$(csv budget list -i 10ms -o labels 2>/dev/null)" ''
}

guest_start -c max_connections=120
tap_main "$@"
