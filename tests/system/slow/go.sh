#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The Go package on each version that it supports, and in each way to build it.  Debian has 1.19;
# micromamba fetches the others from conda-forge.
# shellcheck disable=SC2016 source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../conda.sh
. "$TOP/tests/system/conda.sh"
export CGO_ENABLED=0 GOFLAGS=-buildvcs=false GOTOOLCHAIN=local

in_module() {
	(cd "$TOP/tests/system/go" && "$@")
}

generate() {
	in_module go run wattr.invalid/wattr/cmd/wattr-overlay "$@"
}

# in_guest OPTION...: all the tests of ./tags that need the module, and those of ./web if it exists.
in_guest() {
	"$TOP/tests/vm/run" --icount --timeout 900 "$@" -- sh -ec '
		export GOMAXPROCS=4 PATH=$BUILD/bin:$PATH:/usr/sbin
		[ ! -e web ] || ./web -test.v
		for group in Fresh Guest Own; do ./tags -test.v -test.run "^Test$group"; done' >output ||
		fail "$(<output)"
	grep -A 4 'RUN.*Thousand' output
}

# check_go VERSION: the one on the PATH.
check_go() {
	local overlay

	expect_has "$(go version)" " go$1."
	overlay=$(generate)
	in_module go test -c -overlay "$overlay" -o "$PWD/tags" .
	in_module go test -c -overlay "$overlay" -o "$PWD/web" ./web
	in_guest
	grep -q '^--- PASS: TestTheClientsPool' output
}

check_conda_go() {
	conda_install go-nocgo "$1"
	PATH=$CONDA_BIN:$PATH
	check_go "$1"
}

test_go_1_19() { check_go 1.19; }
test_go_1_20() { check_conda_go 1.20; }
test_go_1_21() { check_conda_go 1.21; }
test_go_1_22() { check_conda_go 1.22; }
test_go_1_23() { check_conda_go 1.23; }
test_go_1_24() { check_conda_go 1.24; }
test_go_1_25() { check_conda_go 1.25; }
test_go_1_26() { check_conda_go 1.26; }

test_several_cpus() {
	"$TOP/tests/vm/run" --cpus 3 --in-turns -- sh -c 'PATH=$PATH:/usr/sbin
		"$BUILD/tests/go/tags" -test.v -test.run ^TestParallel' >output || fail "$(<output)"
	grep '^--- PASS' output
}

test_a_module_that_vendors_it_and_runs_its_tests() {
	cp "$TOP/tests/system/go/example/main.go" .
	printf '//go:build tools\n\npackage main\n\nimport _ "%s"\n' \
		wattr.invalid/wattr/cmd/wattr-overlay >tools.go
	printf 'package main\n\nimport "testing"\n\nfunc TestMain(*testing.M) { main() }\n' >main_test.go
	go mod init example.invalid/shop
	go mod edit -require wattr.invalid/wattr@v0.0.0 -replace "wattr.invalid/wattr=$TOP/lib/bindings/go"
	go mod vendor
	go test -overlay "$(go run wattr.invalid/wattr/cmd/wattr-overlay)" >output 2>&1 || fail "$(<output)"
	expect_has "$(<output)" "/*tenant='acme'*/"
	expect_eq "$(grep -c 'tags nothing' output || true)" 0
}

test_a_toolchain_in_the_module_cache() {
	local wrapper

	conda_install go-nocgo 1.26
	PATH=$CONDA_BIN:$PATH
	GOMODCACHE=$(dirname "$(go env GOROOT)")
	export GOMODCACHE
	expect_error 1 'Build with: -toolexec' generate
	wrapper=$(generate -toolexec)
	in_module go test -c -toolexec "$wrapper" -o "$PWD/tags" .
	in_guest
}

test_arm64() {
	local overlay

	overlay=$(generate)
	in_module env GOARCH=arm64 go test -c -overlay "$overlay" -o "$PWD/tags" .
	in_guest --kernel arm64
}

test_other_systems_build_with_the_same_flag() {
	local overlay target

	overlay=$(generate)
	for target in darwin/arm64 linux/386; do
		in_module env GOOS="${target%/*}" GOARCH="${target#*/}" go build -overlay "$overlay" \
			-o "$PWD/program" ./example
	done
	expect_eq "$(./program 2>&1)" "/*tenant='acme'*/ function not implemented"
}

test_the_race_detector_and_threads_of_c() {
	local overlay

	overlay=$(generate)
	in_module env CGO_ENABLED=1 go test -c -race -overlay "$overlay" -o "$PWD/threads" ./cgo
	"$TOP/tests/vm/run" --icount -- ./threads -test.v >output || fail "$(<output)"
	grep '^--- PASS' output
}

tap_main "$@"
