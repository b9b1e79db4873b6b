#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# In a "plain" history, query qN of tenant t(N % 10) uses N microseconds each second.
# The dollar signs in single quotes are jq's and SQL's.
# shellcheck disable=SC2016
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

test_a_number_without_a_unit_is_a_year_or_is_refused() {
	local option number

	history-fill history.db 1000 plain 1 1767225000 600 3 # from 2025-12-31 23:50
	expect_eq "$(report '[.rows[].cpu_ns, .gaps[-1].to]' --since 2026)" '[1200000,"2027-01-01T00:00:00.000Z"]'
	expect_eq "$(report '.rows[].cpu_ns' --until 2026)" 600000
	expect_eq "$(report '.changes[] | [.before, .cpu_ns]' --since 2026 --compare 2025)" '[600000,1200000]'
	expect_eq "$(report '.rows[].cpu_ns' --since 1767226200) $(report '.rows[].cpu_ns' --since 20260101)" '600000 1200000'
	for option in --since --until --compare; do
		for number in 7 0310 1230 202610 2026.10 1.5 -30 1e3; do
			expect_error 2 "'$number' has no unit" wattrctl report $option $number
		done
	done
	expect_error 2 "'30' has no unit" wattrctl why --since 30
	expect_error 2 '--step takes whole days' wattrctl report --step 1
}

test_an_hour_that_was_stamped_a_year_ahead_is_in_no_report_up_to_now() {
	local now=$EPOCHSECONDS

	history-fill history.db 1000 plain 1 $((now - 9000)) 600 1 $((now + 365 * 86400)) 600 6 $((now - 4800)) 60 70
	expect_eq "$(report '[.rows[].cpu_ns, (.gaps | length)]' --since 3h)" '[4800000,3]'
	expect_has "$(cat remarks)" 'The clock was once ahead'
	expect_eq "$(wattrctl why --history history.db --since 3h --format json 2>remarks | jq .cpu_ns)" 4800000
	expect_eq "$(report '.rows[].cpu_ns' --since 3h --step 1h | jq -s add)" 4800000
	expect_eq "$(report '.rows[].cpu_ns')" 8400000
}

test_time_that_the_clock_showed_twice_is_told() {
	history-fill history.db 1000 plain 1 $THREE 600 6 $((THREE + 2400)) 600 4
	expect_eq "$(report '.rows[].cpu_ns' --since '2026-12-25 03:00' --until 04:20)" 6000000
	expect_has "$(cat remarks)" 'set back, so this range holds 20.0 min more'
}

# Made by version 0.1.0 with: history-fill FILE 8 plain 12 1798167600 60 130 1798176000 10 12
test_the_stored_sample_of_version_1_opens_and_grows() {
	install -m 444 "$TOP/tests/samples/history-v1.db" history.db
	expect_eq "$(report '[.host, .elapsed_ns, .rows[0].cpu_ns, .rows[0].runqueue_ns, .rows[0].labels, (.gaps | length)]' \
		--where query=q12)" '["db1",7920000000000,95040000,47520000,{"tenant":"t2","query":"q12"},1]'
	chmod 644 history.db
	history-fill history.db 8 plain 12 1798176120 60 80 2>remarks
	expect_eq "$(report '[.rows[].cpu_ns] | add')" $((78 * 1000 * (7920 + 4800)))
}

# open_host_sample FILE: the samples of versions 2 and 3 have the same rows, and come from no module of 0.3.0.
open_host_sample() {
	install -m 444 "$1" history.db
	expect_eq "$(report '[.elapsed_ns / 1e9, .rows[0].cpu_ns]' --where query=q12)" "[180120,$((12000 * 180120))]"
	expect_eq "$(report '[.rows[] | [.labels.unit, .cpu_ns / 180120]]' --all --by unit)" \
		'[["backup.service",1000000],["db.service",78000]]'
	expect_eq "$(wattrctl why --history history.db --since all --where tenant=t2 --format json |
		jq -c '.waited_for[] | [.labels.command, .ns / 180120]')" '["gzip",7000]'
}

