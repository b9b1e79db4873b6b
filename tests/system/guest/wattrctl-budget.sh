#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# wattrctl budget.  How exactly the module paces is the kselftests' business.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "$0")/../wattrctl.sh"

clear_at_the_end() {
	trap 'tap_stop_jobs; wattrctl budget clear --all' EXIT
}

test_root_s_budget_reaches_another_user_s_server() {
	local cpus used delay rest

	clear_at_the_end
	# Before the tag is first used.
	expect_eq "$(wattrctl budget set case=paced --cpus 0.1 --cpu-burst 20ms 2>&1)" ''
	started "${AS_USER[@]}" workload set case=paced,job=vacuum touch ready pace 10
	IFS=, read -r cpus used delay rest < \
		<(csv budget list -o cpus,cpus-used,delay,cpu-burst,mode,set-by,covers,labels)
	expect_eq "$cpus $rest" '0.1 20000000,enforced,root,,case=paced'
	awk -v used="$used" 'BEGIN { exit !(used < 0.6) }' || fail "it used $used CPUs"
	((delay > 0))
	[[ $(wattrctl snapshot --where case=paced) =~ UNITS\ +THROTTLED ]]

	expect_error 1 'only root can clear' "${AS_USER[@]}" wattrctl budget clear case=paced
	wattrctl budget clear case=paced
	expect_error 1 'there is no such budget' wattrctl budget clear case=paced
}

test_a_dry_run_counts_the_delay_and_nobody_sleeps() {
	clear_at_the_end
	wattrctl budget set case=dry --units-per-second 100 --units-burst 5 --uid 1234 --dry-run
	started "${AS_USER[@]}" workload set case=dry touch ready pace 1000
	expect_eq "$(wattrctl budget list -i 500ms --format json | jq -c '.budgets[] |
		[.cpus, .units_per_second, .units_burst, .uid, .mode, .delay_ns > 0]')" \
		'[null,100,5,1234,"dry-run",true]'
	expect_eq "$(csv snapshot --where case=dry -o throttled)" 0
}

test_set_and_list_say_when_nothing_paces() {
	clear_at_the_end
	started workload set case=unpaced,job=dump touch ready burn 600s
	expect_error 0 'nothing under it has paced' wattrctl budget set case=unpaced --cpus 0.5
	expect_error 1 'only root can set' "${AS_USER[@]}" wattrctl budget set a=b --cpus 1 --uid 0
	"${AS_USER[@]}" wattrctl budget set case=idle --cpus 2
	expect_eq "$(csv budget list -i 300ms -o labels,mode,set-by 2>errors)" \
		$'case=idle,enforced,owner\ncase=unpaced,unpaced,root'
	expect_has "$(<errors)" 'case=unpaced uses'
	wattrctl budget clear --all
	expect_eq "$(csv budget list)" ''
}

tap_main "$@"
