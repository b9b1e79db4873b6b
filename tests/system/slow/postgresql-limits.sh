#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Each kind of load keeps to its limit.  The figures are in the TAP comments.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
[ -n "${WATTR_VM-}" ] || exec "$TOP/tests/vm/run" --icount --timeout 3600 -- "$0" "$@"
# shellcheck source=../postgresql/guest.sh
. "$TOP/tests/system/postgresql/guest.sh"

limit_maint() {
	reset_at_exit
	sql admin "ALTER ROLE maint ${2-} SET wattr.cpu_limit = $1"
}

test_an_idle_server_uses_under_a_thousandth_of_a_cpu() {
	local cpus

	sleep 1
	cpus=$(rate sleep 5)
	echo "$cpus CPUs"
	[[ $cpus == 0.000* ]]
}

test_limit_parallel_vacuum() {
	fill paced 300000
	limit_maint 0.25
	expect_rate 0.25 sql maint 'VACUUM (PARALLEL 4) paced'
}

test_limit_updates() {
	limit_maint 0.1
	expect_rate 0.1 sql maint 'UPDATE indexed SET b = -b'
}

test_limit_short_statements_workers_and_sessions() {
	limit_maint 0.1
	expect_rate 0.1 pgbench -n -S -U maint -c 4 -t 2000
	echo "$SHORT" >script
	PGOPTIONS=$FORCE_PARALLEL expect_rate 0.1 bench maint simple 100
	measure rate pgbench -n -S -C -U maint -T 10
	expect_near "$(used 'maint .*')" 1000000 10
}

test_limit_spares_other_roles() {
	limit_maint 0.1 'IN DATABASE postgres'
	expect_rate 0.1 sql maint 'SELECT burn(3000)'
	sql alice 'SELECT burn(300)' >/dev/null
	expect_eq "$(sql admin "SELECT sum(throttled_ms) FILTER (WHERE userid = 'alice'::regrole),
		sum(throttled_ms) > 10000 FROM wattr_statements")" '0|t'
	sql admin 'BEGIN' 'ALTER ROLE maint IN DATABASE postgres RESET ALL' 'ROLLBACK'
	expect_eq "$(budgets)" 1
	sql admin 'ALTER ROLE maint IN DATABASE postgres RESET ALL'
	expect_eq "$(budgets)" 0
}

budgets() {
	wattrctl budget list --format json | jq '.budgets | length'
}

test_limit_by_a_budget_from_wattrctl() {
	local tag=cluster=$CLUSTER,user=bob

	# As the server's own user, whose budgets a login must leave alone.
	"${AS_OWNER[@]}" wattrctl budget set "$tag" --cpus 0.2
	expect_rate 0.2 sql bob 'SELECT burn(3000)'
	wattrctl budget clear "$tag"
}

test_limit_leaves_no_budget_behind() {
	limit_maint 0.5
	sql admin 'CREATE ROLE gone' 'ALTER ROLE gone SET wattr.cpu_limit = 1' 'DROP ROLE gone' \
		'SET wattr.cpu_limit = 1' 'SELECT'
	sleep 0.1
	expect_eq "$(budgets)" 1
	server_stop
	expect_eq "$(budgets)" 0
	server_start "${EAGER_AUTOVACUUM[@]}"
	sql maint SELECT
	expect_eq "$(budgets)" 1
}

test_limit_leaves_no_budget_behind_a_server_that_was_killed() {
	local postmaster

	reset_at_exit
	sql admin 'SET wattr.cpu_limit = 1' 'SELECT pg_sleep(600)' &>/dev/null &
	wait_for 5 is_running admin 2
	read -r postmaster <"$SERVER/data/postmaster.pid"
	echo 1 >"$CGROUP/cgroup.kill"
	wait_for 10 test ! -e "/proc/$postmaster"
	wait
	expect_eq "$(budgets)" 1
	rm "$SERVER/data/postmaster.pid"
	server_start "${EAGER_AUTOVACUUM[@]}"
	expect_eq "$(budgets)" 0
}

