// SPDX-License-Identifier: GPL-2.0-only
/* What the device and netlink accept, refuse and return. */

#include "support/netlink.h"
#include "support/suite.h"

struct one_label {
	struct wattr_label label;
	char text[WATTR_MAX_KEY_BYTES + WATTR_MAX_VALUE_BYTES + 8];
};

static int name(const void *labels, uint32_t bytes)
{
	return device_call(WATTR_IOC_NAME, &(struct wattr_path){ 0, (uintptr_t)labels, bytes });
}

static int name_one(uint16_t key_bytes, uint16_t value_bytes)
{
	struct one_label one = { { fresh_tag(), key_bytes, value_bytes } };

	memset(one.text, 'k', key_bytes + value_bytes);
	return name(&one, sizeof(one.label) + WATTR_ALIGN(key_bytes + value_bytes));
}

static int attach(void *address, uint32_t flags)
{
	return device_call(WATTR_IOC_ATTACH, &(struct wattr_attach){ (uintptr_t)address, flags });
}

TEST_F(module, unknown_ioctls_are_refused)
{
	uint64_t value[1024] = {};

	EXPECT_EQ(device_call(_IOW(WATTR_IOC_TYPE, 0x7f, __u64), value), -ENOTTY);
	EXPECT_EQ(device_call(_IOW(WATTR_IOC_TYPE, 0, __u32), value), -ENOTTY);
	EXPECT_EQ(device_call(_IOW(WATTR_IOC_TYPE, 0, value), value), -ENOTTY);
	EXPECT_EQ(device_call(_IOW('x', 0, __u64), value), -ENOTTY);
}

TEST_F(module, bad_addresses_are_refused)
{
	static const unsigned long requests[] = {
		WATTR_IOC_SET_TAG,    WATTR_IOC_DEFER,	      WATTR_IOC_SPEND,
		WATTR_IOC_ATTACH,     WATTR_IOC_DUMP,	      WATTR_IOC_NAME,
		WATTR_IOC_SET_BASE,   WATTR_IOC_PACE,	      WATTR_IOC_ADD_MEMORY,
		WATTR_IOC_SET_BUDGET, WATTR_IOC_CLEAR_BUDGET,
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(requests); i++)
		EXPECT_EQ(device_call(requests[i], NULL), -EFAULT);
	EXPECT_EQ(name(NULL, 24), -EFAULT);
}

TEST_F(module, unknown_flags_and_padding_are_refused)
{
	struct wattr_budget budget = { .path.root = 1, .rate = { 1 }, .flags = WATTR_BUDGET_ADMIN };

	EXPECT_EQ(attach(page_new(), 2), -EINVAL);
	EXPECT_EQ(device_call(WATTR_IOC_DUMP, &(struct wattr_dump){ .flags = 8 }), -EINVAL);
	EXPECT_EQ(device_call(WATTR_IOC_DUMP, &(struct wattr_dump){ .reserved = 1 }), -EINVAL);
	EXPECT_EQ(device_call(WATTR_IOC_NAME, &(struct wattr_path){ .reserved = 1 }), -EINVAL);
	EXPECT_EQ(device_call(WATTR_IOC_SET_BASE, &(struct wattr_base){ .flags = 4 }), -EINVAL);
	EXPECT_EQ(device_call(WATTR_IOC_PACE, &(struct wattr_pace){ .reserved = 1 }), -EINVAL);
	EXPECT_EQ(device_call(WATTR_IOC_SET_BUDGET, &budget), -EINVAL);
	EXPECT_EQ(device_call(WATTR_IOC_CLEAR_BUDGET, &budget), -EINVAL);
	EXPECT_EQ(device_call(WATTR_IOC_FORGIVE_BUDGET, &budget), -EINVAL);
	EXPECT_EQ(device_call(WATTR_IOC_SET_EXEMPT, &(uint64_t){ 2 }), -EINVAL);
	EXPECT_EQ(device_call(WATTR_IOC_ASK, &(struct wattr_ask){ .flags = 9 }), -EINVAL);
	EXPECT_EQ(device_call(WATTR_IOC_ASK, &(struct wattr_ask){ .flags = WATTR_ASK_GRACE }),
		  -EINVAL);
}

