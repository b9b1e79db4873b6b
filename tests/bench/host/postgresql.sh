#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What a limited bulk load does to another role's small inserts into the same table.  Emulation
# would hide it, so this runs natively, with the limits of tests/system/postgresql/mock.c.
set -euo pipefail
TOP=$(cd "$(dirname "$0")/../../.." && pwd)
# shellcheck source=../limit.sh
. "$TOP/tests/bench/limit.sh"
# shellcheck source=../../system/postgresql/server.sh
. "$TOP/tests/system/postgresql/server.sh"

SECONDS_EACH=8

# p99_ms [CPUS]: of the inserts, beside a load with that limit; 0 is no limit.
p99_ms() {
	sql admin 'TRUNCATE shared' CHECKPOINT
	if [ "${1-}" ]; then
		sql admin "SET mock.cpus = $1" "SET statement_timeout = '${SECONDS_EACH}s'" \
			"INSERT INTO shared SELECT repeat('x', 500) FROM tiny a, tiny b, tiny c" \
			2>/dev/null &
	fi
	rm -f "$SERVER"/latency.*
	echo "INSERT INTO shared SELECT repeat('x', 1800) FROM generate_series(1, 4)" |
		pgbench -n -f - -T "$SECONDS_EACH" -R 200 -l --log-prefix "$SERVER/latency" >/dev/null
	wait
	# The third field is the time since it was due, and the last is how late it was sent.
	awk '{ print $3 - $NF }' "$SERVER"/latency.* | sort -n |
		awk '{ us[NR] = $1 } END { printf "%.2f\n", us[int(NR * 0.99)] / 1000 }'
}

server_create
server_start -c shared_preload_libraries=mock,wattr
sql admin 'CREATE UNLOGGED TABLE shared (t text)'

echo "The p99 of small inserts, alone: $(p99_ms) ms"
unlimited=$(p99_ms 0)
echo "Beside a bulk load: $unlimited ms"
most=$(awk -v ms="$unlimited" 'BEGIN { print 1.5 * ms + 1 }')
for cpus in 0.25 0.05; do
	judge "Beside the same at $cpus CPUs" "$(p99_ms "$cpus")" "$most" ms
done
