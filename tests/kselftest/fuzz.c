// SPDX-License-Identifier: GPL-2.0-only
/*
 * Seeded noise at every entrance.  WATTR_SEED picks the run, and
 * WATTR_FUZZ_ROUNDS its length.  The guest fails on any kernel warning.
 */
#include <sys/socket.h>

#include "support/netlink.h"
#include "support/suite.h"

static uint64_t state;
static void *pages[2];
static struct wattr_task own_task;
static volatile pid_t sleeper_tid;

static uint64_t below(uint64_t limit)
{
	return random_next(&state) % limit;
}

/* Mostly values that get past the first check. */
static uint64_t any_value(void)
{
	switch (below(8)) {
	case 0:
		return random_next(&state) << 1 >> below(64);
	case 1:
		return -below(3);
	case 2:
		return WATTR_MAX_RATE - below(2);
	case 3:
		return 0;
	default:
		return below(200);
	}
}

static void damage(void *data, size_t bytes)
{
	while (bytes && below(4) == 0)
		((uint8_t *)data)[below(bytes)] = below(2) ? below(256) : 0;
}

static struct wattr_path any_path(void)
{
	static struct {
		struct wattr_label label;
		char text[8];
	} labels[WATTR_MAX_DEPTH + 1];
	size_t depth = below(below(8) ? 4 : ARRAY_SIZE(labels) + 1);

	for (size_t i = 0; i < depth; i++)
		labels[i] = (__typeof__(labels[0])){ { any_value() ?: 1, 1, below(3) + 1 }, "kv" };
	damage(labels, depth * sizeof(labels[0]));
	return (struct wattr_path){ below(4) ? 0 : any_value(), (uintptr_t)labels,
				    depth * sizeof(labels[0]) };
}

union request {
	uint64_t value;
	struct wattr_attach attach;
	struct wattr_dump dump;
	struct wattr_path path;
	struct wattr_base base;
	struct wattr_budget budget;
	struct wattr_ask ask;
	struct wattr_text text;
	struct wattr_tag_text tag_text;
	struct wattr_reservation reservation;
	struct wattr_timing timing;
	struct wattr_sleep sleep;
	struct wattr_holder holder;
	struct wattr_budget_debt debt;
	struct wattr_call_end call;
	struct wattr_saved_thread thread;
	struct wattr_saved_page page;
};

static const unsigned long commands[] = {
	WATTR_IOC_SET_TAG,	WATTR_IOC_DEFER,
	WATTR_IOC_SPEND,	WATTR_IOC_ATTACH,
	WATTR_IOC_DUMP,		WATTR_IOC_NAME,
	WATTR_IOC_REFUSE_LABEL, WATTR_IOC_SET_BASE,
	WATTR_IOC_READ_METER,	WATTR_IOC_SET_BUDGET,
	WATTR_IOC_CLEAR_BUDGET, WATTR_IOC_PACE,
	WATTR_IOC_ADD_MEMORY,	WATTR_IOC_ASK,
	WATTR_IOC_COUNT_CALL,	WATTR_IOC_DESCRIBE,
	WATTR_IOC_TIME_PROBES,	WATTR_IOC_DESCRIBE_TAG,
	WATTR_IOC_RESERVE_TAG,	WATTR_IOC_FORGIVE_BUDGET,
	WATTR_IOC_SET_EXEMPT,	WATTR_IOC_READ_SLEEP,
	WATTR_IOC_BLAME_HOLDER, WATTR_IOC_RESTORE_DEBT,
	WATTR_IOC_END_CALL,	WATTR_IOC_OPEN_HANDLE,
	WATTR_IOC_OPEN_METER,	WATTR_IOC_RESTORE_THREAD,
	WATTR_IOC_RESTORE_PAGE,
};

/* This one, the one beside it that sleeps, or none. */
static pid_t any_thread(void)
{
	pid_t tids[] = { getpid(), sleeper_tid, sleeper_tid, -(pid_t)below(3) };

	return tids[below(ARRAY_SIZE(tids))];
}

static uint32_t any_dump_flags(void)
{
	uint32_t flags = below(9);

	flags |= below(32) << 8;
	if (below(3) == 0)
		flags |= DUMP_EVERYTHING;
	if (below(4) == 0)
		flags |= WATTR_DUMP_STATE;
	return below(8) ? flags : flags | WATTR_DUMP_AT_UNLOAD;
}

