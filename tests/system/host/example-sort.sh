#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
export LC_ALL=C

# lines COUNT [WIDTH]: seeded, with repeats; WIDTH includes the newline.
lines() {
	awk -v count="$1" -v width="${2-0}" 'BEGIN {
		srand(1)
		while (count--)
			printf "%-*x\n", width ? width - 1 : rand() * 80, rand() * 50000
	}'
}

# figure WORD: the number after WORD on the sort's line of the dump.
figure() {
	sed -n "/<--/s/.* $1 \([0-9]*\).*/\1/p" report
}

test_sorts_a_file_ten_times_its_limit() {
	lines 40000 64 >input
	example-sort -v -l 256000 -b 16384 input >output 2>report
	sort input | cmp - output
	(($(figure peak) > 200000 && $(figure peak) <= 256000))
	(($(sed -n 's/ runs spilled//p' report) >= 10))
	[[ $(<report) != *exceeded* ]]
}

test_finishes_when_one_batch_fills_the_whole_limit() {
	lines 10240 64 >input
	example-sort -v -l 65536 -b 65536 input >output 2>report
	sort input | cmp - output
	# An index has a pointer and a length for each of a batch's 1,024 lines.
	expect_eq "$(figure 'exceeded by')" $((1024 * 16))
	expect_has "$(cat report)" '10 runs spilled'
}

test_finishes_when_a_batch_is_larger_than_the_limit() {
	lines 5000 >input
	example-sort -l 1000 -b 50000 input | cmp - <(sort input)
}

test_filters_like_grep() {
	lines 20000 >input
	example-sort -l 30000 -b 4096 -f a1 input | cmp - <(grep -F a1 input | sort)
	expect_eq "$(example-sort -l 5000 -b 4096 -f absent input)" ''
}

test_sorts_long_lines_odd_bytes_and_an_unfinished_last_line() {
	{ lines 300 && printf '%9000s\n\n\377\r\na\0b\na\n' long && printf 'last'; } >input
	for limit in 1 2000 1000000; do
		example-sort -l "$limit" -b 100 input | cmp - <(sort input)
	done
	: >input
	example-sort input | cmp - input
}

test_refuses_bad_input() {
	expect_error 2 'number of bytes' example-sort -l 1M input
	expect_error 1 'No such file' example-sort input
	expect_error 1 'regular file' example-sort .
	lines 10 >input
	expect_error 1 'cannot write' sh -c 'example-sort input >/dev/full'
}

tap_main "$@"