test_limit_at_the_smallest_limit_still_gets_work_done() {
	local free

	measure sql maint 'SELECT burn(600)'
	free=$(total)
	limit_maint 0.01
	# The last statement repays what was used since the last tick, which here is up to a second.
	measure expect_rate 0.01 sql maint 'SET statement_timeout = 60000' 'SELECT burn(600)' SELECT
	expect_near "$(total)" "$free" 15
}

test_limit_of_a_role_without_login_holds_after_a_restart() {
	trap 'sql admin "ALTER ROLE app RESET ALL"' EXIT
	sql admin 'ALTER ROLE app SET wattr.cpu_limit = 0.2'
	server_stop
	server_start "${EAGER_AUTOVACUUM[@]}"
	expect_rate 0.2 sql alice BEGIN 'SET LOCAL ROLE app' 'SELECT burn(3000)' COMMIT
}

test_limits_of_the_login_role_and_of_set_role_both_hold() {
	trap 'sql admin "ALTER ROLE app RESET ALL" "ALTER ROLE maint RESET ALL"' EXIT
	sql admin 'ALTER ROLE maint SET wattr.cpu_limit = 0.4' 'ALTER ROLE app SET wattr.cpu_limit = 0.2'
	expect_rate 0.2 sql maint 'SET ROLE app' 'SELECT burn(3000)'
	sql admin 'ALTER ROLE app SET wattr.cpu_limit = 0.8'
	expect_rate 0.4 sql maint 'SET ROLE app' 'SELECT burn(3000)'
	sql admin 'ALTER ROLE app RESET ALL'
	expect_eq "$(budgets)" 1
}

test_limit_covers_the_arguments_of_execute() {
	limit_maint 0.2
	expect_rate 0.2 sql maint 'PREPARE p(int) AS SELECT 1' 'EXECUTE p(burn(3000))'
}

test_limit_covers_fast_path_calls() {
	seq 3000000 >numbers
	limit_maint 0.1
	expect_rate 0.1 sql maint BEGIN '\lo_import numbers' ROLLBACK
}

test_limit_follows_a_renamed_role() {
	trap 'end_sessions; sql admin "DROP ROLE IF EXISTS before, after"' EXIT
	sql admin 'CREATE ROLE before LOGIN IN ROLE app' 'ALTER ROLE before SET wattr.cpu_limit = 0.2'
	sql before "$PARALLEL" 'SET parallel_leader_participation = off' "$LONG" &>/dev/null &
	sql before 'SELECT pg_sleep(2)' "$LONG" &>/dev/null &
	wait_for 5 is_running before 2
	sleep 0.5
	sql admin 'ALTER ROLE before RENAME TO after'
	sleep 2
	expect_rate 0.2 sleep 5
	expect_eq "$(budgets)" 1
}

test_limit_follows_a_renamed_database() {
	sql admin 'CREATE DATABASE before'
	limit_maint 0.2 'IN DATABASE before'
	sql admin 'ALTER DATABASE before RENAME TO after'
	PGDATABASE=after expect_rate 0.2 sql maint 'DO $$ BEGIN FOR i IN 1..10000000 LOOP END LOOP; END $$'
	sql admin 'DROP DATABASE after' SELECT
	expect_eq "$(budgets)" 0
}

test_limit_covers_a_bulk_load() {
	limit_maint 0.1
	sql maint 'CREATE TABLE loaded (i int PRIMARY KEY)'
	expect_rate 0.1 sql maint 'INSERT INTO loaded SELECT generate_series(1, 100000)'
}

# The last statement waits until the others are repaid.
test_limit_covers_jit_compilation() {
	local query='SELECT sum(i * i), avg(i / 3.0) FROM tiny GROUP BY i % 2 ORDER BY 1'

	export PGOPTIONS='-c jit=on -c jit_above_cost=1 -c jit_optimize_above_cost=1'
	[ "$(sql admin 'SELECT pg_jit_available()')" = t ] || skip 'this server has no JIT'
	expect_has "$(sql admin "EXPLAIN ANALYZE $query")" 'Optimization true'
	limit_maint 0.2
	expect_rate 0.2 sql maint "$query" "$query" "$query" "$query" SELECT
}

