#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The daemon's life and its metrics, on a scripted module, so that every number is exact.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../wattrd.sh"
WATTRD=wattrd-scripted
CPU=wattr_cpu_seconds_total

test_what_came_before_the_start_is_in_no_interval() {
	load_module 1 'row 5 tenant=acme,query=q1 7000000000 0'
	start
	module 'row 5 tenant=acme,query=q1 8000000001 0' 'row 6 tenant=acme,query=q2 500 0' \
		'row 5 0x2a 30 0' 'other 5 tenant=acme 4 0'
	settle
	expect_eq "$(scrape | grep "^$CPU" | sort)" "$CPU 0.000000030
$CPU{other=\"true\"} 0.000000000
$CPU{tenant=\"acme\",other=\"true\"} 0.000000004
$CPU{tenant=\"acme\"} 1.000000501"
	stop
	expect_eq "$(report '[.rows[] | [.uid, .labels.query, .cpu_ns]]')" \
		'[[5,"q1",1000000001],[6,"q2",500],[5,null,30],[5,null,4]]'
}

test_sigterm_stores_the_last_part_and_leaves_one_file() {
	load_module 1
	INTERVAL=5m start --host db7
	module 'row 0 job=a 1234 0'
	stop
	expect_eq "$(report '[.host, .rows[].cpu_ns]')" '["db7",1234]'
	expect_eq "$(echo history.db*)" history.db
}

test_it_outlives_a_module_that_is_absent_or_reloaded() {
	start --by job
	expect_eq "$(value wattr_up)" 0
	load_module 1 'row 0 job=a 900 0'
	wait_for 60 has_value "$CPU{job=\"a\"}" 0.000000900
	rm module
	wait_for 60 has_value wattr_up 0
	settle
	load_module 2 'row 0 job=a 50 0'
	wait_for 60 has_value "$CPU{job=\"a\"}" 0.000000950
	stop
	expect_eq "$(grep -c 'sudo modprobe wattr' log)" 2
	expect_eq "$(report '[.rows[].cpu_ns, (.gaps | length)]')" '[950,1]'
}

# The tag runs all the time, so its time must be that of the steps, whenever the kill comes.
test_kill_loses_nothing_that_was_stored_and_doubles_nothing() {
	local round served=0

	load_module 1 'row 0 job=a 0 100'
	for round in 1 2 3 4 5; do
		INTERVAL=10ms start
		settle
		scrape >metrics
		served=$((served + $(sum $CPU metrics)))
		sleep "0.00$round"
		kill -9 "$daemon"
		wait "$daemon" 2>/dev/null || true
	done
	expect_eq "$(report "[.rows[0].cpu_ns == .elapsed_ns, .elapsed_ns >= $served, (.gaps | length)]")" \
		'[true,true,4]'
	expect_eq "$(sqlite3 history.db 'PRAGMA integrity_check' 'SELECT count(*) FROM steps a, steps b
		WHERE a.tier = b.tier AND a.id < b.id AND a.to_ns > b.from_ns')" $'ok\n0'
}

test_a_full_disk_is_told_and_made_up_for() {
	load_module 1
	start
	module 'row 0 job=a 100 0'
	settle
	prlimit --pid "$daemon" --fsize=2048:
	wait_for 60 has_value wattr_history_up 0
	module 'row 0 job=a 300 0'
	wait_for 60 has_value $CPU 0.000000300
	expect_has "$(cat log)" 'cannot write the history, and will try again: history.db: '
	prlimit --pid "$daemon" --fsize=unlimited:
	wait_for 60 has_value wattr_history_up 1
	stop
	expect_eq "$(report '[.rows[].cpu_ns, .gaps]')" '[300,[]]'
}

test_a_jump_of_the_clock_is_a_gap_and_expires_nothing() {
	load_module 1
	start
	module 'row 0 job=a 100 0'
	settle
	module 'clock 86400000' 'row 0 job=a 120 0'
	settle
	module 'row 0 job=a 123 0'
	stop
	expect_eq "$(report '[.rows[].cpu_ns, .elapsed_ns < 1e12]')" '[123,true]'
	expect_eq "$(report '.gaps[-1] | [.to, .from | .[:19] + "Z" | fromdate] | (.[0] - .[1]) / 86400 | round')" 1000
	expect_eq "$(report '.rows[].cpu_ns' --until now)" 103
}

test_series_are_bounded_and_add_up_to_the_total() {
	local n rows=()

	printf '[metrics]\nmax_series = 3\n' >wattrd.conf
	load_module 1
	start
	for n in {1..20}; do rows+=("row 0 tenant=t$n $n 0"); done
	module "${rows[@]}"
	settle
	scrape >metrics
	expect_eq "$(grep "^$CPU" metrics | cut -d'"' -f2 | xargs)" 'true t20 t19 t18'
	expect_eq "$(sum $CPU metrics)" 210
}

# small_tenants PERCENT: lines for the module.
small_tenants() {
	local n

	for n in {1..1000}; do echo "row 0 tenant=t$n 0 $1"; done
}

# The newcomers burn a CPU, and use only ten times what each of the others does.
test_the_busiest_get_series_however_late_they_come() {
	load_module 1 "$(small_tenants 0.01)"
	start
	wait_for 60 has_value wattr_series 1000
	module "$(small_tenants 0.01)" 'row 0 tenant=hog 0 100' 'row 0 tenant=steady 0 0.1'
	wait_for 60 has_series "$CPU{tenant=\"hog\"}"
	wait_for 60 has_series "$CPU{tenant=\"steady\"}"
	settle
	scrape >metrics
	expect_eq "$(value wattr_series metrics)" 1000
	expect_eq $(($(sum $CPU metrics) + $(sum wattr_retired_cpu_seconds_total metrics))) \
		"$(value 'wattr_host_cpu_seconds_total{state="tagged"}' metrics | tr -d . | sed 's/^0*//')"
}

has_series() {
	[ -n "$(value "$1")" ]
}

test_equal_groups_do_not_take_turns_at_a_series() {
	printf '[metrics]\nmax_series = 2\n' >wattrd.conf
	load_module 1
	start
	module 'row 0 tenant=a 1000 0' 'row 0 tenant=b 1000 0'
	settle
	module 'row 0 tenant=a 1000 0' 'row 0 tenant=b 1000 0' 'row 0 tenant=c 1100 0'
	settle
	expect_eq "$(value "$CPU{other=\"true\"}") $(value wattr_retired_cpu_seconds_total)" '0.000001100 0.000000000'
}

# So rate() and increase() count all of its work, on each of two servers that come when they like.
test_each_scraper_first_sees_a_new_series_at_zero() {
	local agent series=$CPU'{tenant="new"}'

	load_module 1
	start
	for agent in one two; do scrape -A $agent >/dev/null; done
	module 'row 0 tenant=new 700 0'
	settle
	for agent in one one two two newcomer; do
		scrape -A $agent >metrics
		value "$series" metrics
	done >values
	expect_eq "$(xargs <values)" '0.000000000 0.000000700 0.000000000 0.000000700 0.000000700'
}

test_an_idle_series_makes_room_without_a_jump_elsewhere() {
	printf '[metrics]\nmax_series = 1\nseries_idle = 1s\n' >wattrd.conf
	load_module 1
	start
	module 'row 0 tenant=old 700 0'
	settle
	sleep 1
	module 'row 0 tenant=old 700 0' 'row 0 tenant=new 5 0'
	wait_for 60 has_value "$CPU{tenant=\"new\"}" 0.000000005
	scrape >metrics
	expect_eq "$(sum $CPU metrics) $(sum wattr_retired_cpu_seconds_total metrics)" '5 700'
}

test_units_have_bounded_series_and_leave_the_others_as_they_were() {
	local unit=wattr_unit_cpu_seconds_total

	printf '[metrics]\nmax_unit_series = 2\n' >wattrd.conf
	load_module 1
	start --top-tags 5
	module 'unit web.service' 'row 5 tenant=acme 700 0' 'command 5 command=ruby 60 0' \
		'unit jobs.service' 'row 5 tenant=acme 200 0' 'unit cron.service' 'command 0 command=sh 4 0'
	settle
	scrape >metrics
	stop
	promtool check metrics <./metrics
	expect_eq "$(grep "^$unit" metrics | sort)" "$unit{other=\"true\"} 0.000000004
$unit{unit=\"jobs.service\"} 0.000000200
$unit{unit=\"web.service\"} 0.000000760"
	expect_eq "$(sum $CPU metrics) $(sum wattr_tag_cpu_seconds metrics)" '900 900'
	expect_eq "$(sed -n /command=/p metrics)" ''
	expect_eq "$(report '[.rows[] | [.labels, .cpu_ns]]' --tagged)" '[[{"tenant":"acme"},900]]'
	expect_eq "$(report '[.rows[] | [.labels.unit, .labels.command, .cpu_ns]]' --all)" \
		'[["web.service",null,700],["jobs.service",null,200],["web.service","ruby",60],["cron.service","sh",4]]'
}

# cpu_ticks PID
cpu_ticks() {
	awk '{ print $14 + $15 }' "/proc/$1/stat"
}

test_it_does_not_spin_at_its_limit_of_descriptors() {
	local address before

	INTERVAL=5m start
	address=${url#http://}
	prlimit --pid "$daemon" --nofile=3:
	exec 7<>"/dev/tcp/${address/://}"
	before=$(cpu_ticks "$daemon")
	sleep 1
	(($(cpu_ticks "$daemon") - before < 5)) || fail 'wattrd is busy'
	prlimit --pid "$daemon" --nofile=1024:
	wait_for 60 has_value wattr_up 0
	expect_has "$(cat log)" 'cannot accept a connection: Too many open files'
}

test_promtool_accepts_any_label() {
	load_module 1
	start --by uid,host,__name__,le,q --host 'a"b' --top-tags 5
	module 'row 7 q=a"b\\c\x0ad 1 0' 'row 7 q=\xff 2 0' 'row 7 q=\\xff 4 0' \
		'row 7 __name__=x,le=1,quantile=2,le=3 8 0'
	settle
	scrape >metrics
	promtool check metrics <./metrics
	expect_eq "$(grep -v '^#' metrics | sed 's/ [^ ]*$//' | sort | uniq -d)" ''
	expect_eq "$(value "$CPU"'{uid="7",host="a\"b",q="a\"b\\c\nd"}' metrics)" 0.000000001
	expect_eq "$(value "$CPU"'{uid="7",host="a\"b",X___name__="x",X_le="3"}' metrics)" 0.000000008
	expect_eq "$(sum $CPU metrics)" 15
}

test_labels_are_exported_for_more_than_the_top_tags() {
	local n rows=('row 0 query=cheap 1 0' 'row 1 0x2a 4000 0' 'row 2 0x2a 5000 0')

	load_module 1
	start --top-tags 3
	for n in {1..20}; do rows+=("row 0 query=q$n 100 0"); done
	module "${rows[@]}"
	settle
	scrape >metrics
	expect_eq "$(grep -c '^wattr_tag_cpu_seconds' metrics) $(sum wattr_tag_cpu_seconds metrics)" '4 11001'
	expect_eq "$(value 'wattr_tag_cpu_seconds{tag="0x2a"}' metrics)" 0.000009000
	expect_eq "$(grep -c '^wattr_tag_info' metrics) $(grep -c 'query="cheap"} 1$' metrics)" '21 1'
}

# The window has ten parts, and the two steps fall into different ones.
test_the_window_sums_its_parts_and_names_the_latest_first() {
	printf '[metrics]\ntag_window = 40s\ntop_tags = 1\nmax_tag_labels = 1\n' >wattrd.conf
	load_module 1
	start
	module 'row 0 0x2a 5 0' 'row 0 query=early 6 0'
	settle
	sleep 4
	module 'row 0 0x2a 9 0' 'row 0 query=early 6 0' 'row 0 query=late 7 0'
	settle
	scrape >metrics
	expect_eq "$(grep ^wattr_tag_cpu_seconds metrics)" 'wattr_tag_cpu_seconds{tag="0x2a"} 0.000000009
wattr_tag_cpu_seconds{tag="other"} 0.000000013'
	expect_eq "$(sed -n 's/^wattr_tag_info.*,//p' metrics)" 'query="late"} 1'
}

test_a_tag_leaves_the_window_and_keeps_its_labels() {
	printf '[metrics]\ntag_window = 1s\ntop_tags = 5\n' >wattrd.conf
	load_module 1 'row 0 query=early 1 0'
	start
	module 'row 0 query=early 1 0' 'row 0 0x2a 5 0'
	wait_for 60 has_value $CPU 0.000000005
	wait_for 60 has_value 'wattr_tag_cpu_seconds{tag="0x2a"}' ''
	expect_has "$(scrape)" 'query="early"} 1'
}

test_connections_are_capped() {
	local address

	printf '[http]\nmax_connections = 2\n' >wattrd.conf
	start
	address=${url#http://}
	exec 7<>"/dev/tcp/${address/://}" 8<>"/dev/tcp/${address/://}"
	expect_eq "$(status /metrics || true)" 000
	exec 7>&-
	wait_for 60 has_value wattr_up 0
}

test_a_site_that_points_its_name_at_loopback_reads_nothing() {
	local host expected

	printf '[http]\nhost_names = cpu.example, proxy.example:443\npage = yes\nmetrics = open\n' >wattrd.conf
	start
	while read -r host expected; do
		expect_eq "$host $(status /metrics -H "Host: $host") $(status / -H "Host: $host")" \
			"$host $expected $expected"
	done <<-'EOF'
		site.example:9470 421
		localhost.site.example 421
		127.0.0.1.site.example 421
		[site.example] 421
		LocalHost:8000 200
		[::1]:9470 200
		10.0.2.2 200
		cpu.example:8443 200
		proxy.example 200
	EOF
}

# The first page blocks in opening the history, which has become a pipe.
test_a_slow_page_holds_up_no_scrape() {
	local first second

	printf '[http]\npage = yes\n' >wattrd.conf
	start
	mv history.db moved.db
	mkfifo history.db
	status / >first &
	first=$!
	status / >second &
	second=$!
	wait -n $first $second
	expect_eq "$(cat first second)" 503
	expect_eq "$(value wattr_up)" 0
	: >history.db
	wait $first $second || true
	rm history.db
	stop
}

test_the_check_tries_the_token_and_the_key() {
	local check=(wattrd --check --config wattrd.conf --user "$(id -un)")

	printf '[http]\ntoken_file = token\ncertificate_file = pem\nkey_file = pem\n' >wattrd.conf
	expect_error 1 'cannot read the token in token' "${check[@]}"
	echo sesame >token
	echo junk >pem
	expect_error 1 'a certificate and its key' "${check[@]}"
	make_certificate
	cat key.pem certificate.pem >pem
	"${check[@]}"
}

test_a_token_guards_every_route() {
	echo sesame >token
	printf '[http]\ntoken_file = token\npage = no\n' >wattrd.conf
	start
	expect_eq "$(status /metrics) $(find . -name metrics.token)" '401 '
	expect_has "$(curl -s --noproxy '*' -H 'Authorization: Bearer sesame' "$url/")" 'page is switched off'
}

test_a_mistake_is_named_with_its_line() {
	local text part

	while IFS='|' read -r text part; do
		printf '%b' "# a comment\n$text\n" >bad.conf
		expect_error 1 "bad.conf:3: $part" wattrd --check --config bad.conf
	done <<-'EOF'
		[daemon]\nintervall = 1s|unknown key 'intervall'; did you mean 'interval'?
		[daemon]\ninterval = soon|interval: 'soon' is not a duration
		[metrics]\nby = tenant, Query|by: 'Query' is not a key
		[http]\nlisten = 127.0.0.1|listen: cannot listen on '127.0.0.1': expected ADDRESS:PORT
		[http]\nlisten = [::1]x:80|listen: cannot listen on '[::1]x:80': expected ADDRESS:PORT
		[http]\nlisten = [::1]x]:80|listen: cannot listen on '[::1]x]:80': expected ADDRESS:PORT
		[http]\nlisten = [localhost:80|listen: cannot listen on '[localhost:80': expected ADDRESS:PORT
		[http]\nlisten = ::1:80|listen: cannot listen on '::1:80': expected ADDRESS:PORT
		[history]\nkeep_days = 400|keep_days: '400' has no unit
		[history]\nkeep_days = 34560000|keep_days: '34560000' has no unit
		[history]\nkeep_hours = 62|keep_hours: '62' has no unit
		[history]\nkeep_minutes = "2880"|keep_minutes: '2880' has no unit
		[history]\nkeep_intervals = 1.5|keep_intervals: '1.5' has no unit
		[history]\nkeep_days = 13m|keep_days: '13m' is shorter than one step of 1d
		[history]\nkeep_days = 0d|keep_days: '0d' is shorter than one step of 1d
		[history]\nkeep_hours = 2m|keep_hours: '2m' is shorter than one step of 1h
		[history]\nkeep_minutes = 30s|keep_minutes: '30s' is shorter than one step of 1m
		[history]\nkeep_days = 1y|keep_days: '1y' is not a duration such as 400d
		[history]\nrows = 0|rows:
		[history]\nzone = Europe/Berln|zone: 'Europe/Berln' is not a zone
		[history]\nfile =|file: the value is missing
		[history]\nidle_watts = 5|'idle_watts' belongs under [energy]
	EOF
	expect_error 2 "--interval: " wattrd --check --interval 0
	expect_error 2 "--by: 'uid' is there twice" wattrd --check --by uid,uid
	expect_error 1 'cannot open none.conf' wattrd --check --config none.conf
}

test_the_example_and_the_manual_have_the_same_keys_as_the_program() {
	local key

	sed 's/^;//' "$TOP/utils/wattrd/wattrd.conf" >all.conf
	sed '/^\(certificate\|key\|token\|password\|ca\)_file\|^user/d' all.conf >no-secrets.conf
	wattrd --check --config no-secrets.conf
	sed -n 's/^\t{ "\([a-z_]*\)", CONFIG_.*/\1/p' "$TOP/utils/wattrd/settings.c" | sort >keys
	expect_eq "$(sed -n 's/^\([a-z_]*\) =.*/\1/p' all.conf | sort)" "$(cat keys)"
	while read -r key; do
		grep -qw "$key" "$TOP/Documentation/man/wattrd.8.rst" || fail "wattrd(8) lacks $key"
	done <keys
}

test_a_file_that_is_not_its_own_is_left_alone() {
	local options=(--config /dev/null --listen 127.0.0.1:0 --user "$(id -un)")

	sqlite3 other.db 'CREATE TABLE t (x)'
	cp other.db copy.db
	expect_error 1 'other.db: this is not a wattr history' \
		timeout 60 wattrd "${options[@]}" --history other.db
	cmp other.db copy.db
	expect_error 1 'no/h.db: No such file' \
		timeout 60 wattrd "${options[@]}" --history no/h.db
	start
	expect_error 1 'another wattrd is writing' \
		timeout 60 wattrd "${options[@]}" --history history.db
}

test_the_rules_and_alerts_do_what_they_say() {
	promtool test rules "$TOP/tests/system/prometheus-rules.yml" >verdict 2>&1 || fail "$(cat verdict)"
}

test_the_unit_is_sound_and_hardened() {
	sed "s|@BINDIR@|$BUILD/bin|; /^Documentation/d" "$TOP/utils/wattrd/wattrd.service.in" >wattrd.service
	expect_eq "$(systemd-analyze verify ./wattrd.service 2>&1 | sed -n /wattrd/p)" ''
	systemd-analyze security --offline=yes --threshold=25 ./wattrd.service >rating
}

tap_main "$@"
