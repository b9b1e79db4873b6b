# SPDX-License-Identifier: GPL-2.0-or-later
# frozen_string_literal: true

# switch.rb UNIT ROUNDS REPEATS: the cost of a fiber switch under each hook.
require "peer"
require "wattr"

UNIT, ROUNDS, REPEATS = ARGV[0], Integer(ARGV[1]), Integer(ARGV[2])
# Of what a hook that reads the thread's clock adds.
LIMIT = 0.25

def time_switches(fiber)
  fiber.resume
  start = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)
  ROUNDS.times { fiber.resume }
  (Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond) - start) / (2.0 * ROUNDS)
end

def plain = time_switches(Fiber.new { loop { Fiber.yield } })

CASES = {
  "no hook" => -> { plain },
  "a hook that does nothing" => -> { peer_hook(false) || plain },
  "a hook that reads the clock" => -> { peer_hook(true) || plain },
  "wattr, one tag" => -> { Wattr.with(job: "a") { plain } },
  "wattr, two tags" => lambda {
    fiber = Fiber.new { Wattr.with(job: "b") { loop { Fiber.yield } } }
    Wattr.with(job: "a") { time_switches(fiber) }
  }
}.freeze

# A hook stays, so each run has a process of its own.
def run(work) = IO.popen("-") { |child| child ? Float(child.read) : print(work.call) }

runs = Array.new(REPEATS) { CASES.values.map { run(_1) } }
costs = runs.transpose.map { _1.sort[REPEATS / 2] }
printf "%-30s %14s %8s\n", "a fiber switch", UNIT, "added"
CASES.keys.zip(costs) { |name, cost| printf "%-30s %14.0f %8.0f\n", name, cost, cost - costs[0] }
share = (costs.last - costs[0]) / (costs[2] - costs[0])
printf "wattr adds %.2f of what the clock adds, %s %.2f\n",
       share, share <= LIMIT ? "within" : "MISSES", LIMIT
puts "Without the module, wattr's figure lacks the journal." unless Wattr.available?