TEST_F(module, a_budget_needs_a_tag_and_a_sane_rate)
{
	struct wattr_budget budget = { .path.root = 1 };

	EXPECT_EQ(device_call(WATTR_IOC_SET_BUDGET, &budget), -EINVAL);
	budget.rate[0] = WATTR_MAX_RATE + 1;
	EXPECT_EQ(device_call(WATTR_IOC_SET_BUDGET, &budget), -EINVAL);
	budget.rate[0] = WATTR_MAX_RATE;
	EXPECT_EQ(device_call(WATTR_IOC_SET_BUDGET, &budget), 0);
	budget.path.root = 0;
	EXPECT_EQ(device_call(WATTR_IOC_SET_BUDGET, &budget), -EINVAL);
	EXPECT_EQ(device_call(WATTR_IOC_CLEAR_BUDGET, &budget), -EINVAL);
}

TEST_F(module, a_journal_must_be_a_private_writable_page)
{
	char *page = page_new();

	EXPECT_EQ(attach(page + 8, 0), -EINVAL);
	EXPECT_EQ(attach(shared_memory(4096), 0), -EINVAL);
	ASSERT_EQ(mprotect(page, 4096, PROT_READ), 0);
	EXPECT_EQ(attach(page, 0), -EFAULT);
	ASSERT_EQ(munmap(page, 4096), 0);
	EXPECT_EQ(attach(page, 0), -EFAULT);
}

TEST_F(module, labels_are_bounded)
{
	struct {
		struct wattr_label label;
		char text[8];
	} path[WATTR_MAX_DEPTH + 1];
	int i;

	EXPECT_EQ(name_one(WATTR_MAX_KEY_BYTES, WATTR_MAX_VALUE_BYTES), 0);
	EXPECT_EQ(name_one(WATTR_MAX_KEY_BYTES + 1, 0), -ENAMETOOLONG);
	EXPECT_EQ(name_one(1, WATTR_MAX_VALUE_BYTES + 1), -ENAMETOOLONG);
	EXPECT_EQ(name_one(0, 1), -EINVAL);

	for (i = 0; i <= WATTR_MAX_DEPTH; i++)
		path[i] = (__typeof__(path[0])){ { fresh_tag(), 1, 1 }, "kv" };
	EXPECT_EQ(name(path, WATTR_MAX_DEPTH * sizeof(path[0])), 0);
	EXPECT_EQ(name(path, sizeof(path)), -ENAMETOOLONG);
	EXPECT_EQ(name(path, sizeof(path[0]) - 1), -EINVAL);
	path[0].text[7] = 1;
	EXPECT_EQ(name(path, sizeof(path[0])), -EINVAL);
}

TEST_F(module, the_status_area_is_read_only)
{
	size_t bytes = sizeof(struct wattr_status);
	int fd = open(WATTR_DEVICE_PATH, O_RDWR);
	struct wattr_status *status = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);

	ASSERT_NE(status, MAP_FAILED);
	EXPECT_EQ(status->abi_version, WATTR_ABI_VERSION);
	EXPECT_EQ(status->enabled, 1);
	EXPECT_EQ(mprotect(status, bytes, PROT_READ | PROT_WRITE), -1);
	EXPECT_EQ(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), MAP_FAILED);
	EXPECT_EQ(mmap(NULL, 4 * bytes, PROT_READ, MAP_SHARED, fd, 0), MAP_FAILED);
}

TEST_F(module, noise_in_the_journal_cannot_change_the_total)
{
	volatile struct wattr_journal *journal = journal_attach();
	int64_t before, start, due;
	uint64_t state = 7, tag = fresh_tag();
	int round, i;

	device_call(WATTR_IOC_SET_TAG, &tag);
	before = (int64_t)host_now().tagged_ns;
	start = thread_cpu_ns();
	for (round = 0; round < 200; round++) {
		for (i = 0; i < WATTR_JOURNAL_ENTRIES; i++) {
			journal->entries[i].stamp = random_next(&state) << 1 >> round % 64;
			journal->entries[i].value = tag + random_next(&state) % 16;
		}
		journal->head = random_next(&state);
		journal->limit = random_next(&state);
		spin(2 * MS);
		rest(US);
	}
	due = thread_cpu_ns() - start;
	device_call(WATTR_IOC_SET_TAG, &(uint64_t){ 0 });
	EXPECT_NEAR((int64_t)host_now().tagged_ns - before, due, 0.5);
}

