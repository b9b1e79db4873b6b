# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# A private server, on a Unix socket in a directory of its own.

IFS=: read -r MAJOR pg_config < <(
	"$TOP/lib/bindings/postgresql/list-servers" ${WATTR_PG_CONFIG:+"$WATTR_PG_CONFIG"} | tail -n 1)
export WATTR_PG_CONFIG=${pg_config:?no PostgreSQL to test}
PATH=$("$pg_config" --bindir):$PATH
SERVER=$(mktemp -d)
CLUSTER=test$$
CGROUP=
AS_OWNER=()
((EUID)) || AS_OWNER=(setpriv --reuid nobody --regid nogroup --clear-groups)
unset "${!PG@}"
export PGHOST=$SERVER PGUSER=admin PGDATABASE=postgres

# server_create [BUILD]: with copies, since the server's user may not be able to reach the build.
server_create() {
	mkdir -m 700 "$SERVER/data"
	tar -C "$SERVER/data" -xf "$BUILD/tests/postgresql-$MAJOR/data.tar"
	cp "${1-$BUILD}"/{"postgresql-$MAJOR/wattr.so",lib/libwattr.so.0} \
		"$BUILD/tests/postgresql-$MAJOR"/*.so "$SERVER"
	((EUID)) || chown -R nobody "$SERVER"
	cat >"$SERVER/data/postgresql.conf" <<-END
		cluster_name = '$CLUSTER'
		listen_addresses = ''
		unix_socket_directories = '$SERVER'
		dynamic_library_path = '$SERVER:\$libdir'
		shared_preload_libraries = 'pg_stat_statements, wattr'
		shared_buffers = 32MB
		max_connections = 20
		fsync = off
		jit = off
		autovacuum = off
		max_parallel_workers_per_gather = 0
		max_parallel_maintenance_workers = 4
		min_parallel_index_scan_size = 0
		min_parallel_table_scan_size = 0
		parallel_setup_cost = 0
	END
	trap server_destroy EXIT
}

server_is_ready() {
	grep -qs '^ready' "$SERVER/data/postmaster.pid"
}

# server_start [OPTION...]
server_start() {
	local deadline=$((SECONDS + 300))

	(
		[ -z "$CGROUP" ] || echo "$BASHPID" >"$CGROUP/cgroup.procs"
		cd "$SERVER" && exec "${AS_OWNER[@]}" env LD_LIBRARY_PATH="$SERVER" postgres -D data "$@"
	) >>"$SERVER/log" 2>&1 </dev/null &
	disown
	until server_is_ready; do
		((SECONDS < deadline)) || kill -KILL $!
		if ! kill -0 $! 2>/dev/null; then
			cat "$SERVER/log" >&2
			exit 1
		fi
		sleep 0.2
	done
}

server_stop() {
	local pid

	read -r pid 2>/dev/null <"$SERVER/data/postmaster.pid" || return 0
	kill -INT "$pid"
	while grep -qs '^State:.[^Z]' "/proc/$pid/status"; do
		sleep 0.1
	done
}

server_destroy() {
	server_stop
	rm -rf "$SERVER"
	[ -z "$CGROUP" ] || rmdir "$CGROUP"
}

# sql ROLE STATEMENT...: each in a message of its own, on one connection.
sql() {
	local role=$1 statement options=()

	shift
	for statement; do
		options+=(-c "$statement")
	done
	psql -XAtq -v ON_ERROR_STOP=1 -U "$role" "${options[@]}"
}

# The functions of probe.c.
create_probes() {
	sql admin "CREATE FUNCTION sleeps_in(text) RETURNS bigint LANGUAGE C AS 'probe'" \
		"CREATE FUNCTION run_child(text) RETURNS void LANGUAGE C AS 'probe'"
}
