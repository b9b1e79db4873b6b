#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The page's routes, and who gets in.  page-browser.sh tests what a browser makes of them.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../wattrd.sh"
WATTRD=wattrd-scripted
ROUTES=(/ /page/data /page/status /page/key)

# statuses [OPTION...]: of each of the page's routes, and then of /metrics.
statuses() {
	local route

	for route in "${ROUTES[@]}" /metrics; do status "$route" "$@" && echo; done | xargs
}

page_key() {
	wattrctl page --history history.db | sed 's/.*#key=//'
}

# data QUERY FILTER: jq's answer about the whole history.
data() {
	get "/page/data?since=all&$1" -H "Authorization: Bearer $(page_key)" | jq -rc "$2"
}

test_with_no_configuration_the_page_needs_the_key_of_this_run() {
	local key

	load_module 1 'row 0 tenant=acme 0 50'
	start
	settle
	key=$(page_key)
	expect_eq "$(wattrctl page --history history.db)" "$url/#key=$key"
	expect_eq "${#key} $(stat -c %a history.db.page)" '32 640'
	expect_eq "$(statuses)" '401 401 401 401 401'
	expect_eq "$(statuses -H "Authorization: Bearer ${key%?}")" '401 401 401 401 401'
	expect_eq "$(statuses -H "Authorization: Bearer $key")" '200 200 200 200 401'
	expect_has "$(get / -H "Authorization: Bearer $key")" tenant=acme
	expect_eq "$(get / -H 'Accept: text/html' | grep -c 'tenant=acme"' || true)" 0
	expect_eq "$(grep -c -e "$key" -e 'page shows' log || true)" 0
	stop
	expect_error 1 'no wattrd serves a page' wattrctl page --history history.db
	start
	expect_eq "$(status / -H "Authorization: Bearer $key")" 401
	kill -KILL "$daemon"
	wait "$daemon" || true
	expect_error 1 'no wattrd serves a page' wattrctl page --history history.db
}

test_its_own_token_opens_only_the_metrics_and_outlasts_a_restart() {
	local first

	start
	first=$(cat metrics.token)
	expect_eq "${#first} $(stat -c %a metrics.token)" '32 640'
	expect_eq "$(statuses -H "$(bearer metrics.token)")" '401 401 401 401 200'
	expect_has "$(get /metrics)" "It is in ./metrics.token; give Prometheus a copy"
	expect_eq "$(status /metrics -I) $(status /metrics -H 'Authorization: Bearer ')" '401 401'
	expect_eq "$(grep -c 'a client was refused' log) $(grep -c "$first" log || true)" '1 0'
	stop
	printf '[history]\nenabled = no\n' >wattrd.conf
	start
	expect_eq "$(statuses -H "Authorization: Bearer $first")" '404 404 404 404 200'
}

test_a_token_that_cannot_be_trusted_lets_nobody_in() {
	: >metrics.token
	start
	expect_has "$(cat log)" 'nobody can read /metrics: its first line is empty'
	expect_eq "$(status /metrics) $(status /metrics -H 'Authorization: Bearer ')" '401 401'
	stop
	((EUID == 0)) || return 0
	echo planted >metrics.token
	chown nobody metrics.token
	start
	expect_has "$(cat log)" 'it belongs to another user'
	expect_eq "$(status /metrics -H "$(bearer metrics.token)")" 401
}

test_the_token_gives_the_key_but_the_key_opens_no_metrics() {
	echo sesame >token
	printf '[http]\ntoken_file = token\n' >wattrd.conf
	start
	expect_eq "$(statuses)" '401 401 401 401 401'
	expect_eq "$(statuses -H 'Authorization: Bearer sesame')" '200 200 200 200 200'
	expect_eq "$(get /page/key -H 'Authorization: Bearer sesame' | jq -r .key)" "$(page_key)"
	expect_eq "$(statuses -H "Authorization: Bearer $(page_key)")" '200 200 200 200 401'
}

