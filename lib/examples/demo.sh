#!/bin/sh
# SPDX-License-Identifier: MIT
#
# What "make demo" runs in its guest: a server that tags its requests, beside a backup that
# tags nothing.  The guest has no systemd, so this makes the cgroups that systemd would.
set -eu
[ "${WATTR_VM-}" ] || { echo "$0 makes cgroups; run it with 'make demo'" >&2 && exit 1; }

# start UNIT COMMAND...: in the background.
start() {
	mkdir -p "/sys/fs/cgroup/system.slice/$1"
	(
		echo 0 >"/sys/fs/cgroup/system.slice/$1/cgroup.procs"
		shift
		exec "$@" </dev/zero >/dev/null
	) &
}

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

start web.service example-server 1000000
start backup.service gzip
start backup.service gzip
sleep 2

show wattrctl snapshot --interval 3s --by unit -o cpu%,wait%,unit
show wattrctl snapshot --interval 3s --top 8 -o cpu,cpu%,wait,p50,p99,unit,labels
show wattrctl why --where tenant=acme --by tenant --interval 3s --top 3
show wattrctl slow --where job=lookup --top 1
