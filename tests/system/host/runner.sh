#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The test runner must never take a broken suite for a good one.
# shellcheck source=tests/system/tap.sh
. "$(dirname "$0")/../tap.sh"

# judge SCRIPT [WRAPPER...]: the status and totals for a suite that runs SCRIPT.
judge() {
	local status=0

	printf '#!/bin/sh\n%s\n' "$1" >suite
	chmod +x suite
	"$TOP/tests/run" job results/job ./suite -- "${@:2}" >/dev/null
	"$TOP/tests/run" report results/job >verdict || status=$?
	echo "$status: $(tail -n 2 verdict | paste -sd ' ')"
}

test_a_plan_may_come_first_or_last() {
	expect_eq "$(judge 'echo 1..2; echo ok 1; echo ok 2')" "0: 0 skipped 2 passed, 0 failed"
	expect_eq "$(judge 'echo ok 1; printf 1..1')" "0: 0 skipped 1 passed, 0 failed"
}

test_a_failure_is_shown_with_its_diagnostics() {
	expect_eq "$(judge 'echo 1..2; echo ok 1; echo "# why"; echo not ok 2; exit 1')" \
		"1: 0 skipped 1 passed, 1 failed"
	expect_has "$(cat verdict)" "# why"
}

test_a_skip_is_no_pass() {
	expect_eq "$(judge 'echo 1..2; echo ok 1; echo "ok 2 # SKIP"')" \
		"0: 1 skipped 1 passed, 0 failed"
	expect_eq "$(judge 'echo "1..0 # SKIP"; exit 4')" "1: 1 skipped 0 passed, 0 failed"
}

test_a_suite_that_ends_badly_fails() {
	local script

	for script in 'echo ok 1' 'echo 1..2; echo ok 1' 'echo 1..1; echo ok 1; kill -SEGV $$'; do
		expect_eq "$(judge "$script")" "1: 0 skipped 1 passed, 1 failed"
	done
	expect_eq "$(judge 'echo 1..0')" "1: 0 skipped 0 passed, 1 failed"
}

test_a_guest_can_fail_after_its_suites_pass() {
	# shellcheck disable=SC2016
	expect_eq "$(judge 'echo 1..1; echo ok 1' sh -c '"$@"; echo Oops >&2; exit 125' sh)" \
		"1: 0 skipped 1 passed, 1 failed"
	expect_has "$(cat verdict)" Oops
}

test_a_suite_that_never_starts_fails() {
	expect_eq "$(judge 'echo 1..1; echo ok 1' true)" "1: 0 skipped 0 passed, 1 failed"
}

tap_main "$@"
