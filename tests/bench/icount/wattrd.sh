#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What wattrd costs each 10 s interval, in the kernel too, beside a log of JSON lines.
set -eu
. "$(dirname "$0")/../../system/tap.sh"
. "$(dirname "$0")/../../system/wattrd.sh"
# shellcheck source=tests/bench/limit.sh
. "$(dirname "$0")/../limit.sh"
# With 1,000 tags, for the most expensive interval.
MAX_MILLIONS=30
MAX_MB=25
INTERVAL=10s
INTERVALS=10
# Intervals until the gauges of --top-tags cover their five minutes.
WARM_UP=33
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# In a guest: forgets other benchmarks' rows.
afresh() {
	rm -f history.db
	[ "${WATTR_VM-}" ] || return 0
	rmmod wattr
	insmod "${WATTR_KO:?}"
	chmod 666 /dev/wattr
}

# measure NAME TAGS PID
measure() {
	local mean most peak_mb

	read -r mean most < <(wattrd-load "$2" $INTERVALS "$3")
	peak_mb=$(awk '/^VmHWM/ { printf "%.1f", $2 * 1024 / 1e6 }' "/proc/$3/status")
	printf '%-34s %6s %8s %8s %9s\n' "$1" "$2" "$mean" "$most" "$peak_mb"
	[[ $1 == wattrd* && $2 == 1000 ]] || return 0
	[ ! "${WATTR_ICOUNT-}" ] || judge "$1, an interval" "$most" $MAX_MILLIONS million >>verdicts
	judge "$1, memory" "$peak_mb" $MAX_MB MB >>verdicts
}

scrape_for_ever() {
	while sleep 10; do scrape >metrics; done
}

# run NAME TAGS [OPTION...]
run() {
	local scraper early=0

	[[ $* != *--top-tags* ]] || early=$WARM_UP
	afresh
	start "${@:3}"
	scrape >metrics
	# The most expensive interval is the one that completes a minute and an hour.
	[ ! "${WATTR_VM-}" ] ||
		date -s "@$(((EPOCHSECONDS / 3600 + 2) * 3600 - 22 - early * 10))" >/dev/null
	((!early)) || wattrd-load "$2" $((early - 1)) "$daemon" >/dev/null
	scrape_for_ever 2>/dev/null &
	scraper=$!
	measure "$1" "$2" "$daemon"
	[ ! "${WATTR_VM-}" ] ||
		expect_eq "$(sqlite3 history.db 'SELECT count(*) FROM steps WHERE tier = 2 AND length(data) > 20000')" 1
	kill "$scraper"
	stop
}

make_meter 200000000
printf '[energy]\nsysfs = sys\nidle_watts = 60\n' >wattrd.conf

echo "Millions of instructions an interval (outside a guest: ms), with energy and one scrape"
printf '%-34s %6s %8s %8s %9s\n' '' tags mean most 'peak MB'
run wattrd 1000
run 'wattrd --top-tags 100' 1000 --top-tags 100
run wattrd 10000
afresh
wattrctl watch --via netlink --format json >lines &
watcher=$!
measure 'wattrctl watch --format json >FILE' 1000 $watcher
kill $watcher
cat verdicts
