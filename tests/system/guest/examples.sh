#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

test_the_server_charges_each_request_to_its_tenant() {
	example-server 3
	wattrctl snapshot --format json --where tenant=globex >rows.json
	expect_eq "$(jq -c '[.rows[] | [.labels.job, .sets]] | sort' rows.json)" '[["fetch",3],["primes",3]]'
	expect_eq "$(jq '.rows[] | select(.labels.job == "fetch") | .blocked_ns > 5e7' rows.json)" true
}

test_the_scanners_workers_share_one_budget() {
	local start

	seq 250000 >lines
	start=${EPOCHREALTIME/./}
	expect_eq "$(example-scan lines 4 100)" 250000
	# The burst is 10 pages, and each worker may be one ahead.
	((${EPOCHREALTIME/./} - start > ($(stat -c %s lines) / 8192 - 14) * 10000)) || fail "too fast"
	expect_eq "$(wattrctl snapshot --format json --where job=scan | jq '[.rows[].units] | add')" \
		$((($(stat -c %s lines) + 8191) / 8192))
}

tap_main "$@"
