#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The tests are in tests/system/go.  Those that change the module's state run in slow/go.sh.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

# go_tests PREFIX
go_tests() {
	GOMAXPROCS=4 "$BUILD/tests/go/tags" -test.v -test.run "^Test$1" | tee output
	grep -q '^--- PASS' output
}

test_goroutines_are_charged_their_own_time() { go_tests Guest; }
test_the_runtimes_goroutines_inherit_nothing() { go_tests Fresh; }

tap_main "$@"
