# SPDX-License-Identifier: MIT
# frozen_string_literal: true

require "wattr"

module Wattr
  # Tags and times each request, with the streaming of its body.
  #
  #   use(Wattr::Rack, app: "shop") { |env| { tenant: env["SERVER_NAME"] } }
  #
  # With <tt>over_limit: :refuse</tt>, a request whose budget is in debt gets status 429.
  class Rack
    # The W3C's form is a version, the trace's id, the span's id, and flags.
    TRACEPARENT = /\A\h\h-(\h{32})-/n
    private_constant :TRACEPARENT

    # With no block, the label is the method.  A path would make a row for each id in it.
    def initialize(app, labels = {}, &block)
      @app = app
      @labels = labels.except(:over_limit)
      @over_limit = labels.fetch(:over_limit, :admit)
      unless %i[admit refuse].include?(@over_limit)
        raise ArgumentError, "over_limit: is :admit or :refuse, not #{@over_limit.inspect}"
      end

      @block = block || proc { |env| { method: env["REQUEST_METHOD"] } }
    end

    def call(env)
      tag = Wattr.tag(@labels.merge(@block.call(env) || {}))
      id = env["HTTP_TRACEPARENT"]&.b&.slice(TRACEPARENT, 1)
      Wattr.with_tag(tag) do
        call = Call.new
        call.run { respond(env, tag, call, id) }
      end
    end

    private

    def respond(env, tag, call, id)
      response = refusal(env) || @app.call(env)
      status, headers, body = response
      return response if body.instance_of?(Array)

      stream = Body.new(body, tag, call, id)
      [status, headers, stream]
    ensure
      call.finish(id) unless stream
    end

    # Sleeping instead would hold one of the server's threads, and so delay other tenants.
    def refusal(env)
      return if @over_limit == :admit

      seconds = Wattr.admission_delay.ceil
      return if seconds.zero?

      Wattr.count_refusal
      body = env["REQUEST_METHOD"] == "HEAD" ? [] : ["Over budget. Retry in #{seconds} s.\n"]
      [429, { "content-type" => "text/plain", "retry-after" => seconds.to_s }, body]
    end

    # A server chooses how to send a body by the methods it has, so this adds none.
    class Body
      def initialize(body, tag, call, id)
        @body = body
        @tag = tag
        @call = call
        @id = id
      end

      private

      def respond_to_missing?(name, _include_private)
        @body.respond_to?(name)
      end

      ruby2_keywords def method_missing(name, *arguments, &block)
        return super unless @body.respond_to?(name)

        Wattr.with_tag(@tag) do
          @call.run do
            @body.public_send(name, *arguments, &block)
          ensure
            @call.finish(@id) if last?(name)
          end
        end
      end

      # Whether a server calls nothing after this method.
      def last?(name)
        case name
        when :close, :to_ary then true
        when :each, :call, :to_path then !@body.respond_to?(:close)
        end
      end
    end
    private_constant :Body
  end
end
