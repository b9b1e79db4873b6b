// SPDX-License-Identifier: MIT
#include <ruby.h>

#include "native.h"
#include "thread.h"
#include "value.h"

static int add_label(VALUE key_object, VALUE value_object, VALUE address)
{
	wattr_tag_t *tag = (wattr_tag_t *)address, parent = *tag, unused;
	char value[WATTR_MAX_VALUE_BYTES + 1];
	VALUE key = text_of(key_object);

	if (!NIL_P(value_object)) {
		copy_value(value, value_object);
		*tag = wattr_tag_child(parent, StringValueCStr(key), value);
	}
	if (*tag == parent && wattr_tag_hash(0, StringValueCStr(key), "", &unused))
		rb_raise(rb_eArgError,
			 "bad label key %+" PRIsVALUE ": use at most 64 of a-z, 0-9 and _, "
			 "with no digit first, and not uid, host, tag or other",
			 key_object);
	return ST_CONTINUE;
}

/* Wattr.tag(labels = {}) */
static VALUE make_tag(int argc, VALUE *argv, VALUE module)
{
	wattr_tag_t tag = wattr_tag_get();

	if (rb_check_arity(argc, 0, 1))
		rb_hash_foreach(rb_convert_type(argv[0], T_HASH, "Hash", "to_hash"), add_label,
				(VALUE)&tag);
	return ULL2NUM(tag);
}

static void store_label(const char *key, const char *value, void *hash)
{
	rb_hash_aset((VALUE)hash, rb_str_intern(rb_str_new_cstr(key)), rb_utf8_str_new_cstr(value));
}

/* Wattr.labels */
static VALUE current_labels(VALUE module)
{
	VALUE hash = rb_hash_new();

	wattr_tag_each_label(wattr_tag_get(), store_label, (void *)hash);
	return hash;
}

static VALUE is_available(VALUE module)
{
	return wattr_attach() ? Qfalse : Qtrue;
}

static VALUE pace_delay(VALUE module)
{
	int64_t ns = wattr_pace_delay();

	return DBL2NUM(ns > 0 ? ns / 1e9 : 0);
}

static VALUE admission_delay(VALUE module)
{
	int64_t ns = wattr_admission_delay();

	return DBL2NUM(ns > 0 ? ns / 1e9 : 0);
}

static VALUE count_refusal(VALUE module)
{
	wattr_count_refusal();
	return Qnil;
}

RUBY_FUNC_EXPORTED void Init_native(void);

void Init_native(void)
{
	VALUE module;

	/* First, since it may raise. */
	thread_init();
	module = rb_define_module("Wattr");
	/* Or Fiber.new, which calls in here, would raise in other Ractors. */
	rb_ext_ractor_safe(true);
	rb_define_singleton_method(module, "tag", make_tag, -1);
	rb_define_singleton_method(module, "labels", current_labels, 0);
	rb_define_singleton_method(module, "available?", is_available, 0);
	rb_define_singleton_method(module, "pace_delay", pace_delay, 0);
	rb_define_singleton_method(module, "admission_delay", admission_delay, 0);
	rb_define_singleton_method(module, "count_refusal", count_refusal, 0);
	call_init(module);
	child_init(module);
	fiber_init(module);
	usage_init(module);
}
