// SPDX-License-Identifier: GPL-2.0-or-later
/* Fiber-switch hooks to compare with: one that does nothing, and one that reads the clock. */
#include <ruby.h>
#include <ruby/debug.h>
#include <time.h>

static void do_nothing(VALUE unused, const rb_trace_arg_t *event)
{
}

static void read_clock(VALUE unused, const rb_trace_arg_t *event)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
}

static VALUE hook(VALUE self, VALUE reads_clock)
{
	void *function = RTEST(reads_clock) ? read_clock : do_nothing;

	rb_add_event_hook2((rb_event_hook_func_t)function, RUBY_EVENT_FIBER_SWITCH, Qnil,
			   RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG);
	return Qnil;
}

void Init_peer(void);

void Init_peer(void)
{
	rb_define_global_function("peer_hook", hook, 1);
}
