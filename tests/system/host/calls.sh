#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Percentiles and slow calls in the history, in merges and in the metrics.
#
# In a "timed" history, each second has 98 calls of query qN that take N ms and two that take 20
# times as long.  Each interval has one slow call of q1, whose id is "at" and its Unix time.
# shellcheck disable=SC2016
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../wattrd.sh"
WATTRD=wattrd-scripted
export TZ=UTC
THREE=1798167600 # 2026-12-25 03:00

# slow FILTER [OPTION...]
slow() {
	wattrctl slow --history history.db --since all --format json "${@:2}" 2>remarks | jq -rc "$1"
}

# expect_percentiles 'P50 P99 MAX' P50_MS P99_MS MAX_MS
expect_percentiles() {
	local p50 p99 max

	read -r p50 p99 max <<<"$1"
	expect_near "$p50" "$2"e6 8
	expect_near "$p99" "$3"e6 8
	expect_near "$max" "$4"e6 8
}

FIRST='.rows[0] | "\(.p50_ns) \(.p99_ns) \(.max_ns)"'

test_percentiles_hold_in_every_tier_and_for_rows_that_were_cut() {
	local tier

	history-fill history.db 5 timed 30 $((THREE - 3 * 86400)) 3600 72 $THREE 10 12
	for tier in 0 1 2 3; do
		# The calls of t3 take 3, 13 and 23 ms, and a fiftieth of them 60, 260 and 460.
		expect_percentiles "$(report "$FIRST" --by tenant --where tenant=t3)" 13 260 460
		sqlite3 history.db "DELETE FROM steps WHERE tier = $tier"
	done
	expect_eq "$(sqlite3 history.db 'SELECT count(*) FROM step_calls')" 0
}

test_every_format_has_them_and_sorts_by_them() {
	local report=(wattrctl report --history history.db --since all)

	history-fill history.db 1000 timed 12 $THREE 10 3
	expect_eq "$(report '[.rows[].labels.tenant]' --by tenant --sort max --top 2)" '["t2","t1",""]'
	expect_percentiles "$(report '.rows[-1] | "\(.p50_ns) \(.p99_ns) \(.max_ns)"' --top 10)" 2 20 40
	expect_percentiles "$("${report[@]}" --where query=q7 --format csv --no-headings -o p50,p99,max |
		tr , ' ')" 7 140 140
	expect_percentiles "$(report '.tree[] | select(.label == "tenant=t1") |
		"\(.p50_ns) \(.p99_ns) \(.max_ns)"' --tree)" 11 20 220
	[[ $("${report[@]}" | head -n 1) == *P50*P99*MAX* ]]
	expect_error 2 'a tree cannot be sorted by a percentile' "${report[@]}" --tree --sort p99
}

test_compare_shows_both_ranges_and_never_takes_no_calls_for_0() {
	local compare=(--since '2026-12-25 03:01' --until 03:02 --compare 1m --by tenant)

	history-fill history.db 1000 timed 2 $THREE 10 6
	history-fill history.db 1000 timed 11 $((THREE + 60)) 10 6
	expect_percentiles "$(report '.changes[] | select(.labels.tenant == "t1") |
		"\(.before_p50_ns) \(.before_max_ns) \(.max_ns)"' "${compare[@]}")" 1 20 220
	expect_eq "$(report '[.counter, .changes[0].labels.tenant, .changes[1].change,
		.changes[2].before, .changes[2].change]' "${compare[@]}" --sort max)" \
		'["max_ns","t1",0,null,null]'
	expect_has "$(wattrctl report --history history.db "${compare[@]}")" WAS-P99
}

test_a_merge_adds_histograms_and_refuses_bad_ones() {
	history-fill history.db 1000 timed 1 $THREE 10 1
	report . >a.json
	rm history.db
	history-fill history.db 1000 timed 11 $THREE 10 3
	report '.host = "db2" | .rows |= map(select(.labels.query == "q11"))' >b.json
	expect_percentiles "$(wattrctl merge a.json b.json --by tenant --format json | jq -r "$FIRST")" \
		11 220 220
	jq '.rows[0].latency.first_bucket = 199' a.json >far.json
	expect_error 1 'goes past the last bucket' wattrctl merge far.json
	jq '.rows[0].latency.calls[0] = -1' a.json >negative.json
	expect_error 1 'must have whole numbers' wattrctl merge negative.json
}

