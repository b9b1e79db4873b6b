// SPDX-License-Identifier: MIT
/*
 * wattr_set() and wattr_get(), for what was built against release 0.1.0.  Curses has
 * functions of the same names, so each is exported only as two hidden symbols, which a
 * new link passes over.  libwattr.a has neither.
 *
 *	wattr_set@WATTR_0.1	what old binaries ask for
 *	wattr_set@		has no version, so dlsym() finds it although it is hidden
 */
#include <dlfcn.h>

#include <wattr/tag.h>

/* Has room for the four arguments of curses' functions. */
typedef wattr_tag_t either_function(wattr_tag_t first, void *second, void *third, void *fourth);

wattr_tag_t wattr_old_set(wattr_tag_t tag);
wattr_tag_t wattr_old_get(void);
either_function wattr_unversioned_set, wattr_unversioned_get;

__asm__(".symver wattr_old_set, wattr_set@WATTR_0.1\n"
	".symver wattr_old_get, wattr_get@WATTR_0.1\n"
	".symver wattr_unversioned_set, wattr_set@\n"
	".symver wattr_unversioned_get, wattr_get@");

wattr_tag_t wattr_old_set(wattr_tag_t tag)
{
	return wattr_tag_set(tag);
}

wattr_tag_t wattr_old_get(void)
{
	return wattr_tag_get();
}

/*
 * A call that is meant for curses also reaches the unversioned symbol if libwattr comes
 * first, and either curses has no symbol versions or the linker was gold.  So that symbol
 * gives way to a later library's.  A libwattr from dlopen() has no curses after it.
 */
static either_function *curses_set, *curses_get;

__attribute__((constructor)) static void find_shadowed_curses(void)
{
	curses_set = dlsym(RTLD_NEXT, "wattr_set");
	curses_get = dlsym(RTLD_NEXT, "wattr_get");
	/* Leave no error for the application to find. */
	dlerror();
}

wattr_tag_t wattr_unversioned_set(wattr_tag_t first, void *second, void *third, void *fourth)
{
	if (curses_set)
		return curses_set(first, second, third, fourth);
	return wattr_tag_set(first);
}

wattr_tag_t wattr_unversioned_get(wattr_tag_t first, void *second, void *third, void *fourth)
{
	if (curses_get)
		return curses_get(first, second, third, fourth);
	return wattr_tag_get();
}
