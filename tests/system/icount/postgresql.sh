#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../postgresql/guest.sh
. "$TOP/tests/system/postgresql/guest.sh"
# shellcheck source=../postgresql/owners.sh
. "$TOP/tests/system/postgresql/owners.sh"

test_alternating_statements_in_the_simple_protocol() {
	alternate simple
}

test_alternating_statements_prepared_in_a_transaction_block() {
	alternate prepared 'BEGIN;' 'COMMIT;'
}

test_a_failure_keeps_its_statement_and_nested_ones_get_no_row() {
	local statement='SELECT 1 / burn(1000)'

	measure expect_error 1 'division by zero' sql bob "$statement"
	expect_share "bob $(query_id "$statement")"
}

test_parallel_workers_carry_their_leaders_tag() {
	local statement="$LONG AND i <= 16"

	measure sql bob "$PARALLEL" 'SET parallel_leader_participation = off' "$statement"
	expect_share "bob $(query_id "$statement")"
}

test_labels_follow_the_session_and_hold_no_text() {
	sql admin 'ALTER ROLE bob SET wattr.track_application = on'
	PGAPPNAME=shop psql -Xq -U bob -c 'SET ROLE app' -c "SET wattr.tenant = 'a,b'" \
		-c "$SHORT WHERE 'secret' <> ''" -c 'secret' -c 'SHOW ALL' -c 'SELECT' &>/dev/null
	sql admin 'ALTER ROLE bob RESET ALL'
	wattrctl snapshot --format json --where "cluster=$CLUSTER" >all
	expect_eq "$(jq -r '[.rows[].labels | select(.tenant == "a,b") | del(.query) | to_entries[] |
		"\(.key)=\(.value)"][:5] | join(" ")' all)" \
		"cluster=$CLUSTER user=app database=postgres tenant=a,b application=shop"
	expect_eq "$(jq -c '[.rows[].labels | select(.tenant == "a,b").query |
		select(test("^[^0-9]+$"))] | sort' all)" '["SHOW","idle","unparsed"]'
	[[ $(<all) != *secret* ]]
}

test_the_view_joins_to_pg_stat_statements_and_hides_other_roles() {
	local mine="FROM wattr_statements WHERE userid = 'alice'::regrole AND cpu_ms > 0"

	sql alice "SET wattr.tenant = 'acme'" 'PREPARE p AS SELECT max(i) FROM tiny' 'EXECUTE p'
	expect_eq "$(sql alice "SELECT query, calls, tenant FROM wattr_statements
		JOIN pg_stat_statements USING (userid, dbid, toplevel, queryid)
		WHERE query LIKE 'PREPARE%' AND cpu_ms > 0")" \
		'PREPARE p AS SELECT max(i) FROM tiny|1|acme'
	expect_eq "$(sql bob "SELECT count(*) > 0, count(queryid), count(activity), count(tenant)
		$mine")" 't|0|0|0'
	expect_eq "$(sql admin 'SET ROLE pg_read_all_stats' "SELECT bool_or(tenant = 'acme') $mine")" t
}

describe_extension() {
	sql admin "SELECT pg_get_functiondef(oid), proacl FROM pg_proc WHERE proname ~ '^wattr_'
		ORDER BY proname" "SELECT pg_get_viewdef(oid), relacl FROM pg_class
		WHERE relname = 'wattr_statements'"
}

