# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Stages incidents whose cause is known, and judges the verdict of "wattrctl why".  It needs a guest
# with a slow disk.
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "${BASH_SOURCE[0]}")/../wattrctl.sh"
# shellcheck source=tests/system/postgresql/guest.sh
. "$TOP/tests/system/postgresql/guest.sh"

CGROUPS=/sys/fs/cgroup
FUTEX_LOCKS='mutex timed-mutex rwlock semaphore'
LOCKS="$FUTEX_LOCKS inheriting-mutex flock record-lock description-lock"

make_units() {
	echo +cpu >$CGROUPS/cgroup.subtree_control
	mkdir -p $CGROUPS/{victim,culprit,bystander}.service
	echo 500 >$CGROUPS/culprit.service/cpu.weight
}

# The server is in victim.service, as the victims of "stage" are.
start_postgresql() {
	local pid

	guest_start -c max_connections=30
	while read -r pid; do
		echo "$pid" >$CGROUPS/victim.service/cgroup.procs
	done <"$CGROUP/cgroup.procs"
	# A table whose file is the slow disk.  To PostgreSQL, a page of zeros is an empty one.
	sql alice 'CREATE TABLE archive (i int)' 'CREATE TABLE hot AS SELECT 0 AS i'
	chown nobody /dev/nullb0
	echo 8 >/sys/block/nullb0/queue/read_ahead_kb
	ln -sf /dev/nullb0 "$SERVER/data/$(sql admin "SELECT pg_relation_filepath('archive')")"
}

# Between two incidents.
clear_stage() {
	[ ! -e sessions ] || sql admin "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
		WHERE usename = 'alice'" >/dev/null
	[ ! -p quiet ] || : <>quiet
	tap_stop_jobs
	echo max >$CGROUPS/victim.service/cpu.max
	[ ! -e is-limited ] || wattrctl budget clear --where tenant=victim >/dev/null
	rm -f sessions is-limited
}

# stage ARGUMENT...: see stage.c.
stage() {
	started in_cgroup victim.service "$BUILD/tests/stage" "$@"
}

# session TENANT STATEMENT...: in the background, and then idle.
session() {
	touch sessions
	[ -p quiet ] || mkfifo quiet
	PGOPTIONS="-c wattr.tenant=$1" psql -XAtq -U alice &>/dev/null < <(
		printf '%s;\n' "${@:2}"
		exec cat quiet
	) &
}

# has_sessions COUNT CONDITION
has_sessions() {
	[ "$(sql admin "SELECT count(*) FROM pg_stat_activity WHERE usename = 'alice' AND $2")" = "$1" ]
}

# victim_sessions COUNT CONDITION STATEMENT
victim_sessions() {
	local i

	for ((i = 0; i < $1; i++)); do
		session victim "$3"
	done
	wait_for 60 has_sessions "$1" "query = '${3//\'/\'\'};' AND $2"
}

# queue_sessions COUNT LOCKING_STATEMENT WAITING_STATEMENT
queue_sessions() {
	session culprit BEGIN "$2" 'SHOW port'
	wait_for 60 has_sessions 1 "state = 'idle in transaction' AND query LIKE 'SHOW%'"
	victim_sessions "$1" "wait_event_type = 'Lock'" "$3"
}

# ask_why OPTION...: leaves the answer in why.json.
ask_why() {
	wattrctl why "$@" --format json >why.json
}

# expect_answer FILTER: jq's, which must be true.  "busy" is the whole of the percentages.
expect_answer() {
	jq -e "def busy: .cpu_ns + .runqueue_ns + .blocked_ns + .throttled_ns -
		([0, (.woken_by[] | select(.reason == (\"idle\", \"maybe_idle\")).ns)] | add); $1" \
		why.json >/dev/null || fail "not $1: $(head -c 3000 why.json)"
}

# pick WORD...: one of them, into PICKED.  The shell's own RANDOM differs between its versions.
pick() {
	STATE=$(((STATE * 1103515245 + 12345) % 2147483648))
	shift $(((STATE >> 16) % $#))
	PICKED=$1
}

stage_in_postgresql() {
	local i

	((tenants == 1)) || started in_cgroup bystander.service "$BUILD/tests/stage" own rest \
		threads=0 tenants="$tenants" warm=500
	for ((i = 0; i < (idle + 1) / 2; i++)); do
		session victim 'SELECT 0'
	done
	case $cause in
	none) victim_sessions 1 "state = 'idle'" "$SHORT" ;;
	cpu | cpu.max | budget) victim_sessions 1 "state = 'active'" "$LONG" ;;
	neighbour)
		stage own neighbour threads=0
		victim_sessions 1 "state = 'active'" "$LONG"
		;;
	disk)
		blockdev --flushbufs /dev/nullb0
		victim_sessions 1 "state = 'active'" 'SELECT count(*) FROM archive'
		;;
	peer)
		# It has no slow peer but a timer, which is nobody's fault.
		names_culprit=
		victim_sessions "$threads" "state = 'active'" 'SELECT pg_sleep(0.2) FROM tiny'
		;;
	lock)
		pick row table advisory schema
		act=$PICKED
		case $act in
		row) queue_sessions "$threads" 'UPDATE hot SET i = 1' 'UPDATE hot SET i = i + 1' ;;
		table) queue_sessions "$threads" 'LOCK hot' 'SELECT i FROM hot' ;;
		advisory) queue_sessions "$threads" 'SELECT pg_advisory_lock(1, 1)' \
			'SELECT pg_advisory_xact_lock(1, 1)' ;;
		schema) queue_sessions "$threads" 'SELECT i FROM hot' 'ALTER TABLE hot ALTER i SET DEFAULT 0' ;;
		esac
		;;
	esac
}