# Made with: TZ=Asia/Kolkata history-fill FILE 8 host 12 1798050600 3600 50 1798230600 10 12
test_the_stored_sample_of_version_2_opens_and_grows() {
	open_host_sample "$TOP/tests/samples/history-v2.db"
	expect_eq "$(report '[.gaps[], .names[].text // empty]' --by query)" '["SELECT $1"]'
	expect_eq "$(env -u TZ wattrctl report --history history.db --since 2026-12-24 --until 2026-12-25 \
		--format json | jq -r .from)" 2026-12-23T18:30:00.000Z
	chmod 644 history.db
	history-fill history.db 8 host 12 1798230720 3600 2 2>remarks
	expect_eq "$(report '[.rows[].cpu_ns] | add' --tagged)" $((78000 * (180120 + 7200)))
}

test_what_0_2_0_did_not_count_is_0_in_no_format() {
	local counters=blocked_ns,io_wait_ns,read_bytes,write_bytes,minor_faults,major_faults,system_ns counter
	local print=(wattrctl report --history history.db --since all --by unit --no-headings -o "$counters")

	install -m 444 "$TOP/tests/samples/history-v2.db" history.db
	expect_eq "$(report "[.rows[] | [.${counters//,/, .}]]" --by unit)" \
		'[[null,null,null,null,null,null,null],[0,0,0,0,0,0,null]]'
	expect_eq "$("${print[@]}" --format csv | xargs)" ',,,,,, 0,0,0,0,0,0,'
	expect_eq "$("${print[@]}" | xargs)" '- - - - - - - 0 0 0 0 0 0 -'
	expect_eq "$("${print[@]}" --tree | xargs)" '- - - - - - - 0 0 0 0 0 0 -'
	expect_eq "$(wattrctl why --history history.db --since all --where tenant=t2 --format json | jq .system_ns)" null
	expect_eq "$(wattrctl merge "$TOP/tests/samples/snapshot-v1-whole-host.json" --by command --format csv \
		--no-headings -o blocked,system --where command=gzip)" ,

	chmod 644 history.db
	history-fill history.db 20 whole 12 1798230720 60 2 2>remarks
	for counter in blocked_ns system_ns; do
		expect_eq "$(report ".changes[] | [.before, .$counter > 0, .change]" --since 1798230720 --until 1798230840 \
			--compare 2m --where command=nginx --sort $counter)" '[null,true,null]'
	done
}

# Made with: TAG_TEXT=COMMIT TZ=Asia/Kolkata history-fill FILE 8 host 12 1798050600 3600 50, and then
# the same with OFF_NS=250 and 1798230600 10 12
test_the_stored_sample_of_version_3_opens_and_grows() {
	open_host_sample "$TOP/tests/samples/history-v3.db"
	expect_eq "$(report '[.off_ns, (.gaps[] | .cause, .from[11:19], .off_ns)]')" '[3000,"off","20:30:00",3000]'
	expect_eq "$(report '[.names[] | .text // empty] | sort')" '["COMMIT","SELECT $1"]'
	chmod 644 history.db
	history-fill history.db 8 host 12 1798230720 3600 2
	expect_eq "$(report '[.rows[].cpu_ns] | add' --tagged) $(echo history.db*)" "$((78000 * (180120 + 7200))) history.db"
}

# expect_whole_sample JSON: 7,270 s of a "whole" history, or of its tenant t2 and its untagged work.
expect_whole_sample() {
	expect_eq "$(jq -c '.rows[] | select(.labels.command == "nginx") | [.labels | .namespace, .pod, .container_name],
		[.energy_uj, .cpu_ns, .runqueue_ns, .blocked_ns, .switches, .sets, .units, .throttled_ns, .calls, .io_wait_ns,
		.read_bytes, .write_bytes, .minor_faults, .major_faults, .system_ns | . / 7270000], .memory_bytes' <<<"$1")" \
		'["shop","web-1","proxy"]
[100,99,98,97,96,95,94,93,91,90,89,88,87,86,85]
920000'
	# Bucket 68 is from 11.7 to 13.7 ms, and bucket 89 from 219 to 250 ms.
	expect_eq "$(jq -c '.rows[] | select(.labels.query == "q12").latency // empty |
		[.first_bucket, (.calls | length, first / 7270, last / 7270, add / 7270)]' <<<"$1")" '[68,22,98,2,100]'
	expect_eq "$(jq -c '[.gaps[].off_ns, .energy.idle_uj / 7270e6, .lost_keys[]]' <<<"$1")" '[1750,60,"query"]'
}

# Made with: TAG_TEXT=COMMIT history-fill FILE 20 whole 12 1798153200 3600 2, and then the same with
# OFF_NS=250 and 1798160400 10 7
test_the_stored_sample_of_all_that_0_3_0_stores_opens_and_grows() {
	local from=(--history history.db --since all --format json)

	install -m 644 "$TOP/tests/samples/history-v3-whole.db" history.db
	expect_whole_sample "$(report .)"
	expect_eq "$(wattrctl why "${from[@]}" --where pod=web-1 |
		jq -c '.woken_by[] | [.labels.command, .reason, .ns / 7270000]')" '["gzip","lock",7]'
	expect_eq "$(wattrctl why "${from[@]}" --where tenant=new |
		jq -c '.waited_for[] | [.labels.command, .ns / 7270]')" '["gzip",1000000]'
	expect_eq "$(wattrctl slow "${from[@]}" | jq -c '[.dropped, (.calls | length),
		(.calls[0] | .id, .text, .duration_ns, .cpu_ns, .woken_by[].labels.query)]')" \
		'[9,9,"at1798160460","SELECT $1",301060000,1000000,"q2"]'
	history-fill history.db 20 whole 12 1798160470 3600 2
	expect_eq "$(report '.rows[].system_ns' --where pod=web-1)" $((85000 * (7270 + 7200)))
}