test_an_update_from_1_0_keeps_views_and_adds_calls_and_text() {
	local columns='SELECT array_agg(attname) FROM pg_attribute WHERE attnum > 0 AND attrelid ='
	local fresh

	fresh=$(describe_extension)
	expect_error 1 'no installation script' sql admin BEGIN 'DROP EXTENSION wattr' \
		"CREATE EXTENSION wattr VERSION '1.0'"
	cp "$TOP/tests/system/postgresql/wattr--1.0.sql" "$(pg_config --sharedir)/extension"
	sql admin 'DROP EXTENSION wattr' "CREATE EXTENSION wattr VERSION '1.0'" \
		'CREATE VIEW old AS SELECT count(*) FROM wattr_statements, wattr_statements() f' \
		'ALTER EXTENSION wattr UPDATE' 'ALTER ROLE bob SET wattr.comment_labels = tenant'
	rm "$(pg_config --sharedir)/extension/wattr--1.0.sql"
	expect_eq "$(describe_extension)" "$fresh"
	sql bob "SELECT min(i) + 77 FROM tiny /*tenant='"{a,b,b}"'*/" >/dev/null
	expect_error 1 'division by zero' sql bob "SELECT 1 / (i - i) FROM tiny /*tenant='c'*/"
	expect_eq "$(sql bob "SELECT tenant, call_count, query_text FROM wattr_statements
		WHERE tenant IN ('a', 'b', 'c') ORDER BY 1")" "$(printf '%s FROM tiny\n' \
		{a\|1,b\|2}"|SELECT min(i) + \$1" "c|1|SELECT \$1 / (i - i)")"
	expect_eq "$(sql alice "SELECT count(query_text), sum(call_count) >= 4 FROM wattr_statements
		WHERE userid = 'bob'::regrole")" '0|t'
	expect_eq "$(sql admin 'SELECT count > 0 FROM old' \
		"SELECT ($columns 'wattr_statements'::regclass) &&
			($columns 'pg_stat_statements'::regclass AND attnum > 4)")" $'t\nf'
	sql admin 'ALTER ROLE bob RESET ALL'
}

test_limit_of_a_role_is_shared_until_it_is_reset() {
	reset_at_exit
	expect_error 1 'permission denied' sql maint 'ALTER ROLE maint SET wattr.cpu_limit = 1'
	sql admin 'ALTER ROLE maint SET wattr.cpu_limit = 0.25'
	sql maint "$PARALLEL" "$LONG" &>/dev/null &
	sql maint 'SET ROLE app' "$LONG" &>/dev/null &
	wait_for 2 is_running maint 2
	sleep 1
	expect_rate 0.25 sleep 3
	sql admin 'ALTER ROLE maint RESET wattr.cpu_limit'
	expect_rate 1 sleep 0.3
}

test_a_sleeping_session_yields_to_a_cancel() {
	local timeout milliseconds

	# Deep in debt, each time at another point of its sleep.  The first is a warm-up.
	for timeout in 100 {510..570..20}; do
		printf '%s\n' "SET statement_timeout = $timeout;" '\timing on' "$LONG;" '\timing off' \
			'RESET statement_timeout;' 'SET wattr.cpu_limit = 0.01;'
	done | psql -XAtq 2>/dev/null | sed -n 's/^Time: \([0-9]*\).*/\1/p' | tail -n 4 >elapsed
	for timeout in {510..570..20}; do
		read -r milliseconds
		expect_near "$milliseconds" "$timeout" 2
	done <elapsed
}

test_two_cursors_are_two_rows() {
	local first="$LONG AND i <= 4" second="$LONG AND i < 3"

	measure sql bob BEGIN "DECLARE a CURSOR FOR $first" "DECLARE b CURSOR FOR $second" \
		'FETCH a' 'FETCH b' COMMIT
	expect_share "bob $(query_id "$first")" 50
	expect_share "bob $(query_id "$second")" 25
}

test_copy_is_charged_for_its_program() {
	measure sql admin "COPY tiny FROM PROGRAM '${BUSY_PROGRAM/2000000/500000}'"
	expect_share 'admin COPY' 85
}

test_a_wait_for_a_table_lock_is_parsing() {
	local rows="userid = 'maint'::regrole AND activity ="

	lock_tiny 0.5
	sql maint "$SHORT"
	(($(column_ms blocked_ms "$rows 'parsing'") > 300))
	(($(column_ms blocked_ms "$rows 'idle'") <= 100))
}

