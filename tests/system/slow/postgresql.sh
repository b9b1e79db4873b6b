#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Every kind of load, and every kind of limit.  The figures are in the TAP comments.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
[ -n "${WATTR_VM-}" ] || exec "$TOP/tests/vm/run" --icount --timeout 3600 -- "$0" "$@"
# shellcheck source=../postgresql/guest.sh
. "$TOP/tests/system/postgresql/guest.sh"

SELECT_ONLY='SELECT abalance FROM pgbench_accounts WHERE aid = 1'
BOUNDED="$LONG AND i <= 30"
FAILING='SELECT 1 / burn(2000)'

# fill TABLE ROWS: a table with five indexes, half of it dead.
fill() {
	sql maint "CREATE TABLE $1 (LIKE indexed INCLUDING INDEXES) WITH (autovacuum_enabled = off)" \
		"INSERT INTO $1 SELECT i, i, i, i, i FROM generate_series(1, $2) i" \
		"DELETE FROM $1 WHERE a % 2 = 0"
}

load_select_only() {
	pgbench -n -S -U alice -t 12000 >/dev/null
}

load_parallel() {
	sql bob "$PARALLEL" "$BOUNDED" >/dev/null
}

load_error() {
	expect_error 1 'division by zero' sql alice "$FAILING"
}

load_cancel() {
	expect_error 1 timeout sql alice 'SET statement_timeout = 700' "$LONG"
}

load_tiny_parallel() {
	echo "$SHORT" >script
	PGOPTIONS='-c max_parallel_workers_per_gather=2 -c force_parallel_mode=on' bench bob simple 50
}

load_connections() {
	pgbench -n -S -C -U maint -t 50 >/dev/null
}

test_load_select_only() {
	measure load_select_only
	expect_share "alice $(query_id "$SELECT_ONLY")"
}

test_load_long_parallel_query() {
	measure load_parallel
	expect_share "bob $(query_id "$BOUNDED")"
}

test_load_plpgsql() {
	measure sql bob 'SELECT burn(3000)'
	expect_share "bob $(query_id 'SELECT burn(1)')"
}

test_load_error() {
	measure load_error
	expect_share "alice $(query_id "$FAILING")"
}

test_load_cancel() {
	measure load_cancel
	expect_share "alice $(query_id "$LONG")"
}

test_load_parallel_vacuum() {
	fill vacuumed 150000
	measure sql maint 'VACUUM (PARALLEL 4, VERBOSE) vacuumed' 2>log
	expect_has "$(<log)" 'launched 4 parallel vacuum workers'
	expect_share 'maint VACUUM'
}

