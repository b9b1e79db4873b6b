# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# A private server, on a Unix socket in a directory of its own.  WATTR_PG_CONFIG picks its
# version, and WATTR_PG_ASAN names a build with ASan to take the extension from.

IFS=: read -r MAJOR pg_config < <(
	"$TOP/lib/bindings/postgresql/list-servers" ${WATTR_PG_CONFIG:+"$WATTR_PG_CONFIG"} | tail -n 1)
export WATTR_PG_CONFIG=${pg_config:?no PostgreSQL to test}
PATH=$("$pg_config" --bindir):$PATH
SERVER=$(mktemp -d)
CLUSTER=test$$
CGROUP=
DATA=data
SERVER_ENVIRONMENT=("LD_LIBRARY_PATH=$SERVER")
AS_OWNER=()
((EUID)) || AS_OWNER=(setpriv --reuid nobody --regid nogroup --clear-groups)
unset "${!PG@}"
export PGHOST=$SERVER PGUSER=admin PGDATABASE=postgres

# server_create [BUILD]: with copies, since the server's user may not be able to reach the build.
server_create() {
	local build=${WATTR_PG_ASAN:-${1-$BUILD}}

	if [ -n "${WATTR_PG_ASAN-}" ]; then
		# PostgreSQL frees little at exit, and measures its stack by the addresses of variables.
		SERVER_ENVIRONMENT+=("LD_PRELOAD=$(gcc -print-file-name=libasan.so)"
			ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0 setarch -R)
	fi
	mkdir -m 700 "$SERVER/data"
	tar -C "$SERVER/data" -xf "$BUILD/tests/postgresql-$MAJOR/data.tar"
	cp "$build"/{"postgresql-$MAJOR/wattr.so",lib/libwattr.so.0} \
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
	grep -qs '^ready' "$SERVER/$DATA/postmaster.pid"
}

# server_start [OPTION...]
server_start() {
	local deadline=$((SECONDS + 300))

	(
		[ -z "$CGROUP" ] || echo "$BASHPID" >"$CGROUP/cgroup.procs"
		cd "$SERVER" && exec "${AS_OWNER[@]}" env "${SERVER_ENVIRONMENT[@]}" \
			postgres -D "$DATA" "$@"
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

	read -r pid 2>/dev/null <"$SERVER/$DATA/postmaster.pid" || return 0
	kill -INT "$pid"
	while grep -qs '^State:.[^Z]' "/proc/$pid/status"; do
		sleep 0.1
	done
}

# The suite fails if any process has crashed, also where no test noticed.
server_destroy() {
	local crashes

	server_stop
	crashes=$(grep -E -m 1 -A 30 'Sanitizer|runtime error|PANIC|terminated by signal' \
		"$SERVER/log" || true)
	rm -rf "$SERVER"
	[ -z "$CGROUP" ] || rmdir "$CGROUP"
	if [ -n "$crashes" ]; then
		echo "$crashes" >&2
		exit 1
	fi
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