test_slow_calls_are_listed_once_and_found_by_id_after_their_intervals_are_gone() {
	history-fill history.db 1000 timed 2 $THREE 10 400
	expect_eq "$(slow '[(.calls | length), .dropped, .calls[0].duration_ns > .calls[-1].duration_ns]')" \
		'[400,400,true]'
	expect_eq "$(slow '.calls | length' --since '2026-12-25 03:01:05' --until 03:02:05)" 6
	sqlite3 history.db 'DELETE FROM steps WHERE tier = 0 AND begin_ns < 1835e9'
	expect_eq "$(slow '[(.calls | length), .dropped]')" '[400,400]'
	expect_eq "$(slow '.calls[] | [.at, .labels.query, .text, .cpu_ns, .blocked_ns,
		(.woken_by[] | .labels.tenant, .ns)]' --where id=at$((THREE + 20)))" \
		'["2026-12-25T03:00:20.000Z","q1","SELECT $1",1000000,300020000,"t2",300020000]'
	expect_eq "$(slow .calls --where tenant=t2)" '[]'
	expect_has "$(<remarks)" 'no such slow call'
}

test_a_table_and_csv_name_the_culprit() {
	local slow=(wattrctl slow --history history.db --since all --top 1 --by tenant)

	history-fill history.db 1000 timed 2 $THREE 10 2
	"${slow[@]}" >table 2>remarks
	expect_eq "$(head -n 1 table)" \
		"301 ms  tenant=t1,query=q1  at 2026-12-25T03:00:10.000Z  id at$((THREE + 10))"
	expect_has "$(<table)" 'tenant=t2'
	expect_has "$("${slow[@]}" --format csv 2>remarks)" 'tenant=t2,300010000'
	expect_error 2 'name a call with --where' wattrctl slow 0af76519
	expect_error 2 'does not go with' wattrctl slow --interval 1s --since 1h
}

test_each_older_history_gets_calls_and_keeps_all_that_it_had() {
	local version before

	for version in 1 2 3; do
		rm -f history.db*
		cp "$TOP/tests/samples/history-v$version.db" history.db
		chmod u+w history.db
		before=$(report '[.rows[] | [.tag, .cpu_ns, .p99_ns]] | sort' --until 2030)
		expect_eq "$(slow '[.calls, .dropped]')" '[[],0]'
		history-fill history.db 1000 timed 2 $((THREE + 1500 * 86400)) 10 2 2>remarks
		expect_eq "$(report '[.rows[] | [.tag, .cpu_ns, .p99_ns]] | sort' --until 2030)" "$before"
		expect_eq "$(slow '.calls | length')" 2
		expect_percentiles "$(report "$FIRST" --since 2031 --where query=q2)" 2 40 40
	done
}

test_a_damaged_histogram_is_a_gap_and_not_a_wrong_percentile() {
	history-fill history.db 1000 timed 2 $THREE 10 3
	sqlite3 history.db "UPDATE step_calls SET latency = x'28b52ffd00', slow = x'00' WHERE step = 2"
	expect_eq "$(report '[.gaps[].cause]')" '["damaged"]'
	expect_eq "$(slow '[(.calls | length), .gaps[].cause]')" '[2,"damaged"]'
}

test_the_metrics_have_a_histogram_for_each_series_with_calls() {
	local bucket='wattr_call_duration_seconds_bucket{tenant="a",le='

	load_module 1
	start
	module 'row 0 tenant=a 100 0' 'calls 3000000 90' 'calls 900000000 10' 'row 0 tenant=b 100 0'
	settle
	scrape >scraped
	promtool check metrics <scraped
	expect_eq "$(value "$bucket\"0.001953125\"}" scraped) $(value "$bucket\"0.00390625\"}" scraped)" '0 90'
	expect_eq "$(value "$bucket\"0.5\"}" scraped) $(value "$bucket\"1\"}" scraped)" '90 100'
	expect_near "$(value 'wattr_call_duration_seconds_sum{tenant="a"}' scraped)" 9.27 8
	expect_eq "$(grep -c '^wattr_call_duration_seconds' scraped)" 30
	stop
	expect_percentiles "$(report "$FIRST" --where tenant=a)" 3 900 900
}

tap_main "$@"
