// SPDX-License-Identifier: MIT
/* Loads libwattr as a server loads a plugin, and runs for 100 ms under a tag in each of two threads. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <wattr.h>

static void *library;

#define CALL(function) ((__typeof__(function) *)dlsym(library, #function))

static void *work(void *tenant)
{
	struct timespec used;

	CALL(wattr_tag_set)(CALL(wattr_tag_child)(0, "tenant", tenant));
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	while (!used.tv_sec && used.tv_nsec < 100000000);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];

	library = dlopen(argv[1], RTLD_LAZY);
	if (!library) {
		puts(dlerror());
		return 1;
	}
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, work, argv[2]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
