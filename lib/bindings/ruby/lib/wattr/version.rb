# SPDX-License-Identifier: MIT
# frozen_string_literal: true

module Wattr
  VERSION = "0.3.0"
end
