# SPDX-License-Identifier: MIT
# frozen_string_literal: true

module Wattr
  VERSION = "0.2.0"
end
