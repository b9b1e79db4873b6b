#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

# Python itself has no sanitizer, so it must be given the one that the extension was built with.
python() {
	LD_PRELOAD=$(ldd "$BUILD/lib/libwattr.so" | awk '/libasan/ { print $3 }') \
		ASAN_OPTIONS=detect_leaks=0 PYTHONPATH=$BUILD/python /usr/bin/python3 -B "$@"
}

test_labels_follow_threads_tasks_and_requests() {
	python -X dev -m unittest discover -s "$TOP/tests/system/python" >output 2>&1 || fail "$(<output)"
	expect_eq "$(tail -n 1 output)" OK
}

test_runs_without_the_module() {
	[ ! -e /dev/wattr ] || skip 'this machine has the module'
	expect_eq "$(python -W error -c 'import wattr
with wattr.labels(a=1): print(wattr.available(), wattr.pace(), wattr.admission_delay())')" \
		'False None 0.0'
}

test_has_the_projects_version() {
	expect_eq "$(python -c 'import wattr; print(wattr.__version__)')" \
		"$(sed -n 's/^VERSION := //p' "$TOP/Makefile")"
}

tap_main "$@"