stage_in_threads() {
	local hold busy

	case $cause in
	none) pick rest rest-in-ring ;;
	cpu | cpu.max) pick compute && threads=1 ;;
	neighbour | peer) pick "$cause" ;;
	budget) pick pace && threads=1 ;;
	disk) pick disk aio ring ;;
	lock)
		# shellcheck disable=SC2086
		pick $LOCKS
		;;
	esac
	act=$PICKED
	pick 30 100 300 100000
	hold=$PICKED
	[ "$cause" != peer ] || hold=$((hold % 100000 + 20))
	[ "$cause" != neighbour ] || threads=1
	pick 0 1
	busy=$PICKED
	[[ $tagging == own || " $FUTEX_LOCKS " != *" $act "* ]] || may_be_unknown=yes
	act="$act hold=$hold busy=$busy"
	# shellcheck disable=SC2086
	stage "$tagging" $act threads="$threads" idle="$idle" tenants=$((tenants - 1)) \
		warm=$((tenants > 1 ? 500 : 0))
}

# incident SEED: prints a line that starts with "right", "wrong" or "innocent".
incident() {
	local STATE=$(($1 * 7919 + 13)) cause tagging threads idle tenants act='' where=tenant=victim
	local -A expected=([none]=idle [cpu]=cpu [neighbour]=runqueue [cpu.max]=cpu.max [disk]=io
		[lock]=lock [budget]=throttled [peer]=sleep)
	local names_culprit='' may_be_unknown='' bystanders state labels text result=wrong

	pick _
	pick none cpu neighbour cpu.max disk lock lock lock budget peer && cause=$PICKED
	pick own base none postgresql && tagging=$PICKED
	pick 1 2 5 && threads=$PICKED
	pick 0 1 4 12 && idle=$PICKED
	pick 1 1 20 200 2000 && tenants=$PICKED
	pick 0 1 2 && bystanders=$PICKED
	# Only tagged work has a budget.
	[ "$cause/$tagging" != budget/none ] || tagging=base
	[ "$tagging" != none ] || where=command=victim
	[[ $cause != @(neighbour|lock|peer) ]] || names_culprit=yes

	for ((; bystanders; bystanders--)); do
		in_cgroup bystander.service "$BUILD/tests/stage" none bystander &
	done
	if [ "$tagging" = postgresql ]; then stage_in_postgresql; else stage_in_threads; fi
	[ "$cause" != cpu.max ] || echo '20000 100000' >$CGROUPS/victim.service/cpu.max
	[ "$cause" != budget ] || wattrctl budget set --where tenant=victim --cpus 0.2 >is-limited
	sleep 0.3

	ask_why --where "$where" --interval 1s
	IFS=$'\t' read -r state text labels < <(
		jq -r '.verdict | [.state, .text, ([.labels[]] | join(" "))] | @tsv' why.json)
	clear_stage
	if [[ $labels && ($labels != *culprit* || ! $names_culprit) ]]; then
		result=innocent
	elif [[ $state == unknown && $may_be_unknown ]] ||
		[[ $state == "${expected[$cause]}" && ($labels || ! $names_culprit) ]]; then
		result=right
	fi
	echo "$result $1: $cause $tagging $act threads=$threads idle=$idle tenants=$tenants: $text"
	[ $result = right ] || jq -c '{cpu_ns, runqueue_ns, blocked_ns, io_wait_ns, waited_for, woken_by} |
		del(.waited_for[3:], .woken_by[3:])' why.json
}
