# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# A suite sources this file, defines one function test_NAME for each behaviour,
# and ends with tap_main.  Each test runs in a subshell under "set -e", in an
# empty directory of its own.  Arguments to the suite pick tests by name.
#
# A command that fails inside $(...) or <(...) fails the test too.  Where that
# failure is expected, say so: $(grep -c x file || true).

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$TOP/build}
PATH=$BUILD/bin:$BUILD/tests:$PATH
export LC_ALL=C.UTF-8

# True in $(...) and <(...), and false in a background job, whose status is for "wait".
tap_in_substitution() {
	((BASH_SUBSHELL > 1)) && [ -p /proc/self/fd/1 ]
}

# tap_on_error STATUS LINE COMMAND.  The shell drops the status of a substitution that is an
# argument, so its failure is left in a file for tap_main.
tap_on_error() {
	local sigpipe=141

	if ! tap_in_substitution; then
		echo "line $2: failed: $3" >&2
	elif (($1 != sigpipe)); then
		echo "line $2: status $1 in a substitution: $3" >>"$TAP_FAILURES"
	fi
}

fail() {
	printf '%s\n' "$*" >&2
	if tap_in_substitution; then
		printf 'in a substitution: %s\n' "$*" >>"${TAP_FAILURES:-/dev/null}"
	fi
	exit 1
}

skip() {
	printf '%s\n' "$*"
	exit 77
}

# expect_eq ACTUAL EXPECTED
expect_eq() {
	# $(<missing), "exit" and an unset variable end a substitution without the ERR trap.
	local status=$?

	[[ $1 || $status == 0 ]] || fail "line ${BASH_LINENO[0]}: got nothing, and status $status"
	[ "$1" = "$2" ] || fail "line ${BASH_LINENO[0]}: got '$1', expected '$2'"
}

# expect_has TEXT PART
expect_has() {
	[[ $1 == *"$2"* ]] || fail "line ${BASH_LINENO[0]}: no '$2' in '$1'"
}

# expect_near ACTUAL EXPECTED PERCENT
expect_near() {
	awk -v a="$1" -v e="$2" -v p="$3" \
		'BEGIN { exit !(a ~ /[0-9]/ && (a - e) ^ 2 <= (e * p / 100) ^ 2) }' ||
		fail "line ${BASH_LINENO[0]}: got '$1', expected $2 within $3 %"
}

# expect_error STATUS PART COMMAND...: fails with STATUS, and PART on standard error.
expect_error() {
	local status=$1 part=$2 message actual=0

	shift 2
	message=$("$@" 2>&1 >/dev/null) || actual=$?
	[[ $actual == "$status" && $message == *"$part"* ]] ||
		fail "line ${BASH_LINENO[0]}: got $actual and '$message', expected $status and '$part'"
}

# wait_for SECONDS COMMAND...
wait_for() {
	local deadline=$((SECONDS + $1))

	shift
	until "$@"; do
		((SECONDS <= deadline)) || fail "line ${BASH_LINENO[0]}: timed out waiting for: $*"
		sleep 0.05
	done
}

tap_stop_jobs() {
	local pid

	for pid in $(jobs -p); do
		kill "$pid" 2>/dev/null || true
	done
	wait
}

tap_main() {
	local names=("$@") number=0 failed=0 name directory status

	((${#names[@]})) || mapfile -t names < <(compgen -A function test_ | cut -c6-)
	echo "1..${#names[@]}"
	for name in "${names[@]}"; do
		number=$((number + 1))
		directory=$(mktemp -d)
		chmod 755 "$directory"
		(
			set -eEu -o pipefail
			TAP_FAILURES=$directory.failures
			trap 'tap_on_error $? $LINENO "$BASH_COMMAND"' ERR
			trap tap_stop_jobs EXIT
			cd "$directory"
			"test_$name"
			[ ! -s "$TAP_FAILURES" ] || fail "$(<"$TAP_FAILURES")"
		) >"$directory.log" 2>&1 </dev/null
		status=$?
		if ((status == 77)); then
			echo "ok $number $name # SKIP $(tail -n 1 "$directory.log")"
		else
			sed 's/^/# /' "$directory.log"
			((status == 0)) || { failed=1 && printf 'not '; }
			echo "ok $number $name"
		fi
		rm -rf "$directory" "$directory.log" "$directory.failures"
	done
	return "$failed"
}
