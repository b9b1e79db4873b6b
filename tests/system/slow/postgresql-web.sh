#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Requests from Puma through pgbouncer into PostgreSQL, each in a cgroup named like a unit.
# The pool has one connection, so every client follows another on it.
# shellcheck disable=SC2016 source=../tap.sh
. "$(dirname "$0")/../tap.sh"
[ -n "${WATTR_VM-}" ] || exec "$TOP/tests/vm/run" --timeout 3600 -- "$0" "$@"
# shellcheck source=../postgresql/guest.sh
. "$TOP/tests/system/postgresql/guest.sh"

# in_unit NAME COMMAND...: for a background job.
in_unit() {
	mkdir -p "/sys/fs/cgroup/$1.service"
	echo "$BASHPID" >"/sys/fs/cgroup/$1.service/cgroup.procs"
	exec "${@:2}"
}

start_pool() {
	cat >"$SERVER/pool.ini" <<-END
		[databases]
		postgres = host=$SERVER user=alice
		[pgbouncer]
		unix_socket_dir = $SERVER
		auth_type = any
		pool_mode = transaction
		default_pool_size = 1
	END
	in_unit pgbouncer "${AS_OWNER[@]}" /usr/sbin/pgbouncer "$SERVER/pool.ini" &>pool.log &
	wait_for 60 test -S "$SERVER/.s.PGSQL.6432"
}

start_puma() {
	cat >config.ru <<-'END'
		require "pg"
		require "wattr/rack"

		use(Wattr::Rack) { |env| { tenant: env["QUERY_STRING"], route: env["PATH_INFO"] } }
		run(lambda do |env|
		  connection = Thread.current[:connection] ||= PG.connect(port: 6432)
		  if env["PATH_INFO"] == "/orders"
		    connection.exec_params("SELECT burn($1) #{Wattr.sql_comment}", [300])
		  else
		    300_000.times.sum { _1 * _1 }
		    connection.exec("SELECT 'secret' FROM tiny LIMIT 1 #{Wattr.sql_comment}")
		  end
		  connection.exec("SELECT count(*) FROM tiny")
		  [200, {}, ["ok"]]
		end)
	END
	RUBYLIB=$BUILD/ruby in_unit puma puma --threads 3:3 --bind "unix://$PWD/puma" &>puma.log &
	wait_for 600 grep -q 'Use Ctrl-C' puma.log
}

# get PATH TENANT: ten times.
get() {
	expect_eq "$(curl -sS --unix-socket puma "http://localhost$1?$2"{,,,,,,,,,})" \
		okokokokokokokokokok
}

# by_route ROUTE UNIT COUNTER
by_route() {
	jq --arg route "$1" --arg unit "$2.service" \
		"[.rows[] | select(.labels == {\$route, \$unit}).$3] | add // 0" routes
}

test_a_route_has_its_time_in_both_tiers() {
	local clients=()

	start_pool
	start_puma
	get /orders acme &
	clients+=($!)
	get /orders bolt &
	clients+=($!)
	get /render acme
	wait "${clients[0]}"
	wait "${clients[1]}"

	wattrctl snapshot --by route,unit --where 'route!='
	wattrctl snapshot --all --by route,unit --format json >routes
	expect_eq "$(by_route /orders postgresql calls) $(by_route /render postgresql calls)" \
		'20 10'
	(($(by_route /orders postgresql cpu_ns) > $(by_route /orders puma cpu_ns)))
	(($(by_route /render puma cpu_ns) > $(by_route /render postgresql cpu_ns)))
	(($(by_route /orders puma cpu_ns) > 0))

	# The statement without a comment has no tenant, whichever client came before it.
	sql admin "SELECT tenant, call_count, query_text FROM wattr_statements
		WHERE userid = 'alice'::regrole AND queryid IS NOT NULL ORDER BY 1, 3" >statements
	diff - statements <<-'END'
		acme|10|SELECT $1 FROM tiny LIMIT $2
		acme|10|SELECT burn($1)
		bolt|10|SELECT burn($1)
		|30|SELECT count(*) FROM tiny
	END
	expect_has "$(wattrctl snapshot --where route=/orders --by query)" 'SELECT burn($1)'
	[[ $(wattrctl snapshot --all --format json) != *secret* ]]
}

CLUSTER=postgresql.service
guest_start -c wattr.comment_labels=tenant,route
tap_main "$@"
