#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The incidents of Documentation/incident.rst, on a real PostgreSQL.  What the guide
# shows of them is in the TAP comments.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "$0")/../wattrctl.sh"
[ "${WATTR_VM-}" ] || exec "$TOP/tests/vm/run" --disk 2000 --timeout 3600 -- "$(realpath "$0")" "$@"
# shellcheck source=tests/system/wattrd.sh
. "$TOP/tests/system/wattrd.sh"
# shellcheck source=tests/system/postgresql/guest.sh
. "$TOP/tests/system/postgresql/guest.sh"

# session TENANT STATEMENT...: in the background, until the end of the test.
session() {
	local options=()

	for statement in "${@:2}"; do
		options+=(-c "$statement")
	done
	PGOPTIONS="-c wattr.tenant=$1" psql -XAtq -U alice "${options[@]}" &>/dev/null &
	trap end_sessions EXIT
}

end_sessions() {
	sql admin "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
		WHERE usename = 'alice'" &>/dev/null
	tap_stop_jobs
}

# has_sessions COUNT CONDITION
has_sessions() {
	[ "$(sql admin "SELECT count(*) FROM pg_stat_activity WHERE usename = 'alice' AND $2")" = "$1" ]
}

show() {
	echo "\$ wattrctl $*"
	wattrctl "$@"
}

# ask_why OPTION...: shows the answer, and leaves it in the files why.txt and why.json.
ask_why() {
	wattrctl why "$@" --format json >why.json &
	show why "$@" | tee why.txt
	wait $!
}

# expect_answer FILTER: jq's, which must be true.
expect_answer() {
	jq -e "$1" why.json >/dev/null || fail "not $1: $(<why.json)"
}

expect_first_line() {
	expect_has "$(sed -n 2p why.txt)" "$1"
}

test_a_heavy_query() {
	local query

	session acme "$LONG"
	wait_for 60 has_sessions 1 "state = 'active'"
	show snapshot --interval 5s --by unit,tenant,query --top 3 -o cpu,cpu%,wait,unit,tenant,query
	ask_why --where tenant=acme --interval 5s
	expect_first_line 'Runs on a CPU'
	query=$(sql admin "SELECT query_id FROM pg_stat_activity WHERE usename = 'alice'")
	expect_eq "$(csv snapshot --interval 2s --all --by unit,query --top 1 -o unit,query | head -n 1)" \
		"postgresql.service,$query"
}

# A table whose file is the slow disk.  To PostgreSQL, a page of zeros is an empty one.
test_a_scan_that_waits_for_its_disk() {
	sql alice 'CREATE TABLE archive (i int)'
	chown nobody /dev/nullb0
	echo 8 >/sys/block/nullb0/queue/read_ahead_kb
	ln -sf /dev/nullb0 "$SERVER/data/$(sql admin "SELECT pg_relation_filepath('archive')")"
	session bolt 'SELECT count(*) FROM archive'
	wait_for 60 has_sessions 1 "wait_event = 'DataFileRead'"
	ask_why --where tenant=bolt --interval 5s
	expect_first_line 'Waits for I/O'
	expect_answer '.io_wait_ns > 0.95 * .blocked_ns and .read_bytes > 1e6'
}

