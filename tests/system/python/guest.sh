# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# What the suites of the Python package share in a guest.
# shellcheck source=../tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

# tests/system/slow/python.sh gives another Python, which has the wheel.
PYTHON=${WATTR_PYTHON:-/usr/bin/python3}
[ -n "${WATTR_PYTHON-}" ] || export PYTHONPATH=$BUILD/python

# counter NAME CONDITION...: the sum over the rows that meet them all.
counter() {
	local conditions=("${@:2}")

	wattrctl snapshot --format json "${conditions[@]/#/--where=}" | jq "[.rows[].$1] | add // 0"
}

# check_crowd KIND COUNT: leaves the number of threads in THREADS.
check_crowd() {
	local run=$1$$ tenants=(a b c) figures charged i

	"$PYTHON" "$TOP/tests/system/python/crowd.py" "$1" "$2" "$run" >clocks
	read -ra figures <clocks
	for i in 0 1 2; do
		charged=$(counter cpu_ns "run=$run" "tenant=${tenants[i]}")
		echo "$1, tenant ${tenants[i]}: $charged ns, and ${figures[i]} by the clocks"
		expect_near "$charged" "${figures[i]}" 3
	done
	# shellcheck disable=SC2034
	THREADS=${figures[3]}
}
