#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The life of the Debian packages in a guest.  WATTR_DEBS names a directory
# that "make deb" has filled already.
# shellcheck source=tests/system/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=tests/system/installation/machine.sh
. "$TOP/tests/system/installation/machine.sh"

PACKAGES=(golang-wattr-dev libwattr-dev libwattr0 postgresql-15-wattr python3-wattr ruby-wattr
	wattr-common wattr-dkms wattr-power wattr-tools wattrd)

prepare() {
	[ "${WATTR_DEBS-}" ] || make -s -C "$TOP" "B=$BUILD" deb
	mkdir debs
	cp "${WATTR_DEBS:-$BUILD/deb}"/*.deb debs
	lintian --allow-root --fail-on error,warning debs/*.deb >lintian.log 2>&1 ||
		touch lintian.failed
	basename -a "$TOP"/Documentation/*.rst >pages
}

deb() {
	echo "$TOP/debs/$1"_*.deb
}

install_packages() {
	local name files=()

	for name; do
		files+=("$(deb "$name")")
	done
	dpkg -i "${files[@]}" >log 2>&1 || fail "$(cat log)"
}

test_lintian_finds_nothing() {
	[ ! -e "$TOP/lintian.failed" ] || fail "$(cat "$TOP/lintian.log")"
}

test_only_wattr_power_pulls_in_xgboost() {
	local name relations

	for name in "${PACKAGES[@]}"; do
		relations=$(dpkg-deb -f "$(deb "$name")" Depends Recommends)
		[[ $relations != *xgboost* && $relations != *wattr-power* ]] || echo "$name"
	done >found
	expect_eq "$(cat found)" wattr-power
}

test_dkms_builds_and_signs_the_module() {
	install_packages wattr-common wattr-dkms
	expect_has "$(dkms status wattr)" "$(uname -r), x86_64: installed"
	expect_eq "$(modinfo -F signer wattr)" 'DKMS module signing key'
	[ ! -e /dev/wattr ] || fail 'the package loaded the module'
}

test_only_members_of_the_group_tag() {
	install_packages libwattr0 libwattr-dev wattr-tools
	check_that_only_members_tag
}

test_the_module_loads_at_boot_when_asked() {
	rmmod wattr
	echo wattr >/etc/modules-load.d/wattr.conf
	echo 'options wattr max_rows=4096' >/etc/modprobe.d/wattr.conf
	systemctl restart systemd-modules-load
	rm /etc/{modules-load.d,modprobe.d}/wattr.conf
	udevadm settle
	expect_eq "$(cat /sys/module/wattr/parameters/max_rows) $(stat -c %G /dev/wattr)" '4096 wattr'
}

test_wattrd_starts_and_wattr_power_waits() {
	install_packages wattrd wattr-power
	check_the_daemon
	expect_eq "$(systemctl is-enabled wattrd wattr-power | xargs || true)" 'enabled disabled'
	systemctl enable -q --now wattr-power
	wait_for 300 curl -s -o /dev/null http://127.0.0.1:9471/metrics
	expect_error 22 401 curl -sSf http://127.0.0.1:9471/metrics
	expect_error 1 'Permission denied' as_member cat /var/lib/wattr-power/metrics.token
	curl -sSf -o /dev/null --oauth2-bearer "$(cat /var/lib/wattr-power/metrics.token)" http://127.0.0.1:9471/metrics
}

test_the_units_are_sound_and_confined() {
	local unit

	for unit in wattrd.service wattr-power.service; do
		expect_eq "$(systemd-analyze verify $unit 2>&1)" ''
		# An exposure of at most 3.0, out of 10.
		systemd-analyze security --threshold 30 $unit | tail -n 1
	done
}

test_manuals_and_completion_are_found() {
	check_manuals_and_completion /usr/share/man
	expect_eq "$(basename -a /usr/share/doc/wattr-common/*.rst)" "$(cat "$TOP/pages")"
}

test_ruby_tags() {
	install_packages ruby-wattr
	check_ruby gem
	as_member ruby -e 'gem "wattr"; require "wattr"'
}

test_python_tags() {
	install_packages python3-wattr
	check_python python
}

test_the_go_module_is_whole() {
	install_packages golang-wattr-dev
	cd /usr/share/gocode/src/wattr.invalid/wattr
	test -f go.mod -a -f wattrhttp/handler.go -a -f cmd/wattr-overlay/_runtime/arm64.s
}

test_postgresql_tags() {
	install_packages postgresql-15-wattr
	usermod -aG wattr postgres
	pg_virtualenv -t -v 15 -o shared_preload_libraries=wattr psql -XAtq -o out \
		-c 'CREATE EXTENSION wattr' -c 'SELECT sum(cpu_ms) > 0 FROM wattr_statements' >log
	expect_eq "$(cat out)" t
}

test_the_history_outlives_an_upgrade_and_a_removal() {
	local pid

	pid=$(systemctl show -P MainPID wattrd)
	install_packages wattrd
	systemctl -q is-active wattrd
	[ "$(systemctl show -P MainPID wattrd)" != "$pid" ] || fail 'the old wattrd still runs'
	dpkg -r wattrd >log
	expect_has "$(wattrctl report)" tenant=late
}

test_purging_leaves_nothing() {
	dpkg -P "${PACKAGES[@]}" >log 2>&1 || fail "$(cat log)"
	check_that_nothing_is_left
}

in_machine "$0"