test_limit_covers_a_loop_in_python() {
	need_python
	sql admin 'CREATE FUNCTION spin() RETURNS int LANGUAGE plpython3u
		AS $$ return len([i for i in range(2000000) if i < 0]) $$'
	limit_maint 0.2
	expect_rate 0.2 sql maint 'SELECT spin() FROM generate_series(1, 3)' SELECT
}

test_limit_reaches_a_session_on_a_standby() {
	trap 'DATA=standby server_stop; rm -r "$SERVER/standby"; sql admin "ALTER ROLE app RESET ALL"' EXIT
	"${AS_OWNER[@]}" env PATH="$PATH" pg_basebackup -R -c fast -D "$SERVER/standby"
	DATA=standby server_start -p 5433 -c "cluster_name=$CLUSTER-standby"
	{
		echo 'SET ROLE app;'
		echo '\! touch connected; until [ -e altered ]; do sleep 0.1; done'
		echo 'SELECT;' "$LONG;"
	} | psql -Xq -p 5433 -U alice &>/dev/null &
	wait_for 10 test -e connected
	sql admin 'ALTER ROLE app SET wattr.cpu_limit = 0.2'
	sleep 2
	touch altered
	sleep 1
	expect_rate 0.2 sleep 5
}

# As under rootless Podman, the server's uid inside is not the one that the module knows.
test_limit_and_view_work_in_a_user_namespace() {
	trap 'server_stop; unset "AS_OWNER[-1]" "AS_OWNER[-1]" "AS_OWNER[-1]"
		server_start "${EAGER_AUTOVACUUM[@]}"; sql admin "ALTER ROLE maint RESET ALL"' EXIT
	server_stop
	AS_OWNER+=(unshare --map-user=1 --map-group=1)
	server_start
	expect_eq "$(sql admin 'ALTER ROLE maint SET wattr.cpu_limit = 0.2' 2>&1)" ''
	expect_rate 0.2 sql maint "SET wattr.tenant = 'inside'" 'SELECT burn(3000)'
	(($(column_ms cpu_ms "tenant = 'inside'") > 1000))
	sql admin 'ALTER ROLE maint RESET ALL'
	expect_eq "$(budgets)" 0
}

# expect_no_debt_beside CONDITION: the rows that meet it use far more than a budget of 0.05 CPUs.
expect_no_debt_beside() {
	local before_ms slept_ms used_ms i

	before_ms=$(column_ms cpu_ms "$1")
	slept_ms=$(column_ms throttled_ms "userid = 'bob'::regrole")
	for i in {1..3}; do
		sleep 1
		sql bob 'SELECT 1' >/dev/null
	done
	used_ms=$(($(column_ms cpu_ms "$1") - before_ms))
	slept_ms=$(($(column_ms throttled_ms "userid = 'bob'::regrole") - slept_ms))
	echo "they used $used_ms ms, and a session slept for $slept_ms ms"
	((used_ms > 600 && slept_ms < 1000))
}

# The publisher is another database of the same server.
test_sessions_do_not_sleep_for_logical_replication() {
	local budget

	trap 'wattrctl budget clear --all; sql admin "DROP SUBSCRIPTION copy" "DROP TABLE copied"' EXIT
	server_stop
	server_start "${EAGER_AUTOVACUUM[@]}" -c wal_level=logical
	sql admin 'CREATE DATABASE source' 'CREATE TABLE copied (i int, cost int DEFAULT burn(20))' \
		"ALTER FUNCTION burn SET search_path = public"
	PGDATABASE=source sql admin 'CREATE TABLE copied (i int)' 'CREATE PUBLICATION every FOR ALL TABLES' \
		"SELECT FROM pg_create_logical_replication_slot('copy', 'pgoutput')"
	sql admin "CREATE SUBSCRIPTION copy CONNECTION 'host=$SERVER dbname=source user=admin'
		PUBLICATION every WITH (create_slot = false, copy_data = false)"
	sleep 2
	expect_eq "$(verdict_of_cluster)" idle
	PGDATABASE=source sql admin 'INSERT INTO copied SELECT generate_series(1, 50000)'
	for budget in database=postgres "cluster=$CLUSTER"; do
		wattrctl budget set --where "$budget" --cpus 0.05 --cpu-burst 100ms
		expect_no_debt_beside "activity = 'background'"
		wattrctl budget clear --all
	done
}

