#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# wattrctl's readers against the module.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "$0")/../wattrctl.sh"

test_both_channels_give_the_same_rows_and_a_user_only_their_own() {
	local rows

	workload set case=channels,who=root flood 300 set 0
	"${AS_USER[@]}" workload set case=channels,who=user burn 1ms set 0
	rows=$(csv snapshot --where case=channels --via dev)
	expect_eq "$(csv snapshot --where case=channels --via netlink)" "$rows"
	expect_eq "$(wc -l <<<"$rows")" 302
	for via in dev netlink; do
		expect_eq "$("${AS_USER[@]}" wattrctl snapshot --via $via --where case=channels \
			--no-headings -o uid,who)" '1234  user'
	done
}

test_hostile_labels_stay_text() {
	workload set 'case=hostile,q==1+1\,"x"\x0a\x1b[2J\xff日本' burn 1ms
	expect_eq "$(wattrctl snapshot --where case=hostile --no-headings -o q)" \
		'=1+1,"x"\x0a\x1b[2J\xff日本'
	expect_eq "$(csv snapshot --where case=hostile -o q)" $'"\'=1+1,""x""\\x0a\\x1b[2J\\xff日本"'
	expect_eq "$(wattrctl snapshot --where case=hostile --format json | jq -j '.rows[].labels.q')" \
		$'=1+1,"x"\n\e[2J\\xff日本'
}

test_watch_prints_each_interval_and_outlasts_a_reload() {
	local watcher mode

	mode=$(stat -c %a /dev/wattr)
	workload set case=watch,when=before burn 1ms set 0
	wattrctl watch --interval 200ms --format json --where case=watch >lines 2>errors &
	watcher=$!
	wait_for 60 test -s lines
	rmmod wattr
	wait_for 60 grep -q 'waiting for it' errors
	insmod "$WATTR_KO"
	chmod "$mode" /dev/wattr
	workload set case=watch,when=after set case=watch,when=after
	wait_for 60 grep -q after lines
	kill "$watcher"
	expect_eq "$(head -n "$(wc -l <lines)" lines |
		jq -sc '[(map(.load_id) | unique | length), (map(.rows[].labels.when) | unique)]')" \
		'[2,["after"]]'
	expect_eq "$(wattrctl watch -i 10ms -c 3 --format csv -o cpu --where tag=1)" cpu_ns
}

test_threads_shows_who_carries_a_tag() {
	local sleeper

	started workload name $'sleepy\e' set case=threads,query=slow touch ready sleep 600s
	sleeper=$!
	started workload defer case=threads,query=busy touch ready burn 600s
	expect_eq "$(csv threads case=threads -o pid,name,state,how,labels)" \
		"$!,workload,R,deferred,\"case=threads,query=busy\"
$sleeper,sleepy\\x1b,S,set,\"case=threads,query=slow\""
	expect_eq "$(wattrctl threads case=threads,query=slow --format json --via netlink |
		jq -c '.threads[] | [.tid, .labels.query, .off_cpu_ns > 1e7]')" "[$sleeper,\"slow\",true]"
	expect_eq "$("${AS_USER[@]}" wattrctl threads case=threads --no-headings)" ''
}

test_tag_reaches_a_running_process_and_clear_undoes_it() {
	local pid

	started "${AS_USER[@]}" workload threads 2 touch ready await go burn 50ms touch burnt sleep 600s
	pid=$!
	expect_error 1 "process $$ is not yours" "${AS_USER[@]}" wattrctl tag --pid $$ case=tag
	expect_error 1 'there is no process' wattrctl tag --pid 4000000 case=tag
	"${AS_USER[@]}" wattrctl tag --pid $pid case=tag
	touch go
	wait_for 60 test -e burnt
	expect_eq "$(csv threads case=tag -o pid,how,owner | sort -u)" "$pid,base,1234"
	wattrctl tag --pid $pid --clear
	expect_eq "$(csv threads case=tag)" ''
	(($(csv snapshot --where case=tag -o cpu) >= 50000000))
}

test_limits_change_while_running_and_evictions_show() {
	keep_parameters
	expect_error 1 'use sudo' "${AS_USER[@]}" wattrctl limits max_rows=100
	expect_error 2 'from 16' wattrctl limits max_owner_threads=99 max_rows=1
	wattrctl limits max_children=0,20 max_owner_rows=5000 slow_call_us=20000
	expect_eq "$(csv limits -o name,depth,limit)" "max_rows,,${PARAMETERS[max_rows]}
max_owner_rows,,5000
max_owner_threads,,${PARAMETERS[max_owner_threads]}
max_children,2,20
max_commands,,${PARAMETERS[max_commands]}
slow_call_us,,20000"
	workload set case=limits flood 100 key Bad
	[[ $(wattrctl snapshot --where case=limits) =~ \
		case=limits\ \(other\).*'rows evicted: '[1-9].*'labels refused: '[1-9] ]]
	# The parent is set three times, and each child once.
	expect_eq "$(csv snapshot --where case=limits --by case -o sets)" 103
	expect_eq "$(csv snapshot --where case=limits --by case -o case,partial)" limits,false
	expect_eq "$(wattrctl snapshot --where case=limits --format json |
		jq -c '[.rows[] | select(.labels.query).partial] | unique')" '[true]'
	expect_error 0 'some rows are partial' wattrctl snapshot --where case=limits -o cpu
	expect_has "$(wattrctl watch -i 10ms -c 1 --format csv --where case=limits)" ,partial
}

