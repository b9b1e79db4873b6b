# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034
#
# The server in a guest.  It has a cgroup of its own, whose CPU time the rows are checked against.

# shellcheck source=server.sh
. "$TOP/tests/system/postgresql/server.sh"

PARALLEL='SET max_parallel_workers_per_gather = 2'
SHORT='SELECT sum(i) FROM tiny'
LONG='SELECT count(*) FROM pgbench_accounts, tiny WHERE aid + i = 0'
BUSY_PROGRAM='awk "BEGIN { while (i < 2000000) i++ }"'
FORCE_PARALLEL='-c max_parallel_workers_per_gather=2 -c debug_parallel_query=on'
((MAJOR >= 16)) || FORCE_PARALLEL=${FORCE_PARALLEL/debug_parallel_query/force_parallel_mode}

# Percent added to the tolerances.  ASan makes it dearer to start a process and to allocate.
ROOM=0
[ -z "${WATTR_PG_ASAN-}" ] || ROOM=10

guest_start() {
	[ -n "${WATTR_VM-}" ] || fail 'this suite installs files, and must run in a guest'
	CGROUP=/sys/fs/cgroup/$CLUSTER
	mkdir "$CGROUP"
	server_create
	cp "$TOP"/lib/bindings/postgresql/wattr{.control,--*.sql} "$(pg_config --sharedir)/extension"
	ln -sf "$SERVER/wattr.so" "$(pg_config --pkglibdir)"
	server_start "$@"
	sql admin 'CREATE EXTENSION wattr'
	create_probes
}

cgroup_us() {
	local _ us

	read -r _ us <"$CGROUP/cpu.stat"
	echo "$us"
}

# mark FILE: the cgroup's microseconds, then "USER QUERY MICROSECONDS" for each row.
mark() {
	echo 1 >"$CGROUP/cgroup.freeze"
	wait_for 5 grep -q 'frozen 1' "$CGROUP/cgroup.events"
	cgroup_us >"$1"
	wattrctl snapshot --format json --where "cluster=$CLUSTER" --by user,query >"$1.json"
	echo 0 >"$CGROUP/cgroup.freeze"
	jq -r '.rows[] | [.labels.user, .labels.query, .cpu_ns / 1000] | @tsv' \
		"$1.json" >>"$1"
}

# measure COMMAND...: leaves the change in the file "used", whose rows must add up.
measure() {
	mark before
	"$@"
	mark after
	subtract_marks
	expect_near "$(used '.*')" "$(total)" 1
}

subtract_marks() {
	awk -F '\t' '{ sign = FILENAME == "after" ? 1 : -1 }
		FNR == 1 { total += sign * $1; next }
		{ used[$1 " " $2] += sign * $3 }
		END {
			print total
			for (row in used) if (used[row]) printf "%s\t%d\n", row, used[row]
		}' before after >used
}

total() {
	head -n 1 used
}

# used PATTERN: microseconds in the rows whose "USER QUERY" matches.
used() {
	awk -F '\t' -v row="^($1)\$" 'NR > 1 && $1 ~ row { sum += $2 } END { print sum + 0 }' used
}

# expect_share PATTERN [PERCENT]
expect_share() {
	awk -v part="$(used "$1")" -v all="$(total)" -v rows="$(used '.*')" \
		-v least=$((${2-95} - ROOM)) 'BEGIN {
			printf "%.0f ms: rows %.2f %%, right %.1f %%\n", all / 1000, 100 * rows / all,
				100 * part / all
			exit 100 * part < least * all
		}' || fail "too little under '$1' in: $(cat used)"
}

# query_id STATEMENT: as PostgreSQL's EXPLAIN gives it.
query_id() {
	sql admin "EXPLAIN VERBOSE $1" | sed -n 's/^Query Identifier: //p'
}

# bench ROLE PROTOCOL TRANSACTIONS [OPTION...]: runs the file "script".
bench() {
	pgbench -n -U "$1" -M "$2" -t "$3" -f script "${@:4}" >bench.log 2>&1 || fail "$(<bench.log)"
}

# repeat COUNT LINE...
repeat() {
	local i

	for ((i = 0; i < $1; i++)); do
		printf '%s\n' "${@:2}"
	done
}

# run_script PROTOCOL: runs it ten times on one connection, and waits for the backend to exit.
run_script() {
	bench alice "$1" 10
	sleep 0.02
}