# It is the report of that history, with --where tenant=t2 --where tenant=
test_the_stored_json_of_0_3_0_merges_whole() {
	expect_whole_sample "$(wattrctl merge "$TOP/tests/samples/snapshot-v1-calls.json" --format json \
		--by tag,namespace,pod,container_name 2>remarks)"
}

test_two_thousand_tenants_are_exact_in_every_tier() {
	local tier

	history-fill history.db 1000 tenants 2000 $((THREE - 3 * 3600 - 20)) 10 3 $((THREE - 7200)) 10 1 $THREE 10 2
	for tier in 0 1 2 3; do
		cp history.db all.db
		sqlite3 all.db "DELETE FROM steps WHERE tier != $tier"
		expect_eq "$tier $(report '[([.rows[] | select(.cpu_ns == 420 * 10 * (.labels.tenant[1:] | tonumber))] | length),
			any(.rows[]; .partial or .other)]' --history all.db --by tenant --until '2026-12-25 00:00')" \
			"$tier [2000,false]"
	done
}

# Tenant tN uses 210 N ns each second.
test_past_what_fits_just_the_incomplete_groups_are_marked_in_every_format() {
	local options=(--history history.db --since all --by tenant) format

	history-fill history.db 1000 totals 6500 $THREE 10 1
	history-fill history.db 1000 totals 1000 $((THREE + 10)) 10 1
	expect_eq "$(report '[.rows[] | select(.other | not) | (.labels.tenant[1:] | tonumber) as $n |
		(.cpu_ns < 2100 * $n * (if $n > 1000 then 1 else 2 end)) == (.partial // false)] | all' --by tenant)" true
	expect_eq "$(report '[.rows[] | select(.labels.tenant == "t1" or .labels.tenant == "t999").partial]' --by tenant)" \
		'[null,true]'
	expect_error 0 "lost its label 'tenant'" wattrctl report "${options[@]}" --where tenant=t1
	expect_has "$(wattrctl report "${options[@]}" 2>remarks | grep ' t1$')" ' yes '
	expect_has "$(wattrctl report "${options[@]}" --format csv 2>remarks | grep ^t1,)" ,true
	expect_eq "$(wattrctl report "${options[@]}" --format csv -o tenant,cpu 2>remarks | grep '^tenant,\|^t1,' | xargs)" \
		'tenant,cpu_ns,partial t1,2100,true'
	expect_has "$(wattrctl report "${options[@]}" -o tenant,cpu --no-headings 2>remarks | grep '^t1 ')" yes
	expect_has "$(wattrctl report "${options[@]}" --step 1h --format csv -o tenant,cpu 2>remarks | grep ^t1,)" ,true
	wattrctl report "${options[@]}" --format folded >stacks 2>remarks
	grep -qx 'tenant=t1;(partial) 2100' stacks
	for format in '--tree' '--format pprof'; do
		# shellcheck disable=SC2086
		wattrctl report "${options[@]}" $format 2>remarks | zcat -f >text
		grep -qa '(partial)' text
	done
	report . >whole.json
	expect_eq "$(wattrctl merge whole.json --where tenant=t1 --by tenant --format json 2>remarks | jq '.rows[0].partial')" true
}

# The history goes on until October has only days left.
test_a_month_is_exact_in_its_zone() {
	local zone hours start

	while read -r zone hours; do
		rm -f history.db
		start=$(TZ=$zone date -d '2026-09-30 12:00' +%s)
		TZ=$zone history-fill history.db 1000 plain 1 "$start" 1800 $((33 * 48)) $((start + 33 * 86400)) 86400 70
		unset TZ
		expect_eq "$(sqlite3 history.db "SELECT count(*) FROM steps WHERE tier < 3 AND from_ns / 1e9 < $start + 33 * 86400")" 0
		expect_eq "$(report '[.rows[].cpu_ns / 3600000, .gaps]' --since 2026-10)$(cat remarks)" "[$hours,[]]"
		wattrctl report --history history.db --since 2026-10 --step 1d --by tenant --format csv -o from,to,cpu >days
		expect_eq "$(awk -F, 'NR > 1 { days++; sum += $3 } END { print days, sum / 3600000 }' days)" "31 $hours"
		TZ=UTC expect_error 0 "days end at midnight in $zone" wattrctl report --history history.db --since 2026-10
	done <<-EOF
		Europe/Berlin 745
		Asia/Kolkata 744
	EOF
}

test_any_part_of_a_range_that_is_not_covered_is_a_gap() {
	history-fill history.db 1000 plain 1 $THREE 600 6
	expect_eq "$(report '[.gaps[] | .from, .to | .[5:16]]' --since 2026-12)" \
		'["12-01T00:00","12-25T03:00","12-25T04:00","01-01T00:00"]'
	expect_error 0 'Gap of' wattrctl report --history history.db --since 2026-12 --format csv
	expect_eq "$(report '.gaps[] | [.cause, .from[11:16], .to[11:16]]' --since '2026-12-25 03:07' --until 03:30)" \
		'["cut","03:07","03:10"]'
	expect_has "$(cat remarks)" 'cuts a step of the history, so this covers 2026-12-25T03:10:00.000Z to'
}

test_a_damaged_step_is_a_gap_with_a_warning() {
	fill
	sqlite3 history.db 'UPDATE steps SET data = substr(data, 2) WHERE tier = 2'
	expect_eq "$(report '[.rows[].cpu_ns, (.gaps[0] | .cause, .from[11:16], .to[11:16])]' --where query=q1)" \
		'[300000,"damaged","03:00","03:10"]'
	expect_has "$(cat remarks)" 'history.db: damaged steps were left out'
}

test_a_step_that_is_damaged_before_it_is_summed_is_a_gap_in_coarser_ones() {
	history-fill history.db 1000 plain 1 $THREE 10 3
	sqlite3 history.db "UPDATE steps SET data = x'00' WHERE id = 2"
	expect_error 0 'step 2 is damaged' history-fill history.db 1000 plain 1 $((THREE + 30)) 10 12
	expect_eq "$(report '[.rows[].cpu_ns, (.gaps[] | .from, .to | .[14:19])]')" '[140000,"00:10","00:20"]'
}

# Three tags use 6 us each second in db.service, and gzip 1 ms.
test_every_format_has_untagged_work_unless_told_tagged() {
	local format options=(--history history.db --since all)

	history-fill history.db 1000 host 3 $THREE 10 1
	for format in table json csv folded html; do
		expect_has "$(wattrctl report "${options[@]}" --by command --format $format)" gzip
		expect_eq "$format $(wattrctl report "${options[@]}" --by unit --tagged --format $format |
			sed 's/"waited_for":[^]]*]//' | grep -o 'backup.service\|db.service' | sort -u)" "$format db.service"
	done
	expect_eq "$(report '[.all, ([.rows[].cpu_ns] | add)]')" '[true,10060000]'
	expect_eq "$(report '[.all, ([.rows[].cpu_ns] | add), .rows[0].labels]' --tagged)" '[null,60000,{"tenant":"t3","query":"q3"}]'
	expect_error 2 'either --all or --tagged' wattrctl report --all --tagged
}

