#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

test_waits_are_right_for_threads_that_move_between_four_cpus() {
	cd "$TOP" || return
	tests/vm/run --cpus 4 -- migration
}

tap_main "$@"
