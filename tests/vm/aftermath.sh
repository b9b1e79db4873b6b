#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The last suite of each boot of the debug kernel.
# shellcheck source=tests/system/tap.sh
. "$(dirname "$0")/../system/tap.sh"

KMEMLEAK=/sys/kernel/debug/kmemleak

# kmemleak reports an object once it is 5 s old, and unchanged between two scans.
expect_no_leak() {
	echo scan >$KMEMLEAK
	sleep 6
	echo scan >$KMEMLEAK
	echo scan >$KMEMLEAK
	expect_eq "$(cat $KMEMLEAK)" ""
}

unloaded() {
	[ ! -d /sys/module/wattr ] || rmmod wattr
}

# Once while it is loaded, since only then do the reports name its functions.
test_nothing_leaks_while_loaded_or_after() {
	expect_no_leak
	wait_for 30 unloaded
	expect_no_leak
}

# Lockdep turns itself off when its tables fill, and then finds nothing.
test_lockdep_watched_to_the_end() {
	expect_eq "$(awk '$1 == "debug_locks:" { print $2 }' /proc/lockdep_stats)" 1
}

tap_main "$@"
