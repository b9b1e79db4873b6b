# SPDX-License-Identifier: GPL-2.0-or-later
# frozen_string_literal: true

# Prints, in nanoseconds: the thread's clock and the sum of all tags; then what the
# parked fibers have by their own clock readings and by their tags.
require "wattr"

def clock = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)

def burn(nanoseconds)
  start = clock
  nil while clock - start < nanoseconds
  clock - start
end

def total(**where) = Wattr.usage(where: { run: $$, **where }).sum { _1[:cpu_ns] }

Wattr.available? or abort "the module is missing"
own = 0
start = clock
Wattr.with(run: $$) do
  fibers = Array.new(1000) do |i|
    Fiber.new do
      Wattr.with(role: "parked", fiber: i) do
        before = clock
        burn(100_000)
        own += clock - before
        Fiber.yield
        before = clock
        burn(100_000)
        own += clock - before
      end
    end
  end
  fibers.each(&:resume)
  Wattr.with(role: "main") { burn(300_000_000) }
  fibers.each(&:resume)
end
puts [clock - start, total, own, total(role: "parked"), total(role: "main"),
      Wattr.usage(by: :fiber, where: { run: $$, role: "parked" }).size].join(" ")
