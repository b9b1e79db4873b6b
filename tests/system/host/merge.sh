#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The dollar signs in single quotes are jq's and SQL's.
# shellcheck disable=SC2016
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../wattrd.sh"
WATTRD=wattrd-scripted

# merged FILTER ARGUMENT...
merged() {
	wattrctl merge --format json "${@:2}" 2>remarks | jq -rc "$1" || fail "$(cat remarks)"
}

# document HOST FROM_MINUTE TO_MINUTE CPU_NS [MORE_OF_THE_ROW]
document() {
	printf '{"version": 1, "host": "%s", "from": "2026-12-25T03:%s:00Z", "to": "2026-12-25T03:%s:00Z",\n' "$1" "$2" "$3"
	printf ' "rows": [{"uid": 5, "tag": "0x2a", "labels": {}, "cpu_ns": %s%s}], "names": []}\n' "$4" "${5:+, $5}"
}

# make_history HOST LINE...: history.db of a host that did this.
make_history() {
	rm -f history.db
	load_module 1
	INTERVAL=5m start --host "$1"
	module "${@:2}"
	stop
}

test_a_cheap_query_at_the_gateway_labels_its_time_elsewhere() {
	local n rows=() tag order

	for n in {1..200}; do rows+=("row 105 tenant=acme,query=q$n 2000000 0"); done
	make_history gateway "${rows[@]}" 'row 105 tenant=acme,query=scan\xff 1000000 0'
	tag=$(report '.rows[-1].tag')
	report . --top 100 >gateway.json
	make_history storage "row 33 $tag 900000000 0"
	report . >storage.json
	for order in 'gateway.json storage.json' 'storage.json gateway.json'; do
		# shellcheck disable=SC2086
		expect_eq "$(merged '[(.rows[0] | .labels, .cpu_ns), ([.rows[].cpu_ns] | add)]' $order)" \
			'[{"tenant":"acme","query":"scan\\xff"},900000000,1301000000]'
	done
	expect_eq "$(merged '[.rows[] | [.host, .cpu_ns]]' ./*.json --by host --where tenant=acme)" \
		'[["storage",900000000],["gateway",200000000]]'
}

test_a_prefix_selects_and_excludes() {
	local tenants='[.rows[].labels.tenant] | sort | join(" ")'

	make_history db1 'row 5 tenant=eu-a 1 0' 'row 5 tenant=eu-b 2 0' 'row 5 tenant=us-eu- 4 0' \
		'row 5 tenant=eu* 8 0' 'row 5 job=eu-c 16 0'
	expect_eq "$(report "$tenants" --by tenant --where tenant^=eu-)" 'eu-a eu-b'
	expect_eq "$(report "$tenants" --by tenant --where 'tenant!^=eu')" ' us-eu-'
	expect_eq "$(report "$tenants" --by tenant --where tenant^=us --where 'tenant=eu*')" 'eu* us-eu-'
	expect_eq "$(report "$tenants" --by tenant --where tenant^=eu- --where tenant!=eu-a)" eu-b
	expect_eq "$(report "$tenants" --by tenant --where 'tenant=us*')" ''
	expect_has "$(cat remarks)" 'for a prefix, write tenant^=us'
	expect_error 2 'has no prefix' wattrctl report --history history.db --where uid^=5
}

test_a_prefix_of_labels_that_a_step_gave_up_is_partial() {
	history-fill history.db 20 plain 300 1798167600 10 1
	expect_eq "$(report '[.partial, .rows[0].partial]' --by tenant --where query^=q29)" '[true,true]'
}

test_rows_with_one_text_are_one_group() {
	TAG_TEXT='SELECT 1' history-fill history.db 1000 host 12 1798167600 10 1
	report . >a.json
	report '.host = "b" | (.names[] | select(.value == "q3")).text = "SELECT 1"' >b.json
	expect_eq "$(report '[.rows[] | select(.labels."label-text" == "SELECT 1").cpu_ns]' --by label-text --top 4)" \
		'[110000]'
	# Tags are joined, so the text that b has for q3 counts for both hosts.
	expect_eq "$(merged '.rows[] | select(.labels."label-text" == "SELECT 1").cpu_ns' a.json b.json --by label-text)" 280000
	expect_has "$(wattrctl merge a.json b.json --by label-text -o cpu,label-text --format csv)" '280000,SELECT 1'
}

