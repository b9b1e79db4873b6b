// SPDX-License-Identifier: GPL-2.0-or-later
/* A user's first program: spends 500 ms of CPU time under tenant=ARGUMENT. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include <wattr.h>

int main(int argc, char **argv)
{
	int err = argc == 2 ? wattr_attach() : 0;
	clock_t start;

	if (argc != 2 || err) {
		fprintf(stderr, "client: %s\n", err ? strerror(-err) : "name a tenant");
		return 1;
	}
	wattr_tag_set(wattr_tag_child(0, "tenant", argv[1]));
	start = clock();
	while (clock() - start < CLOCKS_PER_SEC / 2)
		;
	wattr_tag_set(0);
	return 0;
}
