#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# wattrctl where no module is needed: mistakes, help, completion and stored files.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "$0")/../wattrctl.sh"

SAMPLE=$TOP/tests/samples/snapshot-v1.json

commands() {
	wattrctl --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
	echo budget list
	echo budget apply
}

options_of() {
	wattrctl "$@" --help | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p'
}

# completions WORD...: what bash offers for the last word.
completions() {
	bash -c '. /usr/share/bash-completion/bash_completion; . "$0"
		COMP_WORDS=(wattrctl "$@") COMP_CWORD=$# COMP_LINE="wattrctl $*"
		COMP_POINT=${#COMP_LINE}
		_wattrctl 2>/dev/null; echo "${COMPREPLY[*]}"' "$TOP/utils/wattrctl/completion.bash" "$@"
}

need_no_module() {
	[ ! -e /sys/module/wattr ] || skip 'the module is loaded on this machine'
}

test_without_the_module_each_command_says_how_to_load_it() {
	local command hint="not loaded; run 'sudo modprobe wattr'"

	need_no_module
	for command in snapshot 'snapshot --via netlink' watch top threads limits on off \
		'limits max_rows=100' "tag --pid $$ a=b" 'budget list' 'budget set a=b --cpus 1' \
		'budget clear --all'; do
		# shellcheck disable=SC2086
		expect_error 1 "$hint" wattrctl $command
	done
	expect_has "$(wattrctl doctor || echo "status $?")" "$hint"$'\nstatus 1'
	expect_error 7 "$hint" wattrctl run job=x -- sh -c 'exit 7'
}

test_mistakes_are_named_before_anything_is_done() {
	local arguments message

	# What such an exit leaves allocated is of no interest.
	export ASAN_OPTIONS=detect_leaks=0
	while IFS='|' read -r arguments message; do
		# shellcheck disable=SC2086
		expect_error 2 "$message" wattrctl $arguments
	done <<-'END'
		|a command is needed
		snapshto|did you mean 'snapshot'?
		snapshot --fromat json|did you mean '--format'?
		snapshot --format jsno|did you mean 'json'?
		snapshot --via mail|Try 'wattrctl snapshot --help'
		snapshot --tree -top 5|unknown option '-t'
		snapshot --tree=yes|'--tree' takes no value
		snapshot extra|unexpected argument 'extra'
		snapshot --by Tenant|'Tenant' is not a key
		snapshot --by a,,b|empty name
		snapshot --by a,a|'a' twice
		snapshot --by a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q|at most 16 keys
		snapshot --where tenant|KEY=VALUE
		snapshot --where uid=no-such-user|there is no user
		snapshot --by a --sort wiat|did you mean 'wait'?
		snapshot --by a -o b|--by leaves no column 'b'
		snapshot --top 0|a number from 1
		snapshot --tree --format csv|--tree needs
		snapshot --interval soon|such as 500ms
		snapshot --interval 0|from 10ms to 365d
		watch --format pprof|not one of table, json, csv
		threads -o pdi|did you mean 'pid'?
		slow --where id^=0af7|needs the whole id
		run job=x|needs a tag and a command
		run acme -- true|'acme' is not a tag
		run 0 -- true|0 is not a tag
		run 0x10000000000000000 -- true|does not fit in 64 bits
		run uid=1 -- true|cannot be a label's key
		run a=b,c -- true|write a comma in a value as \,
		run a=b\ -- true|ends in a backslash
		run a=,a=,a=,a=,a=,a=,a=,a=,a=,a=,a=,a=,a=,a=,a=,a=,a= -- true|at most 16 labels
		tag a=b|with --pid
		tag --pid 0 a=b|the number of a process
		tag --pid 1 a=b --clear|either a tag or --clear
		budget lsit|did you mean 'list'?
		budget set a=b|needs a rate
		budget set a=b --cpus 0|such as 0.5
		budget set a=b --cpus nan|such as 0.5
		budget set a=b --cpus 1 --units-burst 5|needs --units-per-second
		budget clear|or --all alone
		limits max_row=100|did you mean 'max_rows'?
		limits max_rows=15|from 16
		limits max_children=1,x|up to 16 numbers
	END
	expect_error 2 'too long' wattrctl run "a=$(printf '%257s' '')" -- true
	expect_error 2 "did you mean 'cpu'?" wattrctl merge "$SAMPLE" --sort cpuu
	expect_error 0 "no label has the key 'tenat'; did you mean 'tenant'?" \
		wattrctl merge "$SAMPLE" --by tenat
}

test_a_path_given_as_one_filter_gets_a_hint() {
	expect_error 0 'give --where once for each label' \
		wattrctl merge "$SAMPLE" --where tenant=acme,query=report
	expect_eq "$(wattrctl merge "$SAMPLE" --where tenant=a,b 2>&1 >/dev/null)" ''
}

test_a_column_that_cannot_sort_is_not_offered_as_its_own_remedy() {
	export ASAN_OPTIONS=detect_leaks=0
	expect_error 2 "cannot sort by the column 'owner'" wattrctl merge "$SAMPLE" --sort owner
	expect_error 2 "cannot sort by the column 'own'" wattrctl merge "$SAMPLE" --by tenant --sort own
}

test_another_host_s_uid_is_not_given_a_local_name() {
	jq '.rows[].uid = 0' "$SAMPLE" >root.json
	expect_eq "$(csv merge root.json --by uid -o owner)" 0
	expect_has "$(wattrctl merge root.json --by uid --format html)" '"name":"uid=0"'
}

test_a_tag_s_number_is_the_hash_of_its_labels() {
	expect_eq "$(wattrctl tag --number 'tenant=a\,b')" \
		"0x$(printf '\0\0\0\0\0\0\0\0tenant\0a,b' | xxhsum -H3 | grep -oE '[0-9a-f]{16}')"
	expect_eq "$(wattrctl tag --number 42)" 0x2a
}

test_the_manual_and_completion_cover_every_command_and_option() {
	local manual offered command option count=0

	expect_eq "$(wattrctl --version)" "wattrctl $(sed -n 's/^VERSION := //p' "$TOP/Makefile")"
	manual=$(<"$TOP/Documentation/man/wattrctl.1.rst")
	while read -ra command; do
		expect_has "$manual" "**wattrctl ${command[*]}"
		expect_has " $(completions "${command[@]:0:${#command[@]}-1}" '') " " ${command[-1]} "
		offered=$(completions "${command[@]}" --)
		[ "${command[*]}" != budget ] ||
			offered="$(completions budget set --) $(completions budget clear --)"
		for option in $(options_of "${command[@]}"); do
			expect_has "$manual" "**$option**"
			expect_has " $offered " " $option "
			count=$((count + 1))
		done
	done < <(commands)
	((count > 70))
	expect_eq "$(completions snapshot --format p)" pprof
	expect_eq "$(completions snapshot -o cpu,thr)" cpu,throttled
}

test_the_first_version_s_json_is_still_read() {
	expect_eq "$(csv merge "$SAMPLE" --by tenant --where tenant=acme -o cpu)" \
		"$(jq '[.rows[] | select(.labels.tenant == "acme").cpu_ns] | add' "$SAMPLE")"
	expect_eq "$(wattrctl merge "$SAMPLE" --format json | jq -c '[.rows[].labels] | sort')" \
		"$(jq -c '[.rows[].labels] | sort' "$SAMPLE")"
}

test_go_tool_pprof_reads_the_profile() {
	local own total top

	own=$(jq '.rows[] | select(.labels.query == "report").cpu_ns' "$SAMPLE")
	total=$(jq '[.rows[] | select(.labels.tenant == "acme").cpu_ns] | add' "$SAMPLE")
	wattrctl merge "$SAMPLE" --format pprof >profile.pb.gz
	top=$(HOME=$PWD go tool pprof -top -unit ns -nodefraction 0 profile.pb.gz 2>&1)
	expect_eq "$(head -n 2 <<<"$top")" $'File: wattr\nType: cpu'
	expect_eq "$(awk '$6 == "query=report" { print $4 }' <<<"$top")" "${own}ns"
	expect_eq "$(awk '$6 == "tenant=acme" { print $4 }' <<<"$top")" "${total}ns"
	expect_has "$(HOME=$PWD go tool pprof -sample_index wait -top profile.pb.gz)" 'Type: wait'
	# The sample's row is partial, and a last frame says so.
	expect_has "$(wattrctl merge "$SAMPLE" --format folded)" "tenant=acme;query=report;(partial) $own"
}

test_a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
	exec 3> >(:)
	wait $!
	expect_eq "$(trap '' PIPE && wattrctl merge "$SAMPLE" 2>&1 >&3 || echo "status $?")" 'status 1'
	expect_has "$(wattrctl merge "$SAMPLE" 2>&1 >/dev/full || echo "status $?")" \
		$'No space left on device\nstatus 1'
}

test_run_passes_on_the_status_and_the_arguments() {
	expect_eq "$(wattrctl run -q job=x printf '%s,' -q --format 2>/dev/null)" '-q,--format,'
	expect_error 127 'cannot run no-such-program' wattrctl run job=x -- no-such-program
	expect_error 126 'Permission denied' wattrctl run job=x -- /
	expect_eq "$(python3 -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' \
		wattrctl run job=x -- sh -c 'kill -USR1 $$' 2>/dev/null)" "-$(kill -l USR1)"
	# An ignored SIGCHLD is inherited, and would take the status away.
	expect_error 5 '' env --ignore-signal=CHLD wattrctl run job=x -- sh -c 'exit 5'
}

test_a_snapshot_of_the_whole_host_keeps_opening() {
	local sample=$TOP/tests/samples/snapshot-v1-whole-host.json

	expect_eq "$(csv merge "$sample" --all --by unit --where unit=db.service -o cpu)" \
		"$(jq '[.rows[] | select(.labels.unit == "db.service").cpu_ns] | add' "$sample")"
	expect_has "$(wattrctl merge "$sample" --by query)" SELECT
}

test_run_passes_on_signals() {
	local status=0

	started wattrctl run job=x -- sh -c 'trap "exit 9" TERM; touch ready; while sleep 0.05; do :; done' \
		2>/dev/null
	kill -TERM $!
	wait $! || status=$?
	expect_eq $status 9
}

tap_main "$@"
