#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# wattr-power record and run, on /sys and /proc trees made here.
# shellcheck source=tests/system/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=tests/system/power.sh
. "$TOP/tests/system/power.sh"

REGRESSOR='
[sensor load]
file = load
[regressor guess]
inputs = load
window = 2
training_samples = 20
trees = 3
model = model.json'

make_machine() {
	make_meter 200000000
	put load 7
}

has_lines() {
	(($(wc -l <"$1") >= $2))
}

metric() {
	read_page /metrics | awk -v name="$1" '$1 == name { print $2 }'
}

test_sensors_and_aggregators_are_sampled_together() {
	make_meter 22040000
	mkdir proc
	printf 'cpu  9 0 5 7\ncpu0 1 0 2 3\ncpu1 8 0 3 4\nintr 55 1 2\n' >proc/stat
	printf 'Active(anon): 1 kB\nActive:    3 kB\n' >proc/meminfo
	printf 'nr_free_pages 11\npgfault 500\n' >proc/vmstat
	printf 'fan1: 900 rpm\nfan2: 1200 rpm\n' >fans
	put sys/zone0/temp 41000
	put sys/zone1/temp 52500
	configure 20ms <<-'END'
		procfs = proc
		[sensor user]
		stat = user
		per_cpu = yes
		mode = level
		[sensor active]
		meminfo = Active
		scale = 1024
		[sensor pages]
		vmstat = nr_free_pages
		[sensor faults]
		vmstat = pgfault
		[sensor fan]
		file = fans
		pattern = ^fan2: ([0-9]+)
		[sensor zone]
		file = /sys/zone*/temp
		scale = 0.001
		[sensor absent]
		file = /sys/nothing
		[sensor unknown]
		event = NO_SUCH_EVENT
	END
	printf '[aggregator %s]\ninputs = user\noperation = %s\n' sum sum mean mean least minimum most maximum >>conf
	wattr-power record --config conf --samples 2 --parts --output out.csv 2>err
	expect_eq "$(head -n 1 out.csv)" \
		time,user.cpu0,user.cpu1,active,pages,faults,fan,zone.zone0,zone.zone1,hwmon.power_meter.power1,power,sum,mean,least,most
	expect_eq "$(sed 1d out.csv | cut -d, -f2- | uniq -c | xargs)" '2 1,8,3072,11,0,1200,41,52.5,22.04,22.04,9,4.5,1,8'
	expect_has "$(cat err)" 'skipping absent: cannot open sys/nothing'
	expect_has "$(cat err)" 'skipping unknown: libpfm4 says of NO_SUCH_EVENT'
	expect_has "$(wattr-power record --config conf --samples 1 2>err)" time,active,pages,faults,fan,zone.zone0,
	expect_error 1 'out.csv exists' wattr-power record --config conf --output out.csv
	expect_error 1 'No space left' bash -c 'wattr-power record --config conf >/dev/full'
}

test_deltas_of_a_64_bit_counter_are_exact() {
	local value

	echo 18000000000000000000 >count
	configure 20ms <<<$'[sensor count]\nfile = count\nmode = delta'
	: >out.csv
	wattr-power record --config conf >>out.csv &
	for value in 18000000000000000003 5 6; do
		wait_for 60 has_lines out.csv $(($(wc -l <out.csv) + 3))
		echo $value >new && mv new count
	done
	wait_for 60 grep -q ',1$' out.csv
	kill $! && wait $!
	expect_eq "$(cut -d, -f2 out.csv | grep -vx 0 | paste -sd,)" count,3,,1
}

test_an_idle_time_that_falls_or_leaps_is_no_reading() {
	local idle

	mkdir proc
	echo 'cpu  1 1 1 900000000' >proc/stat
	echo 'MemFree: 9 kB' >proc/meminfo
	configure 20ms <<<$'procfs = proc\n[sensor idle]\nstat = idle\n[sensor free]\nmeminfo = MemFree\nmode = delta'
	: >out.csv
	wattr-power record --config conf >>out.csv &
	wait_for 60 has_lines out.csv 2
	echo 'MemFree: 5 kB' 1<>proc/meminfo
	for idle in 100000000 100000002 900000002 900000005; do
		wait_for 60 has_lines out.csv $(($(wc -l <out.csv) + 3))
		echo "cpu  1 1 1 $idle" 1<>proc/stat
	done
	wait_for 60 grep -q ',3,0$' out.csv
	kill $! && wait $!
	expect_eq "$(cut -d, -f2 out.csv | grep -vx 0 | paste -sd,)" idle,,2,,3
	expect_eq "$(cut -d, -f3 out.csv | grep -vx 0 | paste -sd,)" free,-4
}

