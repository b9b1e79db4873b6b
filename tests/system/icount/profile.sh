#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# wattrctl profile.  Reading the kernel's symbols is slow here, so slow/profile.sh has most cases.
# shellcheck source=tests/system/profile/common.sh
. "$(dirname "$0")/../profile/common.sh"

test_two_tenants_on_one_thread_get_their_own_stacks() {
	sample_quickly
	started stacks alternate 600
	profile --where case=alternate --by tenant --interval 600ms
	expect_part . '^tenant=acme;' 45 65
	expect_part '^tenant=acme;' '^[^;]*;stacks;_start;.*;main;alternate;serve_acme;compute[; ]' 95 100
	expect_part '^tenant=acme;' bolt 0 0
	expect_part '^tenant=bolt;' acme 0 0
	expect_part '^tenant=bolt;' ';main;alternate;parse_for_bolt;compute[; ]' 20 70
	expect_part ';call_kernel' ';call_kernel;mincore;entry_SYSCALL_64[^;]*;do_syscall_64;.*mincore' 85 100
	expect_part . 'take_sample|perf_trace_sample|^tenant=idle|evicted' 0 0
	expect_near "$(time_in .)" 600000000 10
}

test_it_says_what_is_missing() {
	keep_parameters
	expect_error 1 'needs root; use sudo' "${AS_USER[@]}" wattrctl profile --interval 10ms
	expect_error 1 'mount -t tracefs' unshare --mount sh -c \
		'umount /sys/kernel/tracing && wattrctl profile --interval 10ms'
	wattrctl off
	expect_error 1 'sudo wattrctl on' wattrctl profile --interval 10ms
}

test_the_tracepoint_has_a_timer_only_while_it_is_used() {
	local tracing=/sys/kernel/tracing tag

	expect_eq "$(timers)" 0
	echo 1 >$tracing/events/wattr/sample/enable
	expect_eq "$(timers)" 1
	"${AS_USER[@]}" workload set case=traced burn 100ms set 0
	echo 0 >$tracing/events/wattr/sample/enable
	expect_eq "$(timers)" 0
	tag=$(csv snapshot --where case=traced -o tag)
	expect_near "$(grep -c "sample: tag=$tag uid=1234 " $tracing/trace)" 10 50
	: >$tracing/trace
}

tap_main "$@"
