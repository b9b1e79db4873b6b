#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Every PostgreSQL suite on each supported version, and once with the extension under ASan.
# A version that is not installed comes from conda-forge, which needs micromamba.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../conda.sh
. "$TOP/tests/system/conda.sh"

# use_conda MAJOR
use_conda() {
	conda_install postgresql "$1" postgresql-plpython
	WATTR_PG_CONFIG=$CONDA_BIN/pg_config
}

# use_version MAJOR
use_version() {
	local bin=/usr/lib/postgresql/$1/bin

	if [[ -x $bin/postgres && -e /usr/include/postgresql/$1/server ]]; then
		WATTR_PG_CONFIG=$bin/pg_config
	else
		use_conda "$1"
	fi
}

build() {
	make -s -C "$TOP" KDIR= PG_CONFIG="$WATTR_PG_CONFIG" "$@"
}

run_suites() {
	local suites=$TOP/tests/system status=0

	export WATTR_PG_CONFIG
	build B="$BUILD" postgresql-test-programs
	"$suites/host/postgresql.sh" || status=1
	"$TOP/tests/vm/run" --icount --timeout 3600 -- "$suites/icount/postgresql.sh" || status=1
	"$suites/slow/postgresql.sh" || status=1
	"$suites/slow/postgresql-limits.sh" || status=1
	return "$status"
}

test_version_15() {
	use_version 15
	run_suites
}

test_version_16() {
	use_version 16
	run_suites
}

test_version_17() {
	use_version 17
	run_suites
}

test_version_18() {
	use_version 18
	run_suites
}

# Debian's server hangs at its start if the sanitizers' runtime is preloaded.
test_version_18_under_asan() {
	use_conda 18
	export WATTR_PG_ASAN=$BUILD/asan
	build B="$WATTR_PG_ASAN" SANITIZE=address,undefined postgresql
	run_suites
}

tap_main "$@"
