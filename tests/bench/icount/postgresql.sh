#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
TOP=$(cd "$(dirname "$0")/../../.." && pwd)
# shellcheck source=../../system/postgresql/server.sh
. "$(dirname "$0")/../../system/postgresql/server.sh"

# cost LIBRARIES [OPTION...]: of a transaction, for the client, the server and the kernel.
# Connections differ by about as much as an extension adds, so this prints the mean of
# many, and its standard error.
cost() {
	server_start -c compute_query_id=on -c "shared_preload_libraries=$1" "${@:2}"
	pgbench -n -S -t 1000 --random-seed 1 >/dev/null 2>&1
	for _ in {1..12}; do
		pgbench -n -S -t 1000 --random-seed 1 2>/dev/null
	done | awk '/^tps/ { n++; sum += 1e9 / $3; squares += (1e9 / $3) ^ 2 }
		END { printf "%d %d\n", sum / n, sqrt((squares - sum ^ 2 / n) / (n - 1) / n) }'
	server_stop
}

# row NAME LIBRARIES [OPTION...]: the first is the base of the others.
row() {
	local figures mean

	figures=$(cost "${@:2}")
	mean=${figures% *}
	printf '%-46s %12s %8s %8s\n' "$1" "$mean" "${figures#* }" $((mean - ${base:=$mean}))
}

server_create
printf '%-46s %12s %8s %8s\n' 'pgbench -S' instructions error added
row 'compute_query_id = on' ''
row wattr wattr
row pg_stat_statements pg_stat_statements
row 'the same, and pg_stat_kcache with planning' pg_stat_statements,pg_stat_kcache \
	-c pg_stat_kcache.track_planning=on
echo 'Target: wattr adds at most 2,500.'
