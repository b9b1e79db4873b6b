/* SPDX-License-Identifier: MIT */
#ifndef WATTR_RUBY_CALL_H
#define WATTR_RUBY_CALL_H

#include <stdbool.h>

#include "cell.h"

/* A call, while a fiber is running it under a scheduler. */
struct call {
	struct wattr_call timing;
	struct call *outer;
	bool is_running;
};

/* The innermost such call of the fiber that this native thread runs, or NULL. */
#ifdef __GLIBC__
extern __thread struct call *running_call __attribute__((tls_model("initial-exec")));
#else
extern __thread struct call *running_call;
#endif

/* At a switch of fibers: pauses the calls of the last one, and resumes those of the next. */
void call_switch(struct call *next);

#endif
