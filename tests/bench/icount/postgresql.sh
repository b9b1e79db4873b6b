#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
# shellcheck source=../../system/postgresql/server.sh
. "$(dirname "$0")/../../system/postgresql/server.sh"

# cost LIBRARIES [OPTION...]: of a transaction, for the client, the server and the kernel.
cost() {
	server_start -c compute_query_id=on -c "shared_preload_libraries=$1" "${@:2}"
	pgbench -n -S -t 3000 --random-seed 1 >/dev/null 2>&1
	pgbench -n -S -t 3000 --random-seed 1 2>/dev/null | awk '/^tps/ { printf "%d\n", 1e9 / $3 }'
	server_stop
}

row() {
	printf '%-46s %12s %8s\n' "$1" "$2" "${3-$(($2 - base))}"
}

server_create
base=$(cost '')
row 'pgbench -S' instructions added
row 'compute_query_id = on' "$base"
row wattr "$(cost wattr)"
row pg_stat_statements "$(cost pg_stat_statements)"
row 'the same, and pg_stat_kcache with planning' \
	"$(cost pg_stat_statements,pg_stat_kcache -c pg_stat_kcache.track_planning=on)"
echo 'Target: wattr adds at most 2,500.'
