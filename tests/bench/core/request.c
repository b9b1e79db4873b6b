// SPDX-License-Identifier: GPL-2.0-only
/*
 * bench-request PEER.bpf.o [CASE...]: the instructions that are added to a database's request.
 *
 * Eight threads hand a turn round through pipes, on one CPU that is never idle.  So the wall
 * clock counts every instruction, in interrupts and in the module's workers too, and the part
 * that is not this process's CPU time is that of kernel threads.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "measure.h"
#include "peers.h"

#define THREADS 8
#define WARM_UP_REQUESTS 2000
#define TIMED_REQUESTS 6000
#define WORK_INSTRUCTIONS 200000
#define RUNS 2
#define BUDGET_CPUS 4
#define TENANTS_OVER_BUDGET 10
/* For each request: under the core lock, and in kernel threads. */
#define SHARED_LIMIT 150

enum method {
	BARE,
	WATTR,
	/* The same loop with the module loaded, and with none of the library's calls. */
	UNTAGGED,
	NOT_LOADED,
	THREAD_CLOCK,
	EBPF,
	EBPF_AND_MONITOR,
};

enum budget {
	NO_BUDGET,
	IDLE_TENANT,
	EACH_POOLED,
	EACH_KEPT,
	SOME_OVER,
};

struct scenario {
	const char *name, *title;
	enum method method;
	int tenants, queries;
	enum budget budget;
	double limit;
	const char *untimed; /* it times its calls, and is counted over the case of this name */
};

static const struct scenario scenarios[] = {
	{ "100", "100 tags", WATTR, 10, 10, NO_BUDGET, 900 },
	{ "10000", "10,000 tags", WATTR, 100, 100, NO_BUDGET, 1300 },
	{ "100-each", "100 tags, --each tenant", WATTR, 10, 10, EACH_POOLED, 1600 },
	{ "10000-each", "10,000 tags, --each tenant", WATTR, 100, 100, EACH_POOLED, 2200 },
	{ "100-timed", "100 tags, timed over counted calls", WATTR, 10, 10, NO_BUDGET, 150, "100" },
	{ "10000-timed", "10,000 tags, likewise", WATTR, 100, 100, NO_BUDGET, 0, "10000" },
	{ "100-kept", "100 tags, --each, a thread keeps its tenant", WATTR, 10, 10, EACH_KEPT },
	{ "100-idle", "100 tags, a budget on an idle tenant", WATTR, 10, 10, IDLE_TENANT },
	{ "10000-idle", "10,000 tags, a budget on an idle tenant", WATTR, 100, 100, IDLE_TENANT },
	{ "over", "1,000 tenants, of which ten are over budget", WATTR, 1000, 10, SOME_OVER },
	{ "untagged", "no tags and no calls", UNTAGGED, 10, 10 },
	{ "unloaded", "the module is not loaded", NOT_LOADED, 10, 10, NO_BUDGET, 80 },
	{ "clock", "two reads of the thread's clock", THREAD_CLOCK, 10, 10 },
	{ "ebpf", "eBPF: times and calls by tag", EBPF, 10, 10 },
	{ "ebpf-why", "eBPF: the same, and who made whom wait", EBPF_AND_MONITOR, 10, 10 },
};

#define SCENARIOS (sizeof(scenarios) / sizeof(scenarios[0]))

struct reading {
	int64_t wall_ns, process_ns, lock_ns;
};

/* For each request.  The lock's is negative if the module does not publish it. */
struct cost {
	double all, kernel_threads, lock;
};

static const struct scenario *scenario;
static struct reading first, last;
static wattr_tag_t idle_tag;
static int pipes[THREADS][2];
/* Only the thread whose turn it is touches these. */
static uint64_t seed = 1;
static int requests, delayed_requests;

static bool uses_module(const struct scenario *which)
{
	return which->method == WATTR || which->method == UNTAGGED;
}

/* A dump folds what is left in the tables, so that none of the folding escapes the count. */
static struct reading read_clocks(void)
{
	struct reading now = {};
	struct timespec used;

	if (uses_module(scenario)) {
		struct dump dump = dump_take(0);
		const struct wattr_lock_record *lock = dump_next(dump, NULL, WATTR_RECORD_LOCK);

		if (lock)
			now.lock_ns = (int64_t)lock->held_ns;
		free(dump.host);
	}
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	now.process_ns = used.tv_sec * SECOND + used.tv_nsec;
	now.wall_ns = wall_ns();
	return now;
}

/* An exact number of instructions, which an emulator gets through quickly. */
static void work(void)
{
	for (int i = 0; i < WORK_INSTRUCTIONS / 400; i++)
		__asm__ volatile(".rept 398; nop; .endr");
}

/* Every method pays the same for this, so it has no branch. */
static wattr_tag_t pick_tag(int thread)
{
	uint64_t random = random_next(&seed);
	uint64_t tenants[] = { (random >> 32) % scenario->tenants, thread };

	return tags[tenants[scenario->budget == EACH_KEPT] * scenario->queries +
		    (uint32_t)random % scenario->queries];
}

