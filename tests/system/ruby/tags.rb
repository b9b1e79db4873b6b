# SPDX-License-Identifier: GPL-2.0-or-later
# frozen_string_literal: true

# Which tag is in force where.  Wattr.tag asks the library, so this needs no module.
require "minitest/autorun"
require "rack"
require "wattr"

class TagsTest < Minitest::Test
  A = Wattr.tag(tenant: "a")
  B = Wattr.tag(tenant: "b")

  def teardown
    assert_equal 0, Wattr.tag
  end

  def test_nested_calls_add_labels
    refute_equal A, B
    inner = Wattr.with(tenant: :a) { Wattr.with("job" => 7, skipped: nil) { Wattr.tag } }
    assert_equal Wattr.tag(tenant: "a", job: "7"), inner
  end

  def test_any_exit_restores_the_tag
    Wattr.with(tenant: "a") do
      assert_raises(IOError) { Wattr.with(job: 1) { raise IOError } }
      catch(:out) { Wattr.with(job: 2) { throw :out } }
      Wattr.with(job: 3) { break }
      -> { Wattr.with(job: 4) { return } }.call
      assert_equal A, Wattr.tag
    end
  end

  def test_a_fiber_keeps_its_own_tag
    fiber = Fiber.new do
      Wattr.with_tag(A) { loop { Fiber.yield(Wattr.tag) } }
    rescue IOError
      Wattr.tag
    end
    assert_equal [A, 0], [fiber.resume, Wattr.tag]
    GC.compact
    Wattr.with_tag(B) { assert_equal [A, 0, B], [fiber.resume, fiber.raise(IOError), Wattr.tag] }
  end

  def test_a_fiber_inherits_from_its_maker
    fiber = Wattr.with_tag(A) { Fiber.new(blocking: true) { [Wattr.tag, Fiber.blocking?] } }
    assert_equal [A, 1], Wattr.with_tag(B) { fiber.resume }
  end

  def test_an_enumerator_inherits
    tags = Enumerator.produce { Wattr.tag }
    assert_equal [A, A], Wattr.with_tag(A) { [tags.next, tags.next] }
  end

  def test_a_new_fiber_never_gets_a_dead_ones_tag
    wrong = (1..20_000).count do |tag|
      GC.start(full_mark: false, immediate_sweep: false) if (tag % 500).zero?
      Wattr.with_tag(tag) { Enumerator.new { _1 << Wattr.tag }.next } != tag
    end
    assert_equal 0, wrong
  end

  def test_an_untagged_thread_does_not_inherit_from_its_fiber
    thread = Thread.new { [Fiber.new { Wattr.with_tag(A) { Fiber.yield } }.resume, Wattr.tag] }
    assert_equal [nil, 0], thread.value
  end

  def test_threads_inherit_and_get_their_arguments
    %i[new start fork].each do |maker|
      thread = Wattr.with_tag(A) do
        Thread.public_send(maker, [1, 2], key: 3) { |pair, key:| [pair, key, Wattr.tag] }
      end
      assert_equal [[1, 2], 3, A], thread.value
    end
    Wattr.with_tag(A) { assert_raises(ThreadError) { Thread.new } }
  end

  def test_a_reused_native_thread_starts_untagged
    20.times do
      Wattr.with_tag(A) { Thread.new { Fiber.new { Thread.exit }.resume } }.join
      assert_equal 0, Thread.new { Wattr.tag }.value
    end
  end

  def test_a_forked_child_goes_on_under_the_tag
    child = Wattr.with_tag(A) { fork { exit!(Fiber.new { Wattr.tag }.resume == A) } }
    assert_predicate Process.wait2(child).last, :success?
  end

  def test_other_ractors_follow_their_fibers
    Warning[:experimental] = false
    ractor = Ractor.new do
      fiber = Fiber.new { Wattr.with_tag(A) { Fiber.yield(Thread.new { Wattr.tag }.value) } }
      [fiber.resume, Wattr.tag]
    end
    assert_equal [A, 0], ractor.take
  end

  def test_odd_values_are_mended
    assert_equal Wattr.tag(k: "x#{'é' * 127}"), Wattr.tag(k: "x#{'é' * 200}")
    assert_equal Wattr.tag(k: "a?b"), Wattr.tag(k: "a\0b")
    assert_equal Wattr.tag(k: "é"), Wattr.tag(k: "é".encode("UTF-16LE"))
    refute_equal 0, Wattr.tag(k: "\xff".b)
  end

  def test_mistakes_raise
    ["Tenant", :host, "", "a\0"].each do |key|
      assert_raises(ArgumentError) { Wattr.with(key => 1) { flunk } }
    end
    assert_raises(ArgumentError) { Wattr.with(tenant: "a") }
    assert_raises(TypeError) { Wattr.with("a") { flunk } }
    [-1, 2**64].each { |tag| assert_raises(RangeError) { Wattr.with_tag(tag) { flunk } } }
    assert_raises(ArgumentError) { Wattr.usage(by: "Tenant") }
  end

  def test_rack_tags_a_request_and_its_streamed_body
    app = Rack::Builder.app do
      use Rack::Lint
      use(Wattr::Rack, app: "shop") { |env| { tenant: env["SERVER_NAME"] } }
      run ->(_) { [200, { "tag" => Wattr.tag.to_s }, Enumerator.new { _1 << Wattr.tag.to_s }] }
    end
    response = Rack::MockRequest.new(app).get("http://a/")
    assert_equal [Wattr.tag(app: "shop", tenant: "a").to_s] * 2, [response["tag"], response.body]
  end

  def test_rack_defaults_to_the_method
    app = Wattr::Rack.new(->(_) { [200, {}, [Wattr.tag]] })
    assert_equal [Wattr.tag(method: "PUT")], app.call("REQUEST_METHOD" => "PUT").last
  end
end
