#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The options and the file of budgets, where no module is needed.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "$0")/../wattrctl.sh"

EXAMPLE=$TOP/utils/wattrctl/budgets.conf
EXAMPLE_AS_OPTIONS='--each tenant --cpus 0.5
--where tenant=acme --cpus 2 --cpu-burst 5s
--where database=shop --where job=report --units-per-second 1000 --uid 0 --dry-run'

test_what_a_budget_cannot_match_is_refused() {
	local arguments part

	while IFS='|' read -r arguments part; do
		read -ra arguments <<<"$arguments"
		expect_error 2 "$part" wattrctl budget set "${arguments[@]}" --cpus 0.25
	done <<-'END'
		--where unit=backup.service|sudo systemctl set-property backup.service CPUQuota=25%
		--each unit|cannot match 'unit'
		--each container|cannot match 'container'
		--where command=gzip|cannot match 'command'
		--where uid=0|cannot match 'uid'
		--where Tenant=a|cannot be a label's key
		--where tenant|--each takes a key alone
		--where tenant=|has no value
		--where tenant!=a|cannot leave a value out
		--where tenant=a --where tenant=b|has 'tenant' twice
		--where tenant=a --each tenant|cannot be in both
		--each a --each b|takes one key
		a=b --each tenant|either a tag
		--dry-run|say which work
	END
}

test_the_example_file_is_read_also_as_windows_saves_it() {
	expect_eq "$(wattrctl budget apply --check "$EXAMPLE")" "$EXAMPLE_AS_OPTIONS"
	sed '1s/^/\xef\xbb\xbf/; s/$/\r/; s/=\([a-z]\)/ = \1/' "$EXAMPLE" >saved.conf
	expect_eq "$(wattrctl budget apply --check saved.conf)" "$EXAMPLE_AS_OPTIONS"
}

test_a_value_in_the_file_can_hold_any_text() {
	printf '%s\n' '[budget a]' 'where = tenant=Smith\, Jones = Co, job=\x1b' 'cpus = 1' >file
	expect_eq "$(wattrctl budget apply --check file)" \
		"--where 'tenant=Smith, Jones = Co' --where 'job=\\x1b' --cpus 1"
}

test_a_mistake_in_the_file_is_named_with_its_line() {
	local text part

	while IFS='|' read -r text part; do
		printf '[budget good]\neach = tenant\ncpus = 1\n[budget bad]\n%b\n' "$text" >file
		expect_error 1 "file:$part" wattrctl budget apply file
	done <<-'END'
		where = a=b\ncpus = 0,5|6: cpus: takes a number
		where = a=b\ncpu = 1|6: unknown key 'cpu'; did you mean 'cpus'?
		where = a=b|4: a budget needs a rate
		cpus = 1|4: say which work
		cpus = 1\nwhere = unit=a.service|6: where: cannot match 'unit'
		where = a=b c=d|5: where: put a comma between the labels
		where = 42|5: where: takes labels
		where = a=b\nwhere = c=d|6: 'where' was already set on line 5
		tag = a=b,c|5: tag: label 'c' is not KEY=VALUE
		uid = no-such-user|5: uid: there is no user
		each = tenant\ncpus = 2|4: the budget on line 1 covers the same work
	END
}

test_a_file_has_at_most_4096_budgets() {
	seq 4097 | sed 's/.*/[budget &]\nwhere = tenant=&\ncpus = 1/' >file
	expect_error 1 'file:12289: there can be at most 4096' wattrctl budget apply --check file
}

tap_main "$@"