# alternate PROTOCOL [FIRST_LINE LAST_LINE]: runs a cheap and a costly statement in turn, and
# expects each to be charged what it costs when it runs alone.
alternate() {
	local cheap='SELECT abalance FROM pgbench_accounts WHERE aid = 7;' costly statement start
	local costs=()

	# It is costly before its id is known, while it runs, and while its result is sent.
	costly="SELECT repeat('x', 4000) FROM pgbench_accounts WHERE aid IN ($(seq -s , -40 2));"
	# The first warms the server up, and the last is the cost of all but the statement.
	for statement in "$cheap" "$cheap" "$costly" '\set nothing 0'; do
		{ echo "${2-}" && repeat 40 "$statement" && echo "${3-}"; } >script
		start=$(cgroup_us)
		run_script "$1"
		costs+=($(($(cgroup_us) - start)))
	done

	{ echo "${2-}" && repeat 40 "$cheap" "$costly" && echo "${3-}"; } >script
	measure run_script "$1"
	set -- "$(used "alice $(query_id "$cheap")")" $((costs[1] - costs[3])) \
		"$(used "alice $(query_id "$costly")")" $((costs[2] - costs[3]))
	echo "cheap: $1 us, alone $2; costly: $3 us, alone $4"
	expect_near "$1" "$2" $((5 + ROOM))
	expect_near "$3" "$4" $((5 + ROOM))
}

now_us() {
	echo "${EPOCHREALTIME/./}"
}

# io_workers_us PID...
io_workers_us() {
	local pid ns _ sum=0

	for pid; do
		read -r ns _ <"/proc/$pid/schedstat"
		sum=$((sum + ns / 1000))
	done
	echo "$sum"
}

# rate COMMAND...: the CPUs that the server uses meanwhile, without its I/O workers, which serve
# all roles and are under no limit.
rate() {
	local workers=() cpu start

	((MAJOR < 18)) || mapfile -t workers < <(pgrep -f "^postgres: $CLUSTER: io worker")
	cpu=$(($(cgroup_us) - $(io_workers_us "${workers[@]}"))) start=$(now_us)
	"$@" >/dev/null
	awk -v cpu=$(($(cgroup_us) - $(io_workers_us "${workers[@]}") - cpu)) \
		-v wall=$(($(now_us) - start)) 'BEGIN { printf "%.4f\n", cpu / wall }'
}

# expect_rate CPUS COMMAND...
expect_rate() {
	local actual

	actual=$(rate "${@:2}")
	echo "$actual CPUs, for $1"
	expect_near "$actual" "$1" $((10 + ROOM))
}

is_running() {
	[ "$(sql admin "SELECT count(*) FROM pg_stat_activity
		WHERE usename = '$1' AND state = 'active' AND leader_pid IS NULL")" = "$2" ]
}

verdict_of_cluster() {
	wattrctl why --where "cluster=$CLUSTER" --interval 500ms --format json | jq -r .verdict.state
}

end_sessions() {
	sql admin "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
		WHERE usename <> 'admin' AND leader_pid IS NULL" >/dev/null
	wait
}

# For a test that leaves work running, or a limit on.
reset_at_exit() {
	trap 'end_sessions; sql admin "ALTER ROLE maint RESET ALL"' EXIT
}

# fill TABLE ROWS: a table with five indexes, half of it dead.
fill() {
	sql maint "CREATE TABLE $1 (LIKE indexed INCLUDING INDEXES) WITH (autovacuum_enabled = off)" \
		"INSERT INTO $1 SELECT i, i, i, i, i FROM generate_series(1, $2) i" \
		"DELETE FROM $1 WHERE a % 2 = 0"
	# Until that session has gone.
	sleep 0.1
}

# autovacuum TABLE: lets it run until it has done that table.
autovacuum() {
	local lines

	lines=$(wc -l <"$SERVER/log")
	sql admin "ALTER TABLE $1 SET (autovacuum_enabled = on, log_autovacuum_min_duration = 0)" \
		'ALTER SYSTEM SET autovacuum = on' 'SELECT pg_reload_conf()' >/dev/null
	wait_for 60 logged_since "$lines" "automatic analyze of table \"postgres.public.$1\""
	sql admin 'ALTER SYSTEM RESET autovacuum' 'SELECT pg_reload_conf()' >/dev/null
}

logged_since() {
	sleep 0.5
	[[ $(tail -n "+$1" "$SERVER/log") == *"$2"* ]]
}

# For the function "autovacuum".
EAGER_AUTOVACUUM=(-c autovacuum_naptime=1 -c autovacuum_vacuum_cost_delay=0)

# column_ms COLUMN CONDITION: its sum over those rows of the view.
column_ms() {
	sql admin "SELECT round(coalesce(sum($1), 0)) FROM wattr_statements WHERE $2"
}

# lock_tiny SECONDS: locks it in the background, until someone has waited that long for it.
lock_tiny() {
	sql admin BEGIN 'LOCK tiny' '\! touch locked' "DO 'BEGIN
		WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP
			PERFORM pg_sleep(0.01);
		END LOOP;
		PERFORM pg_sleep($1);
	END'" COMMIT &
	wait_for 5 test -e locked
}

need_python() {
	sql admin 'CREATE EXTENSION IF NOT EXISTS plpython3u' 2>/dev/null ||
		skip 'this server has no PL/Python'
}
