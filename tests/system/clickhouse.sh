# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# ClickHouse servers of Debian's package, on loopback, in the current directory.  They form the
# cluster "fleet", with a shard each.  The user "writer" has the password in the file "password".
# With CHDB, the path of that npm package, there is one server of its engine instead.

PATH=$PATH:/usr/sbin

free_ports() {
	python3 -c 'import socket, sys
held = [socket.create_server(("127.0.0.1", 0)) for _ in range(int(sys.argv[1]))]
print(*(each.getsockname()[1] for each in held))' "$1"
}

# configure_servers COUNT: sets $FLEET to the first one's URL.  MORE_CONFIG goes into its file.
configure_servers() {
	local n shards='' more=${MORE_CONFIG-}

	read -ra PORTS < <(free_ports $((2 * $1)))
	FLEET=$(server_url 0)
	echo 'sec ret:<' >password
	for ((n = 0; n < $1; n++)); do
		shards+="<shard><replica><host>127.0.0.1</host><port>${PORTS[2 * n + 1]}</port></replica></shard>"
	done
	for ((n = 0; n < $1; n++)); do
		mkdir -p "server$n"
		cat >"server$n/config.xml" <<-EOF
			<yandex>
			<logger><level>warning</level><console>1</console></logger>
			<listen_host>127.0.0.1</listen_host>
			<http_port>${PORTS[2 * n]}</http_port><tcp_port>${PORTS[2 * n + 1]}</tcp_port>
			<path>$PWD/server$n/data/</path><mark_cache_size>100000000</mark_cache_size>
			<users_config>users.xml</users_config><default_profile>default</default_profile>
			<remote_servers><fleet>$shards</fleet></remote_servers>
			$more
			</yandex>
		EOF
		more=
		cat >"server$n/users.xml" <<-EOF
			<yandex>
			<profiles><default/><reader><readonly>1</readonly></reader></profiles>
			<quotas><default/></quotas>
			<users>$(server_user default default '')$(server_user reader reader '')
			$(server_user writer default 'sec ret:&lt;')</users>
			</yandex>
		EOF
	done
}

# server_user NAME PROFILE PASSWORD
server_user() {
	echo "<$1><password>$3</password><profile>$2</profile><quota>default</quota>" \
		"<networks><ip>127.0.0.1</ip></networks></$1>"
}

server_url() {
	echo "http://127.0.0.1:${PORTS[2 * $1]}"
}

# start_server NUMBER
start_server() {
	local deadline=$((SECONDS + 60))

	if [ -n "${CHDB-}" ]; then
		node "$TOP/tests/system/chdb-server.js" "$CHDB" "${PORTS[2 * $1]}" "$PWD/server$1" >>"server$1/log" 2>&1 &
	else
		clickhouse-server --config-file="$PWD/server$1/config.xml" >>"server$1/log" 2>&1 &
	fi
	SERVERS[$1]=$!
	until curl -sf --noproxy '*' "$(server_url "$1")/ping" >/dev/null; do
		if ! kill -0 "${SERVERS[$1]}" || ((SECONDS > deadline)); then
			cat "server$1/log" >&2
			return 1
		fi
		sleep 0.1
	done
}

kill_server() {
	kill -9 "${SERVERS[$1]}"
	wait "${SERVERS[$1]}" 2>/dev/null || true
}

# start_cluster COUNT: with wattr's tables.
start_cluster() {
	local n

	[ -z "${CHDB-}" ] || set -- 1
	configure_servers "$1"
	for ((n = 0; n < $1; n++)); do
		start_server $n
	done
	for ((n = 0; n < $1; n++)); do
		if (($1 > 1)); then
			wattrctl fleet create "$(server_url $n)" --cluster fleet
		else
			wattrctl fleet create "$FLEET"
		fi
	done
}

is_zookeeper_serving() {
	(exec 3<>"/dev/tcp/127.0.0.1/$1" && echo srvr >&3 && grep -q Mode: <&3) 2>/dev/null
}

# As start_cluster, for one shard with two replicas, and a ZooKeeper.
start_replicas() {
	local n ports

	configure_servers 2
	read -ra ports < <(free_ports 3)
	printf '%s\n' "dataDir=$PWD/zookeeper" clientPortAddress=127.0.0.1 "clientPort=${ports[2]}" \
		admin.enableServer=false forceSync=no >zoo.cfg
	java -XX:TieredStopAtLevel=1 -cp /usr/share/java/zookeeper.jar \
		org.apache.zookeeper.server.ZooKeeperServerMain zoo.cfg >zookeeper.log 2>&1 &
	wait_for 60 is_zookeeper_serving "${ports[2]}"
	for n in 0 1; do
		sed -i "s|</shard><shard>|<internal_replication>true</internal_replication>|
			s|</yandex>|<macros><shard>1</shard><replica>$n</replica></macros>\\
			<interserver_http_host>127.0.0.1</interserver_http_host>\\
			<interserver_http_port>${ports[n]}</interserver_http_port>\\
			<zookeeper><node><host>127.0.0.1</host><port>${ports[2]}</port></node></zookeeper>&|" \
			"server$n/config.xml"
		start_server $n
		wattrctl fleet create "$(server_url $n)" --cluster fleet --replicated
	done
}

# sql STATEMENT [URL]
sql() {
	curl -sS --fail-with-body --noproxy '*' --data-binary "$1" "${2:-$FLEET}/?insert_distributed_sync=1"
}