test_both_programs_say_which_meters_are_summed() {
	local number=0 meter kind microwatts socket said

	for meter in {Grace:104000000,CPU:53000000,SysIO:6300000}:{0,1}; do
		IFS=: read -r kind microwatts socket <<<"$meter"
		put sys/class/hwmon/hwmon$number/device/name power_meter
		put sys/class/hwmon/hwmon$number/device/power1_oem_info "$kind Power Socket $socket"
		put sys/class/hwmon/hwmon$number/device/power1_average "$microwatts"
		number=$((number + 1))
	done
	configure 20ms </dev/null
	wattr-power record --config conf --samples 3 >out.csv 2>power.log
	expect_eq "$(awk -F, '{ print $NF }' out.csv | xargs)" 'power 208 208 208'
	wattrctl doctor --sysfs sys >doctor.log || true
	expect_has "$(cat doctor.log)" 'ok    power     208.0 W'
	for said in power.log doctor.log; do
		expect_eq "$(grep -c 'Grace Power Socket .) is summed$' $said)" 2
		expect_eq "$(grep -c 'is not summed: it is inside hwmon.power_meter.power1' $said)" 4
	done
}

test_a_mistake_in_the_configuration_is_named_with_its_line() {
	local case

	make_machine
	for case in '[sensor a]|conf:4: a: a sensor needs exactly one of' \
		'[sensor power]|conf:4: the name' \
		'[sensor a]\nfile = load\npattern = (|conf:4: a: pattern:' \
		"[sensor load]\nfile = load\n[regressor r]\ninputs = laod|conf:6: r: there is no sensor 'laod'; did you mean 'load'?" \
		"[sensor a]\nfile = lo*d\n[regressor r]\ninputs = a|'a' has parts, such as 'a.load'" \
		'[mqtt]\nhost =|conf:5: host: the value is missing' \
		'[http]\nlisten = 127.0.0.1|conf:5: listen: cannot listen' \
		'[regressor r]\nestimate_file = e|estimate_file needs ahead = 0' \
		'[mqtt]\nhost = 127.0.0.1\nprefix = a/+|MQTT prefix'; do
		printf '%b\n' "${case%|*}" | configure 20ms
		expect_error 1 "${case#*|}" timeout 60 wattr-power run --config conf --listen 127.0.0.1:0
	done
}

test_the_shipped_configuration_runs_without_a_meter() {
	sed "s|^interval = .*|sysfs = sys\ninterval = 20ms|; s|/var/lib/wattr-power/||" \
		"$TOP/utils/wattr-power/wattr-power.conf" >conf
	start_daemon
	wait_for 60 holds /v1/sensors 'any(.sensors[]; .name == "free_bytes" and .value > 0)'
	expect_has "$(cat log)" 'skipping power: no power meter'
	expect_has "$(cat log)" "skipping forecast: its target 'power' is missing"
	expect_eq "$(read_page /metrics | sed -n '/^wattr_power_.*watts/p')" ''
	expect_eq "$(metric 'wattr_power_sensor_missing{sensor="power"}')" 1
	stop_daemon
}

test_it_trains_predicts_and_loads_its_model_again() {
	make_machine
	configure 20ms <<<"energy_interval = 20ms$REGRESSOR"
	start_daemon
	wait_for 60 holds /v1/regressors '.regressors[0].live.tested_on > 2'
	expect_has "$(cat log)" 'guess: trained a model: error 0.00 %, next = last 0.00 %'
	expect_has "$(cat log)" 'guess: importance'
	holds /v1/regressors '.regressors[0].model | .trained_on + .tested_on == 20 and (.importances | length) == 2'
	expect_eq "$(metric 'wattr_power_sensor{sensor="load"}')" 7
	expect_eq "$(metric 'wattr_power_error_ratio{regressor="guess",samples="held_out",predictor="persistence"}')" 0
	read_page /metrics | promtool check metrics
	stop_daemon

	make_meter 300000000
	start_daemon
	expect_has "$(cat log)" 'guess: loaded a model'
	expect_eq "$(awk '/^Threads/ { print $2 }' "/proc/$daemon/status")" 2
	wait_for 60 holds '/v1/readings?sensor=guess&last=1' '.readings | map(.value | round) == [300]'
	stop_daemon

	printf 'inputs = other\n[sensor other]\nfile = load\n' >>conf
	expect_error 1 "model.json does not fit: it was trained without the input 'other'" \
		timeout 60 wattr-power run --config conf --listen 127.0.0.1:0
}

