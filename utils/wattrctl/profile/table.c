// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "alloc.h"
#include "profile.h"

void *table_find(const struct table *table, const void *key, size_t key_bytes)
{
	size_t position = wattr_lookup_find(&table->positions, wattr_lookup_digest(key, key_bytes));

	return position == WATTR_NOWHERE ? NULL : table->objects[position];
}

void *table_get(struct table *table, const void *key, size_t key_bytes, size_t object_bytes,
		bool *is_new)
{
	void *object = table_find(table, key, key_bytes);

	if (is_new)
		*is_new = !object;
	if (object)
		return object;
	if (wattr_lookup_add(&table->positions, wattr_lookup_digest(key, key_bytes), table->count))
		xcheck(NULL);
	object = xcalloc(1, object_bytes);
	*XAPPEND(table->objects, table->count) = object;
	return object;
}

void table_clear(struct table *table, void (*release)(void *object))
{
	for (size_t i = 0; i < table->count; i++) {
		if (release)
			release(table->objects[i]);
		free(table->objects[i]);
	}
	free(table->objects);
	wattr_lookup_clear(&table->positions);
	*table = (struct table){};
}
