#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A top-20 report over a full history, beside a plain table with a row for each tag and hour.
set -eu
. "$(dirname "$0")/../../system/tap.sh"
# shellcheck source=tests/bench/limit.sh
. "$(dirname "$0")/../limit.sh"
MAX_FILE_MB=512
# The default limit, less its eighth for texts.
MAX_CROWD_MB=2187
MAX_REPORT_S=1
MAX_REPORT_MB=64
MAX_CHURN_MB=100
MAX_MERGE_TIMES=3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
now=$((EPOCHSECONDS / 3600 * 3600))

# show NAME FILE COMMAND...: the best of three.  Sets $file_mb, $cpu_s and $memory_mb.
show() {
	local seconds user system kilobytes

	read -r seconds user system kilobytes < <(for _ in 1 2 3; do
		/usr/bin/time -o /dev/fd/3 -f '%e %U %S %M' "${@:3}" 3>&1 >answer 2>remarks || cat remarks >&2
	done | sort -n)
	file_mb=$(($(stat -c %s "$2") / 1000000))
	cpu_s=$(awk "BEGIN { printf \"%.2f\", $user + $system }")
	memory_mb=$((kilobytes * 1024 / 1000000))
	printf '%-46s %8d %9s %6s %10d\n' "$1" "$file_mb" "$seconds" "$cpu_s" "$memory_mb"
}

# Time that has aged is recorded in the steps that it would be in.
all_tiers=($((now - 720 * 3600)) 3600 672 $((now - 48 * 3600)) 60 2760 $((now - 7200)) 10 720)
# These two leave out the finer steps, which such a report does not read.
hours=($((now - 720 * 3600)) 3600 720)
days=($((now - 400 * 86400)) 86400 398 $((now - 48 * 3600)) 3600 48)

fill() {
	rm -f history.db
	history-fill history.db "$@"
}

# top_20 NAME [OPTION...]
top_20() {
	show "$1" history.db wattrctl report --history history.db --since all --top 20 "${@:2}"
	judge "$1, the report" "$cpu_s" $MAX_REPORT_S 's of CPU' >>verdicts
	judge "$1, its memory" "$memory_mb" $MAX_REPORT_MB MB >>verdicts
}

printf '%-46s %8s %9s %6s %10s\n' '' 'file MB' 'report s' 'CPU s' 'report MB'
fill 1000 totals 2000 "${days[@]}"
top_20 '400 days, 2,000 tenants, by tenant' --by tenant
top_20 '400 days, 2,000 tenants, by tag'
fill 1000 churning 1000 "${hours[@]}"
top_20 '30 days, 1,000 new tags each hour'
top_20 '30 days, 1,000 new tags each hour, by query' --by query

# churn NAME COMMAND OPTION...
churn() {
	show "  the same, $1" history.db wattrctl "$2" --history history.db "${@:3}"
	judge "1,000 new tags each hour, $1, its memory" "$memory_mb" $MAX_CHURN_MB MB >>verdicts
}
churn 'why' why --since all
churn 'the top 20 changes' report --since 15d --compare 15d --top 20
churn 'all changes' report --since 15d --compare 15d
churn 'as a page' report --since all --format html

wattrctl report --history history.db --since 48h --format json >large.json
show 'merge of a report of 48,000 tags' large.json wattrctl merge large.json --format json
judge "merge, its memory" "$(awk "BEGIN { printf \"%.1f\", $memory_mb / $file_mb }")" $MAX_MERGE_TIMES \
	"times the file" >>verdicts

fill 1000 varied 1000 "${all_tiers[@]}"
top_20 '30 days, 1,000 tags'
judge '30 days, 1,000 tags, the file' "$file_mb" $MAX_FILE_MB MB >>verdicts
show '  the same as a page' history.db wattrctl report --history history.db --since all --format html

# All 5,488 steps take five minutes to make, so a few of each tier stand for them.
fill 1000 crowd 2000 $((now - 5 * 86400)) 86400 3 $((now - 48 * 3600)) 3600 47 $((now - 600)) 60 8 $((now - 120)) 10 12
judge 'every tier of 2,000 tenants with three queries, the file' "$(sqlite3 history.db '
	WITH tiers (tier, seconds, steps) AS (VALUES (0, 10, 720), (1, 60, 2880), (2, 3600, 1488), (3, 86400, 400))
	SELECT CAST(sum(steps * (SELECT avg(length(data) + ifnull(length(latency), 0) + ifnull(length(slow), 0))
		FROM steps AS s LEFT JOIN step_calls ON step = s.id WHERE s.tier = tiers.tier AND
		(to_ns - from_ns) / 1e9 = seconds)) / 1e6 AS INTEGER) FROM tiers')" $MAX_CROWD_MB MB >>verdicts

sqlite3 plain.db 'CREATE TABLE hours (hour, tag, cpu, wait, blocked, switches, sets, energy,
	PRIMARY KEY (hour, tag)) WITHOUT ROWID' 'INSERT INTO hours SELECT hour.value,
	tag.value * 9007199254740993, 2.5e12 / tag.value >> 0, 2e11 / tag.value >> 0,
	2.5e12 / tag.value >> 0, 3e7 / tag.value >> 0, 6e6 / tag.value >> 0, 2.5e10 / tag.value >> 0
	FROM generate_series(1, 720) AS hour, generate_series(1, 1000) AS tag'
show '1,000 tags in plain SQL: hours only, no labels' plain.db sqlite3 plain.db 'SELECT tag, sum(cpu),
	sum(wait), sum(blocked), sum(switches), sum(sets), sum(energy) FROM hours GROUP BY tag
	ORDER BY 2 DESC LIMIT 20'
cat verdicts
