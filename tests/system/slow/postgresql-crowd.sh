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

test_400_busy_sessions_keep_to_a_quarter_of_a_cpu() {
	local cpus

	sql admin 'ALTER ROLE maint SET wattr.cpu_limit = 0.25'
	echo "$LONG" >script
	pgbench -n -U maint -c 400 -T 600 -f script >bench.log 2>&1 &
	wait_for 300 has_sessions 400
	cpus=$(rate sleep 12)
	kill $!
	echo "$cpus CPUs, for 0.25"
	expect_near "$cpus" 0.25 10
}

guest_start -c max_connections=420
tap_main "$@"
