#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Requests through gunicorn and uvicorn into PostgreSQL, each in a cgroup named like a unit.
# shellcheck disable=SC2016 source=../tap.sh
. "$(dirname "$0")/../tap.sh"
[ -n "${WATTR_VM-}" ] || exec "$TOP/tests/vm/run" --timeout 1800 -- "$0" "$@"
# shellcheck source=../postgresql/guest.sh
. "$TOP/tests/system/postgresql/guest.sh"
export PYTHONPATH=$BUILD/python:$TOP/tests/system/python

# serve UNIT MODULE ARGUMENT...: for a background job.
serve() {
	mkdir -p "/sys/fs/cgroup/$1.service"
	echo "$BASHPID" >"/sys/fs/cgroup/$1.service/cgroup.procs"
	exec /usr/bin/python3 -m "${@:2}" &>log
}

# post PATH TENANT: five times on one connection, with a body that makes a server pause its reading.
post() {
	expect_eq "$(curl -sS --unix-socket socket --data-binary @body -H Expect: \
		"http://localhost$1?$2"{,,,,})" okokokokok
}

# by_route ROUTE UNIT COUNTER
by_route() {
	jq --arg route "$1" --arg unit "$2.service" \
		"[.rows[] | select(.labels == {\$route, \$unit}).$3] | add // 0" routes
}

# check_server UNIT MODULE ARGUMENT...
check_server() {
	local unit=$1 client

	head -c 100000 /dev/zero >body
	serve "$@" &
	wait_for 600 grep -qsE 'Booting worker|Uvicorn running' log
	post /orders "$unit-a" &
	client=$!
	post /render "$unit-b"
	wait "$client"

	wattrctl snapshot --by route,unit --where "tenant=$unit-a" --where "tenant=$unit-b"
	wattrctl snapshot --by route,unit --where "tenant=$unit-a" --where "tenant=$unit-b" \
		--format json >routes
	expect_eq "$(jq -c '[.rows[].calls]' routes)" '[5,5,5,5]'
	(($(by_route /orders postgresql cpu_ns) > $(by_route /render postgresql cpu_ns)))
	(($(by_route /render "$unit" cpu_ns) > $(by_route /orders "$unit" cpu_ns)))
	(($(by_route /orders "$unit" cpu_ns) > 0))
	expect_eq "$(grep -c Warning log || true)" 0
}

test_gunicorn() {
	check_server gunicorn gunicorn --preload --threads 2 --bind unix:socket shop:wsgi
}

test_uvicorn_on_asyncio() {
	check_server asyncio uvicorn --loop asyncio --lifespan off --uds socket shop:asgi
}

test_uvicorn_on_uvloop() {
	check_server uvloop uvicorn --loop uvloop --lifespan off --uds socket shop:asgi
}

CLUSTER=postgresql.service
guest_start -c wattr.comment_labels=tenant,route
tap_main "$@"
