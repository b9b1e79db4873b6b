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

burn_in() {
	pods run --network none --pids-limit 0 --ulimit host --volume /usr:/usr:ro \
		--volume "$BUILD:$BUILD:ro" "$@" --rootfs "$PWD/root" "$BUILD/tests/workload" burn 200ms
}

test_containers_and_pods_have_their_names_also_once_they_are_gone() {
	local id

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
	burn_in --pod shop --name db --cgroup-parent "/libpod_parent/$(pods pod inspect --format '{{.ID}}' shop)"
	burn_in --rm --name once
	id=$(pods inspect --format '{{.Id}}' db)
	expect_eq "$(csv snapshot --by pod,container_name,container --where command=workload \
		--where pod^=sh -o pod,container_name,container)" "shop,db,${id:0:12}"
	pods pod rm -f shop >/dev/null
	stop
	expect_eq "$(report '[.rows[] | [.labels.pod, .labels.container_name, .cpu_ns >= 2e8]] | sort' \
		--by pod,container_name --where command=workload)" '[["","once",true],["shop","db",true]]'
	expect_eq "$(stat -c '%U %G %a' /run/wattr/containers)" 'root wattrd 640'
}

tap_main "$@"
