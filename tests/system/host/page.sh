#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The page, in headless Chromium.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../wattrd.sh"
WATTRD=wattrd-scripted

# browse URL [OPTION...]: the document after its scripts.  Only loopback can be reached.
browse() {
	HOME=$PWD TZ=UTC chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage \
		--disable-background-networking --no-proxy-server --user-data-dir=profile \
		--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --window-size=1200,900 \
		--enable-logging=stderr "${@:2}" --dump-dom "$1" 2>browser.log
	! grep CONSOLE browser.log >&2
}

# probe FILE <SCRIPT: runs it in the page, and prints what it passes to say().
probe() {
	{
		cat "$1"
		cat <<-'EOF'
			<pre id="said"></pre><script>
			const all = selector => [...document.querySelectorAll(selector)];
			const say = (...words) => byId('said').append(`said ${words.join('|')}\n`);
			const column = n => all(`#table td:nth-child(${n})`).map(cell => cell.textContent);
		EOF
		cat
		echo '</script>'
	} >probe.html
	browse "file://$PWD/probe.html" | sed -n 's/^\(<pre id="said">\)\?said //p'
}

# Tenants t1 to t4 use 1 to 4 microseconds a second from 03:00 to 03:10, and 03:15 to 03:20.
test_a_report_draws_stacks_gaps_a_flame_graph_and_a_sortable_table() {
	history-fill history.db 1000 plain 4 1798167600 10 60 1798168500 10 30
	wattrctl report --history history.db --since all --by tenant --where tenant!=t0 --format html >page.html
	expect_eq "$(sed -nE '/(src|href)="[^d]|@import|url\([^#]/p' page.html)" ''
	probe page.html >said <<-'EOF'
		const share = (selector, side, whole) =>
		  all(selector).map(shape => Math.round(shape.getBBox()[side] / whole));
		const unit = all('#chart-cpu .layer')[3].getBBox();
		const frame = name => all('.frame').find(button => button.textContent === name);
		const width = name => Math.round(100 * frame(name).offsetWidth / frame('all').offsetWidth);

		say(byId('range').textContent);
		say(...all('#legend li').map(item => item.textContent));
		say(...share('#chart-cpu .layer', 'height', unit.height), all('#chart-wait .layer').length);
		say(...share('#chart-cpu .gap', 'width', unit.width / 20), all('.layer')[0].isPointInFill(
		  { x: unit.x + unit.width * 0.6, y: all('.layer')[0].getBBox().y + 2 }));
		byId('chart-cpu').dispatchEvent(new PointerEvent('pointermove',
		  { clientX: byId('chart-cpu').getBoundingClientRect().left + unit.x + 1 }));
		say(byId('tip').firstChild.textContent, byId('tip').querySelector('tr:last-child').lastChild.textContent);
		say(width('tenant=t4'), width('query=q1'));
		frame('tenant=t1').click();
		say(width('query=q1'), !frame('tenant=t4'));
		say(...column(1), ...column(2));
		byId('sort-cpu_ns').click();
		say(...column(3));
		byId('search').value = 'T2';
		byId('search').dispatchEvent(new Event('input'));
		say(...column(1));
	EOF
	expect_eq "$(cat said)" '2026-12-25 03:00:00 to 2026-12-25 03:20:00 (UTC) · by tenant · where tenant!=t0
tenant=t4|tenant=t3|tenant=t2|tenant=t1
4|3|2|1|4
5|false
2026-12-25 03:00:00 to 03:00:10|0.0000100
40|10
100|true
tenant=t4|tenant=t3|tenant=t2|tenant=t1|3.60 ms|2.70 ms|1.80 ms|900 µs
10.0 %|20.0 %|30.0 %|40.0 %
tenant=t2'
}

test_labels_stay_text_in_the_page_of_a_merge() {
	load_module 1
	INTERVAL=5m start --host '<i>'
	module 'row 0 q=</script><b>x</b><!--\x1b"\xff&amp; 5 0'
	stop
	report . | wattrctl merge - --by host,q --format html >page.html
	expect_eq "$(probe page.html <<<'say(all("body b, body i").length, encodeURI(column(2)), encodeURI(column(1)))')" \
		'0|%3Ci%3E|q=%3C/script%3E%3Cb%3Ex%3C/b%3E%3C!--%5Cx1b%22%5Cxff&amp;amp;'
}

test_the_live_page_refreshes_itself_and_marks_energy() {
	local first

	make_meter 200000000
	printf '[energy]\nsysfs = sys\nmin_interval = 0\n' >wattrd.conf
	load_module 1 'row 0 tenant=acme,query=q1 0 50' 'row 0 tenant=a\,b 0 20'
	INTERVAL=10ms start
	settle
	browse "$url/?by=tenant&where=tenant!%3Da%5C,b&until=" --virtual-time-budget=30000 >dom
	expect_has "$(cat dom)" '<td class="text label">tenant=acme</td>'
	expect_has "$(cat dom)" 'watts, measured</small>'
	expect_has "$(cat dom)" '<small id="row-count">1</small>'
	# The data that came with the page stays in it, while the note is drawn from the latest.
	first=$(grep -o '"Energy, measured: [^"]*' dom | cut -c2-)
	expect_has "$(cat dom)" '<li>Energy, measured: '
	[[ $(cat dom) != *"<li>$first"* ]] || fail "the page still shows '$first'"
}

test_a_bad_question_gets_an_answer_and_the_daemon_lives() {
	local query part

	start
	while read -r query part; do
		expect_has "$(curl -s --noproxy '*' -w '%{http_code}' "$url/?$query" | tr '\n' ' ')" "$part"
	done <<-'EOF'
		since=lunch '2026-12-25 03:10' 400
		by=Tenant in lower case 400
		where=tenant not 'tenant' 400
		where=uid%3Dbob takes a number 400
		top=-1 up to 10000 400
		since=all The history is still empty
	EOF
	stop
}

tap_main "$@"
