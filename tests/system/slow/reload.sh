#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# "wattrctl reload" among other programs, under udev, at full size, and with signatures enforced.
# shellcheck source=tests/system/reload.sh
. "$(dirname "$0")/../reload.sh"

[ -n "${WATTR_VM-}" ] || exec "$TOP/tests/vm/run" --icount --timeout 3600 -- "$0" "$@"

# serves TENANT: Puma answers, and the module has the request's row.
serves() {
	expect_eq "$(curl -sS -m 10 --unix-socket puma "http://localhost/?$1")" ok
	expect_eq "$(csv snapshot --where "tenant=$1" -o tenant)" "$1"
}

test_rmmod_succeeds_under_puma_top_run_and_wattrd() {
	local runner

	keep_module
	cat >config.ru <<-'END'
		require "wattr/rack"
		use(Wattr::Rack) { |env| { tenant: env["QUERY_STRING"] } }
		run(->(_) { [200, {}, ["ok"]] })
	END
	RUBYLIB=$BUILD/ruby puma --workers 1 --bind "unix://$PWD/puma" &>puma.log &
	wait_for 30 grep -q 'booted' puma.log
	serves before
	INTERVAL=200ms start
	started wattrctl run job=long -- workload touch ready await go 2>run.log
	runner=$!
	open_terminal 120 30 'wattrctl top -i 200ms'
	PATIENCE=5 see idle

	for _ in 1 2 3 4 5; do
		rmmod wattr
		expect_eq "$(curl -sS -m 10 --unix-socket puma http://localhost/?none)" ok
		load_plainly
		sleep 0.1
	done
	serves plain
	reload
	serves reloaded
	workload set tenant=shown burn 300ms nap 100ms &
	PATIENCE=5 see shown
	quit_terminal
	touch go
	wait $runner
	expect_has "$(<run.log)" 'no times, since the module was unloaded'
	stop
}

# tags_in_namespace NAME SETUP: a user's process that has its own /dev, and tags before and after.
tags_in_namespace() {
	started unshare --mount sh -ec "mkdir $1; mount -t tmpfs dev $1; $2; mount --move $1 /dev
		exec ${AS_USER[*]} workload set case=$1 touch ready await go set case=$1,when=after sleep 600s"
}

test_nodes_in_containers_and_an_acl_go_on_working() {
	keep_module
	chmod 600 /dev/wattr
	# user::rw-, user:1234:rw-, group::---, mask::rw-, other::---
	python3 -c 'import os, struct
os.setxattr("/dev/wattr", "system.posix_acl_access", struct.pack("<I" + "HHi" * 5,
	2, 1, 6, -1, 2, 6, 1234, 4, 0, -1, 16, 6, -1, 32, 0, -1))'
	tags_in_namespace bound 'touch bound/wattr; mount --bind /dev/wattr bound/wattr'
	tags_in_namespace made "mknod -m 666 made/wattr c 10 $(stat -c %Lr /dev/wattr)"
	reload
	reload
	expect_eq "$(grep -c 'no longer' reloaded || true)" 0
	touch go
	wait_for 10 has_threads when=after 2
	"${AS_USER[@]}" wattrctl snapshot >/dev/null
	expect_error 1 'no permission' setpriv --reuid 1235 --regid 0 --clear-groups wattrctl snapshot
}

test_a_process_that_has_lost_the_device_is_named() {
	keep_module
	chmod 660 /dev/wattr
	RUBYLIB=$BUILD/ruby started ruby -rwattr -e 'Wattr.with(job: "dropped") do
		Process.groups = []; Process::Sys.setuid(1234); File.write("ready", ""); sleep; end'
	expect_has "$(wattrctl doctor || true)" "ruby, pid $!"
	reload
	expect_has "$(<reloaded)" "ruby, pid $! may no longer open /dev/wattr"
}

test_udev_restores_a_kept_state_and_leaves_a_reload_alone() {
	keep_module
	mkdir -p /etc/wattr /run/udev/rules.d
	cp "$TOP/utils/packaging/wattr.rules" /run/udev/rules.d/60-wattr.rules
	sed "s|@BINDIR@|$BUILD/bin|" "$TOP/utils/wattrctl/wattr-budgets.rules.in" \
		>/run/udev/rules.d/61-wattr-budgets.rules
	printf '[budget file]\nwhere = from=file\ncpus = 1\n' >/etc/wattr/budgets.conf
	export SYSTEMD_IGNORE_CHROOT=1
	/lib/systemd/systemd-udevd &
	wait_for 60 udevadm control --ping
	started wattrctl run case=udev -- workload touch ready sleep 600s
	wattrctl budget set from=hand --cpus 1
	wattrctl limits max_rows=9000

	reload
	udevadm settle
	expect_eq "$(stat -c %a /dev/wattr) $(csv budget list -i 10ms -o labels 2>/dev/null)" '666 from=hand'
	broken_module
	expect_error 1 'the state is kept' wattrctl reload --module broken.ko
	insmod "$WATTR_KO"
	udevadm settle
	expect_eq "$(csv budget list -i 10ms -o labels 2>/dev/null) $(</sys/module/wattr/parameters/max_rows)" \
		'from=hand 9000'
	has_threads case=udev 1
	rm -r /etc/wattr /run/udev
}

test_a_reload_that_is_killed_at_any_moment_loses_nothing() {
	local delay

	keep_module
	started wattrctl run case=killed -- workload touch ready sleep 600s
	wattrctl budget set case=killed --cpus 1
	for delay in $(seq 0.005 0.01 0.2); do
		timeout --foreground -s KILL "$delay" wattrctl reload --module "$WATTR_KO" &>/dev/null || true
		reload
		has_threads case=killed 1
		expect_eq "$(stat -c %a /dev/wattr) $(csv budget list -i 10ms -o labels 2>/dev/null)" '666 case=killed'
	done
}

test_a_full_host_is_reloaded_within_a_second() {
	keep_module
	seq 4096 | sed 's/.*/[budget &]\nwhere = tenant=&\ncpus = 1/' >file
	wattrctl budget apply file
	wattrctl limits max_owner_rows=131072
	workload set tenant=flood flood 100000
	started wattrctl run case=crowd -- python3 -c 'import threading, time
threading.stack_size(65536)
for _ in range(4999):
	threading.Thread(target=time.sleep, args=[600], daemon=True).start()
open("ready", "w")
time.sleep(600)'
	reload
	cat reloaded
	expect_has "$(<reloaded)" ' ms.'$'\nCarried over: base tags 5000, budgets 4096,'
}

# Last, since the kernel does not take this back.
test_unsigned_files_are_refused_before_the_unload() {
	local before

	before=$(wattrctl snapshot --format json | jq .load_id)
	echo 1 >/sys/module/module/parameters/sig_enforce
	expect_error 1 'not signed with a key that this kernel trusts' wattrctl reload --module "$WATTR_KO"
	expect_eq "$(wattrctl snapshot --format json | jq .load_id)" "$before"
}

tap_main "$@"
