# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# What the suites of wattrctl profile share.  They read folded stacks from the file "folded".
# shellcheck source=tests/system/wattrctl.sh
. "$(dirname "${BASH_SOURCE[0]}")/../wattrctl.sh"

# Emulation is slow, so a test takes its samples in a tenth of the time.
sample_quickly() {
	keep_parameters
	PARAMETERS[sample_hz]=$(</sys/module/wattr/parameters/sample_hz)
	echo 997 >/sys/module/wattr/parameters/sample_hz
}

timers() {
	grep -c take_sample /proc/timer_list || true
}

# profile OPTION...: leaves its messages in the file "messages".
profile() {
	wattrctl profile "$@" >folded 2>messages || fail "$(<messages)"
}

# time_in REGEX: the nanoseconds of the stacks that match.
time_in() {
	PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { printf "%.0f\n", sum }' folded
}

# expect_part WHOLE PART LEAST MOST: of the time in the stacks that match the regular expression
# WHOLE, so many percent are in those that match PART too.
expect_part() {
	WHOLE=$1 PART=$2 awk -v least="$3" -v most="$4" '
		$0 ~ ENVIRON["WHOLE"] { whole += $NF; if ($0 ~ ENVIRON["PART"]) part += $NF }
		END {
			percent = whole ? 100 * part / whole : -1
			printf "%.1f %% of /%s/ is in /%s/\n", percent, ENVIRON["WHOLE"], ENVIRON["PART"]
			exit percent < least || percent > most
		}' folded ||
		fail "line ${BASH_LINENO[0]}: expected $3 to $4 %, in:"$'\n'"$(cat messages; awk '{ print $NF, $0 }' folded | sort -nr | sed -n 1,10p)"
}
