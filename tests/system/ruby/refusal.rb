# frozen_string_literal: true

# refusal.rb TENANT: four server threads answer TENANT, who ignores Retry-After, and another
# tenant.  Prints the CPUs that TENANT's requests used by the threads' clocks, the refusals of
# each tenant, and the values of Retry-After.
require "wattr"

SECONDS = 4

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

def clock = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

work = lambda do |env|
  start = clock
  500.times { nil } while clock - start < env["work"]
  [200, {}, [clock - start]]
end
app = Wattr::Rack.new(work, over_limit: :refuse) { |env| { tenant: env["tenant"] } }

used = 0
refusals = Hash.new { |all, tenant| all[tenant] = [] }
start = now
threads = Array.new(4) do
  Thread.new do
    while now - start < SECONDS
      { ARGV[0] => 0.004, "modest" => 0 }.each do |tenant, seconds|
        status, headers, body = app.call("tenant" => tenant, "work" => seconds)
        refusals[tenant] << headers["retry-after"] if status == 429
        used += body.first if status == 200 && tenant == ARGV[0]
      end
      sleep(0.04)
    end
  end
end
threads.each(&:join)
puts [used / (now - start), refusals[ARGV[0]].size, refusals["modest"].size,
      refusals[ARGV[0]].uniq.join(",")].join(" ")
