# SPDX-License-Identifier: MIT
# frozen_string_literal: true

require "mkmf"

pkg_config("wattr") if dir_config("wattr").none?
unless have_library("wattr", "wattr_call_pause", "wattr.h")
  abort "libwattr is missing or too old: install wattr first, or give --with-wattr-dir=PREFIX"
end
$defs << "-D_GNU_SOURCE"
append_cflags(%w[-fvisibility=hidden -Werror=implicit-function-declaration])
create_makefile("wattr/native")
