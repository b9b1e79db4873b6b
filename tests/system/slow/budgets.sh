#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Budgets at full size, and the file of them under a real udevd.  It starts a guest of its own.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "$0")/../wattrctl.sh"
# shellcheck source=tests/system/wattrd.sh
. "$(dirname "$0")/../wattrd.sh"

[ -n "${WATTR_VM-}" ] || exec "$TOP/tests/vm/run" --timeout 1800 -- "$0" "$@"

reload_module() {
	rmmod wattr
	insmod "${WATTR_KO:?}"
	udevadm settle
	chmod 666 /dev/wattr
}

test_udev_applies_the_file_at_each_load() {
	trap 'tap_stop_jobs; rm -r /etc/wattr; wattrctl budget clear --all' EXIT
	mkdir -p /etc/wattr /run/udev/rules.d
	sed "s|@BINDIR@|$BUILD/bin|" "$TOP/utils/wattrctl/wattr-budgets.rules.in" \
		>/run/udev/rules.d/61-wattr-budgets.rules
	cp "$TOP/utils/wattrctl/budgets.conf" /etc/wattr
	expect_error 0 'budgets.conf:7: this budget is not set' wattrctl budget list
	# The guest runs in a chroot, where udevadm would do nothing.
	export SYSTEMD_IGNORE_CHROOT=1
	/lib/systemd/systemd-udevd &
	wait_for 60 udevadm control --ping

	for _ in 1 2; do
		reload_module
		expect_eq "$(csv budget list -i 10ms -o match,cpus,source 2>&1)" \
			$'each,0.5,file\nwhere,,file\nwhere,2,file'
	done
	echo 'cpus = many' >>/etc/wattr/budgets.conf
	reload_module
	expect_eq "$(csv budget list 2>errors)" ''
	expect_has "$(<errors)" 'budgets.conf:23: cpus: takes a number'
}

test_a_file_of_4096_budgets_is_applied_and_dropped() {
	seq 4096 | sed 's/.*/[budget &]\nwhere = tenant=&\ncpus = 1/' >file
	wattrctl budget apply file
	expect_eq "$(csv budget list -i 10ms | wc -l)" 4096
	expect_error 0 'no longer has them: 4096' wattrctl budget apply /dev/null
}

test_metrics_stay_bounded_under_a_flood_of_values() {
	local value='{budget="query=busy",match="value",each="query",set_by="root"}'

	trap 'tap_stop_jobs; wattrctl budget clear --all' EXIT
	wattrctl budget set --each query --units-per-second 10 --cpus 0.5
	workload set tenant=flood flood 20000
	started workload set tenant=flood,query=busy touch ready pace 100
	INTERVAL=1s start
	wait_for 120 has_value "wattr_budget_limit_cpus$value" 0.500000000
	scrape >scraped
	promtool check metrics <scraped
	expect_eq "$(grep -c '^wattr_budget_limit_cpus' scraped)" 1000
	(($(value wattr_budgets_left_out scraped) > 0))
	(($(value "wattr_budget_units_total$value" scraped) >= 100))
	stop
}

tap_main "$@"
