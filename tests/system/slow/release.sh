#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The module, the library and the programs can be upgraded one at a time.  Release 0.1.0 is
# built from git history, and its own suites judge each mixture, since they use only what it
# offered.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

COMMIT=cb24eb8
RELEASE=$BUILD/release-0.1.0
MIXTURE=$RELEASE/mixture
# Not wattrctl's and top's suites for the guest, which read tables: those may change.
ICOUNT_SUITES=("$RELEASE"/tests/system/icount/{wattrctl,postgresql,ruby}.sh)
GUEST_SUITES=("$RELEASE"/tests/system/guest/{examples,memory,wattrctl-budget,wattrd}.sh)

build_release() {
	if [ ! -d "$RELEASE" ]; then
		git -C "$TOP" cat-file -e $COMMIT || skip "needs a clone that has commit $COMMIT"
		mkdir -p "$RELEASE.new"
		git -C "$TOP" archive $COMMIT | tar -x -C "$RELEASE.new"
		mv "$RELEASE.new" "$RELEASE"
	fi
	make -s -C "$RELEASE" KDIR= test-programs
}

# run_in_guest MODULE_TREE PROGRAMS_BUILD GUEST_OPTION SUITE...
run_in_guest() {
	local module_build=$BUILD

	[ "$1" = "$TOP" ] || module_build=$1/build
	"$TOP/tests/run" job ./results/guest "${@:4}" -- env BUILD="$module_build" \
		"$1/tests/vm/run" "$3" --timeout 1800 -- env BUILD="$2"
	"$TOP/tests/run" report ./results/guest
}

# run_release_suites MODULE_TREE PROGRAMS_BUILD
run_release_suites() {
	run_in_guest "$1" "$2" --icount "${ICOUNT_SUITES[@]}"
	run_in_guest "$1" "$2" --cpus=2 "${GUEST_SUITES[@]}"
}

test_the_releases_library_and_programs_run_on_this_module() {
	build_release
	run_in_guest "$TOP" "$RELEASE/build" --icount "$RELEASE"/build/tests/{accuracy,base,client,defer}
	run_release_suites "$TOP" "$RELEASE/build"
}

# mix BIN EXTENSION GEM: makes $MIXTURE, a build of the release's layout, from those parts,
# the release's test helpers and this library.
mix() {
	rm -rf "$MIXTURE"
	mkdir -p "$MIXTURE/postgresql"
	cp -a "$1" "$3" "$RELEASE/build/tests" "$BUILD/lib" "$MIXTURE"
	cp "$2" "$MIXTURE/postgresql"
	expect_has "$(ldd "$MIXTURE/bin/wattrctl")" "$MIXTURE/bin/../lib/libwattr.so.0"
}

test_the_releases_programs_run_with_this_library() {
	build_release
	mix "$RELEASE"/build/{bin,postgresql/wattr.so,ruby}
	run_release_suites "$TOP" "$MIXTURE"
}

test_this_library_and_these_programs_run_on_the_releases_module() {
	local suite=$RELEASE/tests/system/icount/postgresql
	local budget=$RELEASE/tests/system/guest/wattrctl-budget

	build_release
	# This one expects a sleep in code that never checks for interrupts, which is not safe.
	sed '/^tap_main/i unset -f test_limit_never_sleeps_under_a_lock_and_yields_to_a_cancel' \
		"$suite.sh" >"$suite-later.sh"
	# A budget on a path that matches nothing yet now gets a warning on standard error.
	sed '/budget set case=paced/s/ 2>&1//' "$budget.sh" >"$budget-later.sh"
	chmod +x "$suite-later.sh" "$budget-later.sh"
	GUEST_SUITES=("${GUEST_SUITES[@]/budget.sh/budget-later.sh}")
	ICOUNT_SUITES=("${ICOUNT_SUITES[@]/postgresql.sh/postgresql-later.sh}")
	mix "$BUILD"/{bin,postgresql-15/wattr.so,ruby}
	run_release_suites "$RELEASE" "$MIXTURE"
}

tap_main "$@"
