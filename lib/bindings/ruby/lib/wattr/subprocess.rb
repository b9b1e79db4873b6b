# frozen_string_literal: true

module Wattr
  # Charges the programs that a fiber starts to its tag.  See ext/wattr/child.c.
  module Subprocess
    def self.passing_tag
      pass_tag
      yield
    ensure
      stop_passing_tag
    end

    module ProcessMethods
      def spawn(...) = Subprocess.passing_tag { super }
      def exec(...) = Subprocess.passing_tag { super }
    end

    module KernelMethods
      def spawn(...) = Subprocess.passing_tag { super }
      def exec(...) = Subprocess.passing_tag { super }
      def system(...) = Subprocess.passing_tag { super }
      def `(...) = Subprocess.passing_tag { super }
    end

    module IOMethods
      ruby2_keywords def popen(*arguments, &block)
        # This is a plain fork, whose child goes on under the tag by itself.
        return super if arguments.include?("-")

        # A thread that the block starts must not get the base tag, which it would keep.
        after_start = block && proc do |pipe|
          Subprocess.stop_passing_tag
          block.call(pipe)
        end
        Subprocess.passing_tag { super(*arguments, &after_start) }
      end
    end

    PrivateKernelMethods = KernelMethods.dup
    PrivateKernelMethods.module_eval { private(*instance_methods) }

    Object.include(PrivateKernelMethods)
    Kernel.singleton_class.prepend(KernelMethods)
    Process.singleton_class.prepend(ProcessMethods)
    IO.singleton_class.prepend(IOMethods)
  end
  private_constant :Subprocess
end
