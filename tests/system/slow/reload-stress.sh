#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# 200 reloads among busy clients on the debug kernel, and then its scan for leaks.
# shellcheck source=tests/system/reload.sh
. "$(dirname "$0")/../reload.sh"

# shellcheck disable=SC2016
[ -n "${WATTR_VM-}" ] || exec "$TOP/tests/vm/run" --kernel "${KERNEL:-debug}" --in-turns --timeout 7000 -- \
	bash -eo pipefail -c '"$0"; [ "$WATTR_KERNEL" != debug ] || "$1" | sed "s/^/# /"' \
	"$0" "$TOP/tests/vm/aftermath.sh"

RELOADS=${WATTR_RELOADS:-200}
NAP_US=${WATTR_NAP_US:-200000}

test_clients_that_tag_fork_sleep_and_read_outlast_every_reload() {
	local clients=() client loads handles

	wattrctl budget set --where job=sleep --units-per-second 1
	wattrctl budget set --each query --cpus 0.5
	churn "$NAP_US" >root &
	clients+=($!)
	"${AS_USER[@]}" churn "$NAP_US" >user &
	clients+=($!)
	wait_for 600 has_threads job=sleep 2

	for ((round = 0; round < RELOADS; round++)); do
		reload
		expect_eq "$(grep -Ev '^Reloaded|^Carried.* budgets 2,' reloaded || true)" ''
	done
	cat reloaded
	wait_for 600 has_threads job=sleep 2
	expect_eq "$(csv threads --where job=base -o tid | grep -cxE "${clients[0]}|${clients[1]}")" 2
	kill "${clients[@]}"
	for client in "${clients[@]}"; do
		wait "$client"
	done
	for client in root user; do
		read -r loads handles <$client
		echo "$client saw $loads loads"
		((2 * loads > RELOADS && handles == 1)) || fail "$client has $handles handles"
	done
}

tap_main