/* One of two that are set again and again, so that other requests find something to match. */
static struct wattr_budget known_budget(void)
{
	static const struct {
		struct wattr_label label;
		char text[8];
	} key = { { 1, 1, 0 }, "k" };
	struct wattr_budget budget = { { 7 }, { SECOND, 1000 }, .uid = WATTR_UID_ANY };

	if (below(2)) {
		budget.path = (struct wattr_path){ 0, (uintptr_t)&key, sizeof(key) };
		budget.flags = WATTR_BUDGET_BY_LABEL | WATTR_BUDGET_EACH;
	}
	return budget;
}

static struct wattr_budget any_budget(void)
{
	if (below(3))
		return known_budget();
	return (struct wattr_budget){ any_path(),
				      { any_value(), any_value() },
				      { any_value(), any_value() },
				      below(4) ? WATTR_UID_ANY : below(2) * BOB,
				      below(16) ? below(2) | below(8) << 3 : WATTR_BUDGET_ALL };
}

static struct wattr_budget_debt any_debt(void)
{
	struct wattr_budget_debt debt = {
		any_budget(),
		{ 0, { any_value(), any_value() }, below(3) },
		(uintptr_t)pages[0],
		below(300),
	};

	debt.budget.flags |= WATTR_BUDGET_ADMIN | (below(3) ? 0 : WATTR_BUDGET_VALUE);
	return debt;
}

static struct wattr_call_end any_call(void)
{
	uint32_t sequence = ((struct wattr_journal *)pages[0])->sequence;

	return (struct wattr_call_end){
		below(2) ? any_value() : SECOND + below(SECOND),
		{ any_value(), any_value(), any_value(), any_value() },
		any_value(),
		sequence - below(1000),
		below(4) ? sequence : any_value(),
		below(8) == 0,
		below(WATTR_MAX_CALL_ID_BYTES + 8),
		"id",
	};
}

static union request any_request(unsigned long command)
{
	union request request;

	memset(&request, 0, sizeof(request));
	if (command == WATTR_IOC_ATTACH)
		request.attach = (struct wattr_attach){ (uintptr_t)pages[0], below(8) == 0 };
	else if (command == WATTR_IOC_ADD_MEMORY)
		request.value = below(2) ? any_value() : (uintptr_t)pages[1];
	else if (command == WATTR_IOC_DUMP)
		request.dump.flags = any_dump_flags();
	else if (command == WATTR_IOC_NAME)
		request.path = any_path();
	else if (command == WATTR_IOC_SET_BASE)
		request.base = (struct wattr_base){ any_path(), below(2) ? 0 : getpid(), below(4) };
	else if (command == WATTR_IOC_SET_BUDGET || command == WATTR_IOC_CLEAR_BUDGET ||
		 command == WATTR_IOC_FORGIVE_BUDGET)
		request.budget = any_budget();
	else if (command == WATTR_IOC_RESTORE_DEBT)
		request.debt = any_debt();
	else if (command == WATTR_IOC_RESTORE_THREAD)
		request.thread = (struct wattr_saved_thread){ own_task, any_value(), below(2) * BOB,
							      any_value(), below(3) };
	else if (command == WATTR_IOC_RESTORE_PAGE)
		request.page = (struct wattr_saved_page){
			own_task, (uintptr_t)pages[1] + below(2) * any_value(), below(2) * BOB
		};
	else if (command == WATTR_IOC_END_CALL)
		request.call = any_call();
	else if (command == WATTR_IOC_SET_EXEMPT)
		request.value = below(3);
	else if (command == WATTR_IOC_ASK)
		request.ask.flags = below(8);
	else if (command == WATTR_IOC_DESCRIBE)
		request.text =
			(struct wattr_text){ (uintptr_t)pages[0], below(3), below(3), below(1100) };
	else if (command == WATTR_IOC_DESCRIBE_TAG)
		request.tag_text =
			(struct wattr_tag_text){ any_value(), (uintptr_t)pages[0], below(1100) };
	else if (command == WATTR_IOC_RESERVE_TAG)
		request.reservation = (struct wattr_reservation){ any_value(), { below(3) } };
	else if (command == WATTR_IOC_READ_SLEEP)
		request.sleep.tid = any_thread();
	else if (command == WATTR_IOC_BLAME_HOLDER)
		request.holder = (struct wattr_holder){ any_value(), any_thread() };
	else if (command != WATTR_IOC_PACE && command != WATTR_IOC_TIME_PROBES)
		request.value = any_value();
	damage(&request, _IOC_SIZE(command));