test_load_parallel_index_build() {
	sql admin 'ALTER TABLE pgbench_accounts SET (parallel_workers = 2)'
	measure sql maint 'SET client_min_messages = debug1' \
		'CREATE INDEX built ON pgbench_accounts (md5(aid::text))' 2>log
	sql admin 'DROP INDEX built' 'ALTER TABLE pgbench_accounts RESET (parallel_workers)'
	expect_has "$(<log)" 'request for 2 parallel workers'
	expect_share 'maint CREATE INDEX'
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

test_load_autovacuum() {
	fill neglected 150000
	measure autovacuum neglected
	# The rest is the writing of what it dirtied, and this test's own session.
	expect_share ' autovacuum' 85
	expect_share ' (autovacuum|server)'
}

test_load_tiny_parallel_queries() {
	measure load_tiny_parallel
	expect_share "bob $(query_id "$SHORT")"
}

test_load_a_connection_for_each_query() {
	measure load_connections
	expect_share 'maint .*' 50
}

test_load_still_running() {
	reset_at_exit
	sql bob "$LONG" &>/dev/null &
	wait_for 2 is_running bob 1
	measure sleep 0.5
	expect_share "bob $(query_id "$LONG")"
}

test_load_deferred_triggers_and_domain_checks() {
	echo 'INSERT INTO deferred VALUES (1);' >script
	measure bench alice extended 30
	expect_share "alice $(query_id "$(<script)")"

	echo 'SELECT :n::checked;' >script
	measure bench alice prepared 300 -D n=1
	expect_share "alice $(sql admin "SELECT queryid FROM pg_stat_statements
		WHERE query LIKE '%::checked%' AND query NOT LIKE '%LIKE%'")"
}

all_at_once() {
	local load pids=()

	for load in load_{select_only,parallel,error,cancel,tiny_parallel,connections}; do
		"$load" &
		pids+=($!)
	done
	sql maint 'VACUUM (PARALLEL 4) crowded'
	autovacuum jostled
	for load in "${pids[@]}"; do
		wait "$load"
	done
}

test_load_all_at_once() {
	local select_only failing alone right

	select_only="alice $(query_id "$SELECT_ONLY")" failing="alice $(query_id "$FAILING")"
	measure load_error
	alone=$(total)
	fill crowded 60000
	fill jostled 60000
	reset_at_exit
	sql bob "$LONG" &>/dev/null &
	measure all_at_once
	expect_near "$(used "$failing")" "$alone" 5
	right="$select_only|$failing|(alice|bob) $(query_id "$LONG")|bob $(query_id "$BOUNDED")"
	right+="|bob $(query_id "$SHORT")|maint (VACUUM|connection|${select_only#* })| autovacuum"
	expect_share "$right"
}

test_alternating_extended() {
	alternate extended
}

test_alternating_simple_in_a_transaction_block() {
	alternate simple 'BEGIN;' 'COMMIT;'
}

test_alternating_in_a_pipeline() {
	alternate extended '\startpipeline' '\endpipeline'
}

limit_maint() {
	reset_at_exit
	sql admin "ALTER ROLE maint ${2-} SET wattr.cpu_limit = $1"
}

test_pace_parallel_vacuum() {
	fill paced 300000
	limit_maint 0.25
	expect_rate 0.25 sql maint 'VACUUM (PARALLEL 4) paced'
}

test_pace_updates() {
	limit_maint 0.1
	expect_rate 0.1 sql maint 'UPDATE indexed SET b = -b'
}

test_pace_short_statements_workers_and_sessions() {
	limit_maint 0.1
	expect_rate 0.1 pgbench -n -S -U maint -c 4 -t 2000
	echo "$SHORT" >script
	PGOPTIONS='-c force_parallel_mode=on -c max_parallel_workers_per_gather=2' \
		expect_rate 0.1 bench maint simple 100
	measure rate pgbench -n -S -C -U maint -T 10
	expect_near "$(used 'maint .*')" 1000000 10
}

test_pace_spares_other_roles() {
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

test_pace_by_a_budget_from_wattrctl() {
	local tag=cluster=$CLUSTER,user=bob

	# As the server's own user, whose budgets a login must leave alone.
	"${AS_OWNER[@]}" wattrctl budget set "$tag" --cpus 0.2
	expect_rate 0.2 sql bob 'SELECT burn(3000)'
	wattrctl budget clear "$tag"
}

test_pace_leaves_no_budget_behind() {
	limit_maint 0.5
	sql admin 'CREATE ROLE gone' 'ALTER ROLE gone SET wattr.cpu_limit = 1' 'DROP ROLE gone' \
		'SET wattr.cpu_limit = 1' 'SELECT'
	sleep 0.1
	expect_eq "$(budgets)" 1
	server_stop
	expect_eq "$(budgets)" 0
	server_start "${OPTIONS[@]}"
	sql maint SELECT
	expect_eq "$(budgets)" 1
}

test_pace_at_the_smallest_limit_still_gets_work_done() {
	local free

	measure sql maint 'SELECT burn(200)'
	free=$(total)
	limit_maint 0.01
	measure expect_rate 0.01 sql maint 'SET statement_timeout = 30000' 'SELECT burn(200)'
	expect_near "$(total)" "$free" 15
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

	sql admin 'DROP TABLE IF EXISTS vacuumed, neglected, crowded, jostled, paced'
	fill ordinary 40000
	fill aged 40000
	wattrctl budget set "$tag" --cpus 0.1
	autovacuum ordinary
	paced=$(slowdown 'vacuum of table "postgres.public.ordinary"' <"$SERVER/log")

	server_stop
	truncate -s 256K "$SERVER/data/pg_xact/0000"
	"${AS_OWNER[@]}" pg_resetwal -x 300000 "$SERVER/data" >/dev/null
	server_start "${OPTIONS[@]}" "${young[@]}"
	wait_for 120 logged_since 1 "$aged"
	free=$(slowdown "$aged" <"$SERVER/log")
	echo "autovacuum is slowed $paced times, and against wraparound $free"
	((free >= 1 && paced >= 7 && free <= 2))

	# An autovacuum that crawls leaves the cluster old.
	wattrctl budget clear "$tag"
	server_stop
	"${AS_OWNER[@]}" pg_resetwal -x 600000 "$SERVER/data" >/dev/null
	server_start -c autovacuum_freeze_max_age=100000 -c autovacuum_vacuum_cost_delay=100 \
		-c autovacuum_vacuum_cost_limit=1
	paced=$(vacuum_slowdown manual)
	free=$(vacuum_slowdown failsafe 'SET vacuum_failsafe_age = 0')
	echo "VACUUM is slowed $paced times, and past the failsafe age $free"
	((free >= 1 && paced >= 10 && free <= 2))
}

OPTIONS=(-c autovacuum_naptime=1 -c autovacuum_vacuum_cost_delay=0)
guest_start "${OPTIONS[@]}"
tap_main "$@"
