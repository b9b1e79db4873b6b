#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The page in Chromium, over the real module in a guest.  The guest stages an incident, and
# page/real.py then looks for it.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "$0")/../wattrctl.sh"
# shellcheck source=tests/system/wattrd.sh
. "$(dirname "$0")/../wattrd.sh"
SELF=$(realpath "$0")

# in_unit UNIT COMMAND...: in the background, and on the first CPU.
in_unit() {
	in_cgroup "system.slice/$1" taskset 1 "${@:2}" &
	workers+=($!)
}

# mark_time NAME
mark_time() {
	date +%s >"$SHARE/$1"
}

# It also asks doctor about an open page.
stage_starvation() {
	mkdir -p /var/lib/wattr
	printf '[http]\npage = yes\n' >wattrd.conf
	start --history /var/lib/wattr/history.db
	wattrctl doctor >"$SHARE/doctor" || true
	stop
	rm wattrd.conf
	in_unit app.service workload set tenant=acme,query=report touch ready pace 0
	in_unit app.service workload set tenant=bolt,query=login nap 200ms
	wait_for 60 test -e ready
	INTERVAL=1s start
	sleep 15
	in_unit backup.service sha256sum /dev/zero
	sleep 15
}

# clients TENANT COUNT STATEMENT: in the background, each with two statements a second.
clients() {
	printf '%s\n' "$3;" '\sleep 500 ms' >"$1.sql"
	PGOPTIONS="-c wattr.tenant=$1" pgbench -n -U alice -c "$2" -T 600 -f "$1.sql" >/dev/null &
	workers+=($!)
}

# globex's stocktaking holds the row that its own orders want.  Later, a backup takes the CPU.
stage_postgresql() {
	local pid

	# shellcheck source=tests/system/postgresql/guest.sh
	. "$TOP/tests/system/postgresql/guest.sh"
	guest_start
	trap - EXIT
	mkdir -p /sys/fs/cgroup/system.slice/postgresql.service
	while read -r pid; do
		echo "$pid" >/sys/fs/cgroup/system.slice/postgresql.service/cgroup.procs
		taskset -p 1 "$pid" >/dev/null
	done <"$CGROUP/cgroup.procs"
	sql alice 'CREATE TABLE stock AS SELECT i AS item, 1000 AS quantity FROM generate_series(1, 9) i'
	clients acme 2 'SELECT sum(abalance) FROM pgbench_accounts WHERE aid < 500'
	clients globex 4 $'UPDATE stock SET quantity = quantity - 1\n    WHERE item = 7'
	sleep 5
	INTERVAL=1s start
	sleep 15
	PGOPTIONS='-c wattr.tenant=globex' sql alice BEGIN 'SELECT * FROM stock FOR UPDATE' \
		'\! sleep 10' COMMIT >/dev/null
	sleep 10
	mark_time backup
	for _ in 1 2 3 4; do
		in_unit backup.service sh -c 'exec gzip </dev/zero >/dev/null'
	done
	sleep 15
}

# in_guest INCIDENT: stages it, and then answers guest-relay.py with the page's key.
in_guest() {
	local key path workers=()

	set -eu
	cd "$(mktemp -d)"
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	# Otherwise each session of processes gets an equal share, however many it has.
	echo 0 >/proc/sys/kernel/sched_autogroup_enabled
	"stage_$1"
	mark_time end
	kill "${workers[@]}"
	settle
	sqlite3 history.db ".backup $SHARE/history.db"
	key=$(wattrctl page --history history.db | sed 's/.*#key=//')
	exec 3<>/dev/vport0p3
	touch "$SHARE/ready"
	until [ -e "$SHARE/done" ]; do
		read -r -t 5 path <&3 || { sleep 0.2 && continue; }
		curl -gsi -H "Authorization: Bearer $key" "$url$path" >response
		# A write blocks for ever once the relay has gone.
		stat -c %s response | timeout 20 cat - response >&3 || true
	done
	stop
}

# browse INCIDENT TEST...: of real.py.
browse() {
	local guest relay status=0

	mkdir share
	"$TOP/tests/vm/run" --memory 1G --share share --socket "$PWD/socket" -- \
		"$SELF" --in-guest "$PWD/share" "$1" &
	guest=$!
	wait_for 400 test -e share/ready
	"$TOP/tests/system/guest-relay.py" socket >port &
	relay=$!
	wait_for 60 test -s port
	PAGE_URL="http://127.0.0.1:$(cat port)" PAGE_SHARE=$PWD/share \
		/usr/bin/python3 -B "$TOP/tests/system/page/real.py" "${@:2}" || status=$?
	touch share/done
	kill $relay
	wait $guest
	return $status
}

test_clicks_lead_from_a_starved_tenant_to_the_batch_job() {
	browse starvation the_culprit_is_found
	expect_has "$(cat share/doctor)" "delete 'page = yes'"
}

test_clicks_lead_through_a_convoy_and_a_backup_in_postgresql() {
	browse postgresql a_convoy_leads_to_the_statements a_backup_is_blamed
}

if [ "${1-}" = --in-guest ]; then
	SHARE=$2
	in_guest "$3"
else
	tap_main "$@"
fi