test_each_route_is_opened_by_a_line_of_its_own() {
	printf '[http]\nmetrics = open\n' >wattrd.conf
	start
	expect_eq "$(statuses) $(find . -name '*.token')" '401 401 401 401 200 '
	stop
	printf '[http]\npage = yes\n' >wattrd.conf
	start
	expect_eq "$(statuses)" '200 200 200 200 401'
	expect_has "$(cat log)" "warning: the page shows every user's labels"
	expect_eq "$(wattrctl page --history history.db)" "$url/"
	printf '[http]\npage = privat\n' >wattrd.conf
	expect_error 1 "'privat' is not one of private, yes, no" wattrd --check --config wattrd.conf
}

test_an_open_page_neither_shows_nor_searches_query_text() {
	local query

	incident-fill history.db 1768446000 10 36 4
	printf '[http]\npage = yes\n' >wattrd.conf
	start
	for query in by=query 'by=query&find=UPDATE' 'by=tenant&find=UPDATE' where=tenant=globex; do
		expect_eq "$(get "/?since=all&$query" | grep -c 'stock SET' || true)" 0
	done
	expect_eq "$(data 'by=query&find=UPDATE' .nr_matches) $(data 'find=UPDATE' .found)" '0 []'
	stop
	printf '[http]\npage = private\n' >wattrd.conf
	start
	expect_eq "$(get '/page/data?since=all&by=query&find=UPDATE' -H "Authorization: Bearer $(page_key)" |
		jq -c '[.nr_matches, (.rows[0].text | startswith("UPDATE stock SET"))]')" '[10,true]'
}

test_an_open_page_does_not_quote_the_culprit_of_a_slow_call() {
	TAG_TEXT='LOCK secrets' history-fill history.db 100 timed 2 1768446000 60 1
	printf '[http]\npage = yes\n' >wattrd.conf
	start
	expect_has "$(get '/page/data?since=all' | jq -c '.slow[].lines')" query=q2
	expect_eq "$(get '/page/data?since=all' | grep -c 'LOCK secrets' || true)" 0
	stop
	rm wattrd.conf
	start
	expect_has "$(data '' '.slow[].lines')" 'LOCK secrets'
}

# Tag N is tenant=t(N % 10),query=qN, and uses N microseconds a second.
test_parameters_pick_group_sort_and_search_all_rows() {
	history-fill history.db 2000 plain 1200 1768446000 10 2
	start
	expect_eq "$(data 'by=tenant&where=tenant!%3Dt0,tenant!%3Dt9&top=2&until=' '[.rows[].name, .nr_groups]')" \
		'["tenant=t8","tenant=t7",8]'
	expect_eq "$(data 'by=query&top=1' '[.rows[0].values[0], .rest.values[0]]')" \
		"[$((1200 * 20000)),$((1199 * 600 * 20000))]"
	expect_eq "$(data 'by=query&sort=cpu&order=ascending&top=1' '.rows[].name')" query=q1
	expect_eq "$(data 'by=query&find=Q12&sort=name&order=ascending&top=2' '[.rows[].name, .nr_matches]')" \
		'["query=q12","query=q120",12]'
	expect_eq "$(data 'where=tenant=t3' .by) $(data 'where=query=q3' .by)" 'query tag'
}

# expect_layers_add_up QUERY: to their rows of the table, in a history of steps of 10 s.
expect_layers_add_up() {
	# shellcheck disable=SC2016
	expect_eq "$1 $(data "$1&top=1000" '.rows as $rows | .loads[.show] as $load |
		(.show as $key | .counters | map(.key) | index($key)) as $column |
		[$load.groups | to_entries[] | .key as $layer | .value.name as $name | select($name != "(other)") |
			([$load.stacks[][$layer]] | add) * 1e10 / ($rows[] | select(.name == $name).values[$column]) |
			. * 1000 | round] | unique')" "$1 [1000]"
}

