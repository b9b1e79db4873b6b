#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# A fleet on two real shards.  What it answers is compared with "wattrctl merge" of the hosts' own
# reports.  The dollar signs in single quotes are jq's.
# shellcheck disable=SC2016
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../fleet.sh"

# A midnight.  Steps are only sent once the next has begun, so histories run past RANGE.
T0=1798156800
RANGE=(--since "$T0" --until $((T0 + 7200)))
HOSTS=(a b c)
ROWS='[.rows[] | del(.tag, .birth)] | sort'

# fill HOST ROWS KIND TAGS [UNIX_TIME SECONDS COUNT]...
fill() {
	local runs=("${@:5}")

	((${#runs[@]})) || runs=("$T0" 60 122)
	SEED=$(cksum <<<"$1" | cut -d' ' -f1) history-fill "$1.db" "${@:2:3}" "${runs[@]}" >/dev/null
}

fill_hosts() {
	local host

	for host in "${HOSTS[@]}"; do fill "$host" "$@"; done
}

# fleet FILTER OPTION...
fleet() {
	wattrctl "${COMMAND:-report}" --fleet "$FLEET" --format json "${RANGE[@]}" "${@:2}" 2>remarks |
		jq -Sc "$1" || fail "$(cat remarks)"
}

# Each host's own report, under the name that it sends as.
report_hosts() {
	local host

	for host in "${HOSTS[@]}"; do
		wattrctl report --history "$host.db" --format json "${RANGE[@]}" 2>/dev/null |
			sed "1s/\"host\": \"[^\"]*\"/\"host\": \"$host\"/" >"$host.json"
	done
}

# expect_as_merged FILTER OPTION...
expect_as_merged() {
	local merged

	merged=$(wattrctl merge "${HOSTS[@]/%/.json}" --format json "${@:2}" 2>/dev/null | jq -Sc "$1")
	[[ $merged != '[]' ]] || fail "nothing to compare for: ${*:2}"
	[ "$(fleet "$@")" = "$merged" ] ||
		fail "${*:2}:"$'\n'"$(diff <(fleet "$@" | jq .) <(jq . <<<"$merged") | head -n 20 || true)"
}

expect_totals_as_merged() {
	report_hosts
	expect_as_merged "[.tagged_ns, .elapsed_ns, ($ROWS)]" --by host,tenant
	expect_eq "$(fleet .gaps)" '[]'
}

test_every_kind_of_question_is_answered_as_by_merge() {
	local question

	start_cluster 2
	fill_hosts 10000 random 6
	send "${HOSTS[@]}"
	report_hosts
	expect_as_merged '[.cpus, .capacity_ns, .idle_ns, .from, .to, .sources, .gaps]'
	while read -ra question; do
		expect_as_merged "$ROWS" "${question[@]}"
	done <<-'END'
		--by tag
		--by host
		--by tenant
		--by tenant,query --top 7
		--by query --top 3 --sort wait
		--by host,uid,tag
		--by unit
		--by unit,tenant --tagged
		--by cgroup,command --top 4
		--by job
		--by tag,unit --top 5
		--by tenant --where query^=q1 --where query!=q12
		--by host --where tenant=t1 --where tenant=t2 --where uid=1
		--by query --where host!=a --where unit=db.service --top 2
		--by tenant --where query=
		--by uid --where host^=b --where tenant!^=t --tagged
		--by tenant --sort tenant --top 3
	END
	expect_as_merged .tree --tree
	RANGE=(--since $((T0 + 1500)) --until $((T0 + 7260)))
	expect_totals_as_merged
	expect_has "$(wattrctl report --fleet "$FLEET" "${RANGE[@]}" --by tenant)" 'History of 3 hosts'
	expect_has "$(wattrctl report --fleet "$FLEET" "${RANGE[@]}" --format html)" 'tenant=t3'
	expect_has "$(wattrctl report --fleet "$FLEET" "${RANGE[@]}" --format folded)" 'tenant=t3;query='
	fleet . --by tenat >/dev/null
	expect_has "$(<remarks)" "did you mean 'tenant'?"
	fleet . >fleet.json
	expect_eq "$(wattrctl merge fleet.json --by tenant --format json 2>/dev/null | jq -Sc "$ROWS")" "$(fleet "$ROWS" --by tenant)"
}

test_both_shards_have_hosts() {
	start_cluster 2
	fill_hosts 1000 plain 3 "$T0" 60 3
	send "${HOSTS[@]}"
	expect_eq "$(for n in 0 1; do sql 'SELECT uniqExact(host) FROM wattr.steps_local' "$(server_url $n)"; done |
		sort | xargs)" '1 2'
	expect_error 1 'made without --replicated' wattrctl fleet create "$FLEET" --cluster fleet --replicated
}

test_the_top_of_many_groups_and_what_lost_its_labels() {
	start_cluster 2
	fill_hosts 300 plain 400 "$T0" 600 13
	send "${HOSTS[@]}"
	report_hosts
	expect_as_merged "$ROWS" --by tenant
	expect_as_merged "[.partial, ($ROWS)]" --by tenant,query --top 5
	expect_as_merged "[.partial, ($ROWS)]" --by tenant --where query^=q39
	expect_eq "$(fleet '[.rows[].partial]' --by query --top 2)" '[null,true,null]'
	rm ./?.db
	HOSTS=(d e)
	fill_hosts 1000 plain 400 "$T0" 600 13
	send "${HOSTS[@]}"
	report_hosts
	expect_as_merged "$ROWS" --by query --top 5 --where host=d --where host=e
}

# Query N of a "plain" history uses N us each second.
test_periods_and_comparisons() {
	start_cluster 2
	fill a 1000 plain 300 "$T0" 60 122
	fill b 1000 plain 2 "$T0" 60 60
	fill b 1000 plain 250 $((T0 + 3600)) 60 62
	send a b
	expect_eq "$(fleet '.rows[0].cpu_ns' --step 30m --by query --where query=q200 | xargs)" \
		'360000000 360000000 720000000 720000000'
	expect_eq "$(fleet '.rows[0].cpu_ns' --step 1h --by host --top 1 | xargs)" '162540000000 162540000000'
	RANGE=(--since $((T0 + 3600)) --until $((T0 + 7200)))
	expect_eq "$(fleet '[.before.scale, (.changes[] | [.labels.query, .before, .change])]' --compare 1h --by query --top 2)" \
		'[1,["q250",900000000,900000000],["q249",896400000,896400000],[null,160754400000,111142800000]]'
	expect_eq "$(fleet '.changes | length' --compare 1h --by query)" 300
}

test_why_is_that_of_the_hosts() {
	local question answer='del(.host, .gaps, (.. | .text?))'

	start_cluster 2
	fill a 10000 random 6
	fill b 1000 host 12
	fill c 1000 host 12
	send "${HOSTS[@]}"
	for question in '--by query' '--where tenant=t1' '--where unit=db.service --by tenant'; do
		# shellcheck disable=SC2086
		expect_eq "$(COMMAND=why fleet "$answer" --where host=a $question)" \
			"$(wattrctl why --history a.db --format json "${RANGE[@]}" $question | jq -Sc "$answer")"
	done
	expect_eq "$(COMMAND=why fleet '[.runqueue_ns, .waited_for[0].labels.command, .waited_for[0].ns]' \
		--where query=q12 --where host!=a)" '[86400000,"gzip",86400000]'
	expect_eq "$(COMMAND=why fleet '[.waited_for[] | [.host, .ns]] | sort' \
		--where query=q12 --where host!=a --by host)" '[["b",43200000],["c",43200000]]'
	expect_has "$(wattrctl why --fleet "$FLEET" "${RANGE[@]}" --where query=q12)" 'on the fleet'
}

test_why_of_very_many_victims_is_fetched_in_parts() {
	local answer='[.cpu_ns, .runqueue_ns, ([.waited_for[].ns] | add)]'

	start_cluster 2
	fill a 5000 churning 5000 "$T0" 3600 24
	fill b 1000 host 12 "$T0" 3600 24
	sqlite3 a.db 'DELETE FROM steps WHERE tier = 1'
	send a b
	RANGE=(--since "$T0" --until $((T0 + 22 * 3600)))
	HOSTS=(a b)
	report_hosts
	expect_eq "$(COMMAND=why fleet "$answer")" "$(jq -sc '[.[].rows[]] |
		[(map(.cpu_ns) | add), (map(.runqueue_ns) | add), (map(.runqueue_ns) | add)]' a.json b.json)"
	expect_eq "$(COMMAND=why fleet '.waited_for[] | select(.labels.command == "gzip").ns')" $((39 * 22 * 3600000))
}

test_latency_and_slow_calls() {
	local calls='[.calls[] | [.id, .duration_ns, .labels, .woken_by]]'

	start_cluster 2
	fill a 1000 timed 200 "$T0" 600 14
	fill b 1000 timed 5 "$T0" 600 6
	fill b 1000 timed 150 $((T0 + 3600)) 600 8
	HOSTS=(a b)
	send a b
	report_hosts
	expect_as_merged "$ROWS" --by query --top 3
	expect_as_merged "$ROWS" --by host,tenant --sort p99 --top 4
	expect_near "$(fleet '.rows[0].p99_ns' --where query=q7)" 140000000 8
	expect_eq "$(COMMAND=slow fleet "[.dropped, $calls]" --where host=a --top 5)" \
		"$(wattrctl slow --history a.db "${RANGE[@]}" --format json --top 5 | jq -Sc "[.dropped, $calls]")"
	expect_eq "$(COMMAND=slow fleet '[.dropped, (.calls | length)]' --where tenant=t1)" '[24,24]'
	expect_eq "$(COMMAND=slow fleet '[.calls[].host] | sort' --where id=at$((T0 + 600)))" '["a","b"]'
	expect_eq "$(COMMAND=slow fleet .calls --where tenant=t2)" '[]'
	RANGE=(--since $((T0 + 3600)) --until $((T0 + 7200)))
	# b's slowest query went from q5 to q150.
	expect_eq "$(fleet '.changes[0] | [.before_max_ns / 1e8, .max_ns / 3e9 | round]' --compare 1h --by host --where host=b)" '[1,1]'
}

test_among_very_many_rows_only_the_top_has_percentiles() {
	start_cluster 2
	HOSTS=(a)
	fill a 5000 timed 5000 "$T0" 3600 44
	sqlite3 a.db 'DELETE FROM steps WHERE tier = 1'
	send a
	RANGE=(--since "$T0" --until $((T0 + 42 * 3600)))
	report_hosts
	expect_as_merged '.rows[:3]' --by query --top 3
	expect_eq "$(fleet '.rows[3] | [.rest, .p50_ns]' --by query --top 3)" '[true,null]'
}

# record HOST LINE...: a history with these rows of the scripted module, in a finished minute.
record() {
	load_module 1
	INTERVAL=5m start --host "$1" --history "$1.db"
	module "${@:2}"
	stop
	rm module
	history-fill "$1.db" 1000 plain 0 $((EPOCHSECONDS + 120)) 10 1
}

tag_of() {
	wattrctl report --history "$1.db" --since all --format json 2>/dev/null |
		jq -r --arg value "$2" '.names[] | select(.value == $value).tag'
}

test_a_gateways_labels_name_the_time_of_the_hosts_behind_it() {
	start_cluster 2
	RANGE=(--since 1h)
	record gateway 'row 105 tenant=acme,query=scan 1000 0' 'row 105 tenant=bolt,query=other 7 0'
	record middle "row 6 $(tag_of gateway scan),stage=join 20000 0"
	record storage "row 33 $(tag_of gateway scan) 900000000 0" "row 33 $(tag_of middle join),disk=sda 300 0" \
		'row 33 0x2a 5 0'
	send storage middle gateway
	expect_eq "$(fleet '[.rows[] | [.host, .cpu_ns]]' --by host --where tenant=acme)" \
		'[["storage",900000300],["middle",20000],["gateway",1000]]'
	expect_eq "$(fleet '[.rows[] | [.labels, .cpu_ns]]' --where host=storage)" \
		'[[{"query":"scan","tenant":"acme"},900000000],[{"disk":"sda","query":"scan","stage":"join","tenant":"acme"},300],[{},5]]'
}

test_labels_stay_text() {
	local value values=("it's" 'a\b' "') OR 1=1 --" $'tab\there' $'new\nline' $'\xff\xfe' '\N' '%_{x:String}' é) n=0 rows=()

	start_cluster 2
	RANGE=(--since 1h)
	for value in "${values[@]}"; do
		rows+=("row 5 tenant=$(printf %s "$value" | od -An -v -tx1 | tr -d '\n' | sed 's/ /\\x/g') $((++n)) 0")
	done
	record "o'host" "${rows[@]}"
	send "o'host"
	n=0
	for value in "${values[@]}"; do
		expect_eq "$(fleet '[.rows[].cpu_ns]' --by tenant --where "tenant=$value" --where "host=o'host")" "[$((++n))]"
	done
	expect_eq "$(wattrctl report --fleet "$FLEET" --by tenant --format csv -o tenant,cpu 2>/dev/null)" \
		"$(wattrctl report --history "o'host.db" --by tenant --format csv -o tenant,cpu 2>/dev/null)"
}

test_one_statement_is_summed_across_ids() {
	start_cluster 2
	TAG_TEXT='SELECT $1' fill a 1000 host 12
	fill b 1000 host 12
	send a b
	# q12 has that text on both hosts, and so has the tag of q11, by a.
	expect_eq "$(fleet '[.rows[] | select(.labels."label-text" == "SELECT $1").cpu_ns]' --by label-text)" \
		"[$((2 * (11 + 12) * 7200000))]"
	expect_has "$(wattrctl report --fleet "$FLEET" "${RANGE[@]}" --by query)" 'SELECT $1'
}

test_a_sum_past_64_bits_is_too_large_and_does_not_wrap() {
	start_cluster 2
	fill_hosts 1000 sleepers 2 "$T0" 86400 18
	send "${HOSTS[@]}"
	RANGE=(--since "$T0" --until $((T0 + 16 * 86400)))
	expect_eq "$(fleet '[.rows[] | .blocked_ns == null]' --by tenant --where tenant=pool --where tenant=t1)" '[false,true]'
}

# busy_hosts UNIX_TIME [MICROJOULES_PER_NS]: that day of 10,000 hosts.  The tenants' CPUs are in $CPUS,
# and each waits for a tenth as long.  The tags are those of the host "names".
busy_hosts() {
	local tenant step="concat('h', toString(number)), 3, toDateTime($1), toDateTime($1 + 43200), $1 * 10000 + number"
	local from=${1}000000000 to=$(($1 + 86400))000000000 day=86400000000000

	for tenant in "${!CPUS[@]}"; do
		sql "INSERT INTO wattr.usage (host, tier, time, hour, step, tag, cpu_ns, runqueue_ns)
			SELECT $step, $(printf %u "$(tag_of names "$tenant")"), ${CPUS[$tenant]} * $day,
			${CPUS[$tenant]} * ${day%0} FROM numbers(10000)"
	done
	sql "INSERT INTO wattr.steps (host, tier, time, hour, step, from_ns, to_ns, begin_ns, end_ns,
		nr_rows, largest, elapsed_ns, tagged_ns, capacity_ns, measured_uj, covered_ns)
		SELECT $step, $from AS a, $to AS b, a + 0, b + 0, ${#CPUS[@]}, 64 * $day, $day AS c, 63 * $day,
		65 * $day, ${2:-1} * $day, c + 0 FROM numbers(10000)"
}

# One CPU on each of 10,000 hosts is 8.64e17 ns a day, so 21 fit in 64 bits, and 22 do not.
test_ten_thousand_busy_hosts_get_their_answer() {
	local -A CPUS=([t1]=20 [t2]=18 [t3]=15 [t4]=9 [t5]=1)
	local cpus='def cpus: if . then . / 8.64e17 | round else . end;' rows changes

	rows="$cpus [.rows[] | [.rest // .labels.tenant, (.cpu_ns | cpus)]]"
	changes="$cpus [.changes[] | [.labels.tenant, (.before, .cpu_ns, .change | cpus)]]"
	start_cluster 2
	fill names 1000 plain 5 "$T0" 86400 5
	send names
	busy_hosts $((T0 + 86400))
	CPUS[t1]=21 CPUS[t4]=6
	busy_hosts $((T0 + 2 * 86400))
	RANGE=(--since $((T0 + 2 * 86400)) --until $((T0 + 3 * 86400)) --where host^=h)
	expect_eq "$(fleet "$rows" --by tenant --top 3)" '[["t1",21],["t2",18],["t3",15],[true,7]]'
	expect_eq "$(fleet "$rows" --by tenant --top 1)" '[["t1",21],[true,null]]'
	expect_eq "$(fleet "$changes" --by tenant --top 1 --compare 1d)" '[["t4",9,6,-3],[null,null,null,null]]'
	expect_eq "$(COMMAND=why fleet "$cpus [.cpu_ns, .runqueue_ns * 10 | cpus]" --where tenant=t2)" '[18,18]'
	expect_error 1 'too large to divide' wattrctl why --fleet "$FLEET" "${RANGE[@]}"
	expect_has "$(wattrctl report --fleet "$FLEET" "${RANGE[@]}" --by tenant --format csv -o tenant,cpu --top 1 \
		2>remarks | xargs)" 't1,18144000000000000000 ,'

	# One tenant is too large by itself, and so is the energy.
	CPUS[t5]=22
	busy_hosts $((T0 + 3 * 86400)) 22
	RANGE=(--since $((T0 + 3 * 86400)) --until $((T0 + 4 * 86400)) --where host^=h)
	expect_eq "$(fleet "$changes | .[:2]" --by tenant --top 2 --compare 1d)" '[["t5",1,null,null],["t1",21,21,0]]'
	expect_eq "$(fleet '[.tagged_ns, .energy.measured_uj, .rows[0].cpu_ns]')" '[null,null,null]'
	expect_has "$(wattrctl report --fleet "$FLEET" "${RANGE[@]}" 2>remarks)" 'Energy, measured: too large'
	expect_has "$(wattrctl report --fleet "$FLEET" "${RANGE[@]}" --format html 2>remarks |
		grep '^<tr><th>tenant=t5')" 'too large'
	expect_eq "$(fleet "$cpus [.tree[].total_cpu_ns | cpus]" --tree)" '[null,21,18,15,6]'
	expect_eq "$(fleet "$rows" --by tenant --step 1d --top 2)" '[["t5",null],["t1",21],[true,null]]'
}

test_a_missing_or_late_host_is_a_named_gap() {
	local gaps='[.gaps[] | [.host, .cause, .from[11:16], .to[11:16]] | join(" ")]'

	start_cluster 2
	fill a 1000 plain 3
	fill late 1000 plain 3 "$T0" 60 91
	fill missing 1000 plain 3 $((T0 - 86400)) 60 3
	fill paused 1000 plain 3 "$T0" 60 10 $((T0 + 1200)) 60 102
	OFF_NS=1000 fill switched 1000 plain 3
	fill gone 1000 plain 3 $((T0 - 30 * 86400)) 60 3
	send a late missing paused switched gone
	expect_eq "$(fleet "$gaps")" \
		'["late late 01:30 02:00","missing late 00:00 02:00","paused  00:10 00:20","switched off 00:00 02:00"]'
	expect_eq "$(fleet "$gaps" --where host=a)" '[]'
	expect_has "$(wattrctl report --fleet "$FLEET" "${RANGE[@]}" --format html)" missing
	expect_has "$(wattrctl report --fleet "$FLEET" "${RANGE[@]}")" 'on missing: the host has sent nothing'
}

test_after_an_outage_hours_stand_in_for_minutes_that_are_gone() {
	start_cluster 2
	HOSTS=(a)
	fill a 1000 plain 20 "$T0" 60 31
	send a
	fill a 1000 plain 20 $((T0 + 31 * 60)) 60 91
	sqlite3 a.db "DELETE FROM steps WHERE tier < 2 AND from_ns < $((T0 + 5400))e9"
	send a
	expect_totals_as_merged
	expect_eq "$(sql 'SELECT sum(cpu_ns) FROM wattr.hours')" $((210 * 7200000))
	# The minutes that were sent before still answer for their time.
	RANGE=(--since "$T0" --until $((T0 + 600)))
	expect_eq "$(fleet '[.rows[0].cpu_ns, .gaps]' --by host)" "[$((210 * 600000)),[]]"
}

test_rows_that_arrive_twice_count_once_and_rows_that_are_lost_are_a_gap() {
	local table n

	start_cluster 2
	fill_hosts 1000 host 12
	send "${HOSTS[@]}"
	for n in 0 1; do
		sql 'SYSTEM STOP MERGES' "$(server_url $n)"
		for table in usage causes steps names; do
			sql "INSERT INTO wattr.${table}_local SELECT * FROM wattr.${table}_local" "$(server_url $n)"
		done
	done
	expect_eq "$(sql 'SELECT count() FROM wattr.usage WHERE tier = 2')" $((2 * 3 * 2 * 13))
	expect_totals_as_merged
	expect_eq "$(sql 'SELECT count() FROM wattr.hours')" $((3 * 2 * 13))
	for n in 0 1; do
		sql 'ALTER TABLE wattr.usage_local DROP PARTITION (2, 20261225)' "$(server_url $n)"
	done
	expect_eq "$(fleet '[.rows, ([.gaps[].cause] | unique)]')" '[[],["damaged"]]'
}

count_steps() {
	sql 'SELECT uniqExact(step) FROM wattr.steps'
}

has_sent_more_than() {
	(($(value wattr_fleet_steps_total) > $1))
}

test_killed_daemons_and_servers_lose_nothing_and_count_nothing_twice() {
	local round host

	RANDOM=1
	start_cluster 2
	fill_hosts 1000 crowd 100
	for round in {1..12}; do
		start_sending "${HOSTS[round % 3]}"
		sleep "0.$((RANDOM % 3))$((RANDOM % 10))"
		if ((round % 3 == 0)); then
			kill_server $((round % 2))
			start_server $((round % 2))
		fi
		kill -9 "$daemon"
		wait "$daemon" 2>/dev/null || true
	done
	(($(count_steps) < 3 * 123)) || fail 'all was sent before the kills'
	send "${HOSTS[@]}"
	expect_totals_as_merged
	RANGE=(--since $((T0 + 60)) --until $((T0 + 3540)))
	expect_totals_as_merged
}

test_a_restored_history_and_a_renamed_host_count_nothing_twice() {
	local seconds='[.rows[].cpu_ns] | add / 210000'

	start_cluster 2
	fill a 1000 plain 20 "$T0" 30 41
	cp a.db backup.db
	fill a 1000 plain 20 $((T0 + 1230)) 30 141
	send a
	# It is restored at 01:40, and ends its open minute and hour at 00:20:30.
	cp backup.db a.db
	fill a 1000 plain 20 $((T0 + 6000)) 30 44
	send a
	expect_eq "$(fleet "$seconds")" $((5400 + 1200))
	mv a.db renamed.db
	send renamed
	expect_eq "$(fleet "$seconds")" $((5400 + 1200))
}

test_a_restored_server_is_filled_up_again() {
	start_cluster 1
	HOSTS=(a)
	fill a 1000 plain 20
	load_module 1 'clock 0'
	start_sending a
	catch_up
	sql 'ALTER TABLE wattr.steps DROP PARTITION (2, 20261225)'
	sql "ALTER TABLE wattr.steps DROP PARTITION (1, $(date +%Y%m%d))"
	sql 'ALTER TABLE wattr.steps DROP PARTITION (1, 20261225)'
	# A jump of the clock finishes a minute.
	module 'clock 100'
	wait_for 60 has_sent_more_than 200
	catch_up
	stop
	expect_totals_as_merged
}

test_a_server_that_hangs_delays_nothing_and_shows_as_lag() {
	local began

	start_cluster 1
	fill a 1000 plain 3
	kill -STOP "${SERVERS[0]}"
	load_module 1 'row 5 tenant=live 0 50'
	start_sending a
	sleep 2
	settle
	scrape >metrics
	began=$SECONDS
	stop
	kill -CONT "${SERVERS[0]}"
	((SECONDS - began <= 3)) || fail 'wattrd waited for the server'
	expect_eq "$(awk '$1 == "wattr_fleet_lag_seconds" { print ($2 >= 2) }' metrics)" 1
	expect_eq "$(sqlite3 a.db "SELECT count(*) >= 20 FROM steps WHERE tier = 0 AND to_ns - from_ns < 1e9")" 1
}

test_https_and_passwords() {
	local port

	port=$(free_ports 1)
	openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=fleet -days 2 \
		-addext subjectAltName=IP:127.0.0.1 2>/dev/null
	MORE_CONFIG="<https_port>$port</https_port><openSSL><server><certificateFile>$PWD/ca.pem</certificateFile>
		<privateKeyFile>$PWD/key.pem</privateKeyFile><verificationMode>none</verificationMode></server></openSSL>" \
		start_cluster 1
	fill a 1000 plain 3
	printf 'wrong\n' >secret
	SEND_TO=https://127.0.0.1:$port start_sending a 'user = writer' 'password_file = secret' 'ca_file = ca.pem'
	wait_for 60 has_value wattr_fleet_up 0
	expect_has "$(<log)" 'HTTP 401'
	printf '\xef\xbb\xbf%s\r\n' "$(<password)" >secret
	catch_up
	stop
	[[ $(<log) != *'sec ret'* ]]
	expect_error 1 certificate wattrctl report --fleet "https://127.0.0.1:$port"
	expect_eq "$(WATTR_FLEET_CA_FILE=ca.pem WATTR_FLEET_PASSWORD_FILE=password FLEET=https://writer@127.0.0.1:$port \
		fleet .tagged_ns)" $((6 * 7200000))
	expect_eq "$(FLEET=${FLEET/:\/\//://reader@} fleet .tagged_ns)" $((6 * 7200000))
}

test_expired_days_go_and_are_not_sent_again() {
	local today=$((EPOCHSECONDS / 86400 * 86400)) n

	start_cluster 2
	fill a 1000 plain 3 $((today - 5 * 86400)) 3600 121
	send a
	for n in "${!SERVERS[@]}"; do
		wattrctl fleet expire "$(server_url "$n")" --keep-minutes 1d --keep-hours 3d >/dev/null
	done
	send a
	expect_eq "$(sql 'SELECT tier, uniqExact(step) FROM wattr.usage GROUP BY tier ORDER BY tier' | xargs)" '1 24 2 71 3 4'
	RANGE=(--since $((today - 5 * 86400)) --until "$today")
	expect_eq "$(fleet '[.tagged_ns, .gaps]')" "[$((6 * 120 * 3600000)),[]]"
}

test_tables_of_an_earlier_release_get_the_new_columns() {
	start_cluster 1
	sql 'ALTER TABLE wattr.usage DROP COLUMN major_faults'
	HOSTS=(a)
	fill a 1000 plain 3
	start_sending a
	wait_for 60 has_value wattr_fleet_up 0
	expect_has "$(<log)" "run 'wattrctl fleet create' again"
	wattrctl fleet create "$FLEET"
	catch_up
	stop
	expect_totals_as_merged
	expect_error 1 'made without --cluster' wattrctl fleet create "$FLEET" --cluster fleet
}

test_tables_of_version_1_are_used_and_newer_ones_are_refused() {
	local statement steps

	configure_servers 1
	start_server 0
	while read -rd ';' statement; do sql "$statement"; done <"$TOP/tests/samples/fleet-v1.sql"
	wattrctl fleet create "$FLEET"
	HOSTS=(a)
	fill a 1000 plain 3
	load_module 1 'clock 0'
	start_sending a
	catch_up
	expect_totals_as_merged

	sql 'DROP TABLE wattr.version'
	sql 'CREATE VIEW wattr.version AS SELECT 2 AS version'
	steps=$(count_steps)
	module 'clock 100'
	wait_for 60 has_value wattr_fleet_up 0
	expect_has "$(<log)" 'version 2, which is newer than 1; upgrade wattr'
	expect_eq "$(count_steps)" "$steps"
	expect_error 1 'upgrade wattr' wattrctl report --fleet "$FLEET"
	expect_error 1 'upgrade wattr' wattrctl fleet create "$FLEET"
	expect_error 1 'upgrade wattr' wattrctl fleet expire "$FLEET"
}

test_a_replica_answers_for_the_one_that_is_gone() {
	local table n

	start_replicas
	fill_hosts 1000 host 12
	fill old 1000 plain 3 $((T0 - 500 * 86400)) 60 3
	send old a b
	for n in 1 0; do
		wattrctl fleet expire "$(server_url $n)" --keep-minutes $(((EPOCHSECONDS - T0) / 86400 + 400))d \
			--keep-hours 9999d --keep-days 9999d >/dev/null
	done
	FLEET=$(server_url 1)
	for table in names usage causes steps expired; do sql "SYSTEM SYNC REPLICA wattr.${table}_local"; done
	kill_server 0
	send c
	expect_totals_as_merged
	expect_eq "$(sql 'SELECT DISTINCT host FROM wattr.usage ORDER BY host' | xargs)" 'a b c'
	expect_error 1 'made with --replicated' wattrctl fleet create "$FLEET" --cluster fleet
}

# The indented blocks that follow ".. code:: sql".
manual_query() {
	awk -v wanted="$1" '/^\.\. code:: sql/ { inside = ++count == wanted; next }
		/^[^ ]/ { inside = 0 } inside' "$TOP/Documentation/fleet.rst"
}

test_the_manuals_queries() {
	local hour=$((EPOCHSECONDS / 3600 * 3600))

	start_cluster 2
	fill_hosts 1000 host 12 $((hour - 4 * 3600)) 600 25
	send "${HOSTS[@]}"
	# Three hours are finished.  Tenant t2 has q2 and q12.
	expect_eq "$(sql "$(manual_query 1)" | awk 'NR == 2 { print $1, +$2 }')" 't2 0.4536'
	expect_eq "$(sql "$(manual_query 2)" | grep -c $'\ta\tbackup.service\t0.001$')" 24
	expect_eq "$(sql "$(manual_query 3)" | awk -F'\t' '{ print $1, $2, +$3, $4 }')" 'SELECT $1 3 0.3888 0'
}

tap_main "$@"
