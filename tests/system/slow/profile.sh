#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# wattrctl profile on real programs and in hard places, and the manual's recipes for other tracers.
# shellcheck source=tests/system/profile/common.sh
. "$(dirname "$0")/../profile/common.sh"
# The CPUs take turns, since switching a tracepoint on patches the kernel's code.
[ -n "${WATTR_VM-}" ] ||
	exec "$TOP/tests/vm/run" --cpus 2 --in-turns --timeout 1800 -- "$(realpath "$0")" "$@"

# Only the first computes with numerics, and only the second reads files.
COMPUTING='SELECT sum(ln(i::numeric)) FROM generate_series(1, 100) i'
READING="SELECT length(pg_read_binary_file('/dev/urandom', 0, 500000))"

test_two_queries_alternate_on_one_backend_of_debians_postgresql() {
	local query computing reading

	# shellcheck source=../postgresql/guest.sh
	. "$TOP/tests/system/postgresql/guest.sh"
	guest_start
	printf '%s;\n' "$COMPUTING" "$READING" >script
	pgbench -n -T 600 -f script >/dev/null 2>&1 &
	trap 'tap_stop_jobs; server_destroy' EXIT
	sleep 3
	computing=$(query_id "$COMPUTING") reading=$(query_id "$READING")

	profile --where "query=$computing"
	expect_part . 'numeric_' 30 100
	expect_near "$(time_in .)" 5000000000 80
	expect_part . 'pg_read_binary_file|get_random_bytes' 0 2
	expect_part . ';main;' 90 100
	expect_has "$(<messages)" '/postgres without names; install its debug symbols'
	profile --where "query=$reading" --interval 10s
	expect_part . 'pg_read_binary_file.*;vfs_read;' 30 100
	expect_part . 'numeric_|generate_series' 0 2
	expect_part . ';main;' 90 100

	for query in "$computing" "$reading"; do
		wattrctl why --where "query=$query" --format json | jq '100 * .system_ns / .cpu_ns | round'
	done >percents
	echo "system time in percent: $(paste -s percents)"
	(($(head -n 1 percents) < 25 && $(tail -n 1 percents) > 50))
}

test_threads_signals_deep_stacks_and_odd_names() {
	sample_quickly
	started stacks shapes 600
	profile --where case=shapes --by tenant --interval 2s
	expect_part '^tenant=signal;.*compute' 'clone3?;.*;run_thread;.*;handle_signal;serve_acme;' 90 100
	expect_part '^tenant=deep;.*compute' "clone3?;.*;run_thread;$(printf 'descend;%.0s' {0..40})serve" 90 100
	expect_part '^tenant=too-deep;.*compute' ';stacks;\(truncated\);descend;' 90 100
	expect_part '^tenant=names;' ';run_thread;db::Scan::next;' 30 70
	expect_part '^tenant=names;' ';run_thread;<img src=x>\\x3ba\\x201;' 30 70
	expect_has "$(<messages)" 'of the stacks are truncated'
	[[ $(<messages) != *'/stacks without names'* ]]
}

test_an_untagged_unit_adds_up_to_its_exact_time_in_pprof() {
	local top

	sample_quickly
	started in_cgroup other.service stacks alternate 600
	rm ready
	in_cgroup backup.service sh -c 'until grep -q take_sample /proc/timer_list; do sleep 0.2; done
		sleep 1; exec stacks untagged 1' &
	wait_for 60 test -e /sys/fs/cgroup/backup.service/cpu.stat
	wattrctl profile --where unit=backup.service --where command=stacks --by unit --interval 1h \
		--format pprof >profile.pb.gz &
	wait_for 60 test -e ready
	wait %-
	kill -INT $!
	wait $!
	top=$(HOME=$PWD go tool pprof -top -unit ns -nodefraction 0 profile.pb.gz)
	expect_eq "$(awk '$6 == "unit=backup.service" { print $4 }' <<<"$top")" \
		"$(csv snapshot --where unit=backup.service --where command=stacks -o cpu_ns)ns"
	expect_has "$top" serve_acme
	[[ $top != *bolt* ]]
}

# Its program is at a path that the host lacks, is stripped, and has been removed since it started.
test_a_container_with_its_own_debug_symbols() {
	local id=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef build_id debug

	sample_quickly
	build_id=$(readelf -n "$BUILD/tests/stacks" | awk '/Build ID/ { print $3 }')
	debug=/usr/lib/debug/.build-id/${build_id:0:2}/${build_id:2}.debug
	objcopy --only-keep-debug "$BUILD/tests/stacks" symbols
	strip -o stripped "$BUILD/tests/stacks"
	# shellcheck disable=SC2016
	started in_cgroup "docker-$id.scope" unshare --mount --pid --kill-child=TERM sh -ec '
		mount -t tmpfs tmpfs /opt && mkdir -p /usr/lib/debug && mount -t tmpfs tmpfs /usr/lib/debug
		cp stripped /opt/server
		LD_LIBRARY_PATH=$BUILD/lib /opt/server untagged 600 &
		until [ -e ready ]; do sleep 0.1; done
		rm /opt/server
		until [ -e install ]; do sleep 1; done
		install -D symbols "$0" && touch installed && wait' "$debug"
	trap 'echo 1 >/sys/fs/cgroup/docker-0123*/cgroup.kill; restore_parameters' EXIT

	profile --where "container=${id:0:12}" --where command=server --interval 1s
	expect_part . '^server;\[server[^;]*\];__libc_start_main;' 90 100
	expect_has "$(<messages)" '/opt/server (deleted) without names; install its debug symbols'
	touch install
	wait_for 60 test -e installed
	profile --where "container=${id:0:12}" --where command=server --interval 1s
	expect_part . ';main;untagged;serve_acme;compute' 90 100
}

