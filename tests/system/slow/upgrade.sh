#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# From the packages of release 0.2.0 to today's, under a running PostgreSQL and wattrd.
# shellcheck source=tests/system/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=tests/system/installation/machine.sh
. "$TOP/tests/system/installation/machine.sh"

COMMIT=b30299a
PACKAGES=(libwattr0 postgresql-15-wattr wattr-common wattr-dkms wattr-tools wattrd)
DATA=/var/tmp/upgraded-cluster

prepare() {
	local release=$BUILD/release-0.2.0-packages name

	[ -d "$release" ] || git clone -q --no-checkout "$TOP" "$release"
	git -C "$release" checkout -q $COMMIT
	compgen -G "$release/build/deb/*.deb" >/dev/null || env -u MAKEFLAGS make -s -C "$release" deb
	[ "${WATTR_DEBS-}" ] || make -s -C "$TOP" "B=$BUILD" deb
	mkdir old new
	for name in "${PACKAGES[@]}"; do
		cp "$release/build/deb/$name"_*.deb old
		cp "${WATTR_DEBS:-$BUILD/deb}/$name"_*.deb new
	done
}

install_all() {
	dpkg -i "$TOP/$1"/*.deb >log 2>&1 || fail "$(cat log)"
}

as_postgres() {
	runuser -u postgres -- env -C / "PATH=/usr/lib/postgresql/15/bin:$PATH" PGHOST=$DATA "$@"
}

server() {
	as_postgres setsid pg_ctl -s -D $DATA -t 600 -l $DATA/log "$@"
}

sql() {
	as_postgres psql -XAtq -v ON_ERROR_STOP=1 "$@"
}

work_for() {
	sql -c "SET wattr.tenant = '$1'" -c 'SELECT count(*) FROM generate_series(1, 100000)' >/dev/null
}

# counted COMMAND TENANT: the CPU time in a snapshot or a report.
counted() {
	wattrctl "$1" --by tenant --where "tenant=$2" -o cpu --format csv --no-headings 2>/dev/null
}

history_agrees() {
	[[ $(counted snapshot "$1") && $(counted report "$1") == "$(counted snapshot "$1")" ]]
}

restart_gap_ns() {
	wattrctl report --since all --format json | jq -e '.gaps | select(length == 1)[0] | [.from, .to] |
		map((.[:19] + "Z" | fromdate) + ("0" + .[19:-1] | tonumber)) | (.[1] - .[0]) * 1e9 | floor'
}

test_the_release_runs_and_counts() {
	install_all old
	modprobe wattr
	udevadm settle
	usermod -aG wattr postgres
	install -d -o postgres -m 700 $DATA
	as_postgres initdb --no-sync -D $DATA >/dev/null
	printf '%s\n' "shared_preload_libraries = 'wattr'" "listen_addresses = ''" \
		"unix_socket_directories = '$DATA'" 'fsync = off' >>$DATA/postgresql.conf
	server start
	sql -c 'CREATE EXTENSION wattr'
	wait_for 300 wattrctl_runs_until daemon_has_counted
	work_for before
	wait_for 300 history_agrees before
}

test_the_upgrade_loses_nothing_while_the_server_works() {
	local client lost_ns

	wattrctl budget set job=batch --cpus 0.5
	until [ -e stop ]; do
		work_for during
		sleep 10
	done &
	client=$!
	install_all new
	expect_has "$(<log)" "run 'sudo wattrctl reload'"
	touch stop
	wait $client
	expect_eq "$(grep -c 'database system is ready' $DATA/log)" 1
	expect_has "$(wattrctl budget list)" job=batch
	expect_eq "$(sql -c "SELECT count(*) > 0 FROM wattr_statements WHERE tenant = 'during'")" t
	wait_for 300 history_agrees before
	work_for between
	wait_for 300 history_agrees between
	# Only wattrd's restart is missing, and the guest has two CPUs.
	lost_ns=$(($(counted snapshot during) - $(counted report during)))
	((lost_ns >= 0 && lost_ns <= 2 * $(restart_gap_ns)))
	counted report during >"$TOP/during"
}

test_the_doctor_names_what_holds_the_old_module() {
	wattrctl doctor >report || true
	expect_has "$(<report)" 'the loaded module, 0.2.0, is older'
	expect_has "$(<report)" "held by postgres, pid $(head -n 1 $DATA/postmaster.pid) and"
}

test_after_a_reload_all_is_new_and_the_history_is_whole() {
	server stop
	wattrctl reload
	expect_has "$(wattrctl budget list)" job=batch
	server start
	# From now on it needs no restart.
	wattrctl reload
	sql -c 'ALTER EXTENSION wattr UPDATE'
	work_for after
	expect_eq "$(sql -c "SELECT sum(call_count) > 0 FROM wattr_statements WHERE tenant = 'after'")" t
	expect_has "$(wattrctl doctor || true)" 'ok    version'
	wait_for 300 history_agrees after
	expect_eq "$(counted report during)" "$(<"$TOP/during")"
	server stop
}

in_machine "$0"
