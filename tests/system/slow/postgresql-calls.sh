#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Slow statements among pgbench's, and percentiles against pgbench's own log.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
[ -n "${WATTR_VM-}" ] || exec "$TOP/tests/vm/run" --icount --disk 2000 -- "$0" "$@"
# shellcheck source=../postgresql/guest.sh
. "$TOP/tests/system/postgresql/guest.sh"

test_three_slow_statements_among_ten_thousand_have_the_right_state_and_culprit() {
	local load start

	sql admin 'GRANT pg_read_server_files TO maint' \
		'GRANT EXECUTE ON FUNCTION pg_read_binary_file(text, bigint, bigint) TO maint'
	chmod 644 /dev/nullb0
	# Without read-ahead, each page is a request of 2 ms.
	echo 0 >/sys/block/nullb0/queue/read_ahead_kb
	start=$(date -u +%FT%T.%3NZ)
	# The guest has one CPU, so pgbench must outrank the bully, or it would be starved too.
	chrt --fifo 2 pgbench -n -S -t 10000 -R 2000 >/dev/null &
	load=$!
	sleep 0.3
	chrt --fifo --pid 2 "$(sql admin "SELECT pid FROM pg_stat_activity
		WHERE application_name = 'pgbench'")"

	sql admin BEGIN 'LOCK tiny' '\! touch locked; sleep 0.4' COMMIT &
	wait_for 5 test -e locked
	sql alice "$SHORT" >/dev/null
	psql -XAtq -U bob >/dev/null <<-END
		SELECT 1;
		\\! (sleep 0.05; exec chrt --fifo 1 workload set job=bully burn 200ms) &
		SELECT pg_sleep(0.08);
	END
	sql maint "SELECT length(pg_read_binary_file('/dev/nullb0', 0, 400000))" >/dev/null
	wait "$load"

	# Setting the server up reads the host's files, which may be slow too.
	wattrctl slow --format json --where "cluster=$CLUSTER" |
		jq --arg start "$start" '.calls |= map(select(.at >= $start))' >calls
	wattrctl slow --where "cluster=$CLUSTER"
	expect_eq "$(jq -c '[.calls[].labels.user] | sort' calls)" '["alice","bob","maint"]'
	expect_eq "$(jq -c '.calls[] | select(.labels.user == "alice") |
		[.blocked_ns > .duration_ns * 0.9, .woken_by[0].labels.user]' calls)" '[true,"admin"]'
	expect_eq "$(jq -c '.calls[] | select(.labels.user == "bob") |
		[.runqueue_ns > 1.5e8, .waited_for[0].labels.job]' calls)" '[true,"bully"]'
	# pgbench ran for a part of that wait, which is not the bully's.
	expect_near "$(jq '.calls[] | select(.labels.user == "bob") | .waited_for[0].ns' calls)" 1.8e8 35
	expect_eq "$(jq '.calls[] | select(.labels.user == "maint") |
		.io_wait_ns > .duration_ns * 0.9' calls)" true
	expect_eq "$(jq 'all(.calls[]; .cpu_ns + .runqueue_ns + .blocked_ns + .throttled_ns ==
		.duration_ns)' calls)" true
}

# percentile FILE PERCENT: of pgbench's log, in nanoseconds.
percentile() {
	cut -d ' ' -f 3 "$1" | sort -n |
		awk -v p="$2" '{ us[NR] = $1 } END { print 1000 * us[int((NR * p + 99) / 100)] }'
}

# The client's own time is what an empty statement takes, which no hook of the server sees.
test_percentiles_agree_with_the_log_of_pgbench() {
	local protocol client_ns percent figures

	echo ';' >empty
	printf '%s\n' '\set n random_exponential(1, 3000, 7)' \
		'SELECT sum(abalance) FROM pgbench_accounts WHERE aid <= :n;' >script
	for protocol in simple prepared; do
		rm -f log.* ./*_log.*
		pgbench -n -t 200 -f empty -l --log-prefix empty_log >/dev/null
		client_ns=$(percentile empty_log.* 50)
		PGOPTIONS="-c wattr.tenant=$protocol" pgbench -n -M $protocol -t 1500 -f script -l \
			--log-prefix log --random-seed 1 >/dev/null
		figures=$(wattrctl snapshot --format json --by tenant --where "tenant=$protocol")
		for percent in p50:50 p99:99 max:100; do
			echo "$protocol ${percent%:*}: $(jq ".rows[0].${percent%:*}_ns" <<<"$figures");" \
				"pgbench $(percentile log.* "${percent#*:}"), less $client_ns"
			expect_near "$(jq ".rows[0].${percent%:*}_ns" <<<"$figures")" \
				$(($(percentile log.* "${percent#*:}") - client_ns)) 10
		done
	done
}

guest_start
tap_main "$@"
