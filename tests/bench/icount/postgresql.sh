#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
TOP=$(cd "$(dirname "$0")/../../.." && pwd)
# shellcheck source=../limit.sh
. "$TOP/tests/bench/limit.sh"
# shellcheck source=../../system/postgresql/server.sh
. "$TOP/tests/system/postgresql/server.sh"

CONNECTIONS=6
LOAD=(-S)

# The fair scheduler's choices make connections differ by as much as an extension adds.
REAL_TIME=()
((EUID)) || REAL_TIME=(chrt --fifo 1)
AS_OWNER=("${REAL_TIME[@]}" "${AS_OWNER[@]}")

run_connection() {
	"${REAL_TIME[@]}" pgbench -n "${LOAD[@]}" -t 1000 --random-seed 1 2>/dev/null
}

# measure_cost LIBRARIES [OPTION...]: of a transaction, for the client, the server and the
# kernel.  Prints the mean of the connections, and its standard error.
measure_cost() {
	local i

	server_start -c compute_query_id=on -c "shared_preload_libraries=$1" "${@:2}"
	run_connection >/dev/null
	for ((i = 0; i < CONNECTIONS; i++)); do
		run_connection
	done | awk '/^tps/ { n++; sum += 1e9 / $3; squares += (1e9 / $3) ^ 2 }
		END { printf "%d %d\n", sum / n, sqrt((squares - sum ^ 2 / n) / (n - 1) / n) }'
	server_stop
}

# print_row NAME LIBRARIES [OPTION...]: sets $added and $error.  The first row is the base.
print_row() {
	local figures mean

	figures=$(measure_cost "${@:2}")
	mean=${figures% *} error=${figures#* }
	added=$((mean - ${base:=$mean}))
	printf '%-46s %12s %8s %8s\n' "$1" "$mean" "$error" "$added"
}

server_create
printf '%-46s %12s %8s %8s\n' "pgbench -S on PostgreSQL $MAJOR" instructions error added
print_row 'compute_query_id = on' ''
print_row wattr wattr
verdicts=$(judge 'Added by wattr' "$added" 2500 instructions
	judge 'Its standard error' "$error" 100 instructions)
print_row pg_stat_statements pg_stat_statements
if [ -e "$("$WATTR_PG_CONFIG" --pkglibdir)/pg_stat_kcache.so" ]; then
	print_row 'the same, and pg_stat_kcache with planning' pg_stat_statements,pg_stat_kcache \
		-c pg_stat_kcache.track_planning=on
else
	echo 'pg_stat_kcache is left out: this server does not have it.'
fi

cat >"$SERVER/commented" <<-'END'
	\set aid random(1, 100000)
	SELECT abalance FROM pgbench_accounts WHERE aid = :aid /*route='%2Forders',tenant='acme'*/;
END
LOAD=(-f "$SERVER/commented") base=
print_row 'With a comment: compute_query_id = on' ''
print_row 'wattr, taking both labels' wattr -c wattr.comment_labels=tenant,route
echo "$verdicts"
