#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# "make install" and "make uninstall" in a guest, from a clone of the last commit and
# from that clone's tarball.  Both are compiled outside it, where that is quicker.
# shellcheck source=tests/system/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=tests/system/installation/machine.sh
. "$TOP/tests/system/installation/machine.sh"

# make_in TREE ARGUMENT...
make_in() {
	env -u BUILD make -s -C "$@" "KDIR=$WATTR_HEADERS"
}

prepare() {
	git clone -q "file://$TOP" clone
	make_in clone dist
	mkdir tarball
	tar -x -f clone/build/wattr-*.tar.gz -C tarball --strip-components 1
	make_in clone -j2
	make_in tarball -j2
}

check_installation() {
	make_in "$TOP/$1" install
	check_that_only_members_tag
	systemctl enable -q --now wattrd
	check_the_daemon
	check_ruby "$1"
	check_python "python-$1"
	check_manuals_and_completion /usr/local
}

test_the_tarball_holds_the_clone_and_makes_itself() {
	diff -r -x .git -x build "$TOP/clone" "$TOP/tarball"
	make_in "$TOP/tarball" dist
	cmp "$TOP"/{clone,tarball}/build/wattr-*.tar.gz
}

test_destdir_holds_everything() {
	make_in "$TOP/clone" install install-dkms "DESTDIR=$PWD/stage"
	[ -f stage/usr/local/lib/udev/rules.d/60-wattr.rules ]
	grep -q '^PACKAGE_VERSION="[0-9]' stage/usr/src/wattr-*/dkms.conf
	check_that_nothing_is_left
	make_in "$TOP/clone" uninstall uninstall-dkms "DESTDIR=$PWD/stage"
	expect_eq "$(find stage ! -type d -o -name '*wattr*')" ''
}

test_a_clone_installs() {
	check_installation clone
}

test_uninstalling_keeps_accounts_that_are_in_use() {
	systemctl disable -q --now wattrd
	rmmod wattr
	make_in "$TOP/clone" uninstall
	expect_has "$(id -Gn member)" wattr
	expect_eq "$(stat -c %U /var/lib/wattr/history.db)" wattrd
}

test_uninstalling_leaves_nothing_else() {
	gpasswd -d member wattr >log
	rm -r /var/lib/wattr
	make_in "$TOP/clone" uninstall
	check_that_nothing_is_left
}

test_the_tarball_installs_and_uninstalls() {
	check_installation tarball
	systemctl disable -q --now wattrd
	rmmod wattr
	gpasswd -d member wattr >log
	rm -r /var/lib/wattr
	make_in "$TOP/tarball" uninstall
	check_that_nothing_is_left
}

in_machine "$0"
