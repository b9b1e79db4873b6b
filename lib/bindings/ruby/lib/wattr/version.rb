# SPDX-License-Identifier: MIT
# frozen_string_literal: true

module Wattr
  VERSION = "0.1.0"
end