# Tenant tN of a "plain" history has the queries N, N + 10 and so on, and query N uses 10 N us.
test_a_tenant_is_exact_or_is_marked_whatever_the_files_left_out() {
	local totals='[.rows[] | select(.labels.tenant == "t1") | .cpu_ns, .partial]'

	history-fill history.db 1000 plain 300 1798167600 10 1
	report . >a.json
	report '.host = "b"' >b.json
	report '.host = "b"' --top 100 >b-top.json
	expect_eq "$(merged "$totals" a.json b.json --by tenant)" '[87600000,null]'
	expect_eq "$(merged "$totals" a.json b-top.json --by tenant)" '[68400000,true]'
	expect_has "$(cat remarks)" 'b-top.json: its --top left 201 ms of CPU time without labels'
	expect_eq "$(merged "$totals" a.json b-top.json --by host,tenant)" '[43800000,null,24600000,true]'
	expect_eq "$(merged "$totals" a.json b-top.json --by tenant --where host=db1)" '[43800000,null]'
	expect_eq "$(merged '[.rows[].partial | values]' a.json b-top.json --by host)" '[]'
	expect_eq "$(merged '[.rows[].partial]' a.json b-top.json --by host --where query=q1)" '[null]'
	expect_eq "$(merged '[.rows[].partial]' a.json b-top.json --where query=q1)" '[true]'
	expect_eq "$(merged "$totals" a.json b.json --by tenant --top 9)" '[]'
	expect_eq "$(merged '[.rows[].partial | values]' a.json b.json --by tenant --top 3)" '[]'

	merged . a.json b-top.json >again.json
	merged . a.json b.json --top 100 >top.json
	merged . a.json b-top.json --where tenant=t1 >where.json
	for file in again top where; do
		expect_eq "$file $(merged "${totals}[1]" $file.json --by tenant)" "$file true"
	done
}

test_a_file_that_was_grouped_by_another_key_marks_the_merge() {
	local q1='[.rows[] | select(.labels.query == "q1") | .cpu_ns, .partial]'

	history-fill history.db 1000 plain 20 1798167600 10 1
	report . >a.json
	report '.host = "b"' --by tenant >b.json
	expect_eq "$(merged "$q1" a.json b.json --by query)" '[10000,true]'
	expect_has "$(cat remarks)" "b.json: its --by dropped the key 'query'"
	expect_eq "$(merged '[.rows[0].cpu_ns, (.rows[].partial | values)]' a.json b.json --by tenant)" '[600000]'
}

test_a_filter_that_drops_lost_time_marks_the_merge() {
	history-fill history.db 1000 totals 6500 1798167600 10 1
	report . --where tenant=t1 >a.json
	report '.host = "c"' --where tenant=t6500 >whole.json
	rm history.db
	history-fill history.db 1000 totals 1 1798167600 10 1
	report '.host = "b"' >b.json
	expect_eq "$(merged '[.rows[] | .cpu_ns, .partial]' a.json b.json --by tenant)" '[2100,true]'
	expect_eq "$(merged '[.rows[].partial]' whole.json b.json --by tenant)" '[null,null]'
}

