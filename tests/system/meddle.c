// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A library for LD_PRELOAD, which spoils every other tag change.  With MEDDLE=stall the change
 * comes a millisecond late, as when a hypervisor takes the CPU.  Otherwise it is lost.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wattr.h>

static long long thread_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

wattr_tag_t wattr_tag_set(wattr_tag_t tag)
{
	__typeof__(wattr_tag_set) *real = dlsym(RTLD_NEXT, "wattr_tag_set");
	static unsigned int calls;
	long long end_ns = thread_ns() + 1000000;

	if (calls++ % 2 || !tag)
		return real(tag);
	if (strcmp(getenv("MEDDLE") ?: "", "stall"))
		return 0;
	while (thread_ns() < end_ns)
		;
	return real(tag);
}