test_a_queue_for_a_row() {
	local since holder

	INTERVAL=1s start
	mkfifo commands
	PGOPTIONS='-c wattr.tenant=migration' psql -XAtq -U alice <commands &
	holder=$!
	exec 3>commands
	echo 'BEGIN; UPDATE tiny SET i = 0 WHERE i = 1;' >&3
	wait_for 60 has_sessions 1 "state = 'idle in transaction' AND query LIKE 'UPDATE%'"
	since=$(date -u +%FT%TZ)
	for _ in {1..6}; do
		session cobalt 'UPDATE tiny SET i = i WHERE i < 2' 3>&-
	done
	wait_for 120 has_sessions 6 "wait_event_type = 'Lock'"
	# The extension labels a wait for a lock within a second of its start.
	sleep 2

	wattrctl watch --interval 1s --count 10 --format json --where tenant=cobalt |
		jq '([.rows[] | select(.labels.query != "idle").blocked_ns] | add) / .elapsed_ns' >blocked
	echo "seconds blocked in each second: $(xargs printf '%.3f ' <blocked)"
	expect_eq "$(awk '$1 > 5.7 && $1 < 6.3' blocked | wc -l)" 10
	ask_why --where tenant=cobalt --interval 5s
	expect_first_line 'Waits for a lock that tenant=migration,query='

	echo 'ROLLBACK;' >&3
	exec 3>&-
	wait "$holder"
	wait_for 120 has_sessions 0 true
	ask_why --where tenant=cobalt --by tenant
	expect_answer '.woken_by[0].labels.tenant == "migration" and .woken_by[0].ns > 0.9 * ([.woken_by[] | select(.reason != "idle").ns] | add)'
	settle
	ask_why --where tenant=cobalt --by tenant --history history.db --since "$since"
	expect_answer '.woken_by[0].labels.tenant == "migration" and .woken_by[0].ns > 0.9 * ([.woken_by[] | select(.reason != "idle").ns] | add)'
}

test_an_untagged_service_that_is_stuck() {
	started in_cgroup system.slice/logrotate.service flock state.lock sh -c 'touch ready; exec sleep 40'
	in_cgroup system.slice/report.service flock state.lock true &
	sleep 1
	ask_why --where unit=report.service --interval 5s
	expect_first_line 'Waits for a lock that unit=logrotate.service,command=flock holds'
	show threads --where unit=logrotate.service --interval 1s -o pid,name,state,cpu,asleep
}

# Its main thread is in a script that never ends, and its other threads have nothing to do.
test_redis_with_one_saturated_thread() {
	wattrctl run --exec cache=redis -- redis-server --port 0 --unixsocket "$PWD/redis" --save '' \
		--busy-reply-threshold 0 >/dev/null &
	# shellcheck disable=SC2064
	trap "kill -KILL $!; tap_stop_jobs" EXIT
	wait_for 60 test -S redis
	redis-cli -s redis eval 'while true do end' 0 &>/dev/null &
	sleep 2
	ask_why --where cache=redis --interval 5s
	expect_first_line 'One thread is saturated: redis-server'
}

test_an_untagged_batch_job() {
	# Otherwise each session of processes gets an equal share, however many it has.
	echo 0 >/proc/sys/kernel/sched_autogroup_enabled
	session delta "$LONG"
	wait_for 60 has_sessions 1 "state = 'active'"
	for _ in {1..6}; do
		in_cgroup system.slice/backup.service gzip </dev/zero >/dev/null &
	done
	sleep 2
	show snapshot --interval 5s --by unit --top 3 -o cpu,cpu%,wait,unit
	ask_why --where tenant=delta --interval 5s
	expect_first_line 'Waits for a CPU behind unit=backup.service,command=gzip'
	expect_answer '.waited_for[0].labels == {unit: "backup.service", command: "gzip"} and
		.waited_for[0].ns > 0.8 * .runqueue_ns'
}

# Each value is too large for malloc() to keep, so its pages are mapped and touched anew.
test_a_storm_of_faults() {
	echo never >/sys/kernel/mm/transparent_hugepage/enabled
	session echo "SELECT sum(octet_length(repeat(repeat('x', 1000), 40000 + i)))
		FROM tiny, generate_series(1, 1000)"
	session foxtrot "$LONG"
	wait_for 60 has_sessions 2 "state = 'active'"
	show snapshot --interval 5s --by tenant --sort minflt --top 2 -o cpu,minflt,tenant
	ask_why --where tenant=echo --interval 5s
	expect_answer '.minor_faults > 1000'
	expect_eq "$(csv snapshot --interval 2s --by tenant --sort minflt -o tenant | head -n 1)" echo
}

guest_start
mkdir -p /sys/fs/cgroup/system.slice/postgresql.service
while read -r pid; do
	echo "$pid" >/sys/fs/cgroup/system.slice/postgresql.service/cgroup.procs
done <"$CGROUP/cgroup.procs"
tap_main "$@"