test_gaps_keep_their_hosts_through_any_number_of_merges() {
	local gaps='[.gaps[] | [.host, .from[14:16], .to[14:16], .cause, .off_ns | values] | join(" ")]'

	document a 00 10 1 | jq '.gaps = [{from: "2026-12-25T03:02:00Z", to: "2026-12-25T03:03:00Z", cause: "damaged"}]' >a1.json
	document a 10 20 1 >a2.json
	document a 20 30 1 >a3.json
	document b 00 30 1 | jq '.off_ns = 7' >b.json
	document c 00 30 1 >c.json
	merged . a1.json a3.json b.json >first.json
	merged . first.json c.json >second.json
	expect_eq "$(merged "$gaps" second.json)" '["a 02 03 damaged","a 10 20","b 00 30 off 7"]'
	expect_has "$(cat remarks)" 'a: Gap of 600 s: nothing was recorded'
	expect_eq "$(merged "$gaps" second.json a2.json second.json)" '["a 02 03 damaged","b 00 30 off 7"]'
	expect_eq "$(wattrctl merge second.json --format html 2>remarks | grep -c '^<p>Not recorded there')" 3
	expect_eq "$(merged .gaps a2.json a3.json c.json)" '[]'
}

test_a_tag_is_joined_whatever_its_owner() {
	document a 00 10 7 >a.json
	document b 05 15 8 | jq '.rows[0].uid = 6' >b.json
	expect_eq "$(merged '[.from, .to, .rows[].cpu_ns]' a.json - <b.json)" \
		'["2026-12-25T03:00:00.000Z","2026-12-25T03:15:00.000Z",15]'
}

test_members_may_come_in_any_order() {
	history-fill history.db 1000 host 12 1798167600 10 1
	report . >a.json
	report 'to_entries | reverse | from_entries' >reversed.json
	expect_eq "$(merged '[.rows[] | [.host, .cpu_ns]]' reversed.json --by host --tagged)" '[["db1",780000]]'
	expect_eq "$(merged .rows reversed.json)" "$(merged .rows a.json)"
}

test_a_file_given_twice_counts_once() {
	document a 00 10 7 >a.json
	jq -S . a.json >copy.json
	expect_eq "$(merged '.rows[].cpu_ns' a.json copy.json a.json)" 7
}

test_overlapping_ranges_of_one_host_are_refused() {
	document a 00 10 7 >early.json
	document a 09 20 7 >late.json
	document a 00 10 8 >same.json
	document b 00 10 8 >b.json
	expect_error 1 "early.json and late.json overlap: both cover host 'a' from 2026-12-25T03:09:00.000Z to 2026-12-25T03:10:00.000Z" \
		wattrctl merge late.json b.json early.json
	expect_error 1 overlap wattrctl merge early.json same.json
	wattrctl merge early.json b.json --format json >both.json
	expect_error 1 'both.json and late.json overlap' wattrctl merge both.json late.json
}

test_a_series_adds_up_and_memory_is_each_hosts_latest() {
	{
		document a 10 20 2 '"memory_bytes": 50'
		document a 00 10 1 '"memory_bytes": 700'
	} >a.json
	document b 00 05 4 '"memory_bytes": 3' >b.json
	wattrctl merge a.json --by host,tag --format json >first.json
	expect_eq "$(merged '[.rows[] | [.host, .cpu_ns, .memory_bytes]]' first.json b.json --by host)" \
		'[["b",4,3],["a",3,50]]'
}

test_energy_adds_up_and_keeps_its_mark() {
	document a 00 10 1 '"energy_uj": 5' | jq '.energy = {measured_uj: 9, idle_uj: 4}' >a.json
	document b 00 10 1 '"energy_uj": 2' | jq '.energy = {estimated_uj: 3, idle_uj: 1}' >b.json
	expect_eq "$(merged '[.rows[].energy_uj, .energy.source, .energy.idle_uj]' a.json b.json)" '[7,"mixed",5]'
}

test_labels_survive_without_names_and_false_ones_are_left_out() {
	make_history a 'row 0 tenant=acme,query=q7 5 0'
	report 'del(.names)' >bare.json
	report '.names[].value = "forged" | .rows[].labels.query = "forged"' >forged.json
	expect_eq "$(merged '.rows[].labels' bare.json)" '{"tenant":"acme","query":"q7"}'
	expect_eq "$(merged '.rows[].labels' forged.json)" '{}'
	expect_error 0 'forged.json: names left out' wattrctl merge forged.json
}

