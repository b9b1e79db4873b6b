// SPDX-License-Identifier: MIT
/*
 * Timed calls.  A call is paused except inside Call#run, and under a fiber scheduler also while
 * other fibers have the thread.  Without one, another fiber runs only on the call's own behalf,
 * as an Enumerator's does.
 */
#include <ruby.h>
#include <ruby/fiber/scheduler.h>

#include "call.h"
#include "native.h"
#include "value.h"

__thread struct call *running_call;

static const rb_data_type_t call_type = {
	.wrap_struct_name = "wattr call",
	.function = { .dfree = RUBY_TYPED_DEFAULT_FREE },
	.flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

void call_switch(struct call *next)
{
	for (struct call *call = running_call; call; call = call->outer)
		wattr_call_pause(&call->timing);
	running_call = next;
	for (struct call *call = next; call; call = call->outer)
		wattr_call_resume(&call->timing);
}

static VALUE allocate_call(VALUE class)
{
	struct call *call;

	return TypedData_Make_Struct(class, struct call, &call_type, call);
}

static struct call *unwrap(VALUE object)
{
	return rb_check_typeddata(object, &call_type);
}

/* Call.new, which counts it under the fiber's tag. */
static VALUE begin_call(VALUE object)
{
	wattr_call_begin(&unwrap(object)->timing);
	return object;
}

struct run {
	VALUE object; /* on the fiber's stack, this keeps the call for as long as the cell has it */
	struct cell *cell; /* NULL without a scheduler */
};

static VALUE run_block(VALUE unused)
{
	return rb_yield_values(0);
}

static VALUE leave_run(VALUE address)
{
	const struct run *run = (const struct run *)address;
	struct call *call = unwrap(run->object);

	wattr_call_pause(&call->timing);
	call->is_running = false;
	if (run->cell) {
		run->cell->call = call->outer;
		running_call = call->outer;
	}
	return Qnil;
}

/* Call#run { }, inside Wattr.with_tag. */
static VALUE run_call(VALUE object)
{
	struct call *call = unwrap(object);
	struct run run = { object };

	if (call->is_running)
		return rb_yield_values(0);
	if (!NIL_P(rb_fiber_scheduler_get()))
		run.cell = cell_find(rb_fiber_current());
	if (run.cell) {
		call->outer = run.cell->call;
		run.cell->call = call;
		running_call = call;
	}
	call->is_running = true;
	wattr_call_resume(&call->timing);
	return rb_ensure(run_block, Qnil, leave_run, (VALUE)&run);
}

/* Call#finish(id), which records it under the fiber's tag. */
static VALUE finish_call(VALUE object, VALUE id)
{
	char text[WATTR_MAX_VALUE_BYTES + 1] = "";

	if (!NIL_P(id))
		copy_value(text, id);
	wattr_call_end(&unwrap(object)->timing, text);
	return Qnil;
}

void call_init(VALUE module)
{
	VALUE class = rb_define_class_under(module, "Call", rb_cObject);

	rb_define_alloc_func(class, allocate_call);
	rb_define_private_method(class, "initialize", begin_call, 0);
	rb_define_method(class, "run", run_call, 0);
	rb_define_method(class, "finish", finish_call, 1);
}
