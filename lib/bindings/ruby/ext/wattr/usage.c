// SPDX-License-Identifier: MIT
#include <errno.h>
#include <ruby.h>
#include <ruby/thread.h>

#include "native.h"

struct reading {
	VALUE by, where;
	struct wattr_query *query;
	struct wattr_snapshot *groups;
	int err;
};

static void raise_on_error(int err)
{
	VALUE unavailable = rb_path2class("Wattr::Unavailable");

	if (err == -ENOENT)
		rb_raise(unavailable, "the wattr module is not loaded; run 'sudo modprobe wattr'");
	if (err == -EACCES)
		rb_raise(unavailable, "add this user to the group of " WATTR_DEVICE_PATH);
	if (err)
		rb_syserr_fail(-err, "wattr");
}

static void check_key(int err, VALUE key)
{
	if (err && err != -ENOMEM)
		rb_raise(rb_eArgError, "cannot select or group by %+" PRIsVALUE, key);
	raise_on_error(err);
}

static void build_query(struct reading *reading)
{
	raise_on_error(wattr_query_new(&reading->query));
	for (long i = 0; i < RARRAY_LEN(reading->by); i++) {
		VALUE key = rb_ary_entry(reading->by, i);

		check_key(wattr_query_by(reading->query, StringValueCStr(key)), key);
	}
	for (long i = 0; i < RARRAY_LEN(reading->where); i += 2) {
		VALUE key = rb_ary_entry(reading->where, i);
		VALUE value = rb_ary_entry(reading->where, i + 1);

		check_key(wattr_query_where(reading->query, StringValueCStr(key),
					    StringValueCStr(value), 0),
			  key);
	}
}

static void *take_groups(void *address)
{
	struct reading *reading = address;
	struct wattr_snapshot *all = NULL;

	reading->err = wattr_snapshot_take(WATTR_DUMP_ROWS, &all);
	if (!reading->err)
		reading->err = wattr_snapshot_rollup(all, reading->query, &reading->groups);
	if (!reading->err)
		wattr_snapshot_sort(reading->groups, WATTR_CPU_NS);
	wattr_snapshot_free(all);
	return NULL;
}

static VALUE to_symbol(const char *name)
{
	return rb_str_intern(rb_str_new_cstr(name));
}

static VALUE convert_row(const struct wattr_snapshot *groups, const struct wattr_row *row)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	size_t depth = wattr_snapshot_path(groups, wattr_row_tag(row), path, NULL);
	VALUE result = rb_hash_new(), labels = rb_hash_new();
	uid_t uid = wattr_row_uid(row);

	for (size_t i = 0; i < depth; i++)
		rb_hash_aset(labels, to_symbol(wattr_name_key(path[i])),
			     rb_utf8_str_new_cstr(wattr_name_value(path[i])));
	rb_hash_aset(result, to_symbol("labels"), labels);
	rb_hash_aset(result, to_symbol("tag"), ULL2NUM(wattr_row_tag(row)));
	rb_hash_aset(result, to_symbol("uid"), uid == WATTR_UID_ANY ? Qnil : UIDT2NUM(uid));
	rb_hash_aset(result, to_symbol("other"),
		     wattr_row_flags(row) & WATTR_ROW_OTHER ? Qtrue : Qfalse);
	for (unsigned int i = 0; i < WATTR_NR_COUNTERS; i++)
		if (wattr_counter_flags(i) & WATTR_COUNTER_FROM_MODULE)
			rb_hash_aset(result, to_symbol(wattr_counter_describe(i)->key),
				     ULL2NUM(wattr_row_counter(row, i)));
	return result;
}

static VALUE read_rows(VALUE address)
{
	struct reading *reading = (struct reading *)address;
	VALUE rows = rb_ary_new();

	build_query(reading);
	rb_thread_call_without_gvl(take_groups, reading, NULL, NULL);
	raise_on_error(reading->err);
	for (size_t i = 0; i < wattr_snapshot_row_count(reading->groups); i++)
		rb_ary_push(rows,
			    convert_row(reading->groups, wattr_snapshot_row(reading->groups, i)));
	return rows;
}

static VALUE free_reading(VALUE address)
{
	struct reading *reading = (struct reading *)address;

	wattr_query_free(reading->query);
	wattr_snapshot_free(reading->groups);
	return Qnil;
}

/* Wattr.rows([key, ...], [key, value, ...]) */
static VALUE usage_rows(VALUE module, VALUE by, VALUE where)
{
	struct reading reading = { rb_Array(by), rb_Array(where) };

	return rb_ensure(read_rows, (VALUE)&reading, free_reading, (VALUE)&reading);
}

void usage_init(VALUE module)
{
	rb_define_class_under(module, "Unavailable", rb_eStandardError);
	rb_define_private_method(rb_singleton_class(module), "rows", usage_rows, 2);
}
