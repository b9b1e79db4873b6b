/* SPDX-License-Identifier: MIT */
/* The parts that native.c starts.  None of them calls it. */
#ifndef WATTR_RUBY_NATIVE_H
#define WATTR_RUBY_NATIVE_H

#include <ruby.h>
#include <wattr.h>

/* Each defines its methods under the module Wattr. */
void call_init(VALUE module);
void child_init(VALUE module);
void fiber_init(VALUE module);
void usage_init(VALUE module);

#endif
