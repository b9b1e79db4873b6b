// SPDX-License-Identifier: MIT
#include <string.h>
#include <ruby.h>
#include <ruby/ractor.h>

#include "cell.h"

struct cell_cache_entry cell_cache[1 << CELL_CACHE_BITS];

/* An instance variable with no "@", which Ruby code cannot see or clear. */
static ID cell_name;

/* Only the Ractor that loaded this fills the cache, so that it needs no lock. */
static rb_ractor_local_key_t owns_cache;

static const rb_data_type_t cell_type = {
	.wrap_struct_name = "wattr tag",
	.function = { .dfree = RUBY_TYPED_DEFAULT_FREE },
	.flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

/*
 * The cache's key is an address, which a collection may give to another fiber.  So marking
 * the cache empties it.  As it has no write barrier, every collection marks it, and an
 * incremental one does so again in its last step, before anything is freed or moved.
 */
static void empty_cache(void *cache)
{
	memset(cache, 0, sizeof(cell_cache));
}

static const rb_data_type_t cache_type = {
	.wrap_struct_name = "wattr cache",
	.function = { .dmark = empty_cache },
};

static struct cell *cache_cell(VALUE fiber, struct cell *cell)
{
	struct cell_cache_entry *entry = cell_cache_entry(fiber);

	if (rb_ractor_local_storage_ptr(owns_cache)) {
		entry->fiber = fiber;
		entry->cell = cell;
	}
	return cell;
}

struct cell *cell_add(VALUE fiber, wattr_tag_t tag)
{
	struct cell *cell;
	VALUE object = TypedData_Make_Struct(0, struct cell, &cell_type, cell);

	cell->tag = tag;
	rb_ivar_set(fiber, cell_name, object);
	return cache_cell(fiber, cell);
}

struct cell *cell_find_uncached(VALUE fiber)
{
	VALUE object = rb_attr_get(fiber, cell_name);

	return NIL_P(object) ? NULL : cache_cell(fiber, RTYPEDDATA_DATA(object));
}

void cell_init(void)
{
	static const struct rb_ractor_local_storage_type plain;

	cell_name = rb_intern("wattr_tag");
	owns_cache = rb_ractor_local_storage_ptr_newkey(&plain);
	rb_ractor_local_storage_ptr_set(owns_cache, cell_cache);
	rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &cache_type, cell_cache));
}