test_it_trains_on_no_running_total() {
	make_machine
	configure 20ms <<<"$REGRESSOR"$'\ntarget = joules\n[sensor joules]\nfile = /proc/uptime'
	start_daemon
	wait_for 60 grep -q "'joules' keeps rising.*'mode = delta'" log
	stop_daemon
	[[ $(<log) != *'trained a model'* ]]
}

estimate_covers_time() {
	[ -e estimate ] && read -r _ _ _ microjoules nanoseconds <estimate && ((nanoseconds > 0))
}

test_a_model_from_a_recording_estimates_where_there_is_no_meter() {
	make_machine
	configure 20ms <<<$'[sensor load]\nfile = load'
	wattr-power record --config conf --samples 3 | sed -n '1p; $p' >start.csv
	# The rest of the recording is made up, so that the machine's load cannot change its step.
	awk -F, -v OFS=, 'NR == 1 { print; next }
		{ for (i = 0; i < 200; i++) print i / 50, i % 2 ? 7 : 1, "", i % 2 ? $4 : 90 }' start.csv >long.csv
	wattr-power train long.csv --target power --inputs load --ahead 0 --window 1 --model model.json >/dev/null
	rm -r sys
	printf '[regressor guess]\nmodel = model.json\nestimate_file = estimate\n' >>conf
	start_daemon
	wait_for 60 estimate_covers_time
	expect_near "$((microjoules * 1000000 / nanoseconds))" 200000 0.1
	stop_daemon
}

test_energy_is_published_once_a_second_and_local_sensors_never() {
	make_machine
	configure 20ms <<<$'[sensor load]\nfile = load\nlocal = yes\n[aggregator total]\ninputs = load'
	start_daemon
	wait_for 60 holds '/v1/readings?sensor=power' '.readings | length >= 2'
	holds '/v1/readings?sensor=power' \
		'.readings | map(.time | (.[:19] + "Z" | fromdate) + (.[19:23] | "0" + . | tonumber)) | .[1] - .[0] > 0.5'
	expect_near "$(metric 'wattr_power_meter_watts{meter="power"}')" 200 0.001
	expect_eq "$(read_page /metrics | grep '^wattr_power_sensor{')" 'wattr_power_sensor{sensor="total"} 7'
	expect_eq "$(status '/v1/readings?sensor=load' -H "$(bearer state/metrics.token)")" 403
	put sys/class/hwmon/hwmon0/power1_average 4294967295000
	wait_for 60 holds /v1/sensors 'any(.sensors[]; .name == "power" and .value == null)'
	expect_has "$(cat log)" 'gives no reading'
	stop_daemon
}

test_with_no_configuration_every_route_needs_a_token() {
	local route

	make_machine
	configure 20ms </dev/null
	start_daemon
	for route in / /metrics /v1/sensors '/v1/readings?sensor=power' /v1/regressors; do
		expect_eq "$(status "$route") $(status "$route" -H "$(bearer state/metrics.token)")" '401 200'
	done
	expect_eq "$(stat -c %a state state/metrics.token | xargs)" '750 640'
	expect_has "$(get /metrics)" "set 'token_for_reading = no' under [http]"
	stop_daemon

	echo sesame >token
	printf '[http]\ntoken_file = token\n' >>conf
	start_daemon
	expect_eq "$(status /metrics -H "$(bearer state/metrics.token)") $(status /metrics -H "$(bearer token)")" \
		'401 200'
	stop_daemon
}

test_retraining_needs_the_token() {
	make_machine
	configure 20ms <<<"$REGRESSOR"
	start_daemon
	expect_eq "$(status /v1/retrain -X POST -H 'Authorization: Bearer ')" 403
	expect_eq "$(status /v1/retrain -X POST -H "$(bearer state/metrics.token)")" 403
	wait_for 60 grep -q 'trained a model' log
	stop_daemon

	echo sesame >token
	printf '[http]\ntoken_file = token\ntoken_for_reading = no\n' >>conf
	start_daemon
	expect_eq "$(status /v1/retrain -X POST)" 401
	expect_eq "$(status /v1/retrain -X POST -H 'Authorization: Bearer sesam')" 401
	expect_eq "$(status /v1/retrain -H 'Authorization: Bearer sesame')" 405
	expect_eq "$(status '/v1/retrain?regressor=x' -X POST -H 'Authorization: Bearer sesame')" 404
	expect_eq "$(status '/v1/readings?sensor=load&last=x')" 400
	holds /v1/regressors '.regressors[0].state == "trained"'
	expect_eq "$(status /v1/retrain -d '' -H 'Authorization: Bearer sesame')" 202
	wait_for 60 grep -q 'trained a model' log
	stop_daemon
}

