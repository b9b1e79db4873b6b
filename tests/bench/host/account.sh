#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
bench=$BUILD/tests/bench-account

printf '%-28s%15s %15s %7s\n' 'ns a pair, 64 KiB, depth 4' reserve+release malloc+free ratio
printf '%-28s%s\n' 'no threads' "$("$bench" 0 1000000)" 'one thread' "$("$bench" 1 1000000)" \
	'two threads, one tree' "$("$bench" 2 500000)"
echo 'Target: a ratio of at most 2 without contention.'
