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
# shellcheck source=tests/system/wattrd.sh
. "$TOP/tests/system/wattrd.sh"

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

# expect_culprit PERCENT OPTION...
expect_culprit() {
	ask_why --by tenant "${@:2}"
	jq -r '"\(.runqueue_ns / 1e6 | round) ms, \(.waited_for[0].ns / .runqueue_ns * 1000 | round / 10) %"' \
		why.json | xargs echo "${*:2:2}:"
	expect_answer ".verdict.labels == {tenant: \"culprit\"} and
		(.waited_for[0].ns / .runqueue_ns * 100 - $1 | fabs) <= 5"
}

has_stored_past() {
	sleep 2
	(($(date -d "$1" +%s) < $(value wattr_last_interval_timestamp_seconds | cut -d. -f1)))
}

# The tenants first fill the table of pairs.  The culprit's share is that of the exact CPU time.
new_tenant_in_a_crowd() {
	local since until percent tenant

	INTERVAL=2s start
	trap 'kill -CONT "$daemon" 2>/dev/null || true; tap_stop_jobs' EXIT
	stage own crowd tenants="$1" warm=5000
	# Otherwise wattrd takes half of the CPU while it runs, and is a few tenants' real culprit.
	echo 2000 >$CGROUPS/victim.service/cpu.weight
	sleep 2
	since=$(date -u +%FT%T.%NZ)
	sleep 3
	until=$(date -u +%FT%T.%NZ)
	# The last step of that range must not last into what follows.
	wait_for 60 has_stored_past "$until"
	echo 100 >$CGROUPS/victim.service/cpu.weight
	kill -STOP "$daemon"
	expect_culprit 84 --where unit=victim.service --interval 2s
	# Only now does this tenant run, so that it has no pair from before.
	started in_cgroup victim.service workload set tenant=late touch ready burn 600s
	# It and wattrctl take a twentieth of the CPU, and the culprit has 84 % of the rest.
	expect_culprit 80 --where tenant=late --interval 2s
	expect_has "$(wattrctl doctor || true)" 'pairs of victim and culprit'
	kill -CONT "$daemon"
	stop
	tap_stop_jobs

	set -- --history history.db --since "$since" --until "$until"
	wattrctl report "$@" --by tenant --format json >report.json
	percent=$(jq '100 * (.rows[] | select(.labels.tenant == "culprit").cpu_ns) /
		([.rows[].cpu_ns] | add)' report.json)
	echo "In the history, the culprit has $percent % of the CPU time."
	expect_culprit "$percent" --where unit=victim.service "$@"
	for tenant in $(jq -r '[.rows[] | select(.runqueue_ns >= 1e8).labels.tenant | select(test("^t"))] |
		.[:60][]' report.json); do
		expect_culprit "$percent" --where "tenant=$tenant" "$@"
	done
}

test_a_new_tenant_among_200_is_named() {
	new_tenant_in_a_crowd 200
}

test_a_new_tenant_among_2000_is_named() {
	new_tenant_in_a_crowd 2000
}

make_units
start_postgresql
tap_main "$@" 3>&1