test_step_gives_a_row_for_each_period_and_group() {
	local options=(--history history.db --since '2026-12-25 03:08' --until 03:17 --by tenant --where tenant=t3)

	fill
	wattrctl report "${options[@]}" --step 1m --tagged --format csv >minutes 2>remarks
	expect_eq "$(cut -d, -f1-5 minutes | sed 's/2026-12-25T//g; s/:00.000Z//g')" 'from,to,tenant,other,cpu_ns
03:08,03:09,t3,false,960000
03:09,03:10,t3,false,960000
03:15,03:16,t3,false,960000
03:16,03:17,t3,false,960000'
	expect_eq "$(report '[.rows[].cpu_ns, (.gaps | length)]' "${options[@]}" --step 5m | xargs)" '[1920000,0] [1920000,1]'
	expect_error 2 '--step takes whole days' wattrctl report --step 7m
	expect_error 2 '--step needs the format' wattrctl report --step 1h --format folded
}

test_a_comparison_puts_the_largest_change_first() {
	local options=(--history history.db --since '2026-12-25 03:00' --until 03:01 --by query)

	history-fill history.db 1000 plain 4 $((THREE - 86400)) 10 2
	history-fill history.db 1000 plain 3 $THREE 10 3
	expect_eq "$(report '[.changes[] | [.labels.query, .before, .cpu_ns, .change]]' "${options[@]}" --compare 1d --top 2)" \
		'[["q4",80000,0,-80000],["q3",60000,90000,30000],[null,60000,90000,30000]]'
	expect_eq "$(wattrctl report "${options[@]}" --compare '2026-12-24 03:00' --sort wait --format csv 2>remarks | sed -n 1,2p)" \
		$'before,runqueue_ns,change,query,untagged,other\n40000,0,-40000,q4,false,false'
	expect_has "$(wattrctl report "${options[@]}" --compare 1d | grep q3)" +50.0
	expect_error 2 '--compare needs a range' wattrctl report --since all --compare 1d
}

