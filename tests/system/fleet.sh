# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Hosts that send their histories to $FLEET.  The history of a host is HOST.db.
# shellcheck source=tests/system/clickhouse.sh
. "$(dirname "${BASH_SOURCE[0]}")/clickhouse.sh"
# shellcheck source=tests/system/wattrd.sh
. "$(dirname "${BASH_SOURCE[0]}")/wattrd.sh"

# Without the file "module" it records nothing, and only sends.
WATTRD=wattrd-scripted
export TZ=UTC

# start_sending HOST [SETTING...]
start_sending() {
	printf '%s\n' '[fleet]' "url = ${SEND_TO:-$FLEET}" "${@:2}" >wattrd.conf
	start --host "$1" --history "$1.db"
}

# The lag counts from the start, until the first time that nothing is left to send.
has_caught_up() {
	local age_us=$((${EPOCHREALTIME/./} - $1))

	awk -v lag="$(value wattr_fleet_lag_seconds)" -v age="$age_us" 'BEGIN { exit !(lag * 1e6 < age) }'
}

catch_up() {
	wait_for 120 has_caught_up "${EPOCHREALTIME/./}"
}

# send HOST...: all that each has.
send() {
	local host

	for host; do
		start_sending "$host"
		catch_up
		stop
	done
}
