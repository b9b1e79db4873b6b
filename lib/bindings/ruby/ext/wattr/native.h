/* SPDX-License-Identifier: MIT */
#ifndef WATTR_RUBY_NATIVE_H
#define WATTR_RUBY_NATIVE_H

#include <ruby.h>
#include <wattr.h>

/* Each defines its methods of the module Wattr. */
void fiber_init(VALUE module);
void usage_init(VALUE module);

#endif