test_a_constant_load_has_no_change_whatever_steps_are_left() {
	local hour=$((EPOCHSECONDS / 3600 * 3600 - 3 * 3600)) options

	history-fill history.db 1000 plain 1 $((hour - 9 * 86400)) 3600 216 $hour 10 $(((EPOCHSECONDS - hour) / 10))
	for options in '15m 1w' '90m 7d' '1m 1h' '2h 50h' '5m 150m'; do
		expect_eq "$options $(report '.changes[] | .change / .cpu_ns | fabs < 0.002' \
			--since "${options% *}" --compare "${options#* }")" "$options true"
	done
	expect_error 0 'earlier figures are multiplied by' wattrctl report --history history.db --since 15m --compare 1w
}

# Berlin's clocks went forward on 29 March 2026, and back on 25 October.
test_a_comparison_says_which_range_is_empty() {
	history-fill history.db 1000 plain 3 $THREE 10 3
	expect_error 0 'The earlier range is empty' wattrctl report --history history.db --since $THREE --until $((THREE + 30)) --compare 1d
}

test_a_tag_may_be_the_signed_number_that_bpftrace_prints() {
	local tag

	history-fill history.db 1000 plain 8 $THREE 10 1
	for tag in $(report '.rows[].tag' --since all --by tag | tr -d '"'); do
		expect_eq "$(report '.rows[].tag' --since all --by tag --where "tag=$((tag))" | tr -d '"')" "$tag"
		((tag > 0)) || touch negative
	done
	[ -e negative ]
}

test_untagged_work_without_a_pod_is_told_from_tagged_work() {
	history-fill history.db 1000 host 3 $THREE 10 1
	expect_eq "$(wattrctl report --history history.db --since all --by pod -o pod --no-headings 2>/dev/null |
		sed -n 1,2p | xargs)" '(untagged) -'
}

test_days_are_compared_by_the_local_clock() {
	local since until shift expected

	export TZ=Europe/Berlin
	history-fill history.db 1000 plain 1 "$(date -d 2026-03-21 +%s)" 3600 288 "$(date -d 2026-10-17 +%s)" 3600 288
	while read -r since until shift expected; do
		expect_eq "$(report '[.before.from[5:13], .before.to[5:13], .changes[].change] | join(" ")' \
			--since "2026-$since:00" --until "2026-$until:00" --compare "$shift")" "$expected"
	done <<-EOF
		03-30T09 03-30T10 7d 03-23T08 03-23T09 0
		10-26T09 10-26T10 1w 10-19T07 10-19T08 0
		10-26T09 10-26T10 168h 10-19T08 10-19T09 0
		03-30T00 03-31T00 1d 03-28T23 03-29T22 0
		10-25T00 10-25T09 1d 10-23T22 10-24T07 0
	EOF
}

