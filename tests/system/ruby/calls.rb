# SPDX-License-Identifier: GPL-2.0-or-later
# frozen_string_literal: true

# calls.rb APP: makes one slow call of each kind.
require "wattr"

def clock = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def burn(seconds)
  stop = clock + seconds
  nil while clock < stop
end

# A fiber that sleeps lets all the others run to their ends first.
class Scheduler
  def initialize = @parked = []
  def fiber(&block) = Fiber.new(blocking: false, &block).tap(&:resume)
  def block(*) = raise(NotImplementedError)
  def unblock(*) = nil
  def io_wait(*) = raise(NotImplementedError)
  def fiber_interrupt(*) = nil
  def close = @parked.each(&:resume)

  def kernel_sleep(*)
    @parked << Fiber.current
    Fiber.yield
  end
end

class Stream
  def each = yield(burn(0.02).to_s)
  def close = sleep(0.02)
end

HANDLERS = {
  "waiting" => -> { burn(0.02) || sleep(1) && nil || burn(0.01) || [] },
  "busy" => -> { burn(0.15) || [] },
  "enumerator" => -> { Enumerator.new { _1 << burn(0.12) }.next || [] },
  "stream" => -> { Stream.new },
  "error" => -> { sleep(0.11) && raise("failed") }
}.freeze
APP = Wattr::Rack.new(->(env) { [200, {}, HANDLERS.fetch(env["PATH_INFO"]).call] }, app: ARGV[0]) do |env|
  { path: env["PATH_INFO"] }
end

def get(path, trace = nil) = APP.call("PATH_INFO" => path, "HTTP_TRACEPARENT" => trace)

Thread.new do
  Fiber.set_scheduler(Scheduler.new)
  Fiber.schedule { get("waiting", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01") }
  Fiber.schedule { get("busy", "\xff not a trace") }
end.join

get("enumerator")
body = get("stream").last
sleep(0.1)
body.each { nil }
body.close
begin
  get("error")
rescue RuntimeError
  nil
end
Wattr.with(app: ARGV[0], path: "job") { Wattr.time_call("job-7") { sleep(0.13) } }
