#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
# shellcheck source=tests/bench/limit.sh
. "$(dirname "$0")/../limit.sh"
bench=$BUILD/tests/bench-account

system_calls() {
	strace "$bench" 0 "$1" 2>&1 >/dev/null | grep -vc '^clock_gettime'
}

printf '%-28s%15s %15s %7s\n' 'a pair, 64 KiB, depth 4' reserve+release malloc+free ratio
figures=$("$bench" 1 20000)
printf '%-28s%s\n' 'instructions' "$figures"
judge Instructions "${figures##* }" 2 'times malloc'
judge '140,000 more pairs' $(($(system_calls 20001) - $(system_calls 1))) 0 'system calls'