	/* Keep to this process and its own pages, and do not sleep for long. */
	if (command == WATTR_IOC_SET_BASE && request.base.pid > 0)
		request.base.pid = getpid();
	if (command == WATTR_IOC_RESTORE_THREAD) {
		request.thread.task.tid = below(2) ? getpid() : 0;
		request.thread.local_tid = any_thread();
	}
	if (command == WATTR_IOC_RESTORE_PAGE)
		request.page.task.tid = below(4) ? getpid() : any_thread();
	if (command == WATTR_IOC_ATTACH)
		request.attach.journal = (uintptr_t)pages[0] + request.attach.journal % 4096;
	if (command == WATTR_IOC_PACE || command == WATTR_IOC_ASK)
		request.ask.pace.max_sleep_ns = below(2) * below(200 * US);
	if (command == WATTR_IOC_TIME_PROBES)
		request.timing.milliseconds = below(16) ? WATTR_MAX_TIMING_MS + 1 : below(3);
	return request;
}

static void scribble(void)
{
	struct wattr_journal *journal = pages[0];
	struct wattr_memory_slot *slots = pages[1];

	for (uint64_t count = below(20); count--;)
		journal->entries[journal->head++ % WATTR_JOURNAL_ENTRIES] =
			(struct wattr_entry){ any_value(), any_value() };
	if (below(4) == 0)
		journal->timed_from = below(4) ? journal->sequence : any_value();
	damage(journal, offsetof(struct wattr_journal, entries));
	slots[below(24)] = (struct wattr_memory_slot){ any_value(), any_value() };
}

static void send_noise(void)
{
	int fd = netlink_open(), next_fd = lowest_free_descriptor();
	uint32_t flags = any_dump_flags();
	struct netlink_request request =
		below(2) ? netlink_request(fd, flags) : netlink_open_request(fd, flags);
	uint16_t family = request.header.nlmsg_type;

	damage(&request, request.header.nlmsg_len);
	request.header.nlmsg_type = family;
	/* Leave some dumps half read. */
	if (below(2))
		netlink_exchange(fd, &request, NULL);
	else
		send(fd, &request, below(sizeof(request)), 0);
	close(next_fd);
	close(fd);
}

/* The file is a handle, a dump or -1, so that no result changes the noise that follows. */
static void use_and_close(int fd)
{
	static char buffer[8192];
	size_t bytes = below(2) ? sizeof(struct wattr_status) : any_value();
	int protection = below(4) ? PROT_READ : (int)below(8);
	int sharing = below(4) ? MAP_SHARED : MAP_PRIVATE;
	void *area = mmap(NULL, bytes, protection, sharing, fd, below(2) * below(20) * 4096);

	if (area != MAP_FAILED)
		munmap(area, bytes);
	lseek(fd, (off_t)any_value(), (int)below(5));
	bytes = below(sizeof(buffer));
	MUST(read(fd, below(8) ? buffer : NULL, bytes) <= (ssize_t)bytes);
	close(fd);
}

/* Only those that patch no code, since other CPUs are running: see patching.c. */
static void set_any_parameter(void)
{
	static const char *const values[] = { "0", "1", "20", "50", "-1", "4294967296", "x" };
	const char *name = below(2) ? "slow_call_us" : "sample_hz";

	module_set(below(4) ? name : "restore_ms", values[below(ARRAY_SIZE(values))]);
}

/* In timed calls, under tags whose rows the noise evicts. */
static void *sleep_in_calls(void *unused)
{
	/* The noise may have set restore_ms. */
	while (wattr_attach())
		rest(MS);
	sleeper_tid = gettid();
	for (uint64_t count = 0;; count++) {
		struct wattr_call call;

		wattr_tag_set(count % 200 + 1);
		wattr_call_begin(&call);
		rest(100 * MS);
		wattr_call_end(&call, "sleeper");
	}
	return NULL;
}

