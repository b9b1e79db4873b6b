#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# For slow/python.sh, in a guest of its own that counts instructions.
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

scene() {
	"$PYTHON" "$TOP/tests/system/python/served.py" "$1" "$1$$"
}

test_a_thousand_requests() {
	local kind plain

	for kind in asyncio uvloop threads; do
		check_crowd "$kind" 1000
		[ "$kind" != threads ] || continue
		plain=$("$PYTHON" "$TOP/tests/system/python/crowd.py" "$kind" 30 '')
		expect_eq "$THREADS" "${plain##* }"
	done
	expect_eq "$THREADS" 1001
}

test_uvloop_has_the_same_figures() {
	check_crowd uvloop 60
}

test_a_slow_request_has_its_trace_and_only_its_own_time() {
	local kind digit=0

	scene slow
	for kind in wsgi asgi; do
		wattrctl slow --where "run=slow$$" --where "tenant=$kind" --format json | jq -c .calls | tee calls
		digit=$((digit + 1))
		expect_eq "$(jq -r '.[].id' calls)" "$(printf "$digit%.0s" {1..32})"
		expect_near "$(jq '.[].cpu_ns' calls)" 20000000 3
		expect_near "$(jq '.[].blocked_ns' calls)" 200000000 3
		expect_eq "$(counter calls "run=slow$$" "tenant=$kind")" 1
	done
	expect_eq "$(counter calls "run=slow$$" tenant=quick)" 5
	expect_eq "$(wattrctl slow --where "run=slow$$" --format json | jq '.calls | length')" 2
}

# A tenant first spends 40 ms, or 20 before it paces.  Each millisecond takes 100 to repay.
test_a_tenant_over_its_budget_gets_429() {
	wattrctl budget set --each tenant --cpus 0.01
	trap 'wattrctl budget clear --each tenant' EXIT
	expect_eq "$(scene refused | xargs)" '200 429 4 200 200 429 4 200 2'
	expect_eq "$(wattrctl budget list -i 10ms --format csv --no-headings -o refusals | head -n 1)" 2
}

test_labels_return_after_a_reload() {
	expect_eq "$(PATH=$PATH:/usr/sbin scene reloaded)" False
	expect_near "$(counter cpu_ns "run=reloaded$$" tenant=thread)" 50000000 3
	expect_near "$(counter cpu_ns "run=reloaded$$" tenant=task)" 200000000 3
}

tap_main "$@"
