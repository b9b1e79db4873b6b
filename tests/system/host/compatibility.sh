#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What Documentation/compatibility.rst promises.
# shellcheck source=tests/system/tap.sh
. "$(dirname "$0")/../tap.sh"

ABI=$TOP/tests/abi
# A test of a guard puts an altered header in its own directory, which comes first.
INCLUDES=(-I. "-I$TOP/lib/include" "-I$BUILD/include")

# check_pins HEADER PINS COMPILER...
check_pins() {
	awk -f "$ABI/assertions.awk" "$ABI/$2" |
		"${@:3}" "${INCLUDES[@]}" -include "$1" -fsyntax-only -xc -
}

# Prints the macros, enumerators, structures and members of the C on standard input.
names() {
	cat >names.c
	{
		cc "${INCLUDES[@]}" -dM -E names.c | awk '{ sub(/\(.*/, "", $2); print $2 }'
		clang "${INCLUDES[@]}" -fsyntax-only -Xclang -ast-dump=json names.c | jq -r '.. | objects |
			(select(.kind == "EnumConstantDecl") | .name),
			(select(.kind == "RecordDecl" and .completeDefinition) |
				.name, "\(.name).\(.inner[]? | select(.kind == "FieldDecl").name)")'
	} | sort -u
}

# unpinned HEADER PINS OTHER_HEADER...: the names that HEADER adds, but for include guards.
unpinned() {
	printf '#include <%s>\n' "${@:3}" | names >known
	awk '!/^#/ { sub(/\(.*/, "", $1); print $1 == "struct" ? $2 : $1 }' "$ABI/$2" >>known
	echo "#include <$1>" | names | comm -23 - <(sort -u known) | sed '/_H$/d'
}

unpinned_uapi() {
	unpinned linux/wattr.h uapi.pins linux/ioctl.h linux/types.h
}

alter_uapi() {
	mkdir -p linux
	sed "$1" "$TOP/kmod/uapi/wattr.h" >linux/wattr.h
}

public_headers() {
	echo linux/wattr.h
	(cd "$TOP/lib/include" && ls wattr.h wattr/*.h)
}

test_uapi_numbers_and_layouts_are_as_pinned() {
	local target

	check_pins linux/wattr.h uapi.pins cc
	# The few asm/ headers that it needs are the generic ones on all of these.
	for target in aarch64-linux-gnu i386-linux-gnu; do
		check_pins linux/wattr.h uapi.pins clang "--target=$target" \
			-idirafter /usr/include/x86_64-linux-gnu
	done
}

test_every_uapi_name_is_pinned() {
	unpinned_uapi >found
	[ ! -s found ] || fail "Add to tests/abi/uapi.pins: $(xargs <found)"
}

test_library_constants_are_as_pinned_and_all_there() {
	local others

	check_pins wattr.h library.pins cc
	mapfile -t others < <(sed -n '/<wattr/d; s/^#include <\(.*\)>/\1/p' "$TOP"/lib/include/wattr/*.h)
	# An initializer has no value to pin.
	unpinned wattr.h library.pins "${others[@]}" | sed '/^WATTR_BUDGET_OPTIONS$/d' >found
	[ ! -s found ] || fail "Add to tests/abi/library.pins: $(xargs <found)"
}

test_the_pins_notice_a_change() {
	local edit

	for edit in 's/TYPE, 0x05/TYPE, 0x15/' 's/__s32 tid/__u32 tid/' 's|"/dev/wattr"|"/dev/w"|' \
		's/user\[248\]/user[250]/' 's/^\tWATTR_SETS,/WATTR_NEW, &/'; do
		alter_uapi "$edit"
		expect_error 1 'has changed' check_pins linux/wattr.h uapi.pins cc
	done
	alter_uapi 's/__u8 reserved\[7\];/& char extra[];/
		s/^#define WATTR_IOC_TYPE/enum { FRESH }; struct new {};\n#define ADDED 1\n&/'
	expect_eq "$(unpinned_uapi | xargs)" 'ADDED FRESH new wattr_thread_record.extra'
}

test_the_library_has_the_abi_of_the_baseline() {
	"$ABI/describe" "$BUILD/lib/libwattr.so" >now.abi
	abidiff --no-added-syms "$ABI/libwattr.abi" now.abi ||
		fail 'This breaks programs that were built against the last release.'
	abidiff "$ABI/libwattr.abi" now.abi ||
		fail "Put new calls in a new node of lib/libwattr.map, and run 'make abi-baseline'."
	! grep "='/" "$ABI/libwattr.abi" || fail 'The baseline holds a path.'
}

test_each_header_stands_alone_in_strict_c99_and_cxx() {
	local header compiler

	for header in $(public_headers); do
		for compiler in 'cc -xc -std=c99' 'c++ -xc++ -std=c++11' 'clang++ -xc++ -std=c++20'; do
			printf '#include <%s>\n' "$header" "$header" stddef.h |
				$compiler "${INCLUDES[@]}" -pedantic-errors -Wall -Wextra -Werror -fsyntax-only -
		done
	done
}

test_cxx_sees_each_export_by_its_c_name() {
	nm -D --defined-only --without-symbol-versions "$BUILD/lib/libwattr.so" |
		awk '$2 == "T" { print $3 }' | sort -u >exported
	{
		echo '#include <wattr.h>'
		echo 'wattr_budget_options options = WATTR_BUDGET_OPTIONS();'
		sed 's/.*/auto *use_& = &;/' exported
	} | c++ "${INCLUDES[@]}" -Wall -Wextra -Werror -c -o use.o -xc++ -
	grep -qx wattr_tag_set exported
	nm -u -j use.o | sort | diff - exported
}

# check_samples NAME EXTENSION MACRO SOURCE: each version up to the one that SOURCE writes.
check_samples() {
	local newest version

	newest=$(awk -v macro="$3" '$1 == "#define" && $2 == macro { print $3 }' "$TOP/$4")
	((newest >= 1))
	for version in $(seq "$newest"); do
		[ -s "$TOP/tests/samples/$1-v$version.$2" ] || fail "Add tests/samples/$1-v$version.$2."
	done
}

test_each_version_of_each_format_has_a_sample() {
	check_samples snapshot json SNAPSHOT_JSON_VERSION utils/wattrctl/output/writer.h
	check_samples history db SCHEMA_VERSION utils/history/database.c
	check_samples fleet sql TABLES_VERSION utils/fleet/schema.h
	check_samples power-model json FORMAT_VERSION utils/wattr-power/model/model-json.c
}

test_each_sample_is_unchanged_and_has_a_test() {
	local sample

	cd "$TOP/tests/samples"
	sha256sum -- *-v[0-9]* | diff - "$ABI/samples.sha256" ||
		fail 'A sample never changes. List a new one in tests/abi/samples.sha256.'
	for sample in *-v[0-9]*; do
		grep -qF "samples/$sample" "$TOP"/tests/system/host/*.sh ||
			fail "No host suite opens $sample."
	done
}

tap_main "$@"