# slow_call TRACE FILTER
slow_call() {
	wattrctl slow --format json --where "id=$(printf %032d "$1")" | jq -r ".calls[] | $2"
}

# trace NUMBER
trace() {
	printf "/*traceparent='00-%032d-b7ad6b7169203331-01'*/" "$1"
}

test_a_statement_is_timed_from_its_arrival_and_found_by_its_trace() {
	lock_tiny 0.5
	sql bob "$SHORT $(trace 1)" >/dev/null
	expect_eq "$(slow_call 1 '[.labels.user, .text, .blocked_ns > 3e8, .woken_by[0].labels.user] | @tsv')" \
		"$(printf 'bob\t%s\ttrue\tadmin' "$SHORT")"

	# The session's own idle time, and the statement before it in the message, are left out.
	psql -XAtq -U bob >/dev/null 2>&1 <<-END
		SELECT 1;
		\\! sleep 1
		SELECT pg_sleep(0.2) $(trace 2) \\; SELECT pg_sleep(0.3) $(trace 3);
		SET statement_timeout = 400;
		SELECT pg_sleep(9) $(trace 4);
		SET idle_session_timeout = 700;
		\\! sleep 1
	END
	expect_near "$(slow_call 2 .duration_ns)" 2e8 5
	expect_near "$(slow_call 3 .duration_ns)" 3e8 5
	expect_near "$(slow_call 4 .duration_ns)" 4e8 5
	expect_eq "$(wattrctl slow --format json --where user=bob --where query=unparsed | jq -c .calls)" '[]'
	expect_near "$(sql bob "SELECT max(max_ms) FROM wattr_statements WHERE userid = 'bob'::regrole
		AND query_text = 'SELECT pg_sleep(\$1)'")" 400 10
}

test_the_extended_protocol_includes_the_commit() {
	sql admin 'CREATE TABLE late (i int)' 'GRANT ALL ON late TO bob' \
		"CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS
			'BEGIN PERFORM pg_sleep(0.25); RETURN NULL; END'" \
		'CREATE CONSTRAINT TRIGGER nap AFTER INSERT ON late INITIALLY DEFERRED
			FOR EACH ROW EXECUTE FUNCTION nap()'
	printf '%s\n' "INSERT INTO late VALUES (1) $(trace 5);" '\sleep 500 ms' >script
	pgbench -n -U bob -M prepared -t 2 -f script >/dev/null
	expect_eq "$(slow_call 5 '.duration_ns / 5e7 | floor' | xargs)" '5 5'
}

# holder_of TENANT OPTION...: the verdict's state and culprit, and whether that has 90 % of the sleep.
holder_of() {
	wattrctl why --where "tenant=$1" "${@:2}" --format json | jq -r '[.verdict.state,
		.verdict.labels.tenant, .verdict.labels.query, .woken_by[0].ns > 0.9 *
		([.woken_by[] | select(.reason != "idle").ns] | add)] | join(" ")'
}

test_a_queue_for_a_row_names_the_statement_that_locked_it() {
	local update='UPDATE tiny SET i = i WHERE i = 1' expected

	expected="lock migration $(query_id "$update") true"
	PGOPTIONS='-c wattr.tenant=migration' sql alice BEGIN "$update" 'SELECT pg_sleep(2.5)' COMMIT &
	sleep 0.2
	for _ in {1..5}; do
		PGOPTIONS='-c wattr.tenant=queued' sql bob 'UPDATE tiny SET i = 1 WHERE i = 1' &
	done
	sleep 0.8
	expect_eq "$(holder_of queued --interval 1s)" "$expected"
	wait
	expect_eq "$(holder_of queued)" "$expected"
}

test_the_servers_own_processes_do_not_outvote_a_heavy_query() {
	reset_at_exit
	expect_eq "$(verdict_of_cluster)" idle
	sql alice "$LONG" &>/dev/null &
	wait_for 5 is_running alice 1
	expect_eq "$(verdict_of_cluster)" cpu
}

guest_start
tap_main "$@"
