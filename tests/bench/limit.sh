# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash

# judge WHAT VALUE LIMIT UNIT: prints whether a measured value is within our limit.
judge() {
	awk -v what="$1" -v value="$2" -v limit="$3" -v unit="$4" 'BEGIN {
		printf "%s: %s %s, %s %s\n", what, value, unit, value <= limit ? "within" : "MISSES", limit
	}'
}
