# SPDX-License-Identifier: MIT
# frozen_string_literal: true

require "mkmf"

pkg_config("wattr") if dir_config("wattr").none?
unless have_library("wattr", "wattr_tag_each_label", "wattr.h")
  abort "libwattr is missing or too old: install wattr first, or give --with-wattr-dir=PREFIX"
end
append_cflags("-fvisibility=hidden")
create_makefile("wattr/native")