test_a_foreign_host_name_is_refused_on_loopback() {
	make_machine
	configure 20ms <<<$'[http]\nhost_names = power.example\ntoken_for_reading = no'
	start_daemon
	expect_eq "$(status /v1/sensors -H 'Host: site.example')" 421
	expect_eq "$(status /v1/sensors -H 'Host: power.example')" 200
	stop_daemon
}

test_a_certificate_gives_https() {
	make_machine
	make_certificate
	configure 20ms <<<$'[http]\ncertificate_file = certificate.pem\nkey_file = key.pem'
	start_daemon
	expect_has "$url" https://127.0.0.1:
	expect_has "$(read_page /metrics --cacert certificate.pem)" wattr_power_ticks_total
	stop_daemon
	echo junk >key.pem
	expect_error 1 'a certificate and its key' wattr-power run --config conf --listen 127.0.0.1:0
}

# subscribe [OPTION...]: in a session that the broker keeps while either side is away.
subscribe() {
	mosquitto_sub -h 127.0.0.1 -p "$port" -c -i reader -q 1 -t 'site/#' "$@"
}

configure_mqtt() {
	make_machine
	pick_port
	configure 20ms <<-END
		[sensor load]
		file = load
		[sensor secret]
		file = load
		local = yes
		[mqtt]
		host = 127.0.0.1
		port = $port
		prefix = site/node
		batch = 200ms
		$(printf '%s\n' "$@")
	END
}

mqtt_is() {
	[ "$(metric wattr_power_mqtt_connected)" = "$1" ]
}

ticks_reach() {
	(($(metric wattr_power_ticks_total) >= $1))
}

test_nothing_is_lost_while_the_broker_is_away() {
	configure_mqtt
	start_broker
	subscribe -E
	stop_broker
	start_daemon
	wait_for 60 grep -q 'no MQTT broker' log
	start_broker
	wait_for 60 mqtt_is 1
	stop_broker
	wait_for 60 mqtt_is 0
	wait_for 60 ticks_reach $(($(metric wattr_power_ticks_total) + 20))
	start_broker
	wait_for 60 mqtt_is 1
	read_page '/v1/readings?sensor=load' | jq -c '.readings[]' | sort >sampled
	stop_daemon

	mosquitto_pub -h 127.0.0.1 -p "$port" -q 1 -t site/end -m '{"readings": []}'
	mosquitto_sub -h 127.0.0.1 -p "$port" -c -i reader -q 1 -t 'site/#' -v >messages &
	wait_for 60 grep -q ^site/end messages
	sed -n 's|^site/node/load ||p' messages >load.json
	has_lines sampled 20
	expect_eq "$(jq -c '.readings[]' load.json | sort -u | comm -13 - sampled)" ''
	expect_eq "$(jq -s 'any(.readings | length >= 20)' load.json)" true
	expect_eq "$(sed -n /secret/p messages)" ''
}

test_dcdb_payloads_reach_a_broker_over_tls_with_a_password() {
	local before hex

	make_certificate
	echo sesame >password
	mosquitto_passwd -b -c users node sesame
	configure_mqtt 'payload = dcdb' 'dcdb_scale = 1000' 'ca_file = certificate.pem' 'username = node' \
		'password_file = password'
	put load -1.5
	start_broker "certfile $PWD/certificate.pem" "keyfile $PWD/key.pem" "password_file $PWD/users"
	before=$(date +%s%N)
	start_daemon
	hex=$(mosquitto_sub -h 127.0.0.1 -p "$port" --cafile certificate.pem -u node -P sesame \
		-t site/node/load -C 1 -W 60 -F %x)
	python3 - "$hex" "$before" "$(date +%s%N)" <<-'END'
		import struct, sys
		pairs = list(struct.iter_unpack("<qQ", bytes.fromhex(sys.argv[1])))
		assert pairs and all(v == -1500 and int(sys.argv[2]) < t < int(sys.argv[3]) for v, t in pairs), pairs
	END
	stop_daemon
}

tap_main "$@"
