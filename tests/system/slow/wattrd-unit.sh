#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The shipped units, under a real systemd in a guest.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../wattrd.sh"
[ "${WATTR_VM-}" ] || exec "$TOP/tests/vm/run" -- "$(realpath "$0")" "$@"
ZONE=/srv/meters/class/powercap/intel-rapl:0

install_files() {
	local unit

	mkdir -p /opt/wattr/{bin,lib} /etc/wattr /opt/units $ZONE
	cp "$BUILD"/bin/{wattrd,wattr-containers} /opt/wattr/bin
	cp -a "$BUILD"/lib/libwattr.so* /opt/wattr/lib
	systemd-sysusers "$TOP/utils/wattrd/wattrd.sysusers" 2>sysusers.log
	for unit in wattrd wattr-containers; do
		sed 's|@BINDIR@|/opt/wattr/bin|; s|^\[Unit\]|&\nDefaultDependencies=no|
			s|^\[Service\]|&\nStandardOutput=append:/opt/log|' \
			"$TOP/utils/$unit/$unit.service.in" >"/opt/units/$unit.service"
	done
	# Its own port stands in for a fleet, which shows that the unit lets it make a request.
	printf '%s\n' '[daemon]' 'interval = 1s' '[energy]' 'sysfs = /srv/meters' \
		'[fleet]' 'url = http://localhost:9470' >/etc/wattr/wattrd.conf
	echo package-0 >$ZONE/name
	echo 262143328850 >$ZONE/max_energy_range_uj
	echo 1000000 >$ZONE/energy_uj
	chmod 400 $ZONE/energy_uj
}

# burn_in_container DIRECTORY OWNER CGROUP DIGIT NAME: Docker's file, which only its owner can read.
burn_in_container() {
	local id cgroup

	id=$(printf "$4%.0s" {1..64})
	cgroup=/sys/fs/cgroup/$3/docker-$id.scope
	mkdir -p "$1/containers/$id" "$cgroup"
	echo "{\"Name\": \"/$5\"}" >"$1/containers/$id/config.v2.json"
	chown -R "$2" "$1"
	chmod -R go= "$1"
	(wait_for 30 grep -qs "/$5\$" /run/wattr/containers) || fail "$(cat /opt/log)"
	(echo $BASHPID >"$cgroup/cgroup.procs" && exec workload set "tenant=$5" burn 10ms)
}

test_it_runs_as_its_own_user_with_only_perfmon() {
	local pid

	install_files
	# Otherwise systemd mounts one that only its units see.
	mount -t tmpfs -o mode=755 none /run
	container=other SYSTEMD_UNIT_PATH=/opt/units unshare --pid --kill-child --mount-proc \
		/lib/systemd/systemd --system --unit=wattrd.service --log-target=null >systemd.log 2>&1 &
	# shellcheck disable=SC2064
	trap "kill -9 $!" EXIT
	wait_for 120 grep -qs listening /opt/log
	url=http://127.0.0.1:9470 token_file=/var/lib/wattr/metrics.token
	pid=$(head -n 1 /sys/fs/cgroup/system.slice/wattrd.service/cgroup.procs)
	expect_eq "$(awk '/^(Uid|CapEff|CapPrm|CapAmb|Seccomp):/ { print $2 }' "/proc/$pid/status" | xargs)" \
		"$(id -u wattrd) 0000004000000000 0000004000000000 0000000000000000 2"

	workload set tenant=acme burn 100ms
	useradd -u 4711 -d /home/ann ann
	mkdir -p /run/user/4711
	burn_in_container /var/lib/docker root system.slice a db
	burn_in_container /home/ann/.local/share/docker ann user.slice/user@4711.service b mine
	echo 8000000 1<>$ZONE/energy_uj
	settle
	scrape >metrics
	expect_near "$(value 'wattr_cpu_seconds_total{tenant="acme"}' metrics)" 0.15 50
	expect_eq "$(sum wattr_host_energy_joules_total metrics)" 7000000
	expect_eq "$(status /) $(status /metrics)" '401 401'
	expect_has "$(get / --oauth2-bearer "$(wattrctl page | sed 's/.*#key=//')")" tenant=acme
	setpriv --reuid nobody --regid wattrd --clear-groups test -r $token_file
	expect_error 1 'Permission denied' setpriv --reuid nobody --regid nogroup --clear-groups cat $token_file
	expect_has "$(setpriv --reuid nobody --regid wattrd --clear-groups wattrctl report)" tenant=acme
	expect_error 1 'join the group wattrd' setpriv --reuid nobody --regid nogroup --clear-groups wattrctl report
	expect_eq "$(wattrctl report --by container_name,tenant --tagged --where container_name!= --sort tenant \
		--format csv --no-headings -o container_name,tenant 2>/dev/null | xargs)" 'db,db mine,mine'
	expect_eq "$(stat -c '%U %G %a' /run/wattr/containers)" 'root wattrd 640'
	wait_for 60 grep -q 'localhost:9470: HTTP 4' /opt/log
	kill "$pid"
	wait_for 60 test ! -e "/proc/$pid"
	expect_has "$(setpriv --reuid nobody --regid wattrd --clear-groups wattrctl report)" tenant=acme
}

tap_main "$@"
