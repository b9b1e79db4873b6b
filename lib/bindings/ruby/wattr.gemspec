# SPDX-License-Identifier: MIT
# frozen_string_literal: true

require_relative "lib/wattr/version"

Gem::Specification.new do |gem|
  gem.name = "wattr"
  gem.version = Wattr::VERSION
  gem.summary = "Exact CPU time for each request, tenant or job, across fibers and threads"
  gem.authors = ["The wattr project"]
  gem.license = "MIT"
  gem.required_ruby_version = ">= 3.1"
  gem.requirements = ["Linux", "libwattr"]
  gem.files = Dir.glob(["ext/wattr/*.{c,h,rb}", "lib/**/*.rb"], base: __dir__)
  gem.extensions = ["ext/wattr/extconf.rb"]
end
