#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# wattr-power train and predict.
# shellcheck source=tests/system/tap.sh
. "$(dirname "$0")/../tap.sh"

SAMPLE=$TOP/tests/samples/power-model-v1.json

# Load goes round 0, 1000.5, 2001, 3001.5 for three rows each; power is 100 W, and 50 W more a level.
make_recording() {
	awk 'BEGIN {
		print "time,watts,load,noise"
		for (i = 0; i < 253; i++) {
			level = int(i / 3) % 4
			printf "%d,%d,%s,%d\n", 1798211400 + 2 * i, 100 + 50 * level, 1000.5 * level, i * i * 7919 % 101
		}
	}' >clean.csv
}

train() {
	wattr-power train "$1" --time time --target watts --inputs load,noise --trees 9 --format json "${@:2}"
}

# Trains on standard input.
expect_same() {
	cat >variant.csv
	[ -e clean.json ] || train clean.csv >clean.json
	train variant.csv | cmp - clean.json || fail "line ${BASH_LINENO[0]}: another result"
}

expect_refused() {
	cat >bad.csv
	expect_error 1 "$1" train bad.csv
}

# with_times FORMAT: clean.csv, with its times as date(1) spells them.
with_times() {
	head -n 1 clean.csv
	paste -d, <(sed '1d; s/,.*//; s/^/@/' clean.csv | date -uf - "+$1") <(sed 1d clean.csv | cut -d, -f2-)
}

test_a_forecast_is_scored_beside_next_equals_last() {
	make_recording
	train clean.csv >out
	# 241 windows; the last 73 are six rounds, each wrong by 1/3 + 1/4 + 1/5 + 3/2, and one more fall.
	expect_eq "$(jq -c '[.trained_on, .tested_on, .step_ns]' out)" '[168,73,2000000000]'
	expect_near "$(jq .persistence_error out)" "$(jq -n '(6 * (1/3 + 1/4 + 1/5 + 1.5) + 1.5) / 73')" 0.0001
	expect_eq "$(jq '.error < .persistence_error / 4' out)" true
	expect_near "$(jq '[.importances[].share] | add' out)" 1 0.001
	expect_has "$(train clean.csv --format table)" '20.82 %  next = last'
}

# as_total JOULES_IN_A_UNIT START WRAP: clean.csv, with a running total in place of its watts.
as_total() {
	awk -F, -v OFS=, -v unit="$1" -v joules="$2" -v wrap="$3" \
		'NR > 1 { joules = (joules + 2 * $2) % wrap; $2 = sprintf("%.17g", joules / unit) } 1' clean.csv
}

test_a_running_total_of_energy_is_refused_until_its_unit_is_given() {
	local advice="column 'watts' keeps rising, so it is a running total of energy and not power; add '--target-unit joules'"
	local unit

	make_recording
	as_total 1 2000000 1e9 | expect_refused "$advice"
	# It wraps four times; the newest row is first; it moves in only every third row.
	as_total 1 0 20000 | expect_refused "$advice"
	{ head -n 1 clean.csv && as_total 1 0 1e9 | sed 1d | tac; } | expect_refused "$advice"
	as_total 1 5000 1e9 | awk -F, -v OFS=, 'NR % 3 == 2 { kept = $2 } NR > 1 { $2 = kept } 1' |
		expect_refused "$advice"
	train bad.csv --target-unit watts >/dev/null

	train clean.csv --ahead 0 --model model.json >/dev/null
	for unit in joules=1 microjoules=0.000001 kWh=3600000; do
		as_total "${unit#*=}" 0 20000 >total.csv
		expect_error 1 "$advice" wattr-power predict total.csv --model model.json
		wattr-power predict total.csv --model model.json --target-unit "${unit%=*}" --format json >out
		expect_eq "$(jq -c '[.rows[].measured | values | round] | unique' out)" '[100,150,200,250]'
		expect_eq "$(jq '[.rows[].measured | nulls] | length' out)" 4
	done
	expect_near "$(train total.csv --target-unit kWh | jq .persistence_error)" 0.2 10
}

test_power_that_climbs_again_and_again_is_no_running_total() {
	make_recording
	awk -F, -v OFS=, 'NR > 1 { $2 = 100 + NR % 50 } 1' clean.csv >saw.csv
	train saw.csv >/dev/null
	awk -F, -v OFS=, 'NR > 1 { $2 = 100 + 20 * int(NR / 25) } 1' clean.csv >stairs.csv
	train stairs.csv >/dev/null
}