test_each_layer_of_a_chart_adds_up_to_its_row_of_the_table() {
	local query

	incident-fill history.db 1768446000 10 6 40 100
	start
	for query in by={unit,tenant,query,tag,uid,command} 'by=unit,query&where=tenant!=acme' show=blocked; do
		expect_layers_add_up "$query"
	done
}

test_so_it_does_when_the_tags_are_too_many_to_keep() {
	history-fill history.db 30000 churning 26000 1768446000 10 3
	start
	expect_layers_add_up by=query
}

# The work of a random history is idle in some steps and not in others, and in several cgroups.
test_each_point_has_the_sleep_that_why_finds_in_its_step() {
	local where at wanted

	history-fill history.db 1000 random 30 1768446000 10 12 >/dev/null
	start
	for where in uid=1 tenant=t3 tenant!=t3; do
		wanted=$(for ((at = 1768446000; at < 1768446120; at += 10)); do
			wattrctl why --history history.db --since $at --until $((at + 10)) --where "$where" --format json
		done | jq -sc 'map([.woken_by[] | select(.cause != "client").ns] | add // 0)')
		expect_eq "$where $(data "where=$where" "[[.points[].states[3] * 1e10], $wanted] | transpose |
			[length, all(.[0] - .[1] | fabs < 1000)]")" "$where [12,true]"
	done
}

# The crowd's sum is so large that it loses its shortest causes.
test_an_answer_is_the_same_whatever_was_asked_before() {
	local fill question questions=('by=tenant&show=asleep' 'where=tenant=t1,tenant=customer-9e3779b1' 'until=1768446020')
	local -A first

	for fill in '1000 random 30 1768446000 10 20' '30000 crowd 6000 1768446000 10 3'; do
		rm -f history.db*
		# shellcheck disable=SC2086
		history-fill history.db $fill >/dev/null
		for question in "${questions[@]}"; do
			start
			first[$question]=$(data "$question" 'del(.now)' | md5sum)
			stop
		done
		start
		for question in "${questions[@]}" "${questions[0]}"; do
			expect_eq "$fill $question $(data "$question" 'del(.now)' | md5sum)" "$fill $question ${first[$question]}"
		done
		stop
	done
}

test_a_group_that_lost_time_to_an_other_row_is_marked() {
	incident-fill history.db 1768446000 10 6 40 100
	start
	expect_eq "$(data by=tenant '[.rows[] | select(.partial)] | length')" 0
	expect_eq "$(data 'where=tenant=soylent&by=query' '.rows[] | select(.name == "query=10000040").partial')" true
	expect_has "$(data 'where=tenant=soylent&by=query' '.hints[].text')" query
}

test_a_bad_question_gets_an_answer_and_the_daemon_lives() {
	local query part

	start
	while read -r query part; do
		expect_has "$(get "/?$query" --oauth2-bearer "$(page_key)" -w '%{http_code}' | tr '\n' ' ')" "$part"
	done <<-'EOF'
		since=lunch 'lunch' is not a time
		by=Tenant in lower case 400
		where=tenant not 'tenant' 400
		where=uid%3Dbob takes a number 400
		top=-1 up to 10000 400
		show=calls not 'calls' 400
		sort=size not 'size' 400
		order=up not 'up' 400
		since=all The history is still empty
	EOF
	expect_has "$(get '/?by=<b>' --oauth2-bearer "$(page_key)" -H 'Accept: text/html' -w '%{http_code}')" "'&lt;b>' is not a key"
	stop
}

test_a_file_refers_to_nothing_else_and_labels_cannot_end_its_script() {
	load_module 1
	INTERVAL=5m start
	module 'row 0 q=</script><b>x</b><!-- 5 0'
	stop
	wattrctl report --history history.db --format html >page.html 2>remarks
	expect_eq "$(sed -nE '/(src|href)="[^d]|@import|url\([^#]/p' page.html)" ''
	expect_eq "$(grep -c '</script>' page.html)" 2
	expect_has "$(cat page.html)" 'q=&lt;/script>&lt;b>x'
}

tap_main "$@"
