#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# report.sh UNIT ROUNDS: a goroutine switch in Go's own runtime, and in one with the hook.
set -euo pipefail
# shellcheck source=../limit.sh
. "$(dirname "$0")/../limit.sh"

declare -A cost
for program in switch-plain switch; do
	figures=$("$BUILD/tests/go/$program" "$2" 2>/dev/null)
	while read -r name value; do
		cost[$program $name]=$value
	done <<<"$figures"
done

# row TITLE CASE BASELINE
row() {
	printf '%-38s %12d %8d\n' "$1" "${cost[$2]}" $((${cost[$2]} - ${cost[$3]}))
}

printf '%-38s %12s %8s\n' 'a goroutine switch' "$1" added
row "Go's own runtime" 'switch-plain untagged' 'switch-plain untagged'
row "and a read of the thread's clock" 'switch-plain clock' 'switch-plain untagged'
row 'wattr, no tag' 'switch untagged' 'switch-plain untagged'
row 'wattr, one tag' 'switch one' 'switch-plain untagged'
row 'wattr, two tags' 'switch two' 'switch-plain untagged'
row 'wattr, two tags, each in a timed call' 'switch calls' 'switch-plain untagged'
row 'pprof.Do' 'switch-plain pprof' 'switch-plain pprof'
row 'wattr.Do' 'switch do' 'switch-plain pprof'
if [ "$1" = instructions ]; then
	hooked=${cost[switch two]} plain=${cost[switch-plain untagged]}
	judge 'A switch between tags adds' $((hooked - plain)) 200 instructions
fi
[ -e /dev/wattr ] || echo "Without the module, wattr's figures lack the journal."
