// SPDX-License-Identifier: MIT
/* The tag belongs to the fiber: each switch gives the thread the tag of the one that it enters. */
#include <pthread.h>
#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/ractor.h>

#include "call.h"
#include "child.h"
#include "native.h"
#include "thread.h"

static rb_ractor_local_key_t has_hook;
static __thread wattr_tag_t tag_at_fork;

/*
 * Enumerator#next makes a fiber without Fiber#initialize, so that one inherits its tag here,
 * as it starts: it is then not yet in any method.  Any other without a cell was never tagged.
 */
static wattr_tag_t tag_unseen_fiber(VALUE fiber)
{
	wattr_tag_t tag = rb_frame_method_id_and_class(NULL, NULL) ? 0 : wattr_tag_get();

	if (!OBJ_FROZEN(fiber))
		cell_add(fiber, tag);
	return tag;
}

static void enter_fiber(VALUE unused, const rb_trace_arg_t *event)
{
	VALUE fiber = rb_fiber_current();
	const struct cell *cell = cell_find(fiber);
	wattr_tag_t tag = cell ? cell->tag : tag_unseen_fiber(fiber);
	struct call *call = cell ? cell->call : NULL;

	if (call != running_call)
		call_switch(call);
	child_tag_set(0);
	if (tag != wattr_tag_get())
		wattr_tag_set(tag);
}

/* Each Ractor needs its own hook.  It is added at the first tag, so until then switches are free. */
static void hook_switches(void)
{
	if (rb_ractor_local_storage_ptr(has_hook))
		return;
	rb_ractor_local_storage_ptr_set(has_hook, &has_hook);
	thread_hook_switches();
	rb_add_event_hook2((void *)enter_fiber, RUBY_EVENT_FIBER_SWITCH, Qnil,
			   RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG);
}

struct scope {
	struct cell *cell;
	wattr_tag_t before;
};

static VALUE run_block(VALUE unused)
{
	return rb_yield_values(0);
}

static VALUE leave_scope(VALUE address)
{
	const struct scope *scope = (const struct scope *)address;

	scope->cell->tag = scope->before;
	wattr_tag_set(scope->before);
	return Qnil;
}

static wattr_tag_t to_tag(VALUE number)
{
	wattr_tag_t tag;
	int sign;

	if (!RB_INTEGER_TYPE_P(number))
		rb_raise(rb_eTypeError, "a tag is an Integer, not %" PRIsVALUE,
			 rb_obj_class(number));
	sign = rb_integer_pack(number, &tag, 1, sizeof(tag), 0, INTEGER_PACK_NATIVE_BYTE_ORDER);
	if (sign < 0 || sign > 1)
		rb_raise(rb_eRangeError, "a tag is from 0 to 2**64 - 1");
	return tag;
}

/* Wattr.with_tag(tag) { } */
static VALUE with_tag(VALUE module, VALUE number)
{
	wattr_tag_t tag = to_tag(number);
	VALUE fiber = rb_fiber_current();
	struct scope scope;

	rb_need_block();
	hook_switches();
	scope.cell = cell_find(fiber);
	if (!scope.cell)
		scope.cell = cell_add(fiber, 0);
	scope.cell->tag = tag;
	scope.before = wattr_tag_set(tag);
	return rb_ensure(run_block, Qnil, leave_scope, (VALUE)&scope);
}

/* Fiber#initialize */
static VALUE inherit_tag(int argc, VALUE *argv, VALUE fiber)
{
	if (!cell_find(fiber))
		cell_add(fiber, wattr_tag_get());
	return rb_call_super_kw(argc, argv, RB_PASS_CALLED_KEYWORDS);
}

static void before_fork(void)
{
	tag_at_fork = wattr_tag_get();
}

/* The library starts a child untagged, but the fiber that forked is still inside its block. */
static void after_fork_in_child(void)
{
	if (tag_at_fork)
		wattr_tag_set(tag_at_fork);
}

void fiber_init(VALUE module)
{
	static const struct rb_ractor_local_storage_type plain;
	VALUE inheritance = rb_define_module_under(module, "FiberInheritance");

	cell_init();
	has_hook = rb_ractor_local_storage_ptr_newkey(&plain);
	rb_define_singleton_method(module, "with_tag", with_tag, 1);
	rb_define_private_method(inheritance, "initialize", inherit_tag, -1);
	rb_prepend_module(rb_path2class("Fiber"), inheritance);
	pthread_atfork(before_fork, NULL, after_fork_in_child);
}
