#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The wheel on each Python that it supports.  Debian has 3.11; micromamba fetches the others from
# conda-forge.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../conda.sh
. "$TOP/tests/system/conda.sh"

# check_wheel PYTHON GUEST_TEST...: in a virtual environment, without the module and then with it.
check_wheel() {
	make -s -C "$TOP" "B=$PWD/build" KDIR= "PYTHON=$1" wheel
	"$1" -m venv --system-site-packages --without-pip venv
	venv/bin/python -m pip install -q --no-index --ignore-installed build/wattr-*.whl
	expect_eq "$(ldd venv/lib/python3.*/site-packages/wattr/_native*.so | grep -cE 'libwattr|libnl|xxhash' || true)" 0
	test -e "$(venv/bin/python -c 'import wattr; print(wattr.__path__[0])')/_native.pyi"

	venv/bin/python -B -X dev -m unittest discover -s "$TOP/tests/system/python" >log 2>&1 ||
		fail "$(<log)"
	expect_eq "$(tail -n 1 log)" OK
	WATTR_PYTHON=$PWD/venv/bin/python "$TOP/tests/vm/run" --icount --timeout 1800 -- \
		"$TOP/tests/system/python/in-guest.sh" "${@:2}"
}

check_conda_python() {
	conda_install python "$1" anyio gevent pip setuptools trio uvloop wheel
	check_wheel "$CONDA_BIN/python" uvloop_has_the_same_figures
}

test_python_3_09() { check_conda_python 3.9; }
test_python_3_10() { check_conda_python 3.10; }
test_python_3_11() { check_wheel /usr/bin/python3; }
test_python_3_12() { check_conda_python 3.12; }
test_python_3_13() { check_conda_python 3.13; }
test_python_3_14() { check_conda_python 3.14; }

tap_main "$@"
