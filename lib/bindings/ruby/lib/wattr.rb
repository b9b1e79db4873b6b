# SPDX-License-Identifier: MIT
# frozen_string_literal: true

require "wattr/native"
require "wattr/subprocess"
require "wattr/version"

# Charges CPU time to labels.  The tag belongs to the fiber.
module Wattr
  autoload :Rack, "wattr/rack"

  # In seconds: a sleeper notices within this time that its budget was cleared.
  LONGEST_NAP = 0.1
  private_constant :LONGEST_NAP

  class << self
    # Runs the block with +labels+ added to the fiber's own, and returns its value.
    def with(labels, &block)
      raise ArgumentError, "Wattr.with needs a block" unless block_given?

      with_tag(tag(labels), &block)
    end

    # Times the block as one call under the fiber's tag.  +id+ finds it again if it was slow.
    def time_call(id = nil)
      raise ArgumentError, "Wattr.time_call needs a block" unless block_given?

      with_tag(tag) do
        call = Call.new
        call.run do
          yield
        ensure
          call.finish(id)
        end
      end
    end

    # Thread.new, under the fiber's tag.  Other threads inherit none, since a pool that starts
    # one during a request would charge all its later jobs to that request.
    ruby2_keywords def thread(*arguments, &block)
      raise ArgumentError, "Wattr.thread needs a block" unless block

      inherited = tag
      Thread.new { with_tag(inherited) { block.call(*arguments) } }
    end

    # The fiber's labels, or those of +keys+, as a sqlcommenter comment; "" if there are none.
    def sql_comment(*keys)
      chosen = keys.empty? ? labels : labels.slice(*keys.flatten.map(&:to_sym))
      return "" if chosen.empty?

      "/*#{chosen.sort.map { |key, value| "#{key}='#{percent_encode(value)}'" }.join(',')}*/"
    end

    # The totals since the module was loaded, as hashes, with the most CPU time first.
    def usage(by: :tag, where: {})
      conditions = where.flat_map do |key, values|
        (values.is_a?(Array) ? values : [values]).flat_map { |value| [key.to_s, value.to_s] }
      end
      keys = Array(by).map(&:to_s)
      raise ArgumentError, "by: needs a key" if keys.empty?

      found = rows(keys, conditions)
      where.value?([]) ? [] : found
    end

    # Sleeps while a budget over the fiber's tag is in debt.  Under a fiber
    # scheduler, other fibers run meanwhile.
    def pace
      # Waking costs a little CPU time, so do not ask again after the last sleep.
      while (seconds = pace_delay) > LONGEST_NAP
        sleep(LONGEST_NAP)
      end
      sleep(seconds) if seconds.positive?
      nil
    end

    private

    # Nothing is left that could end the value or the comment, or be taken for a placeholder.
    def percent_encode(text)
      text.b.gsub(/[^A-Za-z0-9._~-]/) { |byte| format("%%%02X", byte.ord) }
    end
  end

  private_constant :Call, :FiberInheritance
end