test_sessions_do_not_sleep_for_the_archiver_or_a_wal_sender() {
	trap 'wattrctl budget clear --all; server_stop; server_start "${EAGER_AUTOVACUUM[@]}"' EXIT
	server_stop
	server_start -c archive_mode=on -c "archive_command=for i in \$(seq 8); do $BUSY_PROGRAM; done"
	sql admin 'CREATE TABLE archived ()' 'DROP TABLE archived' 'SELECT pg_switch_wal()' >/dev/null
	wattrctl budget set --where "cluster=$CLUSTER" --cpus 0.05 --cpu-burst 100ms
	expect_no_debt_beside "activity = 'server'"
	pg_basebackup -c fast -X none -Ft --compress server-gzip:9 -D backup &>/dev/null &
	expect_no_debt_beside "activity IN ('replication', 'connection')"
}

# slowdown TITLE: elapsed time over CPU time, in the report of a vacuum on standard input.
slowdown() {
	awk -v title="$1" 'index($0, title) { found = 1 }
		found && /system usage/ && !done++ { printf "%.0f\n", $11 / ($5 + $8) }'
}

# vacuum_slowdown TABLE [SETTING]
vacuum_slowdown() {
	sql maint "CREATE TABLE $1 AS SELECT generate_series(1, 300000)"
	sql admin 'ALTER ROLE maint SET wattr.cpu_limit = 0.05'
	sql maint "${2-}" "VACUUM (VERBOSE, FREEZE) $1" 2>&1 | slowdown 'finished vacuuming'
	sql admin 'ALTER ROLE maint RESET ALL'
}

# Last, since it ages the cluster.
test_wraparound_is_never_paced() {
	local tag=cluster=$CLUSTER,database=postgres aged='wraparound of table "postgres.public.aged"'
	local young=(-c autovacuum_freeze_max_age=100000 -c log_autovacuum_min_duration=0) paced free
	local slept_ms

	sql admin 'DROP TABLE IF EXISTS paced, loaded'
	fill ordinary 40000
	fill aged 40000
	wattrctl budget set "$tag" --cpus 0.1
	autovacuum ordinary
	paced=$(slowdown 'vacuum of table "postgres.public.ordinary"' <"$SERVER/log")

	server_stop
	truncate -s 256K "$SERVER/data/pg_xact/0000"
	"${AS_OWNER[@]}" pg_resetwal -x 300000 "$SERVER/data" >/dev/null
	wattrctl budget clear "$tag"
	wattrctl budget set --where database=postgres --cpus 0.1
	server_start "${EAGER_AUTOVACUUM[@]}" "${young[@]}"
	wait_for 120 logged_since 1 "$aged"
	free=$(slowdown "$aged" <"$SERVER/log")
	echo "autovacuum is slowed $paced times, and against wraparound $free"
	((free >= 1 && paced >= 7 && free <= 2))
	# Had the budget counted that vacuum, the session would sleep for seconds.
	slept_ms=$(column_ms throttled_ms "userid = 'bob'::regrole")
	sql bob 'SELECT 1' >/dev/null
	slept_ms=$(($(column_ms throttled_ms "userid = 'bob'::regrole") - slept_ms))
	echo "a session then slept for $slept_ms ms"
	((slept_ms < 500))

	# An autovacuum that crawls leaves the cluster old.
	wattrctl budget clear --all
	server_stop
	"${AS_OWNER[@]}" pg_resetwal -x 600000 "$SERVER/data" >/dev/null
	server_start -c autovacuum_freeze_max_age=100000 -c autovacuum_vacuum_cost_delay=100 \
		-c autovacuum_vacuum_cost_limit=1
	paced=$(vacuum_slowdown manual)
	free=$(vacuum_slowdown failsafe 'SET vacuum_failsafe_age = 0')
	echo "VACUUM is slowed $paced times, and past the failsafe age $free"
	((free >= 1 && paced >= 10 && free <= 2))
}

guest_start "${EAGER_AUTOVACUUM[@]}"
tap_main "$@"
