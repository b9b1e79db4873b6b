// SPDX-License-Identifier: MIT
/*
 * From Ruby 3.3, many threads can take turns on a few native ones, and the library's tag
 * belongs to the native thread.  So a thread saves its tag when it gives up the global lock,
 * and sets it again on whichever native thread it gets the lock back.  The tag stays set in
 * between, since the thread may be running C code without the lock.
 */
#include <pthread.h>
#include <ruby.h>
#include <ruby/thread.h>

#include "call.h"
#include "child.h"
#include "thread.h"

#ifdef RB_INTERNAL_THREAD_SPECIFIC_KEY_MAX

_Static_assert(sizeof(void *) >= sizeof(wattr_tag_t), "a tag is kept in a pointer");

static rb_internal_thread_specific_key_t saved_tag, saved_child_tag, saved_call;

static void save_tags(rb_event_flag_t event, const rb_internal_thread_event_data_t *data,
		      void *unused)
{
	rb_internal_thread_specific_set(data->thread, saved_tag, (void *)wattr_tag_get());
	rb_internal_thread_specific_set(data->thread, saved_child_tag, (void *)child_tag);
	rb_internal_thread_specific_set(data->thread, saved_call, running_call);
}

static void restore_tags(rb_event_flag_t event, const rb_internal_thread_event_data_t *data,
			 void *unused)
{
	wattr_tag_t tag = (wattr_tag_t)rb_internal_thread_specific_get(data->thread, saved_tag);

	child_tag_set((wattr_tag_t)rb_internal_thread_specific_get(data->thread, saved_child_tag));
	running_call = rb_internal_thread_specific_get(data->thread, saved_call);
	if (tag != wattr_tag_get())
		wattr_tag_set(tag);
}

static void add_thread_hooks(void)
{
	rb_internal_thread_add_event_hook(save_tags, RUBY_INTERNAL_THREAD_EVENT_SUSPENDED, NULL);
	rb_internal_thread_add_event_hook(restore_tags, RUBY_INTERNAL_THREAD_EVENT_RESUMED, NULL);
}

void thread_hook_switches(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, add_thread_hooks);
}

static VALUE create_keys(VALUE unused)
{
	saved_tag = rb_internal_thread_specific_key_create();
	saved_child_tag = rb_internal_thread_specific_key_create();
	saved_call = rb_internal_thread_specific_key_create();
	return Qnil;
}

static VALUE explain_missing_keys(VALUE unused, VALUE error)
{
	rb_raise(rb_eLoadError, "require \"wattr\" before the first Ractor starts (%" PRIsVALUE ")",
		 error);
}

void thread_init(void)
{
	rb_rescue2(create_keys, Qnil, explain_missing_keys, Qnil, rb_eThreadError, (VALUE)0);
}

#else

void thread_hook_switches(void)
{
}

void thread_init(void)
{
}

#endif
