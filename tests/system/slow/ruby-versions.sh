#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The gem's suites on each Ruby that it supports.  Debian has 3.1; micromamba fetches the
# others from conda-forge.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../conda.sh
. "$TOP/tests/system/conda.sh"

# check_ruby VERSION: the one on the PATH, without the module and then with it.
check_ruby() {
	local many_to_few modes=(0 1)

	expect_has "$(ruby -v)" "ruby $1."
	# M:N threads came with 3.3.
	[[ $1 != 3.[12] ]] || modes=(0)
	mkdir -p gem/wattr
	cp -r "$TOP"/lib/bindings/ruby/lib/* gem
	(cd gem/wattr && ruby "$TOP/lib/bindings/ruby/ext/wattr/extconf.rb" \
		--with-wattr-include="$TOP/lib/include:$BUILD/include" --with-wattr-lib="$BUILD/lib" &&
		make) >log 2>&1 || fail "$(<log)"
	# Debian's Rack is plain Ruby, and serves every version.
	cp -r "$(dirname "$(dpkg -L ruby-rack | grep '/rack\.rb$')")"/rack* gem

	export WATTR_RUBYLIB=$PWD/gem WATTR_RUBY_BIN
	WATTR_RUBY_BIN=$(dirname "$(command -v ruby)")
	for many_to_few in "${modes[@]}"; do
		RUBY_MN_THREADS=$many_to_few LD_LIBRARY_PATH=$BUILD/lib timeout -s KILL 300 \
			ruby -I gem "$TOP/tests/system/ruby/tags.rb" --seed 1 >log 2>&1 || fail "$(<log)"
		expect_has "$(<log)" '0 failures, 0 errors, 0 skips'
		"$TOP/tests/vm/run" --icount -- \
			env RUBY_MN_THREADS="$many_to_few" LD_LIBRARY_PATH="$BUILD/lib" \
			"$TOP/tests/system/icount/ruby.sh"
	done
}

# check_conda_ruby VERSION
check_conda_ruby() {
	conda_install ruby "$1"
	# mkmf asks for the compiler that built Ruby.
	mkdir compiler
	ln -s "$(command -v gcc)" \
		"compiler/$("$CONDA_BIN/ruby" -e 'print File.basename(RbConfig::CONFIG["CC"])')"
	PATH=$CONDA_BIN:$PWD/compiler:$PATH
	check_ruby "$1"
}

test_ruby_3_1() { check_ruby 3.1; }
test_ruby_3_2() { check_conda_ruby 3.2; }
test_ruby_3_3() { check_conda_ruby 3.3; }
test_ruby_3_4() { check_conda_ruby 3.4; }
test_ruby_4_0() { check_conda_ruby 4.0; }

tap_main "$@"
