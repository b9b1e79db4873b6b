#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# wattrctl top, in tmux.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "$0")/../wattrctl.sh"

start_tenants() {
	started workload set "case=$1,tenant=acme,query=report" hold 3145728 touch ready burn 600s
	started workload set "case=$1,tenant=日本語,query=\\x1b[2J長い長い長い問い合わせ" \
		touch ready nap 20ms
}

# On a loaded machine, an interval can pass in which one of them never ran.
pause_on_both_tenants() {
	press p
	see PAUSED
	[[ $SCREEN =~ acme.*問い合わせ ]] && return
	press p
	sleep 1
	return 1
}

test_a_row_is_marked_while_its_siblings_are_evicted() {
	keep_parameters
	wattrctl limits max_children=0,20
	started workload set case=evicting touch ready flood 100000000
	open_terminal 110 30 'wattrctl top --interval 500ms --where case=evicting'
	see 'query=q[0-9]+ \(partial\)'
	quit_terminal
}

test_the_keys_group_drill_filter_sort_and_pause() {
	local before

	start_tenants keys
	# With room for P99, which is shown once any program on the host has timed a call.
	open_terminal 118 12 'wattrctl top --interval 500ms --where case=keys'
	see '3.00 MiB +[▁▂▃▄▅▆▇█]+ root +case=keys,tenant=acme,query=report.*query=\\x1b\[2J長い'
	expect_eq "$(sed -n 2p <<<"$SCREEN" | grep -oE '[0-9.]+%' | awk '{ sum += $1 } END { print sum }')" 100

	wait_for 60 pause_on_both_tenants
	before=$SCREEN
	sleep 1
	see PAUSED
	expect_eq "$SCREEN" "$before"

	press Tab
	see $'by tenant,.* tenant=acme\n.* tenant=日本語\n'
	press Enter
	see $'tenant=acme > by query,.* query=report\n\n'
	press Left Down Enter
	see 'tenant=日本語 > by query,.*問い合わせ'
	press Left g 'tenant,Bad' Enter
	see 'not a list of distinct keys'
	press g Enter s s
	see 'all rows, sorted by blocked.*問い合わせ.*acme'
	press / 日本x BSpace Enter p
	see $'1 row\n.*holding \'日本\''
	quit_terminal
}

test_it_opens_on_units_and_says_why_one_waits() {
	local victim

	started in_cgroup top-db.service taskset -c 0 nice -n 5 workload set tenant=topdb touch ready burn 600s
	victim=$!
	started in_cgroup top-backup.service taskset -c 0 workload name gzip touch ready burn 600s
	open_terminal 100 24 'wattrctl top --interval 500ms'
	press / top- Enter
	see $'by unit,.* unit=top-backup.service\n.* unit=top-db.service\n'
	press Enter
	see $'unit=top-backup.service > by command,.* command=gzip\n'
	press Left / top-db Enter w
	see 'Waits for a CPU behind unit=top-backup.*time of unit=top-db.service went.*waiting for a CPU.*behind unit=top-backup.service,command=gzip'
	press x Enter
	see $'unit=top-db.service > by tenant,.* tenant=topdb\n'
	press Enter
	see "threads of tenant=topdb.* $victim +$victim +[1-9][0-9.]+ +[0-9.]+ R +workload  tenant=topdb"
	press x Left / top-db Enter t
	see "threads of unit=top-db.service.* $victim "
	press x
	quit_terminal
}

# At 100 units a second and 5 for each millisecond of work, it sleeps nine tenths of the time.
test_a_paced_job_shows_its_units_and_its_throttled_time() {
	trap 'tap_stop_jobs; wattrctl budget clear --all' EXIT
	wattrctl budget set case=topped --units-per-second 100 --units-burst 5
	started workload set case=topped touch ready pace 5
	open_terminal 110 8 'wattrctl top --interval 2s --where case=topped'
	see $'BLOCK% +THROT% +UNITS/S[^\n]*\n( +[0-9.]+){3} +([5-9].|10.)\\.. +([89].|1[01].)[ .]'
	quit_terminal
}

test_it_survives_any_size_of_terminal() {
	start_tenants sizes
	open_terminal 80 24 'NO_COLOR=1 wattrctl top --interval 500ms --where case=sizes'
	see 'TREND.*query=report'
	# Bold, underline and reverse remain; no colour is set.
	[[ ! $(terminal capture-pane -pe) =~ $'\e'\[([0-9]+\;)*3[0-7]m ]]

	terminal resize-window -x 28 -y 8
	see $'CPU% LABELS\n[ 0-9.]+ …query=report\n[ 0-9.]+ …query=\\\\x1b\\[2J長い長…\n'
	terminal resize-window -x 1 -y 1
	press End Enter '?' x Left
	terminal resize-window -x 200 -y 30
	see 'BLOCK%.*OWNER.*case=sizes,tenant=acme,query=report'
	quit_terminal
	expect_error 1 "use 'wattrctl watch'" wattrctl top
}

tap_main "$@"