TEST_F(module, a_dump_does_not_change_while_it_is_open)
{
	struct wattr_dump request = { .flags = WATTR_DUMP_ROWS };
	wattr_tag_t tag = fresh_tag();
	struct dump dump;
	int fd;

	burn_as(tag, 10 * MS);
	fd = device_call(WATTR_IOC_DUMP, &request);
	burn_as(tag, 10 * MS);
	EXPECT_NEAR(cpu_of(tag), 20 * MS, 1);
	dump = (struct dump){ malloc(request.bytes + 1), request.bytes };
	ASSERT_EQ(read(fd, dump.host, dump.bytes + 1), (ssize_t)dump.bytes);
	EXPECT_NEAR(dump_own(dump, tag, WATTR_CPU_NS), 10 * MS, 1);
}

TEST_F(module, both_channels_give_the_same_records)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();
	char value[WATTR_MAX_VALUE_BYTES + 1] = {};
	struct dump by_device, by_netlink;
	wattr_tag_t tag = fresh_tenant();
	int i;

	for (i = 0; i < 1000; i++)
		burn_as(numbered_child(tag, "query", i), US);
	/* The largest record there is. */
	memset(value, 'v', WATTR_MAX_VALUE_BYTES);
	for (tag = 0, i = 0; i < WATTR_MAX_DEPTH; i++)
		tag = wattr_tag_child(tag, value + WATTR_MAX_VALUE_BYTES - WATTR_MAX_KEY_BYTES,
				      value);
	options.cpus = 1;
	ASSERT_EQ(wattr_budget_set(tag, &options), 0);
	/* A slice's first tag gets a little more at its end. */
	rest(MS);

	by_device = dump_take(WATTR_DUMP_ROWS | WATTR_DUMP_BUDGETS);
	by_netlink = netlink_dump(WATTR_DUMP_ROWS | WATTR_DUMP_BUDGETS);
	ASSERT_GT(by_device.bytes, 1000 * sizeof(struct wattr_row_record));
	ASSERT_EQ(by_netlink.bytes, by_device.bytes);
	EXPECT_EQ(by_netlink.host->load_id, by_device.host->load_id);
	/* Taking a dump takes the lock. */
	*(struct wattr_lock_record *)dump_next(by_netlink, NULL, WATTR_RECORD_LOCK) =
		*(struct wattr_lock_record *)dump_next(by_device, NULL, WATTR_RECORD_LOCK);
	EXPECT_EQ(memcmp(by_netlink.host + 1, by_device.host + 1,
			 by_device.bytes - sizeof(*by_device.host)),
		  0);
}

TEST_F(module, bad_netlink_messages_are_refused)
{
	int fd = netlink_open();
	const struct netlink_request good = netlink_request(fd, 0);
	struct netlink_request bad = good;

	bad.value = 8;
	EXPECT_EQ(netlink_exchange(fd, &bad, NULL), -EINVAL);
	bad = good;
	bad.attribute.nla_type = WATTR_ATTR_RECORD;
	EXPECT_EQ(netlink_exchange(fd, &bad, NULL), -EINVAL);
	bad = good;
	bad.attribute.nla_len = NLA_HDRLEN + 1;
	EXPECT_LT(netlink_exchange(fd, &bad, NULL), 0);
	bad = good;
	bad.generic.cmd = 99;
	EXPECT_EQ(netlink_exchange(fd, &bad, NULL), -EOPNOTSUPP);
	bad = good;
	bad.generic.reserved = 1;
	EXPECT_EQ(netlink_exchange(fd, &bad, NULL), -EINVAL);
	bad = good;
	bad.header.nlmsg_flags = NLM_F_REQUEST;
	EXPECT_EQ(netlink_exchange(fd, &bad, NULL), -EOPNOTSUPP);
	bad = good;
	bad.header.nlmsg_len = NLMSG_LENGTH(GENL_HDRLEN);
	EXPECT_EQ(netlink_exchange(fd, &bad, NULL), 0);
}

TEST_F(module, bad_parameters_change_nothing)
{
	ASSERT_TRUE(module_set("max_children", "0,100\n"));
	EXPECT_FALSE(module_set("max_children", "5,x"));
	EXPECT_FALSE(module_set("max_children", "5,-1"));
	EXPECT_FALSE(module_set("max_children", "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1"));
	EXPECT_FALSE(module_set("max_owner_rows", "15"));
	EXPECT_FALSE(module_set("enabled", "maybe"));
	EXPECT_EQ(host_now().max_children[0], 0);
	EXPECT_EQ(host_now().max_children[1], 100);
	EXPECT_EQ(host_now().max_owner_rows, 16384);
}

TEST_HARNESS_MAIN