test_off_stops_accounting_and_the_doctor_knows() {
	keep_parameters
	wattrctl off
	workload set case=off burn 1ms
	expect_has "$(wattrctl doctor || echo "status $?")" "FAIL  module    accounting is switched off"
	expect_error 0 "run 'sudo wattrctl on'" wattrctl snapshot
	wattrctl on
	workload set case=on burn 1ms
	expect_eq "$(csv snapshot --where case=off --where case=on -o case)" on
}

test_the_doctor_passes_a_sound_host_and_fails_a_closed_device() {
	local mode group

	read -r mode group < <(stat -c '%a %g' /dev/wattr)
	chgrp daemon /dev/wattr
	chmod 660 /dev/wattr
	wattrctl doctor >sound || echo "status $?" >>sound
	"${AS_USER[@]}" wattrctl doctor >closed || echo "status $?" >>closed
	chmod "$mode" /dev/wattr
	chgrp "$group" /dev/wattr

	[[ $(<sound) =~ 'ok    device'.*'group daemon'.*'ok    accuracy' && $(<sound) != *status* ]] ||
		fail "$(<sound)"
	[[ $(<sound) =~ 'is busy '[0-9.]+' % of the time' ]] || fail "$(<sound)"
	[[ $(<closed) != *'is busy'* ]] || fail "$(<closed)"
	[[ $(<closed) =~ 'FAIL  device    no permission'.*usermod.*'status 1' ]] || fail "$(<closed)"
}

# doctor_with_installed VERSION: where modprobe looks, there is a module that claims to be that.
doctor_with_installed() {
	mkdir -p /lib/modules "modules/$(uname -r)"
	sed "s/\bversion=$(</sys/module/wattr/version)/version=$1/" "$WATTR_KO" \
		>"modules/$(uname -r)/wattr.ko"
	unshare --mount sh -c 'mount --bind modules /lib/modules && depmod 2>/dev/null
		wattrctl doctor' || true
}

test_the_doctor_says_that_the_module_is_old_and_who_holds_it() {
	local version

	version=$(sed -n 's/^VERSION := //p' "$TOP/Makefile")
	started workload set case=client touch ready sleep 600s
	expect_has "$(doctor_with_installed "$version")" 'nothing holds the module'
	started workload name $'hold\er' touch ready sleep 600s 3</dev/wattr
	expect_has "$(doctor_with_installed "$version")" "ok    version   $version is loaded"
	doctor_with_installed 9.9.9 >report
	expect_has "$(<report)" "the loaded module, $version, is older than the installed 9.9.9"
	expect_has "$(<report)" "run 'sudo wattrctl reload'"
	expect_has "$(<report)" "held by hold\\x1br, pid $!"
	started "${AS_USER[@]}" "$TOP/tests/system/half-read-dump.py"
	expect_has "$(wattrctl doctor || true)" "held by half-read-dump., pid $!"
}

meddled_accuracy() {
	LD_PRELOAD=$BUILD/tests/libmeddle.so MEDDLE=$1 wattrctl doctor | grep -A1 ' accuracy ' || true
}

test_the_doctor_tells_stolen_time_from_a_bug() {
	[[ $(meddled_accuracy stall) =~ ^'note  accuracy'.*'hypervisor or interrupts stole' ]]
	[[ $(meddled_accuracy lose) =~ ^'FAIL  accuracy'.*'this is a bug' ]]
}

test_the_doctors_report_has_costs_and_nothing_private() {
	workload set case=secret burn 1ms
	wattrctl doctor --report >report || true
	expect_has "$(<report)" "$(uname -r)"
	[[ $(<report) =~ 'two tagged threads in turn: '[0-9]+' ns added to a switch' ]]
	[[ $(<report) != *secret* && $(<report) != *$(hostname)* ]]
	expect_has "$("${AS_USER[@]}" wattrctl doctor --report || true)" 'not timed: that needs root'
}

test_the_doctor_names_a_limit_that_is_being_hit() {
	keep_parameters
	wattrctl limits max_owner_rows=64
	started "${AS_USER[@]}" workload set case=doctor flood 100 touch ready flood 100000000
	"${AS_USER[@]}" wattrctl doctor >report || echo "status $?" >>report
	[[ $(<report) =~ 'FAIL  limits    rows evicted: '[^$'\n']*'and rising'.*'wattrctl limits'.*'status 1' ]]
}

tap_main "$@"
