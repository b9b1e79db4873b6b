# frozen_string_literal: true

# Each way to start a program charges the fiber's tag what wait4() says that the program used,
# grandchildren included, and leaves no thread with a base tag.
require "wattr"

WORK = "workload burn 15ms | workload burn 15ms"
WAYS = {
  system: -> { system(WORK) },
  backticks: -> { `#{WORK}` },
  spawn: -> { Process.wait(Process.spawn(WORK, out: File::NULL)) },
  popen: -> { IO.popen(WORK) { |pipe| Thread.new { pipe.read }.join } },
  fork_and_exec: -> { Process.wait(fork { exec(WORK) }) }
}.freeze

def children_ns = Process.times.then { _1.cutime + _1.cstime } * 1e9

def charged_ns(way) = Wattr.usage(where: { run: $$, way: way }).sum { _1[:cpu_ns] }

Wattr.available? or abort "the module is missing"
WAYS.each do |way, start|
  before = children_ns
  # In a thread, since the main one never shares its native thread.
  Thread.new { Wattr.with(run: $$, way: way, &start) }.join
  used = children_ns - before
  # Ruby's own part of the call is charged too.
  charged = charged_ns(way)
  printf "%s: %.1f of %.1f ms\n", way, charged / 1e6, used / 1e6
  abort "#{way} is charged wrongly" unless used > 30e6 && charged.between?(used * 0.98, used * 1.2)
end

# Untagged threads run while another waits for its program, and Ruby reuses native threads.
waiting = Thread.new { Wattr.with(run: $$, way: "sleep") { system("sleep 0.1") } }
Thread.new { 1000.times { Thread.pass } while waiting.alive? }.join
abort "other threads' time went to the one that waits" if charged_ns("sleep") > 30e6
left = `wattrctl threads --no-headings run=#{$$}`.lines
# With M:N threads, an idle native thread keeps the own tag of the one that it ran last.
left = left.grep_v(/ set /) if RUBY_DESCRIPTION.include?("+MN")
abort "threads still have a tag:\n#{left.join}" unless $?.success? && left.empty?
