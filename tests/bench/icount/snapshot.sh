#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
# shellcheck source=tests/bench/limit.sh
. "$(dirname "$0")/../limit.sh"
# The cost is to be linear: from 10,000 rows to 100,000, only sorting may add to a row's.
MAX_GROWTH_PERCENT=105
COLUMNS_MEASURED=(device netlink diff roll-up table JSON)
declare -A costs
limit=/sys/module/wattr/parameters/max_owner_rows
before=$(<$limit)
# Lowering the limit also evicts the rows that were made here.
trap 'echo "$before" >$limit' EXIT

# In a guest, a limit of 16 first sweeps away what other benchmarks left.
[ -z "${WATTR_VM-}" ] || echo 16 >$limit
echo 120000 >$limit

# whole ROWS COMMAND...
whole() {
	local report

	report=$("$BUILD/bin/wattrctl" run --format json bench=snapshot -- "${@:2}" 2>&1 >/dev/null)
	[[ $report =~ \"cpu_ns\":\ ([0-9]+) ]]
	printf ' %9d' $((BASH_REMATCH[1] / $1))
}

echo 'Instructions for each row (nanoseconds, on a real host), the kernel included'
printf '%-8s' rows
printf ' %9s' "${COLUMNS_MEASURED[@]}"
echo
for rows in 1000 10000 100000; do
	costs[$rows]=$(
		"$BUILD/tests/bench-snapshot" $rows
		whole $rows "$BUILD/bin/wattrctl" snapshot
		whole $rows "$BUILD/bin/wattrctl" snapshot --format json
	)
	printf '%-8s%s\n' $rows "${costs[$rows]}"
done
echo 'The last two are all of "wattrctl snapshot".'
read -ra small <<<"${costs[10000]}"
read -ra large <<<"${costs[100000]}"
for i in "${!COLUMNS_MEASURED[@]}"; do
	judge "${COLUMNS_MEASURED[i]}, a row of 100,000" $((100 * large[i] / small[i])) \
		$MAX_GROWTH_PERCENT '% of one of 10,000'
done
