#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The extension without the module.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../postgresql/server.sh
. "$TOP/tests/system/postgresql/server.sh"

test_serves_every_protocol_and_logs_once() {
	local protocol

	sql admin 'ALTER ROLE maint SET wattr.cpu_limit = 0.25'
	for protocol in simple extended prepared; do
		pgbench -n -S -U maint -M "$protocol" -c 2 -t 200 >/dev/null
	done
	expect_eq "$(sql maint 'SET max_parallel_workers_per_gather = 2' 'SET ROLE app' \
		'PREPARE p AS SELECT sum(aid) FROM pgbench_accounts' 'EXECUTE p' 2>&1)" 5000050000
	sql maint 'VACUUM (PARALLEL 4) indexed'
	expect_error 1 'division by zero' sql maint 'SELECT 1 / burn(1)'
	expect_error 1 'syntax error' sql maint 'SELEC'
	expect_error 1 'does not exist' sql maint 'EXECUTE absent'
	expect_eq "$(grep -c 'LOG: .*wattr\|WARNING' "$SERVER/log")" 1
	expect_has "$(<"$SERVER/log")" 'wattr cannot use its kernel module: it is not loaded'
}

test_the_view_says_what_is_missing() {
	sed "/^.echo/d; s|MODULE_PATHNAME|wattr|" "$TOP/lib/bindings/postgresql/wattr--1.0.sql" | psql -Xq
	expect_error 1 'sudo modprobe wattr' sql alice 'TABLE wattr_statements'
}

test_bad_settings_are_refused() {
	expect_error 1 'permission denied' sql alice 'SET wattr.cpu_limit = 0'
	expect_error 1 'smallest limit is 0.01' sql admin 'SET wattr.cpu_limit = 0.001'
	expect_error 1 'valid range' sql admin 'ALTER ROLE bob SET wattr.cpu_limit = -1'
	expect_error 1 'at most 256 bytes' sql alice "SET wattr.tenant = '$(printf '%257s' '')'"
	expect_error 1 'reserved prefix' sql alice "SET wattr.tennant = 'a'"
}

[ ! -e /dev/wattr ] || exec echo '1..1
ok 1 without_the_module # SKIP this machine has the module'
# Debian's server hangs at its start if the sanitizers' runtime is preloaded.
plain=$BUILD/plain
make -s -C "$TOP" B="$plain" KDIR= SANITIZE= "$plain/postgresql/wattr.so" || exit 1
server_create "$plain"
server_start
tap_main "$@"
