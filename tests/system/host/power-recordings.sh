#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Real machines' recordings, which are not part of the project: Documentation/power.rst
# says where they come from.  WATTR_RECORDINGS names their directory.
# shellcheck source=tests/system/tap.sh
. "$(dirname "$0")/../tap.sh"

KEPLER=bpf_cpu_time_us,cpu_cycles,cpu_instructions,cache_miss
XU3='CPU(4) Frequency(MHz),CPU(4) Temperature(C),CPU_CYCLES,INST_RETIRED,BRANCH_PRED'
XU3+=,BRANCH_MISPRED,L1D_CACHE_REFILL,L1D_CACHE_ACCESS
OPTERON=cpu_user,cpu_system,cpu_idle,cpu_wio,interrupts,contexts,cpu-cycles,instructions
OPTERON+=,branches,branch-misses,LLC-load-misses

need_recordings() {
	[ -n "${WATTR_RECORDINGS:-}" ] || skip 'WATTR_RECORDINGS is not set'
}

# check_errors FILE TIME TARGET INPUTS PERSISTENCE FORECAST ESTIMATE
# The last three are errors in percent: that of next = last, and the limits of the two models.
check_errors() {
	local ahead holdout

	need_recordings
	for ahead in 0 1; do
		wattr-power train "$WATTR_RECORDINGS/$1" --time "$2" --target "$3" --inputs "$4" \
			--ahead $ahead --format json >$ahead.json
		jq -c '{ahead, error, persistence_error}' $ahead.json
	done
	expect_near "$(jq '100 * .persistence_error' 1.json)" "$5" 0.5
	expect_eq "$(jq "100 * .error <= $6" 1.json) $(jq "100 * .error <= $7" 0.json)" 'true true'
	for holdout in 0.15 0.2 0.4 0.5 0.6 0.7; do
		wattr-power train "$WATTR_RECORDINGS/$1" --time "$2" --target "$3" --inputs "$4" \
			--holdout $holdout --format json >split.json 2>/dev/null
		jq -c "{holdout: $holdout, error, persistence_error}" split.json
		expect_eq "$(jq '.error <= 1.02 * .persistence_error' split.json)" true
	done
}

expect_better_than_last() {
	expect_eq "$(jq '.error < .persistence_error' 1.json)" true
}

test_xeon_rapl() {
	check_errors kepler_nx12_3s.csv timestamp package_power $KEPLER 16.75 13.5 12
	expect_better_than_last
}

test_xeon_acpi() {
	check_errors kepler_nx12_3s.csv timestamp platform_power $KEPLER 6.17 5.1 7.5
	expect_better_than_last
}

test_odroid() {
	check_errors xu3_cbench_500ms.csv Timestamp 'A15 Power(W)' "$XU3" 0.90 0.9 1.5
	expect_better_than_last
}

test_opteron() {
	check_errors opteron6234_analytics_2s.csv timestamp powerWatts $OPTERON 6.83 7.0 8.5
}

# For each step: both packages' joules, then the CPU time of CoreMark, the system and the rest.
coremark_steps() {
	awk -F, 'FNR == 1 { next }
	NR == FNR {
		used = ($5 in before) && $6 > before[$5] ? $6 - before[$5] : 0
		before[$5] = $6
		cpu[$1, $3 ~ /coremark/ ? 1 : $4 == "system_processes" ? 2 : 3] += used
		next
	}
	{
		joules = $2 + $3 + $4 + $5
		if (FNR > 2)
			printf "%.3f %d %d %d\n", joules - last, cpu[$1, 1], cpu[$1, 2], cpu[$1, 3]
		last = joules
	}' "$WATTR_RECORDINGS"/kepler_coremark_{containers,node}_3s.csv
}

test_coremark_is_charged_its_share() {
	local joules

	need_recordings
	mapfile -t joules < <(coremark_steps | energy-split 96.65)
	echo "${joules[*]}"
	expect_near "${joules[0]}" 40604.2 0.1
	expect_near "${joules[1]}" 2532.7 0.1
	expect_near "${joules[2]}" 197.8 0.1
	expect_near "${joules[3]}" 18073.5 0.1
	expect_near "$(printf '%s\n' "${joules[@]}" | jq -s add)" 61408.26 0.0001
}

tap_main "$@"