# 5,000 threads sleep for 2^64 ns in 42.7 days.
test_a_sum_past_64_bits_is_no_figure_and_spoils_no_other() {
	local options=(--history history.db --since all --by tenant) q2=$((2000 * 395 * 86400))

	history-fill history.db 1000 sleepers 2 $((THREE - 10800 - 395 * 86400)) 86400 395
	expect_eq "$(report '[.rows[] | select(.labels.tenant | test("t2|pool")) | .cpu_ns, .blocked_ns]' --by tenant)" \
		"[$q2,$q2,0,null]"
	expect_has "$(cat remarks)" 'Some sums of blocked_ns are too large'
	expect_eq "$(wattrctl report "${options[@]}" --format csv -o tenant,blocked 2>remarks | grep 'pool\|t2' | xargs)" "t2,$q2 pool,"
	expect_has "$(wattrctl report "${options[@]}" 2>remarks | grep pool)" 'too large'
	expect_has "$(wattrctl report "${options[@]}" --top 1 2>remarks | grep '(rest)')" 'too large'
	expect_has "$(wattrctl report "${options[@]}" --tree 2>remarks | grep pool)" 'too large'
	expect_has "$(wattrctl report "${options[@]}" --format html | grep '^<tr><th>tenant=pool')" 'too large'
	expect_error 0 'too large for a profile' wattrctl report "${options[@]}" --format pprof
	expect_error 1 'too large for a flame graph' wattrctl report "${options[@]}" --format folded --sort blocked
	expect_eq "$(wattrctl report --history history.db --since 2026 --compare 2025 --sort blocked --by tenant \
		--where tenant=t2 --where tenant=pool --format csv --no-headings 2>remarks | cut -d, -f2,4 | xargs)" \
		",pool $((2000 * 358 * 86400)),t2"
	expect_has "$(cat remarks)" 'too large to compare'
	expect_error 1 'too large to divide' wattrctl why --history history.db --since all
	expect_eq "$(wattrctl why --history history.db --since all --where tenant=t2 --format json | jq .blocked_ns)" $q2

	# Each row fits in November, though their total does not.
	wattrctl report --history history.db --since 2026-11 --format json >a.json
	grep -q "\"blocked_ns\": $((5 * 30 * 86400))000000000000" a.json
	sed 's/db1/db2/; s/"capacity_ns": [0-9]*/"capacity_ns": 18446744073709551000/' a.json >b.json
	wattrctl merge a.json b.json --format json >both.json 2>remarks
	sed 's/db1/db3/' a.json >c.json
	expect_eq "$(wattrctl merge both.json c.json --by tenant --format json 2>remarks |
		jq -c '[.capacity_ns, (.rows[] | select(.labels.tenant | test("t2|pool")).blocked_ns)]')" \
		"[null,$((3 * 2000 * 30 * 86400)),null]"
}

# Past 50,000 rows, a report with --top reads the history twice instead of holding them all.
test_the_top_of_a_large_report_is_that_of_the_whole() {
	history-fill history.db 100000 churning 9000 $THREE 10 6
	expect_eq "$(report '[.rows[:5][] | .labels, .cpu_ns], ([.rows[].cpu_ns] | add)' --top 5 --by query)" \
		"$(wattrctl report --history history.db --since all --by query --format csv -o query,cpu --no-headings 2>remarks |
			awk -F, 'NR <= 5 { printf "%s{\"query\":\"%s\"},%s", NR == 1 ? "[" : ",", $1, $2 }
				{ sum += $2 } END { printf "]\n%.0f\n", sum }')"
	wattrctl report --history history.db --since all --format csv -o tag,cpu >whole 2>remarks
	expect_eq "$(wattrctl report --history history.db --since all --format csv -o tag,cpu --top 5 2>remarks | sed -n 1,6p)" \
		"$(sed -n 1,6p whole)"
}

test_a_bad_file_is_named_with_the_cause() {
	local file cause

	fill
	echo 'just some text, and long enough' >text.db
	: >empty.db
	head -c 20000 history.db >cut.db
	sqlite3 foreign.db 'CREATE TABLE t (x)'
	cp history.db newer.db
	sqlite3 newer.db 'PRAGMA user_version = 4'
	while read -r file cause; do
		expect_error 1 "$file: $cause" wattrctl report --history "$file" --since all
	done <<-EOF
		absent.db No such file
		text.db this is not a wattr history
		foreign.db this is not a wattr history
		empty.db the file is empty
		cut.db the history is truncated or damaged
		newer.db the history has schema version 4, which is newer than 3
	EOF
}

tap_main "$@"