# From row 150 on, power no longer follows the load, so the forest's forecasts are all wrong.
test_a_forecast_that_stops_working_does_not_lose_to_next_equals_last() {
	local ahead

	make_recording
	awk -F, -v OFS=, 'NR > 150 { $2 = 200 + $4 / 10 } 1' clean.csv >changed.csv
	for ahead in 1 4; do
		train changed.csv --ahead $ahead --holdout 0.5 --model model >out
		sed '2,150d' changed.csv | wattr-power predict - --model model --format json >blended
		expect_eq "$(jq '.error <= 1.02 * .persistence_error' out blended | xargs)" 'true true'
		jq 'del(.blended)' model >released
		sed '2,150d' changed.csv | wattr-power predict - --model released --format json >alone
		expect_eq "$(jq '.error > 2 * .persistence_error' alone)" true
	done
}

test_a_forecast_uses_nothing_from_the_future() {
	make_recording
	train clean.csv --ahead 3 --model model >/dev/null
	awk -F, -v OFS=, 'NR > 30 { $2 *= 3 } 1' clean.csv >changed.csv
	wattr-power predict clean.csv --model model | cut -d, -f2 >before
	wattr-power predict changed.csv --model model | cut -d, -f2 >after
	# Lines 2 to 19 are the forecasts made at lines 13 to 30.
	expect_has "$(cmp before after || true)" 'line 20'
}

test_the_held_out_tail_is_never_trained_on() {
	make_recording
	awk -F, -v OFS=, 'NR > 180 { $2 *= 2 } 1' clean.csv >doubled.csv
	expect_near "$(train doubled.csv --ahead 0 | jq .error)" 0.5 2
}

test_an_estimate_needs_no_meter() {
	make_recording
	train clean.csv --ahead 0 --model model >out
	expect_eq "$(jq -c '[.importances[].input]' out)" '["load","noise"]'
	cut -d, -f1,3,4 clean.csv | wattr-power predict - --model model >out
	expect_eq "$(wc -l <out)" 243
	expect_has "$(sed -n 2p out)" 2026-12-25T15:10:22.000Z,
	expect_near "$(sed -n 2p out | cut -d, -f2)" 250 0.1
	expect_error 2 "cannot have its target 'watts'" train clean.csv --ahead 0 --inputs watts
}

test_a_saved_model_predicts_as_it_did_in_training() {
	make_recording
	train clean.csv --ahead 2 --model model >trained
	sed -n "1p; $((254 - 12 - $(jq .tested_on trained))),\$p" clean.csv >tail.csv
	wattr-power predict tail.csv --model model --format json >out
	expect_eq "$(jq -c '[.error, .persistence_error, .tested_on]' out)" \
		"$(jq -c '[.error, .persistence_error, .tested_on]' trained)"
	expect_eq "$(jq -c '.rows[-3:] | map([.time[14:19], .measured])' out)" \
		'[["18:24",100],["18:26",null],["18:28",null]]'
}

test_a_model_of_format_1_keeps_opening() {
	make_recording
	wattr-power predict clean.csv --model "$SAMPLE" --format json >out
	sed '1s/^/\xef\xbb\xbf/' "$SAMPLE" >marked.json
	wattr-power predict clean.csv --model marked.json --format json | cmp - out
	expect_eq "$(jq '.tested_on == 241 and .error < 0.001' out)" true
}

# The recording repeats exactly, so a forest that is read right soon earns all the weight.
test_a_blended_model_of_format_1_keeps_opening() {
	make_recording
	wattr-power predict clean.csv --model "$TOP/tests/samples/power-model-v1-blended.json" \
		--format json >out
	expect_eq "$(jq '[.rows[0].predicted, (.rows[-40:-1][] | .predicted - .measured | fabs < 0.01)] |
		unique' -c out)" '[true,250]'
}

test_a_model_that_does_not_fit_is_refused_by_name() {
	make_recording
	cut -d, -f1,2,4 clean.csv >less.csv
	expect_error 1 "no column 'load'" wattr-power predict less.csv --model "$SAMPLE"
	awk 'NR % 2' clean.csv >slow.csv
	expect_error 1 'samples 2s apart, not 4s' wattr-power predict slow.csv --model "$SAMPLE"
}

test_a_damaged_model_is_refused() {
	local change

	make_recording
	for change in '.version = 2|newer wattr-power' '.window = -1|window' '.inputs = []|list of inputs' \
		'.forest |= sub("left_children\":\\[1"; "left_children\":[9999")|damaged' '{}|not a model'; do
		jq "${change%|*}" "$SAMPLE" >model
		expect_error 1 "${change##*|}" wattr-power predict clean.csv --model model
	done
	head -c 500 "$SAMPLE" >model
	expect_error 1 'cut short' wattr-power predict clean.csv --model model
	expect_error 2 'would replace the recording' train clean.csv --model ./clean.csv
}

