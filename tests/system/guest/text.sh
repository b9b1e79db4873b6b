#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# A label's text, from wattr_describe() to each reader.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "$0")/../wattrctl.sh"
# shellcheck source=tests/system/wattrd.sh
. "$(dirname "$0")/../wattrd.sh"

TEXT='SELECT total FROM invoices'

test_every_reader_shows_it_but_the_metrics() {
	INTERVAL=500ms start
	started taskset -c 0 workload set case=text,query=77 describe "$TEXT" touch ready burn 600s
	started taskset -c 0 workload set case=text,query=78 describe $'\e[2J' touch ready burn 600s
	open_terminal 140 12 'wattrctl top --interval 500ms --where case=text'
	see "query=77  $TEXT"
	press / 2J Enter
	see $'1 row\n.*query=78  \\\\x1b\\[2J.*\n\\\\x1b\\[2J\n'
	quit_terminal

	expect_has "$(wattrctl why --where query=77)" "$TEXT"
	expect_has "$(wattrctl why --where query=78 --by query)" "$TEXT"
	settle
	[[ $(scrape) != *invoices* ]]
	stop
	expect_has "$(wattrctl report --history history.db --since all --by query 2>&1)" "$TEXT"
	wattrctl snapshot --where case=text --format json >snapshot.json
	expect_has "$(wattrctl merge snapshot.json --by query)" "$TEXT"
	expect_has "$(wattrctl merge snapshot.json --format html)" "$TEXT"
}

tap_main "$@"
