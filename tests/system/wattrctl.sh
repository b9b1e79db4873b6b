# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# What the suites of wattrctl share.  Other suites leave rows in the same guest, so
# each test looks only at labels of its own.
# shellcheck source=tests/system/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"

# Arrays, and not functions, so that $! is the program itself.
# shellcheck disable=SC2034
AS_USER=(setpriv --reuid 1234 --regid 1234 --clear-groups)

# csv COMMAND...: wattrctl's bare rows.
csv() {
	wattrctl "$@" --format csv --no-headings
}

# started STEP...: runs a workload in the background, up to its step "touch ready".
started() {
	chmod 777 .
	rm -f ready
	"$@" &
	wait_for 60 test -e ready
}

# in_cgroup PATH COMMAND...: becomes COMMAND, so run it in the background or in a subshell.
in_cgroup() {
	mkdir -p "/sys/fs/cgroup/$1"
	echo 0 >"/sys/fs/cgroup/$1/cgroup.procs"
	exec "${@:2}"
}

# cgroup_cpu_ns PATH: by the kernel's own count.
cgroup_cpu_ns() {
	awk '$1 == "usage_usec" { print $2 "000" }' "/sys/fs/cgroup/$1/cpu.stat"
}

# Until the end of the test, which puts the module's parameters back.
keep_parameters() {
	local name

	declare -gA PARAMETERS
	for name in enabled max_rows max_owner_rows max_owner_threads max_children max_commands \
		slow_call_us untagged causes; do
		PARAMETERS[$name]=$(<"/sys/module/wattr/parameters/$name")
	done
	trap 'tap_stop_jobs; restore_parameters' EXIT
}

restore_parameters() {
	local name

	for name in "${!PARAMETERS[@]}"; do
		echo "${PARAMETERS[$name]}" >"/sys/module/wattr/parameters/$name"
	done
}

terminal() {
	tmux -u -S "$PWD/tmux.socket" "$@"
}

# open_terminal COLUMNS LINES COMMAND: leaves its exit status in the file "status".
open_terminal() {
	terminal -f /dev/null -D &
	wait_for 60 test -S tmux.socket
	terminal new-session -d -x "$1" -y "$2" "$3; echo \$? >status"
}

screen_matches() {
	SCREEN=$(terminal capture-pane -p)
	[[ $SCREEN =~ $1 ]]
}

# see REGEX: waits until the screen matches, and leaves it in SCREEN.
see() {
	local deadline=$((SECONDS + ${PATIENCE:-60}))

	until screen_matches "$1"; do
		((SECONDS <= deadline)) || fail "line ${BASH_LINENO[0]}: no /$1/ in:"$'\n'"$SCREEN"
		sleep 0.1
	done
}

press() {
	terminal send-keys "$@"
}

quit_terminal() {
	press q
	wait_for 60 test -s status
	expect_eq "$(<status)" 0
}
