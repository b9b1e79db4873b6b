#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

test_a_million_fingerprints_evict_only_their_own_tenants_rows() {
	cd "$TOP" || return
	WATTR_FLOOD=1000000 tests/vm/run --icount -- tree -t a_flood_evicts_only_its_own_rows
}

tap_main "$@"
