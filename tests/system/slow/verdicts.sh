#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Generated incidents.  WATTR_SEEDS picks others than 1 to 200, and WATTR_GUEST another machine.
[ "${WATTR_VM-}" ] || {
	# shellcheck disable=SC2086
	exec "$(dirname "$0")/../../vm/run" ${WATTR_GUEST---icount} --disk 5000 --timeout 7000 -- \
		"$(realpath "$0")" "$@"
}
# shellcheck source=tests/system/why/incident.sh
. "$(dirname "$0")/../why/incident.sh"

test_nineteen_in_twenty_are_right_and_none_names_an_innocent_party() {
	local seed count=0 right

	for seed in ${WATTR_SEEDS:-$(seq 200)}; do
		incident "$seed" >>results
		tail -n +$((count + 1)) results | sed 's/^/# /' >&3
		count=$(wc -l <results)
	done
	count=$(grep -cE '^(right|wrong|innocent)' results)
	right=$(grep -c ^right results)
	echo "$right of $count are right"
	expect_eq "$(grep -c ^innocent results || true)" 0
	((right * 20 >= count * 19))
}

make_units
start_postgresql
tap_main "$@" 3>&1
