// SPDX-License-Identifier: MIT
/* The names of release 0.1.0, which curses also has. */
#include <wattr/tag.h>

wattr_tag_t wattr_set(wattr_tag_t tag)
{
	return wattr_tag_set(tag);
}

wattr_tag_t wattr_get(void)
{
	return wattr_tag_get();
}
