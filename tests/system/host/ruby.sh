#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The gem as its users build it.  Ruby's fibers and its collector defeat the sanitizers.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

install_gem() {
	make -s -C "$TOP" B="$1" KDIR= SANITIZE= "$1/lib/libwattr.so" gem &&
		gem install --local --no-document --install-dir "$1/gems" "$1"/wattr-*.gem -- \
			--with-wattr-include="$TOP/lib/include:$1/include" --with-wattr-lib="$1/lib"
}

test_tags_follow_fibers_threads_and_requests() {
	ruby -w "$TOP/tests/system/ruby/tags.rb" --seed 1 >output 2>&1 || fail "$(<output)"
	expect_has "$(<output)" '0 failures, 0 errors, 0 skips'
}

test_runs_without_the_module() {
	[ ! -e /dev/wattr ] || skip 'this machine has the module'
	expect_eq "$(ruby -rwattr -e 'p [Wattr.available?, Wattr.with(a: 1) { Wattr.pace; 2 }]')" \
		'[false, 2]'
	expect_error 1 "modprobe wattr' (Wattr::Unavailable)" ruby -rwattr -e Wattr.usage
}

test_has_the_projects_version() {
	expect_eq "$(ruby -rwattr -e 'puts Wattr::VERSION')" \
		"$(sed -n 's/^VERSION := //p' "$TOP/Makefile")"
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
install_gem "$scratch" >"$scratch/log" 2>&1 || fail "$(<"$scratch/log")"
export GEM_HOME=$scratch/gems LD_LIBRARY_PATH=$scratch/lib
tap_main "$@"
