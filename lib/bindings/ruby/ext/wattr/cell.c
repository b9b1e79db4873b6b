// SPDX-License-Identifier: MIT
#include <ruby.h>
#include <ruby/ractor.h>

#include "cell.h"

struct cell_cache_entry cell_cache[1 << CELL_CACHE_BITS];

/* An instance variable with no "@", which Ruby code cannot see or clear. */
static ID cell_name;

/* Only the Ractor that loaded this fills the cache, so that it needs no lock. */
static rb_ractor_local_key_t owns_cache;

/* This pins the fiber, whose address is the cache's key. */
static void mark_cell(void *cell)
{
	rb_gc_mark(((struct cell *)cell)->fiber);
}

/* It may forget a neighbour too, which is then looked up again. */
static void free_cell(void *cell)
{
	cell_cache_entry(((struct cell *)cell)->fiber)->fiber = 0;
	ruby_xfree(cell);
}

static const rb_data_type_t cell_type = {
	.wrap_struct_name = "wattr tag",
	.function = { .dmark = mark_cell, .dfree = free_cell },
	.flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

static wattr_tag_t *remember(struct cell *cell)
{
	struct cell_cache_entry *entry = cell_cache_entry(cell->fiber);

	if (rb_ractor_local_storage_ptr(owns_cache)) {
		entry->fiber = cell->fiber;
		entry->cell = cell;
	} else {
		entry->fiber = 0;
	}
	return &cell->tag;
}

wattr_tag_t *cell_add(VALUE fiber, wattr_tag_t tag)
{
	struct cell *cell;
	VALUE object = TypedData_Make_Struct(0, struct cell, &cell_type, cell);

	RB_OBJ_WRITE(object, &cell->fiber, fiber);
	cell->tag = tag;
	rb_ivar_set(fiber, cell_name, object);
	return remember(cell);
}

wattr_tag_t *cell_look_up(VALUE fiber)
{
	VALUE object = rb_attr_get(fiber, cell_name);

	return NIL_P(object) ? NULL : remember(RTYPEDDATA_DATA(object));
}

void cell_init(void)
{
	static const struct rb_ractor_local_storage_type plain;

	cell_name = rb_intern("wattr_tag");
	owns_cache = rb_ractor_local_storage_ptr_newkey(&plain);
	rb_ractor_local_storage_ptr_set(owns_cache, cell_cache);
}
