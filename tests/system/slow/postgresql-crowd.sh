#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Many sessions under one limit.  The figures are in the TAP comments.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
[ -n "${WATTR_VM-}" ] || exec "$TOP/tests/vm/run" --icount --memory 4G --timeout 3600 -- "$0" "$@"
# shellcheck source=../postgresql/guest.sh
. "$TOP/tests/system/postgresql/guest.sh"

has_sessions() {
	[ "$(sql admin "SELECT count(*) FROM pg_stat_activity WHERE usename = 'maint'")" = "$1" ]
}

# A statement without end, which counts its steps of work.
WORK="DO 'BEGIN LOOP PERFORM count(*) FROM generate_series(1, 500); PERFORM nextval(''steps''); END LOOP; END'"

steps() {
	sql admin 'SELECT last_value FROM steps'
}

# measure SESSIONS SECONDS: sets CPUS, and YIELD to the steps for each CPU second.
measure() {
	local before

	pgbench -n -U maint -c "$1" -T 600 -f script >bench.log 2>&1 &
	wait_for 300 has_sessions "$1"
	# Until each has loaded the language, and filled its caches.
	sleep $((2 * $2))
	before=$(steps)
	CPUS=$(rate sleep "$2")
	YIELD=$(awk "BEGIN { print int(($(steps) - $before) / ($CPUS * $2)) }")
	kill $!
	sql admin "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'maint'" >/dev/null
	wait_for 300 has_sessions 0
}

test_400_busy_sessions_keep_to_a_quarter_of_a_cpu_and_use_it_well() {
	local best

	sql admin 'CREATE UNLOGGED SEQUENCE steps; GRANT ALL ON steps TO maint'
	echo "$WORK" >script
	measure 1 1
	best=$YIELD
	sql admin 'ALTER ROLE maint SET wattr.cpu_limit = 0.25'
	measure 400 12
	echo "$CPUS CPUs, for 0.25; $((100 * YIELD / best)) % of it is useful work"
	expect_near "$CPUS" 0.25 10
	((4 * YIELD >= 3 * best))
}

guest_start -c max_connections=420
tap_main "$@"
