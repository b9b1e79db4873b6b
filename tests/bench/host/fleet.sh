#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Which queries grew most since yesterday, on two shards; and what a host and day take there.
set -eu
. "$(dirname "$0")/../../system/tap.sh"
. "$(dirname "$0")/../../system/fleet.sh"
# shellcheck source=tests/bench/limit.sh
. "$(dirname "$0")/../limit.sh"
HOSTS=${HOSTS:-200}
MAX_SECONDS=5
MAX_MB=100
work=$(mktemp -d)
trap 'tap_stop_jobs; rm -rf "$work"' EXIT
cd "$work"
end=$((EPOCHSECONDS / 86400 * 86400))
QUESTION=(--since $((end - 86400)) --until "$end" --compare 1d --by 'tenant,query' --top 20)

# In hundredths of a second.
servers_cpu() {
	cat "/proc/${SERVERS[0]}/stat" "/proc/${SERVERS[1]}/stat" | awk '{ sum += $14 + $15 } END { print sum }'
}

# show NAME COMMAND...: the best of three, and the servers' mean.  Sets $seconds and $memory_mb.
show() {
	local kilobytes before

	before=$(servers_cpu)
	read -r seconds kilobytes < <(for _ in 1 2 3; do
		/usr/bin/time -o /dev/fd/3 -f '%e %M' "${@:2}" 3>&1 >answer 2>remarks || cat remarks >&2
	done | sort -n)
	memory_mb=$((kilobytes * 1024 / 1000000))
	printf '%-58s %8s %12.2f %10d\n' "$1" "$seconds" "$((($(servers_cpu) - before) / 3))e-2" "$memory_mb"
}

# stored_bytes CONDITION: of the first server, once it has merged its parts.
stored_bytes() {
	sql "SELECT sum(bytes_on_disk) FROM system.parts WHERE database = 'wattr' AND active AND $1"
}

# An hour of minutes, and a day of hours, of a host with 1,000 rows and 2,000 causes in each step.
measure_storage() {
	local table minutes hours names

	start_cluster 1
	history-fill crowd.db 1000 crowd 333 $((end - 3600)) 60 61
	send crowd
	for table in usage causes steps names; do sql "OPTIMIZE TABLE wattr.$table FINAL"; done
	minutes=$((24 * $(stored_bytes "partition_id LIKE '1-%'")))
	history-fill crowd.db 1000 crowd 333 $((end + 60)) 60 1
	send crowd
	hours=$((24 * $(stored_bytes "partition_id LIKE '2-%'")))
	names=$(stored_bytes "table = 'names' AND partition_id = '$(date -d "@$((end - 1))" +%Y%m%d)'")
	awk -v m="$minutes" -v h="$hours" -v n="$names" 'BEGIN {
		printf "MB for a host and day: minutes %.1f, hours %.1f, the day and its names %.2f\n",
			m / 1e6, h / 1e6, (h / 24 + n) / 1e6
		printf "TB for 10,000 hosts, with 3 days of minutes, 63 of hours and 401 days: %.1f\n",
			(3 * m + 63 * h + 401 * (h / 24 + n)) * 1e4 / 1e12
	}'
	kill_server 0
	rm -r server0
}

measure_storage
start_cluster 2
# Each host has tenants of its own.  Minutes are left out, since this question reads none.
for ((n = 0; n < HOSTS; n++)); do
	rm -f host*.db
	TENANT_SUFFIX=-$n SEED=$n history-fill "host$n.db" 1000 varied 1000 $((end - 48 * 3600)) 3600 50
	sqlite3 "host$n.db" 'DELETE FROM steps WHERE tier = 1'
	send "host$n"
done

printf '%-58s %8s %12s %10s\n' "$(sql 'SELECT count() FROM wattr.usage WHERE tier = 2') rows of hours" \
	Seconds "Servers' CPU" Memory/MB
show 'The question, to one host of them, from its own history' \
	wattrctl report --history "host$((HOSTS - 1)).db" "${QUESTION[@]}"
show 'A day by tenant, with every counter' \
	wattrctl report --fleet "$FLEET" "${QUESTION[@]:0:4}" --by tenant --top 20
show 'why, for one tenant and a day' wattrctl why --fleet "$FLEET" "${QUESTION[@]:0:4}" --where tenant=acme-0
show "The question, to $HOSTS hosts" wattrctl report --fleet "$FLEET" "${QUESTION[@]}"
grep -q "History of $HOSTS hosts" answer
judge 'the question' "$seconds" $MAX_SECONDS s
judge 'the question, in wattrctl' "$memory_mb" $MAX_MB MB
