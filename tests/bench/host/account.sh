#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
# shellcheck source=tests/bench/limit.sh
. "$(dirname "$0")/../limit.sh"
bench=$BUILD/tests/bench-account

unthreaded=$("$bench" 0 1000000)
threaded=$("$bench" 1 1000000)
printf '%-28s%15s %15s %7s\n' 'ns a pair, 64 KiB, depth 4' reserve+release malloc+free ratio
printf '%-28s%s\n' 'no threads' "$unthreaded" 'one thread' "$threaded" \
	'two threads, one tree' "$("$bench" 2 500000)"
judge 'With no threads' "${unthreaded##* }" 2 'times malloc'
judge 'With one thread' "${threaded##* }" 2 'times malloc'
