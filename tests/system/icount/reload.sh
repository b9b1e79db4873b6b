#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck source=tests/system/reload.sh
. "$(dirname "$0")/../reload.sh"

carried() {
	grep -r . /sys/module/wattr/parameters | sort
	stat -c '%u:%g %a %t:%T' /dev/wattr
	csv budget list -i 10ms -o labels,match,each,cpus,cpu-burst,units/s,units-burst,set-by,covers,source | sort
	csv threads --where case=carried -o tid,how,owner,labels | grep base | sort
	csv snapshot --where job=memory --by uid -o uid,memory
}

debt_us() {
	csv budget list -i 10ms -o match,cpu-debt | awk -F, '$1 == "value" { print int($2 / 1000) }'
}

is_deep_in_debt() {
	(($(debt_us) > 500))
}

is_throttled() {
	[[ $(csv threads --where "$1" -o throttled) =~ ^(1|true|yes)$ ]]
}

test_all_that_was_set_carries_over() {
	local before debt debtor

	keep_module
	wattrctl limits max_owner_rows=5000 max_children=0,70 causes=0
	started wattrctl run case=carried,job=root -- "${AS_USER[@]}" workload touch ready sleep 600s
	started "${AS_USER[@]}" wattrctl run case=carried,job=user -- workload touch ready sleep 600s
	started "${AS_USER[@]}" workload set case=carried,job=memory hold 4096 set 0 touch ready sleep 600s
	workload set case=carried,query=1 describe 'of a label' set case=carried,job=text describe-tag 'of a tag'
	wattrctl budget set case=carried,job=root --units-per-second 3 --units-burst 7 --dry-run
	wattrctl budget set --where case=carried --each debtor --cpus 0.1
	"${AS_USER[@]}" wattrctl budget set case=carried,job=user --cpus 0.3 --cpu-burst 50ms
	# As a container's root sets it.
	setpriv --bounding-set -all wattrctl budget set job=boxed --cpus 1
	workload set case=carried,debtor=a pace 0 &
	debtor=$!
	wait_for 60 is_throttled debtor=a
	# Each millisecond now takes 100 s to repay.  Stopped, it runs up no more during the swap.
	wattrctl budget set --where case=carried --each debtor --cpus 0.00001
	wait_for 60 is_deep_in_debt
	kill -STOP $debtor
	chgrp 1234 /dev/wattr
	chmod 660 /dev/wattr
	debt=$(debt_us)
	before=$(carried)
	expect_has "$before" '1234,4096'

	reload
	reload
	expect_eq "$(<reloaded)" "$(head -n 1 reloaded)"$'\nCarried over: base tags 2, budgets 4, pages of memory accounts 1.'
	expect_eq "$(carried)" "$before"
	expect_near "$(debt_us)" "$debt" 5
	# The debt is still that thread's own, and not that of all who share the budget.
	expect_eq "$(csv budget list -i 10ms -o match,workers | grep value)" value,1
	kill -KILL $debtor
	workload set case=carried,query=1 set case=carried,job=text
	expect_eq "$(wattrctl snapshot --where case=carried --format json | grep -o 'of a [a-z]*' | sort -u | xargs)" \
		'of a label of a tag'
	expect_eq "$(ls $STATE)" ''

	wattrctl off
	reload
	expect_eq "$(</sys/module/wattr/parameters/enabled)" N
}

test_a_wrong_file_or_a_holder_leaves_the_module_as_it_is() {
	local before

	before=$(wattrctl snapshot --format json | jq .load_id)
	LC_ALL=C sed 's/\x00vermagic=./\x00vermagic=9/' "$WATTR_KO" >foreign.ko
	LC_ALL=C sed 's/\x00name=wattr/\x00name=other/' "$WATTR_KO" >other.ko
	LC_ALL=C sed 's/ mod_unload / mod_unloaz /' "$WATTR_KO" >configured.ko
	expect_error 1 'No such file' wattrctl reload --module absent.ko
	expect_error 1 'is not a kernel module' wattrctl reload --module /etc/passwd
	expect_error 1 'is the module other' wattrctl reload --module other.ko
	expect_error 1 'was built for Linux 9' wattrctl reload --module foreign.ko
	expect_error 1 'the kernel refuses' wattrctl reload --module configured.ko
	expect_error 1 'use sudo' "${AS_USER[@]}" wattrctl reload
	sleep 600 3</dev/wattr &
	expect_error 1 "sleep, pid $!" wattrctl reload --module "$WATTR_KO"
	expect_eq "$(wattrctl snapshot --format json | jq .load_id) $(ls $STATE)" "$before "
}

test_a_module_that_does_not_load_leaves_the_state_for_the_next() {
	keep_module
	mkfifo go
	started wattrctl run case=kept -- sh -c 'touch ready; read -r _ <go; sleep 600 & exec workload threads 2 sleep 600s'
	wattrctl budget set case=kept --cpus 0.5
	broken_module
	expect_error 1 'needs a symbol that this kernel lacks' wattrctl reload --module broken.ko
	expect_eq "$(stat -c '%U %a' $STATE $STATE/* | sort -u | xargs)" 'root 600 root 700'
	expect_has "$(wattrctl doctor || true)" "run 'sudo wattrctl reload'"

	# A child and two threads begin while there is no module.
	echo >go
	sleep 0.2
	reload
	has_threads case=kept 4
	expect_eq "$(csv budget list -i 10ms -o labels,cpus)" case=kept,0.5
	csv threads --where case=kept -o pid | sort -u | xargs kill
}

test_the_history_has_all_up_to_each_swap() {
	local cpu_ns=0

	keep_module
	INTERVAL=5m start
	for _ in 1 2 3; do
		workload set tenant=swapped burn 10ms set 0
		cpu_ns=$((cpu_ns + $(csv snapshot --where tenant=swapped -o cpu)))
		reload
	done
	stop
	expect_eq "$(report '[.rows[0].cpu_ns, (.gaps | length)]' --where tenant=swapped)" "[$cpu_ns,3]"
}

test_each_command_says_that_its_interval_had_a_reload() {
	local commands=(snapshot slow why 'watch -c 1') command

	keep_module
	for command in "${commands[@]}"; do
		# shellcheck disable=SC2086
		wattrctl $command -i 5s >/dev/null 2>"$command" &
	done
	sleep 1
	reload
	wait
	for command in "${commands[@]}"; do
		expect_has "$command: $(<"$command")" 'the module was reloaded in this interval'
	done
}

tap_main "$@"
