#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The last suite of each boot of the debug kernel.
# shellcheck source=tests/system/tap.sh
. "$(dirname "$0")/../system/tap.sh"

KMEMLEAK=/sys/kernel/debug/kmemleak

unloaded() {
	[ ! -d /sys/module/wattr ] || rmmod wattr
}

# kmemleak reports an object once it is 5 s old, and unchanged between two scans.
test_nothing_is_left_after_unloading() {
	wait_for 30 unloaded
	sleep 6
	echo scan >$KMEMLEAK
	echo scan >$KMEMLEAK
	# Back at the same address, it gives names to the functions in a report.
	insmod "$WATTR_KO"
	expect_eq "$(cat $KMEMLEAK)" ""
}

# Lockdep turns itself off when its tables fill, and then finds nothing.
test_lockdep_watched_to_the_end() {
	expect_eq "$(awk '$1 == "debug_locks:" { print $2 }' /proc/lockdep_stats)" 1
}

tap_main "$@"
