#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# wattr_set() and wattr_get() are functions of release 0.1.0, and of curses.
# shellcheck source=tests/system/tap.sh
. "$(dirname "$0")/../tap.sh"

PARTS=$TOP/tests/abi/old-names
FLAGS=("-I$TOP/lib/include" "-I$BUILD/include" "-I$PARTS" -pedantic-errors -Wall -Wextra -Werror)
SHARED=("-L$BUILD/lib" "-Wl,-rpath,$BUILD/lib")
STATIC_WATTR='-l:libwattr.a -lnl-genl-3 -lnl-3'
STATIC_CURSES='-l:libncursesw.a -l:libtinfo.a'
# A library that was built with the sanitizers needs their runtime to be loaded first.
SANITIZERS=$(ldd "$BUILD/lib/libwattr.so" | awk '/lib(a|ub)san/ { print $3 }' | xargs)
export ASAN_OPTIONS=detect_leaks=0

write_main() {
	printf '#include "parts.h"\nint main(void) { return !(%s); }\n' "$1" >main.c
}

# link_and_run FLAGS: of the objects in this directory.
link_and_run() {
	# shellcheck disable=SC2086
	cc ./*.o ${SANITIZERS:+-fsanitize=address,undefined} "${SHARED[@]}" $1 -o program
	./program || fail "status $? with $1"
}

compile_both_parts() {
	write_main 'old_names_work() && curses_works()'
	cc "${FLAGS[@]}" -c main.c "$PARTS/tags.c" "$PARTS/screen.c"
}

test_an_old_source_links_with_curses_in_either_order() {
	local wattr curses

	compile_both_parts
	for wattr in -lwattr "$STATIC_WATTR"; do
		for curses in '-lncursesw -ltinfo' "$STATIC_CURSES"; do
			link_and_run "$wattr $curses"
			link_and_run "$curses $wattr"
		done
	done
}

test_curses_keeps_its_calls_under_gold() {
	compile_both_parts
	link_and_run '-fuse-ld=gold -lwattr -lncursesw -ltinfo'
}

test_a_curses_without_symbol_versions_keeps_its_calls() {
	echo 'int wattr_set(long w, long a, long p, long o) { return w + a + p + o; }' |
		cc -xc -shared -fPIC -o libplain.so -
	cat >screen.c <<-'EOF'
		int wattr_set(long, long, long, long);
		int curses_works(void) { return wattr_set(1, 20, 300, 4000) == 4321; }
	EOF
	write_main 'old_names_work() && curses_works()'
	cc "${FLAGS[@]}" -c main.c "$PARTS/tags.c" screen.c
	link_and_run "-lwattr $PWD/libplain.so"
	link_and_run "$PWD/libplain.so -lwattr"
}

test_an_old_source_compiles_as_cxx() {
	write_main 'old_names_work()'
	c++ -std=c++11 "${FLAGS[@]}" -xc++ -c main.c "$PARTS/tags.c"
	link_and_run -lwattr
}

test_one_file_includes_both_headers_in_either_order() {
	local compiler order macros

	write_main 'curses_works()'
	for compiler in 'cc -xc -std=c99' 'clang -xc' 'c++ -xc++ -std=c++11' 'clang++ -xc++'; do
		for order in 'wattr.h curses.h' 'curses.h wattr.h'; do
			for macros in -UNCURSES_NOMACROS -DNCURSES_NOMACROS; do
				echo "$compiler, $order, $macros" >case
				# shellcheck disable=SC2086
				printf '#include <%s>\n' $order screen.c | cat - main.c |
					$compiler "${FLAGS[@]}" $macros -c -o both.o - || fail "$(<case)"
				link_and_run '-lwattr -lncursesw -ltinfo'
			done
		done
	done
}

# The stand-in has the release's symbols and versions, and is only linked against.
test_an_old_binary_runs_beside_curses() {
	mkdir release
	cat >release/wattr.h <<-'EOF'
		typedef unsigned long wattr_tag_t;
		wattr_tag_t wattr_set(wattr_tag_t tag), wattr_get(void);
	EOF
	echo 'WATTR_0.1 { wattr_set; wattr_get; };' >release/map
	echo 'void wattr_set(void) {} void wattr_get(void) {}' |
		cc -xc -shared -Wl,-soname,libwattr.so.0,--version-script,release/map - \
			-o release/libwattr.so
	write_main 'old_names_work()'
	cc -Irelease "-I$PARTS" -c main.c "$PARTS/tags.c"
	link_and_run '-Wl,--no-as-needed release/libwattr.so -lncursesw'
	expect_has "$(nm -D program)" 'U wattr_set@WATTR_0.1'
}

test_dlsym_finds_the_old_names_also_with_curses_loaded() {
	expect_eq "$(LD_PRELOAD=$SANITIZERS python3 - "$BUILD/lib/libwattr.so.0" <<-'EOF'
		import ctypes, sys
		ctypes.CDLL("libncursesw.so.6", ctypes.RTLD_GLOBAL)
		wattr = ctypes.CDLL(sys.argv[1])
		print(wattr.wattr_set(5), wattr.wattr_get(), wattr.wattr_tag_get())
	EOF
	)" '0 5 5'
}

tap_main "$@"
