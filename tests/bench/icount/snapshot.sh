#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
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
printf ' %9s' device netlink diff roll-up table JSON
echo
for rows in 1000 10000 100000; do
	printf '%-8s' $rows
	"$BUILD/tests/bench-snapshot" $rows
	whole $rows "$BUILD/bin/wattrctl" snapshot
	whole $rows "$BUILD/bin/wattrctl" snapshot --format json
	echo
done
echo 'The last two are all of "wattrctl snapshot".  Target: no more for each of 100,000 rows'
echo 'than for each of 10,000, apart from sorting.'
