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
};

static union request any_request(unsigned long command)
{
	union request request;

	memset(&request, 0, sizeof(request));
	if (command == WATTR_IOC_ATTACH)
		request.attach = (struct wattr_attach){ (uintptr_t)pages[0], below(8) == 0 };
	else if (command == WATTR_IOC_ADD_MEMORY)
		request.value = below(32) ? any_value() : (uintptr_t)pages[1];
	else if (command == WATTR_IOC_DUMP)
		request.dump.flags = below(9) | below(8) << 8 | below(2) * WATTR_DUMP_STATE;
	else if (command == WATTR_IOC_NAME)
		request.path = any_path();
	else if (command == WATTR_IOC_SET_BASE)
		request.base = (struct wattr_base){ any_path(), below(2) ? 0 : getpid(), below(2) };
	else if (command == WATTR_IOC_SET_BUDGET || command == WATTR_IOC_CLEAR_BUDGET ||
		 command == WATTR_IOC_FORGIVE_BUDGET)
		request.budget = (struct wattr_budget){ any_path(),
							{ any_value(), any_value() },
							{ any_value(), any_value() },
							below(4) ? WATTR_UID_ANY : below(2) * BOB,
							below(16) ? below(2) | below(8) << 3 : 2 };
	else if (command == WATTR_IOC_RESTORE_DEBT)
		request.debt = (struct wattr_budget_debt){
			{ any_path(), .uid = WATTR_UID_ANY, .flags = below(32) << 2 },
			{ 0, { any_value(), any_value() }, below(3) },
			(uintptr_t)pages[0],
			below(300),
		};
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
		request.sleep.tid = below(2) ? below(100) : getpid() + below(32) - 16;
	else if (command == WATTR_IOC_BLAME_HOLDER)
		request.holder = (struct wattr_holder){ any_value(), getpid() + below(32) - 16 };
	else if (command != WATTR_IOC_PACE && command != WATTR_IOC_TIME_PROBES)
		request.value = any_value();
	damage(&request, _IOC_SIZE(command));

	/* Keep to this process and its own pages, and do not sleep for long. */
	if (command == WATTR_IOC_SET_BASE && request.base.pid > 0)
		request.base.pid = getpid();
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
	damage(journal, offsetof(struct wattr_journal, entries));
	slots[below(24)] = (struct wattr_memory_slot){ any_value(), any_value() };
}

static void send_noise(void)
{
	int fd = netlink_open();
	struct netlink_request request = netlink_request(fd, below(8) | below(8) << 8);
	uint16_t family = request.header.nlmsg_type;

	damage(&request, request.header.nlmsg_len);
	request.header.nlmsg_type = family;
	/* Leave some dumps half read. */
	if (below(2))
		netlink_exchange(fd, &request, NULL);
	else
		send(fd, &request, below(sizeof(request)), 0);
	close(fd);
}

static void fuzz(uid_t uid)
{
	long rounds = setting("WATTR_FUZZ_ROUNDS", 1500), accepted = 0;
	int fd;

	state = setting("WATTR_SEED", 1) * 7919 + uid;
	become(uid);
	fd = device_open();
	pages[0] = page_new();
	pages[1] = page_new();
	for (long round = 0; round < rounds; round++) {
		unsigned long command = commands[below(ARRAY_SIZE(commands))];
		union request request = any_request(command);
		int result;

		scribble();
		result = ioctl(fd, below(32) ? command : command ^ 1UL << below(8), &request);
		accepted += result >= 0;
		if (result > 0 && command == WATTR_IOC_DUMP)
			close(result);
		if (below(32) == 0)
			send_noise();
		if (below(16) == 0) {
			close(fd);
			fd = device_open();
		}
	}
	MUST(accepted > rounds / 4 && accepted < rounds);
}

TEST_F(module, it_survives_noise_from_root_and_from_a_user)
{
	wattr_tag_t tag = fresh_tag();
	struct wattr_row_record *row;
	uint64_t sum = 0;
	struct dump dump;
	pid_t root, user;

	module_reload("max_owner_rows=64 max_children=0,8");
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