test_processes_that_end_before_their_samples_are_read() {
	sample_quickly
	started wattrctl run case=brief -- sh -c 'while :; do stacks untagged 0.02; done' 2>/dev/null
	profile --where case=brief --interval 3s
	expect_part 'do_nothing' '^stacks;_start;.*;main;untagged;serve_acme;compute;do_nothing' 90 100
	expect_part . 'do_nothing' 1 100
	expect_part . truncated 0 10
	expect_part . '\[unknown\]' 0 10
}

test_a_flood_of_tags_that_are_evicted_meanwhile() {
	sample_quickly
	wattrctl limits max_owner_rows=4000
	started stacks flood 600
	profile --where case=flood --by tenant --interval 4s
	expect_part . '^tenant=acme;.*;main;flood;' 90 100
	expect_near "$(time_in .)" 3000000000 50
}

test_raw_stacks_are_locked_in_memory_and_reach_no_file() {
	local profiler

	started stacks alternate 600
	touch before
	wattrctl profile --where case=alternate --interval 1h >/dev/null 2>&1 &
	profiler=$!
	wait_for 60 grep -q take_sample /proc/timer_list
	sleep 1
	expect_has "$(awk '/^Size: +262144 / { big = 1 } big && /^VmFlags/ { print; exit }' \
		"/proc/$profiler/smaps")" ' lo '
	expect_error 1 'Permission denied' setpriv --bounding-set -sys_ptrace \
		head -c 1 "/proc/$profiler/mem"
	expect_error 1 'in use' rmmod wattr
	kill -INT $profiler
	wait $profiler
	expect_eq "$(find /dev/written -type f -newer before ! -name '*.log')" ''
}

test_a_query_that_never_ran_is_told_with_those_that_did() {
	started stacks alternate 600
	profile --where tenant=acne --interval 200ms
	expect_eq "$(<folded)" ''
	expect_has "$(<messages)" 'no CPU time was counted for tenant=acne'
	expect_has "$(<messages)" 'the busiest by tenant were acme, bolt'
}

test_a_cpu_that_goes_and_comes_back_has_one_timer() {
	local enable=/sys/kernel/tracing/events/wattr/sample/enable

	echo 1 >$enable
	expect_eq "$(timers)" 2
	echo 0 >/sys/devices/system/cpu/cpu1/online
	expect_eq "$(timers)" 1
	wattrctl profile --interval 100ms >/dev/null 2>&1
	echo 1 >/sys/devices/system/cpu/cpu1/online
	expect_eq "$(timers)" 2
	rmmod wattr
	expect_eq "$(timers)" 0
	insmod "${WATTR_KO:?}"
	chmod 666 /dev/wattr
}

test_a_user_cannot_start_the_timers_through_perf() {
	local event

	event=2:$(</sys/kernel/tracing/events/wattr/sample/id)
	echo 1 >/proc/sys/kernel/perf_event_paranoid
	"${AS_USER[@]}" perf stat --event task-clock true 2>/dev/null
	perf stat --event "$event" true 2>/dev/null
	expect_error 255 'No permission' "${AS_USER[@]}" perf stat --event "$event" true
}

# recipe WORD: runs the manual's example that has the word.
recipe() {
	bash -eo pipefail -c 'sudo() { "$@"; };'"$(awk -v RS= -v word="$1" '/^    / && index($0, word)' \
		"$TOP/Documentation/profile.rst")"
}

test_the_recipe_for_perf() {
	started stacks alternate 600
	HOME=$PWD recipe 'perf record' >report
	expect_has "$(<report)" '[.] do_nothing'
	expect_has "$(<report)" serve_acme
	[[ $(<report) != *bolt* && $(<report) != *take_sample* ]]
}

test_the_recipe_for_bpftrace() {
	local tag

	started stacks alternate 600
	recipe 'bpftrace -e' >counts
	tag=$(awk -F '[[,] *' '/^@\[0, / { tag = $3 } /mincore/ { print tag; exit }' counts)
	expect_eq "$(csv snapshot --where "tag=$tag" --by case,tenant -o case,tenant)" alternate,bolt
}

tap_main "$@"