test_untagged_work_and_units_are_joined() {
	make_history a 'unit db.service' 'row 5 tenant=acme 7 0' 'command 0 command=gzip 20 0'
	report 'del(.names)' >a.json
	make_history b 'unit db.service' 'command 0 command=gzip 300 0'
	report . >b.json
	expect_eq "$(merged '[.rows[] | [.labels, .cpu_ns]]' a.json b.json --by unit,command)" \
		'[[{"unit":"db.service","command":"gzip"},320],[{"unit":"db.service","command":""},7]]'
	expect_eq "$(merged '[.rows[] | [.labels, .cpu_ns]]' a.json b.json --tagged)" '[[{"tenant":"acme"},7]]'
	report . --tagged >b.json
	expect_error 0 'b.json: this has only tagged work' wattrctl merge a.json b.json
}

test_a_text_comes_from_whichever_file_has_it() {
	history-fill history.db 1000 host 12 1798167600 10 1
	report . >b.json
	report '.host = "a" | del(.names[].text)' >a.json
	expect_eq "$(merged '[.names[] | select(.text) | .value, .text]' a.json b.json --by query)" '["q12","SELECT $1"]'
}

test_a_bad_file_is_named_with_the_cause() {
	local file cause

	document a 00 10 7 >good.json
	head -c 120 good.json >cut.json
	: >empty.json
	echo tag,cpu_ns >table.json
	echo '{"name": "x", "version": "1.0"}' >foreign.json
	echo '{"version": 2}' >newer.json
	iconv -t UTF-16 good.json >wide.json
	sed 's/"rows"/rows/' good.json >broken.json
	sed 's/0x2a/0x10000000000000000/' good.json >tag.json
	sed 's/: 5/: 4294967296/' good.json >uid.json
	jq 'del(.rows[0].cpu_ns)' good.json >missing.json
	document b 00 10 18446744073709551616 >huge.json
	document b 00 10 18446744073709551614 >sum.json
	document b 00 10 -1 >negative.json
	document b 00 10 1e30 >float.json
	document b 10 00 1 >backwards.json
	jq -S '.version = 2 | .rows = [7]' good.json >sorted.json
	sed 's/"names"/"rows"/' good.json >twice.json
	printf '{"a": %s' "$(printf '[%.0s' {1..100})" >deep.json
	(cat good.json && echo 12) >tail.json
	while read -r file cause; do
		expect_error 1 "$file: $cause" wattrctl merge good.json "$file"
	done <<-'EOF'
		absent.json No such file
		cut.json the file is truncated
		empty.json the file is empty
		table.json line 1: this is not a wattr snapshot
		foreign.json this is not a wattr snapshot
		newer.json the file has version 2, which is newer than 1
		wide.json the file holds a zero byte
		broken.json line 2: not valid JSON
		tag.json rows[0]: "tag": '0x10000000000000000' overflows 64 bits
		uid.json rows[0]: "uid" overflows 32 bits
		missing.json rows[0]: "cpu_ns" is missing
		huge.json rows[0]: "cpu_ns" must be a whole number of 64 bits, not 18446744073709551616
		negative.json rows[0]: "cpu_ns" is negative
		float.json rows[0]: "cpu_ns" must be a whole number of 64 bits
		backwards.json "to" is before "from"
		sorted.json the file has version 2
		twice.json "rows" is there twice
		deep.json this is nested too deeply
		tail.json line 3: this is not a wattr snapshot
	EOF
	expect_has "$(wattrctl merge sum.json --format csv)" 18446744073709551614
	expect_error 0 'sums of cpu_ns are too large' wattrctl merge good.json sum.json
	wattrctl merge good.json sum.json --format json >both.json 2>remarks
	expect_eq "$(wattrctl merge both.json --format json 2>remarks | jq -c '[.rows[].cpu_ns]')" '[null]'
}

tap_main "$@"
