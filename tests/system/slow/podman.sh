#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The names of a real Podman's containers, live and in the history of an unprivileged wattrd.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "$0")/../wattrctl.sh"
# shellcheck source=tests/system/wattrd.sh
. "$(dirname "$0")/../wattrd.sh"

if [ -z "${WATTR_VM-}" ]; then
	exec "$TOP/tests/vm/run" --timeout 600 -- "$(realpath "$0")" "$@"
fi

# The guest has no systemd, no network and no image, so containers run on its own files.
pods() {
	podman --cgroup-manager cgroupfs --events-backend none --storage-driver vfs "$@"
}

# run_in 'COMMAND' OPTION...
run_in() {
	# shellcheck disable=SC2086
	pods run --network none --pids-limit 0 --ulimit host --volume /usr:/usr:ro \
		--volume "$BUILD:$BUILD:ro" --env "PATH=$PATH" "${@:2}" --rootfs "$PWD/root" $1
}

is_throttled() {
	[[ $(csv snapshot --by pod --where "$1" -o throttled) == [1-9]* ]]
}

test_containers_and_pods_have_their_names_also_once_they_are_gone() {
	local id in_shop

	mkdir -p root /var/lib/containers /dev/shm
	cp -a /bin /lib /lib64 root
	mount -t tmpfs -o mode=700 none /var/lib/containers
	mount -t tmpfs none /dev/shm
	groupadd -f wattrd
	useradd -g wattrd reader
	chown reader .
	wattr-containers &
	INTERVAL=5m start --user reader

	pods pod create --name shop --infra=false --share none >/dev/null
	# The cgroup that a pod with an infra container, and so with an image, would get.
	in_shop=(--pod shop --cgroup-parent "/libpod_parent/$(pods pod inspect --format '{{.ID}}' shop)")
	run_in 'workload burn 200ms' "${in_shop[@]}" --name db
	run_in 'workload burn 200ms' --rm --name once
	id=$(pods inspect --format '{{.Id}}' db)
	expect_eq "$(csv snapshot --by pod,container_name,container --where command=workload \
		--where pod^=sh -o pod,container_name,container)" "shop,db,${id:0:12}"

	# A program's own label wins over its pod's name, and a budget on that label holds.
	chgrp 4242 /dev/wattr
	chmod 660 /dev/wattr
	wattrctl budget set --where pod=own --cpus 0.01 --cpu-burst 1ms 2>/dev/null
	run_in 'workload set pod=own pace 1' "${in_shop[@]}" --name web --detach \
		--device /dev/wattr --user 1234 --group-add 4242 >/dev/null
	wait_for 60 is_throttled pod=own
	expect_eq "$(csv snapshot --by pod,container_name --where pod=own -o pod,container_name)" own,web
	expect_eq "$(csv snapshot --by pod --where pod=shop -o throttled | sort -u)" 0
	expect_has "$(run_in 'wattrctl snapshot --via netlink' --cap-add PERFMON)" pod=own
	pods pod rm -f -t 0 shop >/dev/null
	stop
	expect_eq "$(report '[.rows[] | [.labels.container_name, .throttled_ns > 0]]' --by container_name \
		--where pod=own)" '[["web",true]]'
	expect_eq "$(report '[.rows[] | [.labels.pod, .labels.container_name, .cpu_ns >= 2e8]] | sort' \
		--by pod,container_name --where command=workload --where container_name!=web)" '[["","once",true],["shop","db",true]]'
	expect_eq "$(stat -c '%U %G %a' /run/wattr/containers)" 'root wattrd 640'
}

tap_main "$@"
