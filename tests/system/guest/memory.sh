#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

# hold NAME ACCOUNTS
hold() {
	job=$1
	mkfifo commands answers
	hold-memory "$@" <commands >answers &
	exec 3>commands 4<answers
	read -r -u 4 pid
}

tell() {
	echo "$1" >&3
	read -r -u 4 pid
}

# sum COUNTER OPERATOR: over the job's rows; bytes in flight have no operator.
sum() {
	wattrctl snapshot --format json --where "job=$job" |
		jq --arg operator "$2" \
			"[.rows[] | select((.labels.operator // \"\") == \$operator) | .$1] | add // 0"
}

test_bytes_show_beside_cpu_time_and_end_with_the_process() {
	# More accounts than one page has slots.
	hold beside 600
	expect_eq "$(sum memory_bytes sort) $(sum memory_bytes '')" '600000 70'
	tell keep
	expect_eq "$(sum memory_bytes sort) $(sum memory_bytes '')" '600070 0'
	kill -KILL "$pid"
	wait
	expect_eq "$(sum memory_bytes sort)" 0
	(($(sum cpu_ns sort) > 0))
}

test_a_child_shows_an_inherited_account_once_it_changes_it() {
	hold inherited 2
	tell fork
	expect_eq "$(sum memory_bytes sort)" 2000
	tell grow
	expect_eq "$(sum memory_bytes sort) $(sum memory_bytes '')" '3001 70'
	kill -KILL "$pid"
	read -r -u 4 pid
	tell grow
	expect_eq "$(sum memory_bytes sort)" 2001
}

grows_into_view() {
	tell empty
	tell grow
	[ "$(sum memory_bytes sort)" = 1 ]
}

test_accounts_appear_with_their_labels_when_the_device_does() {
	mv /dev/wattr /dev/wattr.away
	hold late 1 || true
	mv /dev/wattr.away /dev/wattr
	wait_for 20 grows_into_view
	expect_eq "$(sum memory_bytes '')" 70
}

tap_main "$@"
