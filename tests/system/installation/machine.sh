# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# A guest that is like a user's machine: systemd and udevd run, the kernel's headers
# are in place, and there is no trace of wattr.

# in_machine SUITE: runs its function "prepare" here, to fill the directory that is
# $TOP in the guest.  Then runs its tests there, in the order of the file.
in_machine() {
	local suite=$1

	# shellcheck disable=SC2046
	case ${WATTR_VM:+${WATTR_STAGE-refused}} in
	'') (set -e && start_guest) ;;
	boot) (set -e && boot) ;;
	steps) tap_main $(sed -n 's/^test_\(.*\)() {$/\1/p' "$suite") ;;
	*) fail "This suite starts a guest of its own." ;;
	esac
}

start_guest() {
	# The guest's useradd must read /etc/shadow, through this user's QEMU.
	((EUID == 0)) || fail "This suite needs root."
	# systemd empties /tmp.
	work=$(mktemp -d -p /var/tmp)
	trap 'rm -rf "$work"' EXIT
	chmod 755 "$work"
	WATTR_HEADERS=$("$TOP/tests/vm/fetch" 6.12)/build
	mkdir "$work/tests"
	cp -R "$TOP/tests/system" "$work/tests"
	cd "$work" || exit
	prepare >&2
	WATTR_STAGE=boot WATTR_CHECKOUT=$TOP WATTR_HEADERS=$WATTR_HEADERS "$TOP/tests/vm/run" \
		--no-load --timeout 3600 -- "tests/system/slow/${suite##*/}"
}

boot() {
	local modules directory init

	for directory in "$BUILD" "$WATTR_CHECKOUT" /tmp /run; do
		mount -t tmpfs tmpfs "$directory"
	done
	sed -i '/^wattr:/d' /etc/group
	rm -f /.dockerenv /usr/sbin/policy-rc.d /var/lib/man-db/auto-update /etc/fstab
	systemd-id128 new >/etc/machine-id
	modules=/lib/modules/$(uname -r)
	mkdir -p "$modules" /run/systemd/system
	touch "$modules"/modules.{order,builtin,builtin.modinfo}
	ln -sfn "$WATTR_HEADERS" "$modules/build"
	depmod
	ln -s /dev/null /run/systemd/system/systemd-udev-trigger.service
	useradd --no-user-group member

	unshare --pid --kill-child --mount-proc /lib/systemd/systemd --unit=sysinit.target \
		--show-status=no --log-target=journal &>/dev/null &
	wait_for 600 test -S /run/udev/control
	init=$(pgrep -P $!)
	wait_for 600 nsenter -t "$init" -m -p systemctl -q is-active sysinit.target
	written >/run/written-before
	nsenter -t "$init" -m -p env -i -C "$TOP" HOME=/root WATTR_VM=1 WATTR_STAGE=steps \
		PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
		"WATTR_HEADERS=$WATTR_HEADERS" "$suite"
}

# Every file that the guest has made or changed, and each directory that is named for us.
written() {
	find /dev/written \( ! -type d ! -type c -o -type d -name '*wattr*' \) -printf '/%P\n' | sort
}

as_member() {
	runuser -u member -- "$@"
}

# cpu_ns TENANT: as a member's wattrctl shows it.
cpu_ns() {
	as_member wattrctl snapshot --format json |
		jq --arg tenant "$1" '[.rows[] | select(.labels.tenant == $tenant).cpu_ns] | add'
}

check_that_only_members_tag() {
	modprobe wattr
	udevadm settle
	expect_eq "$(stat -c '%U:%G %a' /dev/wattr)" 'root:wattr 660'

	# shellcheck disable=SC2046
	cc -o client "$TOP/tests/system/installation/client.c" $(pkg-config --cflags --libs wattr)
	expect_error 1 'Permission denied' as_member ./client acme
	usermod -aG wattr member
	as_member ./client acme
	expect_near "$(cpu_ns acme)" 500000000 20
	expect_has "$(as_member wattrctl snapshot)" tenant=acme
}

daemon_has_counted() {
	curl -sf --oauth2-bearer "$(cat /var/lib/wattr/metrics.token)" http://127.0.0.1:9470/metrics |
		grep '^wattr_cpu_seconds_total{tenant="late"}' >&2
}

check_the_daemon() {
	wait_for 300 curl -s -o /dev/null http://127.0.0.1:9470/metrics
	expect_error 22 401 curl -sSf http://127.0.0.1:9470/metrics
	expect_eq "$(stat -c '%U %G %a' /var/lib/wattr/metrics.token)" 'wattrd wattrd 640'
	expect_eq "$(ps -o user= -p "$(systemctl show -P MainPID wattrd)")" wattrd
	wait_for 300 wattrctl_runs_until daemon_has_counted
	expect_error 22 401 curl -sSf http://127.0.0.1:9470/
	expect_error 1 'join the group wattrd' as_member wattrctl page
	curl -sSf -o /dev/null -H "Authorization: Bearer $(wattrctl page | sed 's/.*#key=//')" http://127.0.0.1:9470/
}

# The daemon counts from its first reading of the module, which may be yet to come.
wattrctl_runs_until() {
	wattrctl run tenant=late -- sleep 2 && "$@"
}

check_ruby() {
	as_member ruby -e 'require "wattr"; Wattr.with(tenant: ARGV[0]) { 200_000.times {} }' "$1"
	(($(cpu_ns "$1") > 0))
}

check_python() {
	as_member /usr/bin/python3 -c 'import sys, wattr
with wattr.labels(tenant=sys.argv[1]): sum(range(200_000))' "$1"
	(($(cpu_ns "$1") > 0))
}

check_manuals_and_completion() {
	local page

	for page in wattrctl wattrd wattr-power; do
		expect_has "$(man -w $page)" "$1/"
	done
	expect_eq "$(bash -c '. /usr/share/bash-completion/bash_completion
		__load_completion wattrctl && complete -p wattrctl' | awk '{ print $NF }')" wattrctl
}

check_that_nothing_is_left() {
	# The system's own records.  DKMS keeps one signing key for all modules.
	local records='^/(etc/((passwd|group|g?shadow|sub[ug]id)-?|ld.so.cache)$|var/(cache|log)/'
	records+="|var/lib/(dpkg/|dkms/mok\.)|usr/lib/modules/[^/]*/modules\.|${TOP#/}/)"

	expect_eq "$(written | comm -13 /run/written-before - | grep -Ev "$records" || true)" ''
	expect_eq "$(grep -l wattr /etc/{passwd,group,shadow,gshadow,ld.so.cache} /proc/modules \
		/var/lib/dpkg/status /lib/modules/*/modules.dep || true)" ''
	expect_eq "$(systemctl list-units --no-legend --state=active 'wattr*')" ''
}
