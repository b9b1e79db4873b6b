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

test_a_skip_does_not_count_as_a_pass() {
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

# verdict BODY: "ok" or "not ok", for a test that consists of BODY.
verdict() {
	printf '. %q\ntest_it() {\n%s\n}\ntap_main\n' "$TOP/tests/system/tap.sh" "$1" >suite
	bash suite >output || true
	sed -n 's/ 1 it$//p' output
}

test_a_command_that_dies_in_a_substitution_fails_the_test() {
	local body

	while read -r body; do
		expect_eq "$body: $(verdict "$body")" "$body: not ok"
	done <<-'EOF'
		expect_eq "$(false)" ''
		expect_eq "$(sh -c 'kill -SEGV $$' | sort)" ''
		expect_eq "$(sh -c 'echo 1; exit 3')" "$(echo 1)"
		expect_eq "$(<missing)" ''
		expect_eq "$(echo "$unset")" ''
		expect_has "a$(no-such-program 2>&1)" a
		helper() { false; echo 1; }; expect_eq "$(helper)" 1
		helper() { fail why; }; echo "$(helper)"
		diff <(false) <(false)
		for row in $(false); do :; done
	EOF
}

test_an_expected_failure_in_a_substitution_passes() {
	local body

	while read -r body; do
		expect_eq "$body: $(verdict "$body")" "$body: ok"
	done <<-'EOF'
		expect_eq "$(true)" ''
		expect_eq "$(grep -c x /dev/null || true)" 0
		expect_eq "$(yes | head -n 1)" y
		text=$(false) || true
		if text=$(false); then false; fi
		helper() { false; }; expect_error 1 '' helper
		helper() { fail why; }; expect_error 1 why helper
		helper() { false; }; helper & wait $! || true
		helper() { [ "$(cat flag)" ] || { echo 1 >flag; false; }; }; wait_for 5 helper
	EOF
}

tap_main "$@"
