#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# A fleet's mistakes, which need no ClickHouse.  slow/fleet.sh has the real servers.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../fleet.sh"

test_a_mistake_on_the_command_line_says_what_to_do() {
	local arguments part

	while IFS='|' read -r arguments part; do
		# shellcheck disable=SC2086
		expect_error 2 "$part" wattrctl $arguments
	done <<-'END'
		report --fleet 127.0.0.1:8123|must start with http://
		report --fleet file:///dev/null|must start with http://
		report --fleet http://|needs a host
		why --fleet http://me:secret@127.0.0.1|must hold no password
		slow --fleet http://127.0.0.1/?password=secret|must hold no password
		report --fleet http://127.0.0.1 --history x|either --history or --fleet
		why --fleet http://127.0.0.1 --interval 1s|--interval is live
		fleet|schema, create or expire
		fleet shema|did you mean 'schema'?
		fleet create|needs a server's URL
		fleet schema --replicated|needs --cluster
		fleet schema --keep-days 9d|'wattrctl fleet expire'
		fleet expire http://127.0.0.1 --keep-days 6m|at least a day
	END
}

test_a_mistake_in_the_configuration_is_found_by_the_check() {
	local check=(wattrd --check --config wattrd.conf --user "$(id -un)")

	printf '[fleet]\nurl = http://me:secret@127.0.0.1\n' >wattrd.conf
	expect_error 1 'wattrd.conf:2: url: the URL must hold no password' "${check[@]}"
	[[ $("${check[@]}" 2>&1 || true) != *secret* ]]
	printf '[fleet]\nurl = http://127.0.0.1\npassword_file = none\n' >wattrd.conf
	expect_error 1 'cannot read the password from none' "${check[@]}"
	printf '[fleet]\nurl = http://127.0.0.1\n[history]\nenabled = no\n' >wattrd.conf
	expect_error 1 'must be enabled' "${check[@]}"
}

test_with_no_server_or_another_kind_it_says_so_and_wattrd_goes_on() {
	FLEET=http://127.0.0.1:$(free_ports 1)
	expect_error 1 "$FLEET: Couldn't connect" wattrctl report --fleet "$FLEET"
	load_module 1 'row 5 tenant=acme 0 50'
	start_sending db1
	wait_for 60 has_value wattr_fleet_up 0
	settle
	expect_eq "$(value wattr_history_up)" 1
	expect_error 1 "$url: HTTP 4" wattrctl report --fleet "$url"
	stop
	expect_eq "$(grep -c 'cannot send to the fleet' log)" 1
}

test_the_definitions_have_every_counter_and_quote_the_clusters_name() {
	local counter

	wattrctl fleet schema --cluster "it's" >schema.sql
	expect_has "$(<schema.sql)" "Distributed('it\\x27s', wattr, usage_local, cityHash64(host))"
	for counter in $(jq -r '.rows[0] | keys[] | select(endswith("_ns"))' "$TOP/tests/samples/snapshot-v1.json"); do
		expect_has "$(sed -n '/wattr.usage_local (/,/ENGINE/p' schema.sql)" " $counter UInt64"
	done
	expect_eq "$(wattrctl fleet schema | grep -c '_local\|Distributed' || true)" 0
}

# Each line of a table's statement, after the table's name.
table_lines() {
	awk '/^CREATE/ { table = $2 == "TABLE" ? $6 : "" } table && NF { sub(/,$/, ""); print table, $0 }' | sort
}

# 'fleet create' can add a column.  Any other change needs a new version, and a migration.
test_the_tables_of_version_1_have_only_gained_columns() {
	table_lines <"$TOP/tests/samples/fleet-v1.sql" >first
	expect_has "$(<first)" 'wattr.usage     cpu_ns UInt64'
	expect_eq "$(wattrctl fleet schema | table_lines | comm -13 - first)" ''
	expect_has "$(wattrctl fleet schema)" "$(grep wattr.version "$TOP/tests/samples/fleet-v1.sql")"
}

tap_main "$@"
