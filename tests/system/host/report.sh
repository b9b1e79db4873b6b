#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# In a "plain" history, query qN of tenant t(N % 10) uses N microseconds each second.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../wattrd.sh"
export TZ=UTC
THREE=1798167600 # 2026-12-25 03:00

# 03:00 to 03:10, and 03:15 to 03:20.
fill() {
	history-fill history.db 1000 plain 20 $THREE 10 60 $((THREE + 900)) 10 30
}

test_a_range_is_grouped_and_filtered() {
	fill
	expect_eq "$(report '[.from, .to, .rows[].cpu_ns]' --since '2026-12-25 03:01:10' \
		--until 03:02:50 --by tenant --where tenant=t3 --where tenant=t4 --where query!=q14)" \
		'["2026-12-25T03:01:10.000Z","2026-12-25T03:02:50.000Z",1600000,400000]'
}

test_rows_past_the_limit_are_their_tenants_other() {
	history-fill history.db 40 plain 100 $THREE 10 1
	expect_eq "$(report '[.rows[] | select(.labels.tenant == "t1" and .other).cpu_ns]')" '[1560000]'
	expect_eq "$(report '.rows[].cpu_ns' --by tenant --where tenant=t1)" 4600000
}

test_a_gap_shows_in_every_format() {
	local gap='nothing was recorded from 2026-12-25T03:10:00.000Z to 2026-12-25T03:15:00.000Z'

	fill
	expect_eq "$(report .gaps)" '[{"from":"2026-12-25T03:10:00.000Z","to":"2026-12-25T03:15:00.000Z"}]'
	expect_has "$(wattrctl report --history history.db --since all)" "$gap"
	expect_error 0 "$gap" wattrctl report --history history.db --since all --format csv
	expect_eq "$(wattrctl report --history history.db --since all --format folded --where query=q7 2>remarks)" \
		'tenant=t7;query=q7 6300000'
}

test_the_default_is_the_last_hour_and_a_dead_daemon_is_a_gap() {
	local now=$EPOCHSECONDS

	history-fill history.db 1000 plain 1 $((now - 7200)) 10 6 $((now - 1800)) 10 3
	expect_eq "$(wattrctl report --history history.db --format json | jq -c '[.rows[].cpu_ns, (.gaps | length)]')" \
		'[30000,2]'
}

test_an_empty_range_says_what_the_history_holds() {
	fill
	expect_error 0 'the history runs from 2026-12-25T03:00:00.000Z to 2026-12-25T03:20:00.000Z' \
		wattrctl report --history history.db --since 2026-01-01 --until 2026-01-02
	expect_eq "$(report .rows --since 2026-01-01 --until 2026-01-02)" '[]'
}

test_a_bad_range_is_refused() {
	expect_error 2 "'lunch' is not a time" wattrctl report --since lunch
	expect_error 2 "'1h' is not before '2h'" wattrctl report --since 1h --until 2h
	expect_error 2 'either number could be the month' wattrctl report --since 01/02/2026
}

# Made by version 0.1.0 with: history-fill FILE 8 plain 12 1798167600 60 130 1798176000 10 12
test_the_stored_sample_of_version_1_opens_and_grows() {
	install -m 444 "$TOP/tests/samples/history-v1.db" history.db
	expect_eq "$(report '[.host, .elapsed_ns, .rows[0].cpu_ns, .rows[0].runqueue_ns, .rows[0].labels, (.gaps | length)]' \
		--where query=q12)" '["db1",7920000000000,95040000,47520000,{"tenant":"t2","query":"q12"},1]'
	chmod 644 history.db
	history-fill history.db 8 plain 12 1798176120 60 80
	expect_eq "$(report '[.rows[].cpu_ns] | add')" $((78 * 1000 * (7920 + 4800)))
}

test_a_bad_file_is_named_with_the_cause() {
	local file cause

	fill
	echo 'just some text, and long enough' >text.db
	: >empty.db
	head -c 20000 history.db >cut.db
	sqlite3 foreign.db 'CREATE TABLE t (x)'
	cp history.db newer.db
	sqlite3 newer.db 'PRAGMA user_version = 3'
	while read -r file cause; do
		expect_error 1 "$file: $cause" wattrctl report --history "$file" --since all
	done <<-EOF
		absent.db No such file
		text.db this is not a wattr history
		foreign.db this is not a wattr history
		empty.db the file is empty
		cut.db the history is truncated or damaged
		newer.db the history has schema version 3, which is newer than 2
	EOF
}

tap_main "$@"