static void nothing(uint64_t tag)
{
}

static void defer(uint64_t unused)
{
	wattr_defer(idle_tag);
}

static void begin_request(uint64_t tag)
{
	wattr_tag_set(tag);
	wattr_pace();
	wattr_count_call();
}

static __thread struct wattr_call call;

static void begin_timed_request(uint64_t tag)
{
	wattr_tag_set(tag);
	wattr_pace();
	wattr_call_begin(&call);
}

static void end_timed_request(uint64_t unused)
{
	wattr_call_end(&call, "0af7651916cd43dd8448eb211c80319c");
	wattr_defer(idle_tag);
}

/* A thread that slept for its debt would keep the turn, and leave the CPU idle. */
static void begin_request_in_debt(uint64_t tag)
{
	wattr_tag_set(tag);
	delayed_requests += wattr_pace_delay() > 0;
	wattr_count_call();
}

static void (*before_sleep)(uint64_t) = nothing, (*after_sleep)(uint64_t) = nothing;

static void *serve(void *own_pipe)
{
	int thread = (int)((int(*)[2])own_pipe - pipes);
	char turn;

	/* A thread that is woken does not preempt the one that woke it. */
	MUST(!sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}));
	for (;;) {
		before_sleep(0);
		MUST(read(pipes[thread][0], &turn, 1) == 1);
		after_sleep(pick_tag(thread));
		work();
		if (++requests == WARM_UP_REQUESTS)
			first = read_clocks();
		if (requests == WARM_UP_REQUESTS + TIMED_REQUESTS)
			break;
		MUST(write(pipes[(thread + 1) % THREADS][1], &turn, 1) == 1);
	}
	last = read_clocks();
	return NULL;
}

static void make_tenants(void)
{
	char value[32];

	idle_tag = wattr_tag_child(0, "state", "idle");
	for (int i = 0; i < scenario->tenants; i++) {
		snprintf(value, sizeof(value), "%d", i);
		tenant = wattr_tag_child(0, "tenant", value);
		/* A tenth of what the tenant uses. */
		if (scenario->budget == SOME_OVER && i < TENANTS_OVER_BUDGET)
			budget_by_label("tenant", value, 0.1 / scenario->tenants);
		for (int query = 0; query < scenario->queries; query++) {
			snprintf(value, sizeof(value), "%016x", query);
			tags[i * scenario->queries + query] =
				wattr_tag_child(tenant, "query", value);
		}
	}
	if (scenario->budget == IDLE_TENANT)
		set_cpu_budget(wattr_tag_child(0, "tenant", "idle"), BUDGET_CPUS);
	else if (scenario->budget != NO_BUDGET)
		budget_by_label("tenant", "", BUDGET_CPUS);
}

static void prepare(const char *ebpf_object)
{
	switch (scenario->method) {
	case WATTR:
	case NOT_LOADED:
		make_tenants();
		before_sleep = defer;
		after_sleep = begin_request;
		if (scenario->budget == SOME_OVER)
			after_sleep = begin_request_in_debt;
		if (scenario->untimed) {
			before_sleep = end_timed_request;
			after_sleep = begin_timed_request;
		}
		break;
	case THREAD_CLOCK:
		before_sleep = after_sleep = clock_set;
		break;
	case EBPF:
		ebpf_attach(ebpf_object, "request");
		after_sleep = ebpf_begin_request;
		break;
	case EBPF_AND_MONITOR:
		ebpf_attach(ebpf_object, "request monitor");
		after_sleep = ebpf_begin_request;
		break;
	default:
		break;
	}
}

static int64_t count_timed_calls(void)
{
	struct dump dump = dump_take(WATTR_DUMP_ROWS | WATTR_DUMP_LATENCY);
	struct wattr_latency_record *record;
	int64_t calls = 0;

	for_each_record(record, dump, WATTR_RECORD_LATENCY)
		for (int i = 0; i < record->nr_buckets; i++)
			calls += ((int64_t *)(record + 1))[i];
	return calls;
}

/* A method that lost requests would seem cheap. */
static void check_counts(void)
{
	int64_t calls = 0;

	if (scenario->untimed) {
		calls = count_timed_calls();
	} else if (scenario->method == WATTR) {
		struct dump dump = dump_take(WATTR_DUMP_ROWS);
		struct wattr_row_record *row;

		for_each_row(row, dump)
			calls += (int64_t)(row_own(row)[WATTR_CALLS] + row_other(row)[WATTR_CALLS]);
	} else if (scenario->method == EBPF || scenario->method == EBPF_AND_MONITOR) {
		calls = ebpf_calls();
	} else {
		return;
	}
	if (calls < requests - THREADS || calls > requests)
		errx(1, "%s: %ld calls were counted, of %d", scenario->name, calls, requests);
	if (scenario->budget == SOME_OVER && !delayed_requests)
		errx(1, "%s: no tenant was over its budget", scenario->name);
}

