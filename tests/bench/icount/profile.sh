#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What a profiler takes from a program that keeps the one CPU busy, while it samples; and the CPU
# time that it needs in all, to get from its start to a list of stacks.
set -eu
# shellcheck source=tests/bench/limit.sh
. "$(dirname "$0")/../limit.sh"
PATH=$BUILD/bin:$BUILD/tests:$PATH
SECONDS_SAMPLED=10
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
cd "$directory"
export HOME=$directory

# lost_percent ROUNDS
lost_percent() {
	awk -v rounds="$1" -v alone="$alone" 'BEGIN { printf "%.2f", 100 * (1 - rounds / alone) }'
}

# measure NAME COMMAND: the command samples until SIGINT.  Leaves the loss in $lost.
measure() {
	local rounds

	# Without job control, a background job would ignore SIGINT.
	set -m
	wattrctl run "bench=$1" -- bash -c "trap : INT; $2" >stacks.txt 2>messages &
	set +m
	sleep 2
	rounds=$(stacks count $SECONDS_SAMPLED)
	kill -INT -- -$!
	wait $! || true
	grep -q descend stacks.txt || { cat messages >&2 && exit 1; }
	lost=$(lost_percent "$rounds")
	printf '%-34s %12s %% %12s\n' "$1" "$lost" \
		"$(wattrctl snapshot --where "bench=$1" --by bench -o cpu --no-headings)"
}

alone=$(stacks count $SECONDS_SAMPLED)
echo "Sampling a busy CPU for $SECONDS_SAMPLED s, 99 times a second, with stacks of 17 KiB"
printf '%-34s %14s %12s\n' '' 'while sampling' 'in all'
measure wattrctl-profile 'wattrctl profile --where case=count --interval 1h'
ours=$lost
measure perf-record-and-script 'perf record -q -a -e cpu-clock -F 99 --call-graph dwarf,65528
	perf script --no-inline'
judge 'wattrctl profile, while sampling' "$ours" 2 %
