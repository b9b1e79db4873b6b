# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# What the suites of "wattrctl reload" share.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "${BASH_SOURCE[0]}")/wattrctl.sh"
# shellcheck source=tests/system/wattrd.sh
. "$(dirname "${BASH_SOURCE[0]}")/wattrd.sh"

STATE=/run/wattr-reload

# reload [FILE]: leaves what it says in "reloaded".
reload() {
	wattrctl reload --module "${1-$WATTR_KO}" >reloaded 2>&1 || fail "$(<reloaded)"
}

load_plainly() {
	insmod "$WATTR_KO"
	chgrp wattr /dev/wattr
	chmod 666 /dev/wattr
}

# Until the end of the test, which leaves the module as the guest had loaded it.
keep_module() {
	chmod 777 .
	trap 'tap_stop_jobs; rm -rf $STATE; [ ! -e /dev/wattr ] || rmmod wattr; load_plainly' EXIT
}

# broken_module: writes broken.ko, which passes every check and then lacks a symbol.
broken_module() {
	LC_ALL=C sed 's/\x00kern_unmount\x00/\x00kern_unmounz\x00/g' "$WATTR_KO" >broken.ko
}

# has_threads WHERE COUNT
has_threads() {
	[ "$(csv threads --where "$1" -o tid | wc -l)" = "$2" ]
}