static struct cost serve_requests(void)
{
	pthread_t threads[THREADS];
	struct cost cost = { .lock = -1 };

	for (int i = 0; i < THREADS; i++)
		MUST(!pipe(pipes[i]));
	for (int i = 0; i < THREADS; i++)
		MUST(!pthread_create(&threads[i], NULL, serve, pipes[i]));
	/* Let the kernel finish with the module's loading, and with the last case. */
	rest(2 * SECOND);
	MUST(write(pipes[0][1], "", 1) == 1);
	pthread_join(threads[(WARM_UP_REQUESTS + TIMED_REQUESTS - 1) % THREADS], NULL);
	check_counts();

	cost.all = (double)(last.wall_ns - first.wall_ns) / TIMED_REQUESTS;
	cost.kernel_threads =
		cost.all - (double)(last.process_ns - first.process_ns) / TIMED_REQUESTS;
	if (last.lock_ns)
		cost.lock = (double)(last.lock_ns - first.lock_ns) / TIMED_REQUESTS;
	return cost;
}

static struct cost measure_once(const struct scenario *which, const char *ebpf_object)
{
	struct cost *cost = shared_memory(sizeof(*cost));

	scenario = which;
	module_unload();
	if (uses_module(which))
		module_load("");
	IN_CHILD({
		prepare(ebpf_object);
		*cost = serve_requests();
	});
	return *cost;
}

/* Now and then the guest does work of its own, which would swamp the smaller figures. */
static struct cost measure(const struct scenario *which, const char *ebpf_object)
{
	struct cost least = measure_once(which, ebpf_object);

	for (int run = 1; run < RUNS; run++) {
		struct cost cost = measure_once(which, ebpf_object);

		if (cost.all < least.all)
			least = cost;
	}
	return least;
}

/* Prints one column, and returns false if it is past its limit.  A limit of 0 is none. */
static bool print_column(double cost, double limit)
{
	bool is_within = !limit || cost < limit + 0.5;

	printf(" %6.0f", cost);
	if (!limit)
		printf("%12s", "");
	else if (is_within)
		printf(" within %-4.0f", limit);
	else
		printf(" MISSES %-4.0f", limit);
	return is_within;
}

static bool print_costs(const struct scenario *which, struct cost cost, struct cost bare)
{
	/* A budget in debt is meant to take the lock, so that case is only reported. */
	double shared_limit = which->budget == SOME_OVER ? 0 : SHARED_LIMIT;
	bool is_within;

	/* So is the one in which most calls are their tag's first, and so start a histogram. */
	if (which->untimed && !which->limit)
		shared_limit = 0;
	printf("%-12s%-43s", which->name, which->title);
	is_within = print_column(cost.all - bare.all, which->limit);
	if (uses_module(which)) {
		is_within &= print_column(cost.kernel_threads - bare.kernel_threads, shared_limit);
		if (cost.lock < 0) {
			printf(" not published");
			is_within = false;
		} else {
			is_within &= print_column(cost.lock, shared_limit);
		}
	}
	putchar('\n');
	return is_within;
}

static const struct scenario *find_scenario(const char *name)
{
	for (size_t i = 0; i < SCENARIOS; i++)
		if (!strcmp(scenarios[i].name, name))
			return &scenarios[i];
	fprintf(stderr, "There is no case '%s'. Choose from:", name);
	for (size_t i = 0; i < SCENARIOS; i++)
		fprintf(stderr, " %s", scenarios[i].name);
	fputc('\n', stderr);
	exit(2);
}

int main(int argc, char **argv)
{
	static const struct scenario bare_loop = { "bare", "", BARE, 10, 10 };
	size_t count = SCENARIOS;
	bool is_within = true;
	struct cost bare, base;

	if (argc < 2)
		errx(2, "usage: bench-request PEER.bpf.o [CASE...]");
	if (argc > 2)
		count = argc - 2;
	for (int i = 2; i < argc; i++)
		find_scenario(argv[i]);
	if (!getenv("WATTR_ICOUNT")) {
		puts("Not run: it counts instructions and reloads the module, so it needs 'make bench'.");
		return 0;
	}
	measure_init();

	bare = measure(&bare_loop, argv[1]);
	printf("Instructions added to a request of %.0f\n", bare.all);
	printf("%-55s %-18s %-18s %s\n", "", "in all", "in kernel threads", "under the core lock");
	for (size_t i = 0; i < count; i++) {
		const struct scenario *which = &scenarios[i];

		if (argc > 2)
			which = find_scenario(argv[2 + i]);
		base = which->untimed ? measure(find_scenario(which->untimed), argv[1]) : bare;
		is_within &= print_costs(which, measure(which, argv[1]), base);
	}
	module_reload("");
	return !is_within;
}
