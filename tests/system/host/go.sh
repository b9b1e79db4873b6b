#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
export CGO_ENABLED=0 GOFLAGS=-buildvcs=false

test_labels_give_the_tags_of_libwattr() {
	tag-vectors >vectors
	WATTR_TAG_VECTORS=$PWD/vectors "$BUILD/tests/go/tags" -test.v -test.run ^TestHost >output ||
		fail "$(<output)"
	grep -q '^--- PASS: TestHostTagsAreThoseOfLibwattr' output
}

test_without_the_flag_a_program_runs_and_says_why_once() {
	(cd "$TOP/tests/bench/go" && go build -o "$OLDPWD/plain")
	./plain 10 >output 2>errors
	expect_has "$(tail -n 1 output)" 'do '
	expect_eq "$(wc -l <errors)" 1
	expect_has "$(<errors)" 'tags nothing. Build it with -overlay'
}

# pretend VERSION: makes the generator find a copy of the runtime, in a toolchain of that version.
pretend() {
	mkdir -p root/bin root/src/{runtime,database/sql}
	cp "$(go env GOROOT)/src/database/sql/sql.go" root/src/database/sql
	cp "$(go env GOROOT)"/src/runtime/{proc.go,runtime2.go,sys_linux_a*64.s} root/src/runtime
	cat >root/bin/go <<-END
		#!/bin/sh
		echo '{"GOROOT": "$PWD/root", "GOVERSION": "$1", "GOCACHE": "$PWD/cache", "GOMODCACHE": "$PWD"}'
	END
	chmod +x root/bin/go
}

generate() {
	GOROOT=$PWD/root ./wattr-overlay
}

test_the_generator_refuses_what_it_does_not_understand() {
	local version

	(cd "$TOP/lib/bindings/go" && go build -o "$OLDPWD" ./cmd/wattr-overlay)
	for version in go1.18.10 go1.99 go2.0 'devel go1.20-abcdef'; do
		pretend "$version"
		expect_error 1 "this is $version, and the hook fits Go 1.19 to" generate
	done
	pretend go1.25.1
	expect_error 1 'Build with: -toolexec' generate
	pretend go1.19.8
	test -s "$(generate)"
	sed -i 's/^func mPark(/func park(/' root/src/runtime/proc.go
	expect_error 1 'proc.go does not declare mPark' generate
	pretend go1.19.8
	sed -i 's/^\tgp.labels = nil$/&;&/' root/src/runtime/proc.go
	expect_error 1 '2 times, and not once' generate

	# The build that asked for it must fail too.
	version=$(generate 2>/dev/null || true)
	expect_error 1 wattr-overlay-failed go build -overlay "$version" runtime
}

tap_main "$@"
