// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stacks MODE SECONDS: a program with known stacks, for wattrctl profile to find.  It makes the
 * file "ready" when it starts to work.  Its tags are case=MODE,tenant=NAME.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <wattr.h>

#define KEPT __attribute__((noipa))
#define US 1000L
#define SECOND 1000000000L
#define PAGES 4096

static const char *mode;
static int64_t end_ns;

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static wattr_tag_t tenant(const char *name)
{
	return wattr_tag_child(wattr_tag_child(0, "case", mode), "tenant", name);
}

/* An emulator counts no-ops as instructions, and has nothing to do for them. */
KEPT static void do_nothing(void)
{
	for (int i = 0; i < 20; i++)
		__asm__ volatile(".rept 480\n\tnop\n\t.endr");
}

KEPT static void compute(int64_t ns)
{
	for (int64_t until_ns = now_ns() + ns; now_ns() < until_ns;)
		do_nothing();
}

KEPT static void call_kernel(int64_t ns)
{
	static unsigned char resident[PAGES];
	static void *pages;

	if (!pages)
		pages = mmap(NULL, PAGES * 4096L, PROT_READ,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	for (int64_t until_ns = now_ns() + ns; now_ns() < until_ns;)
		if (mincore(pages, PAGES * 4096L, resident))
			err(1, "mincore");
}

KEPT static void serve_acme(void)
{
	compute(300 * US);
}

KEPT static void serve_bolt(void)
{
	call_kernel(100 * US);
}

KEPT static void parse_for_bolt(void)
{
	compute(100 * US);
}

/* One thread serves two tenants, and learns that a request is bolt's only after parsing it. */
static void alternate(void)
{
	wattr_tag_t acme = tenant("acme"), bolt = tenant("bolt"), idle = tenant("idle");

	wattr_tag_describe(acme, "SELECT '</i><script>document.title = 1</script>'");
	while (now_ns() < end_ns) {
		wattr_tag_set(acme);
		serve_acme();
		wattr_defer(idle);
		parse_for_bolt();
		wattr_tag_set(bolt);
		serve_bolt();
	}
}

/* Each frame takes a kibibyte. */
KEPT static void descend(int depth, void (*work)(void))
{
	volatile char room[1000];

	room[0] = room[sizeof(room) - 1] = 0;
	if (depth)
		descend(depth - 1, work);
	else
		work();
}

KEPT static void handle_signal(int number)
{
	serve_acme();
}

/* These are "db::Scan::next()" in C++, and a name that must stay text. */
KEPT static void mangled(void) __asm__("_ZN2db4Scan4nextEv");
KEPT static void hostile(void) __asm__("\"<img src=x>;a 1\"");

static void mangled(void)
{
	serve_acme();
}

static void hostile(void)
{
	serve_acme();
}

KEPT static void *run_thread(void *unused)
{
	signal(SIGUSR1, handle_signal);
	while (now_ns() < end_ns) {
		wattr_tag_set(tenant("signal"));
		raise(SIGUSR1);
		wattr_tag_set(tenant("deep"));
		descend(40, serve_acme);
		wattr_tag_set(tenant("too-deep"));
		descend(100, serve_acme);
		wattr_tag_set(tenant("names"));
		mangled();
		hostile();
	}
	return NULL;
}

static void shapes(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run_thread, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

static void untagged(void)
{
	while (now_ns() < end_ns)
		serve_acme();
}

/* Every request has a tag that was never seen before. */
static void flood(void)
{
	wattr_tag_t acme = tenant("acme");
	char query[32];

	for (long i = 0; now_ns() < end_ns; i++) {
		snprintf(query, sizeof(query), "%ld", i);
		wattr_tag_set(wattr_tag_child(acme, "query", query));
		serve_acme();
	}
}

/* Prints how much work it got done, on a stack of 16 KiB. */
static void count(void)
{
	long rounds = 0;

	wattr_tag_set(tenant("acme"));
	for (; now_ns() < end_ns; rounds++)
		descend(16, do_nothing);
	printf("%ld\n", rounds);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "alternate", alternate },
		      { "shapes", shapes },
		      { "untagged", untagged },
		      { "flood", flood },
		      { "count", count } };

	for (size_t i = 0; argc == 3 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name))
			continue;
		mode = argv[1];
		close(creat("ready", 0644));
		end_ns = now_ns() + (int64_t)(strtod(argv[2], NULL) * SECOND);
		modes[i].run();
		return 0;
	}
	errx(2, "usage: stacks alternate|shapes|untagged|flood|count SECONDS");
}