test_layouts_give_the_same_result() {
	make_recording
	sed 's/,/;/g; s/\./,/g; s/$/\r/; 1s/^/\xef\xbb\xbf/' clean.csv | expect_same
	sed 's/,/\t/g; 1s/.*/# \U&/' clean.csv | expect_same
	sed 's/[^,]*/"&"/g; s/"\([1-3]\)\(00\)\([01][."]\)/"\1,\2\3/' clean.csv | expect_same
	sed '1i Power, node 7\n\n,,,' clean.csv | sed '5i s,W,,' | sed '50G; $a End of export' | expect_same
	{ head -n 100 clean.csv && sed '2,100d' clean.csv | awk -F, -v OFS=, '{ print $4, $3, $2, $1 }'; } | expect_same
	{ head -n 1 clean.csv && sed 1d clean.csv | sort -t, -k4 && sed -n 7p clean.csv; } | expect_same
	{ cat clean.csv && printf 1798211906,10; } | expect_same
	{ cat clean.csv && echo Total,44200,378189,12000; } | expect_same
}

test_spellings_of_time_give_the_same_result() {
	local format

	make_recording
	for format in '%F %T' '%d.%m.%Y %T' '%m/%d/%y %I:%M:%S %p' '%s000' '%T' '%Y%m%d%H%M%S'; do
		with_times "$format" | expect_same
	done
	with_times '01/02/2026 %T' >doubtful.csv
	expect_has "$(train doubtful.csv 2>&1)" 'taken as day first; --time-format mdy'
}

test_a_column_in_doubt_throughout_is_read_with_a_note() {
	make_recording
	sed 's/,/;/g; s/\.5//; s/;\([12]\)\([05]\)0;/;\1,\200;/' clean.csv >doubt.csv
	expect_has "$(train doubt.csv --model model 2>&1)" "'1,000' in column 'watts' is taken to have a decimal mark"
	expect_eq "$(wattr-power predict doubt.csv --model model --format json | jq '.rows[3].measured')" 1.5
	expect_eq "$(wattr-power predict doubt.csv --model model --format json --decimal point | jq '.rows[3].measured')" 1500
}

test_a_dropout_is_no_reading() {
	make_recording
	sed '250s/,[0-9]*,/,0,/; 251s/,[0-9]*,/,,/' clean.csv >holes.csv
	train holes.csv >out 2>err
	expect_has "$(cat err)" "holes.csv:250: column 'watts' is empty or not above 0"
	expect_eq "$(jq '.trained_on + .tested_on' out)" 239
}

# with_cpu_rows STEP: clean.csv as turbostat would log it, with four CPUs' rows STEP seconds apart.
with_cpu_rows() {
	awk -F, -v step="$1" 'NR == 1 { print; next }
		{ for (cpu = 0; cpu <= 4; cpu++) printf "%.6f,%s,%d,%d\n", $1 + cpu * step, cpu < 2 ? $2 : "", $3, cpu }' clean.csv
}

test_several_rows_for_each_sample_are_refused() {
	make_recording
	with_cpu_rows 0.00003 | expect_refused 'about 5 rows come almost at once every 2 s'
	with_cpu_rows 0 | expect_refused 'about 5 rows share each time'
	expect_error 1 'with turbostat, use --Summary' train bad.csv --model model
	[ ! -e model ] || fail 'it saved a model'
}

test_a_coarse_clock_and_a_fast_meter_are_not_taken_for_several_rows() {
	make_recording
	awk -F, -v OFS=, 'NR > 1 { $1 = 1798211400 + int(NR / 4) } 1' clean.csv >coarse.csv
	expect_eq "$(train coarse.csv | jq .step_ns)" 1000000000
	awk 'BEGIN {
		print "time,watts,load,noise"
		for (i = 0; i < 4000; i++) printf "%.3f,%d,1,1\n", 1798211400 + int(i / 2000) * 3600 + i / 1000, 100 + i % 7
	}' >fast.csv
	expect_near "$(train fast.csv | jq .step_ns)" 1000000 0.01
}

test_a_bad_file_is_named_with_line_and_cause() {
	make_recording
	sed '9s/,200,/,200 W,/' clean.csv | expect_refused "bad.csv:9: '200 W' in column 'watts' is not a number"
	sed '9s/^[0-9]*/soon/' clean.csv | expect_refused "bad.csv:9: 'soon' in column 'time'"
	sed '9s/$/,5/' clean.csv | expect_refused 'bad.csv:9: 5 cells, but the header has 4'
	sed '9s/^/"/' clean.csv | expect_refused 'bad.csv:9: a quote opens here'
	sed '1s/watts/wats/' clean.csv | expect_refused "no column 'watts'; did you mean 'wats'?"
	sed '1s/$/,load/' clean.csv | expect_refused "two columns are named 'load'"
	sed 's/,/;/g; s/\.5//; 9s/2001/2.001/' clean.csv | expect_refused 'give --decimal point or --decimal comma'
	iconv -t UTF-16 clean.csv | expect_refused 'save it as CSV in UTF-8'
	head -n 20 clean.csv | expect_refused 'only 7 windows'
	expect_refused 'no header row' </dev/null
	expect_error 2 "did you mean '--holdout'?" train clean.csv --holdot 0.2
}

tap_main "$@"
