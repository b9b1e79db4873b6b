#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The CPU that wattr-power takes to sample 15 sensors, forecast and estimate with
# full-sized models, and publish, at its real pace; beside perf stat, which only
# counts the same five events.  Software events stand in for hardware ones, which
# virtual machines lack.
set -eu -o pipefail
# shellcheck source=tests/system/tap.sh
. "$(dirname "$0")/../../system/tap.sh"
# shellcheck source=tests/system/power.sh
. "$TOP/tests/system/power.sh"
# shellcheck source=tests/bench/limit.sh
. "$TOP/tests/bench/limit.sh"

MAX_CPU_PERCENT=0.5
MEASURE_S=30
SOURCES=(event=perf::{CPU-CLOCK,TASK-CLOCK,CONTEXT-SWITCHES,CPU-MIGRATIONS,PAGE-FAULTS}
	stat={user,system,idle,intr} meminfo={MemFree,Active,AnonPages} vmstat=pgfault
	file=/sys/{frequency,temperature})
INPUTS=$(seq -s, -f 's%g' 15)

directory=$(mktemp -d)
trap 'tap_stop_jobs; rm -rf "$directory"' EXIT
cd "$directory"

# Noisy, so that the trees grow to their full depth.
make_recording() {
	echo "time,power,$INPUTS"
	awk 'BEGIN {
		for (i = 0; i < 30012; i++) {
			load = rand() < 0.05 ? rand() : load
			printf "%.2f,%.2f", i / 4, 100 + 150 * load + 20 * rand()
			for (s = 1; s <= 15; s++)
				printf ",%d", 1000 * (load + s * rand() / 10)
			print ""
		}
	}'
}

sections() {
	local i

	for i in "${!SOURCES[@]}"; do
		if [[ ${SOURCES[i]} == event=* ]]; then
			printf '[sensor cpu%d]\n%s\nlocal = yes\n' "$i" "${SOURCES[i]}"
			printf '[aggregator s%d]\ninputs = cpu%d\n' $((i + 1)) "$i"
		else
			printf '[sensor s%d]\n%s\n' $((i + 1)) "${SOURCES[i]}"
		fi
	done
	printf '[regressor forecast]\nmodel = 1.json\n'
	printf '[regressor estimate]\nmodel = 0.json\nestimate_file = estimate\n'
	printf '[mqtt]\nhost = 127.0.0.1\nport = %d\n' "$port"
}

cpu_ns() {
	cat /proc/"$1"/task/*/schedstat | awk '{ ns += $1 } END { printf "%.0f\n", ns }'
}

# print_row NAME PID NS_BEFORE: sets $percent.
print_row() {
	percent=$(jq -n "($(cpu_ns "$2") - $3) / $MEASURE_S / 1e4 | round / 1000")
	printf '%-42s %8.3f %% %5d MB\n' "$1" "$percent" \
		"$(awk '/^VmRSS/ { print int($2 / 1024) }' "/proc/$2/status")"
}

make_recording >recording.csv
for ahead in 0 1; do
	started=$SECONDS
	wattr-power train recording.csv --target power --inputs "$INPUTS" --ahead $ahead --model $ahead.json >/dev/null
done
echo "training on 30,000 samples of 15 inputs: $((SECONDS - started)) s"

make_meter 200000000
put sys/frequency 2000000
put sys/temperature 50000
pick_port
start_broker 'allow_anonymous true'
sections | configure 250ms
start_daemon
if grep -q skipping log; then
	echo "not measured: $(grep -m 1 skipping log)"
	exit 0
fi
perf stat -a -A -I 250 -e cpu-clock,task-clock,context-switches,cpu-migrations,page-faults -o /dev/null &
peer=$!
wait_for 60 holds /v1/regressors 'all(.regressors[]; .live.tested_on > 0)'
ours_ns=$(cpu_ns "$daemon")
peer_ns=$(cpu_ns "$peer")
sleep $MEASURE_S

printf '%-42s %10s %8s\n' "every 250 ms, on $(nproc) CPUs" 'of a CPU' memory
print_row 'perf stat: the 5 events alone' "$peer" "$peer_ns"
print_row 'wattr-power: 15 sensors, 2 models, MQTT' "$daemon" "$ours_ns"
judge wattr-power "$percent" $MAX_CPU_PERCENT '% of a CPU'
