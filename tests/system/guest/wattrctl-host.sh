#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The whole host, and wattrctl why.  The cgroups here only have the names of systemd's.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "$0")/../wattrctl.sh"

CONTAINER=3f4e8d1c2b7a0123456789abcdef0123456789abcdef0123456789abcdef0123

test_one_tag_divides_between_units_and_each_total_is_the_kernels() {
	local unit

	(in_cgroup a.slice/web.service workload burn 20ms set case=units burn 90ms)
	(in_cgroup a.slice/jobs.service workload set case=units burn 30ms set 0 forks 20)
	for unit in web jobs; do
		expect_near "$(csv snapshot --all --by unit --where unit=$unit.service -o cpu)" \
			"$(cgroup_cpu_ns a.slice/$unit.service)" 3
	done
	expect_eq "$(csv snapshot --all --by unit,case --where case=units -o unit,case)" \
		$'web.service,units\njobs.service,units'
	expect_eq "$(csv snapshot --tagged --where case=units -o labels)" case=units
}

test_formats_for_programs_have_untagged_work_too() {
	local cgroup=/system.slice/docker-$CONTAINER.scope
	local where=(--where container=3f4e8d1c2b7a --where command=$'=a;b\e')

	(in_cgroup "$cgroup" workload name $'=a;b\e' burn 10ms)
	expect_eq "$(wattrctl snapshot --format json "${where[@]}" |
		jq -c '.rows[] | [.untagged, .labels.cgroup, .labels.unit, .labels.command]')" \
		"[true,\"$cgroup\",\"docker-$CONTAINER.scope\",\"=a;b\\u001b\"]"
	expect_eq "$(csv snapshot --all "${where[@]}" -o command,untagged)" "\"'=a;b\\x1b\",true"
	expect_has "$(wattrctl snapshot --format folded "${where[@]}")" \
		'container=3f4e8d1c2b7a;command==a\x3bb\x1b '
	[[ $(wattrctl snapshot "${where[@]}") =~ docker-\.\.\.\ +3f4e8d1c2b7a\ +command==a\;b\\x1b.*unattributed ]]

	expect_eq "$(wattrctl snapshot --tagged --format json | grep -c -e '"command"' -e '"cgroup"' || true)" 0
}

test_a_pod_has_its_names_unless_the_program_has_such_a_label() {
	local id=${CONTAINER/3f/aa} where=(--where container=aa4e8d1c2b7a)

	mkdir -p /var/log/containers
	ln -s /nowhere "/var/log/containers/web-7c9_shop_nginx-$id.log"
	(in_cgroup "kubepods.slice/cri-containerd-$id.scope" workload burn 20ms set pod=own burn 1ms)
	expect_eq "$(csv snapshot --by namespace,pod,container_name "${where[@]}" -o namespace,pod,container_name)" \
		$'shop,web-7c9,nginx\nshop,own,nginx'
	wattrctl snapshot --format json "${where[@]}" >node.json
	rm "/var/log/containers/web-7c9_shop_nginx-$id.log"
	expect_eq "$(jq -r '.rows[0].cgroup' node.json)" "/kubepods.slice/cri-containerd-$id.scope"
	expect_eq "$(csv merge node.json --by pod --where pod^=web- -o pod)" web-7c9
	expect_has "$(wattrctl merge node.json --tree)" 'container_name=nginx'
}

test_a_user_sees_only_their_own_commands_and_culprits() {
	started taskset -c 0 workload name roots-hog touch ready burn 600s
	"${AS_USER[@]}" taskset -c 0 workload name users-own burn 5ms set case=hidden burn 100ms
	"${AS_USER[@]}" wattrctl snapshot >table
	[[ $(<table) == *command=users-own* && $(<table) != *roots-hog* ]] || fail "$(<table)"
	expect_eq "$("${AS_USER[@]}" wattrctl why --where case=hidden --format json |
		jq -c '.waited_for[0] | [.labels, .cause]')" '[{},"hidden"]'
}

test_why_names_the_culprit_and_adds_up_to_the_wait() {
	started in_cgroup backup.service taskset -c 0 workload name gzip touch ready burn 600s
	started taskset -c 0 workload set case=why,tenant=acme touch ready burn 600s
	wattrctl why --where case=why --interval 500ms --format json >why.json
	expect_eq "$(jq -c '[(.waited_for[0] | del(.ns)), ([.waited_for[].ns] | add) == .runqueue_ns]' why.json)" \
		'[{"labels":{"unit":"backup.service","command":"gzip"},"untagged":true},true]'
	[[ $(wattrctl why --where command=gzip --by tenant) =~ 'waiting for a CPU'[^%]*%\ +'behind tenant=acme' ]]
	expect_error 0 'the busiest by case were' wattrctl why --where case=nobody
}

test_the_switches_turn_counting_off_and_the_tools_say_so() {
	keep_parameters
	expect_error 2 '0 or 1' wattrctl limits untagged=yes
	wattrctl limits untagged=0 causes=0
	workload name uncounted burn 5ms
	expect_has "$(wattrctl limits)" 'untagged=0 causes=0'
	expect_error 0 'limits untagged=1' wattrctl snapshot --all --format json
	expect_error 0 'limits untagged=1' wattrctl snapshot --by unit
	expect_error 0 'limits causes=1' wattrctl why
	wattrctl limits untagged=1
	workload name counted burn 5ms
	expect_eq "$(csv snapshot --all --where command=counted --where command=uncounted -o command)" counted
}

test_run_exec_keeps_the_pid_and_tags_the_program() {
	wattrctl run --exec case=exec -- sh -c 'echo $$ >pid; exec workload burn 20ms' &
	wait $!
	expect_eq "$(<pid)" $!
	(($(csv snapshot --where case=exec -o cpu) >= 20000000))
	expect_error 127 'cannot run' wattrctl run --exec case=exec -- ./missing
}

test_netlink_in_another_pid_namespace_is_refused_with_a_remedy() {
	local contained=(unshare --pid --fork "${AS_USER[@]}" wattrctl snapshot)

	expect_error 1 "needs CAP_PERFMON; use '--via dev'" "${contained[@]}" --via netlink
	"${contained[@]}" --via dev >/dev/null
}

test_in_a_user_namespace_uids_are_those_of_the_namespace() {
	local contained=("${AS_USER[@]}" unshare --user --map-root-user)

	"${contained[@]}" workload set case=userns burn 1ms
	"${contained[@]}" wattrctl budget set case=userns --uid 0 --cpus 2 2>/dev/null
	expect_eq "$("${contained[@]}" wattrctl snapshot --where uid=0 --where case=userns -o uid,case \
		--format csv --no-headings)" 0,userns
	expect_eq "$(csv snapshot --where case=userns -o uid)" 1234
	expect_has "$("${contained[@]}" wattrctl budget list)" case=userns
	expect_error 1 sudo "${contained[@]}" wattrctl budget set case=userns --uid 5 --cpus 2
	"${contained[@]}" wattrctl budget clear case=userns --uid 0
	[[ $(wattrctl budget list) != *userns* ]]
}

tap_main "$@"
