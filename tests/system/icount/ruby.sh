#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# tests/system/slow/ruby-versions.sh gives another Ruby, and the gem built for it.
PATH=${WATTR_RUBY_BIN:+$WATTR_RUBY_BIN:}$PATH
export RUBYLIB=${WATTR_RUBYLIB-$BUILD/ruby} RUBYOPT='--disable-gems -rwattr'

CLOCK='def clock = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
	def burn(seconds) = (stop = clock + seconds; nil while clock < stop)'

test_parked_fibers_are_not_charged_for_another_fibers_work() {
	ruby "$TOP/tests/system/ruby/parked.rb" | tee figures
	read -r clock tags own parked main fibers <figures
	expect_near "$tags" "$clock" 1
	# Their own readings leave out the switches.
	expect_near "$parked" "$own" 3
	expect_near "$main" 300000000 1
	expect_eq "$fibers" 1000
}

test_threads_enumerators_and_forked_workers_are_charged() {
	ruby -e "$CLOCK"'
		Wattr.with(run: $$) do
			Wattr.with(job: "thread") { [Wattr.thread { burn(0.06) }, Thread.new { burn(0.03) }].each(&:join) }
			Wattr.with(job: "next") { Enumerator.new { _1 << burn(0.04) }.next }
			Process.wait(Wattr.with(job: "fork") { fork { burn(0.1); exit! } })
		end
		Wattr.usage(by: :job, where: { run: $$, job: %w[fork next thread] }).each do |row|
			print row[:labels][:job], " ", row[:cpu_ns] / 10_000_000, " "
		end' >figures
	expect_eq "$(<figures)" 'fork 10 thread 6 next 4 '
}

# From Ruby 3.3, the threads of a second Ractor share a native thread.
test_threads_that_sleep_in_turn_are_each_charged_their_own_work() {
	local milliseconds

	ruby -W0 -e "$CLOCK"'
		Ractor.new($$) do |run|
			threads = (1..3).map do |n|
				Thread.new { Wattr.with(run:, n:) { 5.times { sleep(0.001); burn(n * 0.004) } } }
			end
			threads.each(&:join).size
		end.then { _1.respond_to?(:value) ? _1.value : _1.take }
		puts (1..3).map { Wattr.usage(where: { run: $$, n: _1 })[0][:cpu_ns] / 1e6 }' >figures
	mapfile -t milliseconds <figures
	expect_near "${milliseconds[0]}" 20 5
	expect_near "${milliseconds[1]}" 40 5
	expect_near "${milliseconds[2]}" 60 5
}

test_subprocesses_are_charged_to_the_fiber_that_started_them() {
	# Ruby uses fork() as root, and vfork() otherwise.
	ruby "$TOP/tests/system/ruby/subprocesses.rb"
	setpriv --reuid 1234 --regid 1234 --clear-groups ruby "$TOP/tests/system/ruby/subprocesses.rb"
}

test_a_subprocess_leaves_the_base_tag_of_wattrctl_run_alone() {
	wattrctl run --format json "job=whole$$" -- ruby -e '
		Wattr.with(job: "request") { system("true") }
		system("workload", "burn", "200ms")' 2>report
	(($(jq .cpu_ns report) > 200000000)) || fail "$(<report)"
}

test_rack_refuses_a_tenant_that_is_over_its_budget() {
	wattrctl budget set --each tenant --cpus 0.1
	trap 'wattrctl budget clear --each tenant' EXIT
	ruby "$TOP/tests/system/ruby/refusal.rb" "greedy$$" | tee figures
	read -r cpus refused others_refused retry_after <figures
	expect_near "$cpus" 0.1 10
	((refused > 0))
	expect_eq "$others_refused $retry_after" '0 1'
}

test_a_switch_makes_no_system_call_until_the_journal_is_full() {
	strace -o trace ruby -e 'fiber = Fiber.new { Wattr.with(a: 1) { loop { Fiber.yield } } }
		fiber.resume
		File.exist?("/start")
		1000.times { fiber.resume }
		File.exist?("/stop")'
	# Each time that 128 entries are full: a check of the descriptor, and an ioctl.
	(($(sed -n '\|/start|,\|/stop|p' trace | wc -l) <= 2 + 2 * 2000 / 128))
}

# The workload sleeps after 120 units, 20 s past the burst.  A new thread itself owes nothing.
test_rack_refuses_for_the_debt_of_another_programs_thread() {
	wattrctl budget set --where "tenant=shared$$" --units-per-second 1 --units-burst 100
	trap 'tap_stop_jobs; wattrctl budget clear --where "tenant=shared$$"' EXIT
	workload set "database=shop,tenant=shared$$" pace 60 &
	wait_for 60 is_asleep_for_a_budget "tenant=shared$$"
	expect_eq "$(ruby -rwattr -e '
		app = Wattr::Rack.new(->(_) { [200, {}, []] }, tenant: ARGV[0], over_limit: :refuse)
		status, headers, = app.call("REQUEST_METHOD" => "GET")
		print status, " ", headers["retry-after"].to_i.between?(10, 20)' "shared$$")" '429 true'
	expect_eq "$(wattrctl budget list -i 10ms --where "tenant=shared$$" --format csv \
		--no-headings -o refusals)" 1
}

test_a_rack_request_is_a_call_with_only_its_own_fibers_cpu_time() {
	ruby "$TOP/tests/system/ruby/calls.rb" "calls$$"
	wattrctl slow --format json --where "app=calls$$" >calls
	expect_eq "$(jq -r '.calls | sort_by(.labels.path)[] |
		"\(.labels.path) \(.id) \(.duration_ns / 1e7 | floor) \(.cpu_ns / 1e7 | floor)"' calls)" \
		"$(printf '%s\n' 'busy null 15 15' 'enumerator null 12 12' 'error null 11 0' 'job job-7 13 0' \
			'stream null 14 2' 'waiting 0af7651916cd43dd8448eb211c80319c 18 3')"
}

is_asleep_for_a_budget() {
	[ "$(wattrctl threads --where "$1" --no-headings -o throttled)" = yes ]
}

test_pace_sleeps_for_the_fibers_budget() {
	wattrctl budget set job=paced --cpus 0.2
	trap 'wattrctl budget clear job=paced' EXIT
	expect_near "$(ruby -e "$CLOCK"'
		Wattr.with(job: "paced") do
			now = -> { Process.clock_gettime(Process::CLOCK_MONOTONIC) }
			start, cpu = now.call, clock
			400.times { burn(0.001); Wattr.pace }
			p (clock - cpu) / (now.call - start)
		end')" 0.2 10
}

tap_main "$@"