static void find_own_task(void)
{
	struct wattr_record *record;
	struct dump dump;

	MUST(!device_call(WATTR_IOC_SET_TAG, &(uint64_t){ 1 }));
	dump = dump_take(WATTR_DUMP_STATE);
	for_each_record(record, dump, WATTR_RECORD_SAVED_THREAD)
		if (((struct wattr_task *)(record + 1))->tid == getpid())
			own_task = *(struct wattr_task *)(record + 1);
	MUST(own_task.tid);
	free(dump.host);
}

/* A request that the noise never gets past the first checks has not been fuzzed. */
static void check_reach(uid_t uid, unsigned long command, long accepted)
{
	bool is_rare = command == WATTR_IOC_TIME_PROBES || command == WATTR_IOC_READ_METER;
	bool is_for_root = command == WATTR_IOC_RESTORE_THREAD ||
			   command == WATTR_IOC_RESTORE_PAGE || command == WATTR_IOC_RESTORE_DEBT;

	if (uid && is_for_root ? !accepted : accepted || is_rare)
		return;
	fprintf(stderr, "# uid %u: request %#lx was accepted %ld times\n", uid, command, accepted);
	_exit(1);
}

static void fuzz(uid_t uid)
{
	long rounds = setting("WATTR_FUZZ_ROUNDS", 1500), accepted[ARRAY_SIZE(commands)] = {};
	pthread_t sleeper;
	int fd;

	state = setting("WATTR_SEED", 1) * 7919 + uid;
	find_own_task();
	become(uid);
	pages[0] = page_new();
	pages[1] = page_new();
	MUST(!device_call(WATTR_IOC_ATTACH, &(struct wattr_attach){ (uintptr_t)pages[0] }));
	MUST(!pthread_create(&sleeper, NULL, sleep_in_calls, NULL));
	while (!sleeper_tid)
		rest(MS);
	fd = device_open();
	for (long round = 0; round < rounds; round++) {
		size_t index = below(ARRAY_SIZE(commands));
		unsigned long command = commands[index];
		union request request = any_request(command);
		bool gives_handle =
			command == WATTR_IOC_OPEN_HANDLE || command == WATTR_IOC_OPEN_METER;
		int result;

		scribble();
		if (below(32)) {
			result = ioctl(fd, command, &request);
			accepted[index] += result >= 0;
			if (gives_handle && result >= 0)
				dup2(result, fd);
			if (gives_handle || command == WATTR_IOC_DUMP)
				use_and_close(result);
		} else if (below(2)) {
			ioctl(fd, command ^ 1UL << below(8), &request);
		} else {
			ioctl(fd, command, NULL);
		}
		if (below(32) == 0)
			send_noise();
		if (!uid && below(32) == 0)
			set_any_parameter();
		if (below(32) == 0) {
			close(fd);
			fd = device_open();
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		check_reach(uid, commands[i], accepted[i]);
}

TEST_F(module, it_survives_noise_from_root_and_from_a_user)
{
	wattr_tag_t tag = fresh_tag();
	struct wattr_row_record *row;
	uint64_t sum = 0;
	struct dump dump;
	pid_t root, user;

	module_reload("max_owner_rows=64 max_children=0,8 slow_call_us=1 sample_hz=20");
	module_trace(true);
	IN_CHILD(become(ALICE), wattr_tag_set(tag), wattr_count_units(42));
	root = fork_child() ?: (fuzz(0), _exit(0), 0);
	user = fork_child() ?: (fuzz(BOB), _exit(0), 0);
	reap(root);
	reap(user);

	/* Once nothing spares them, the rows fit their limit again. */
	IN_CHILD(wattr_budget_clear_all());
	rest(1100 * MS);
	ASSERT_TRUE(module_set("max_owner_rows", "64"));
	dump = dump_take(WATTR_DUMP_ROWS);
	for_each_row(row, dump)
		sum += row_own(row)[WATTR_CPU_NS] + row_other(row)[WATTR_CPU_NS];
	EXPECT_EQ(sum, dump.host->tagged_ns);
	EXPECT_LT(sum, dump.host->elapsed_ns * dump.host->cpus);
	EXPECT_GT(dump.host->evictions, 0);
	EXPECT_LE(dump.host->owner_rows, 64);
	EXPECT_EQ(dump_own(dump, tag, WATTR_UNITS), 42);
	module_unload();
}

TEST_HARNESS_MAIN
