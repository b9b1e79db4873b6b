// SPDX-License-Identifier: GPL-2.0-only
/* Texts that describe labels. */
#include "support/netlink.h"
#include "support/suite.h"

#define MAX_OWNER_TEXTS 8192
#define MAX_TEXTS 32768

/* Of the label query=VALUE, as the library reads it; "" for none. */
static const char *text_of(const char *value, unsigned int via)
{
	static char copy[WATTR_MAX_TEXT_BYTES + 1];
	struct wattr_snapshot *snapshot;

	if (wattr_snapshot_take(WATTR_DUMP_TEXTS | via, &snapshot))
		abort();
	strcpy(copy, wattr_snapshot_text(snapshot, "query", value) ?: "");
	wattr_snapshot_free(snapshot);
	return copy;
}

static void run_query(const char *value, const char *text, int64_t ns)
{
	if (text && wattr_describe("query", value, text))
		abort();
	burn_as(wattr_tag_child(0, "query", value), ns);
}

static void describe_numbers(int first, int count)
{
	char value[16];

	for (int i = first; i < first + count; i++) {
		snprintf(value, sizeof(value), "%d", i);
		if (wattr_describe("query", value, "flood"))
			abort();
	}
}

/* How many texts of an owner the caller's dump has: for one value, or for any if that is NULL. */
static int count_texts(uid_t uid, const char *value)
{
	struct dump dump = dump_take(WATTR_DUMP_TEXTS);
	struct wattr_text_record *record;
	int count = 0;

	for_each_record(record, dump, WATTR_RECORD_TEXT) {
		const char *its_value = (char *)(record + 1) + record->key_bytes;

		if (uid != WATTR_UID_ANY && record->uid != uid)
			continue;
		count += !value || (record->value_bytes == strlen(value) &&
				    !memcmp(its_value, value, record->value_bytes));
	}
	free(dump.host);
	return count;
}

TEST_F(module, a_text_is_read_back_replaced_and_removed)
{
	run_query("a", "SELECT $1", MS);
	EXPECT_STREQ(text_of("a", 0), "SELECT $1");
	EXPECT_STREQ(text_of("a", WATTR_VIA_NETLINK), "SELECT $1");
	EXPECT_EQ(dump_next(dump_take(WATTR_DUMP_ROWS), NULL, WATTR_RECORD_TEXT), NULL);

	ASSERT_EQ(wattr_describe("query", "a", "SELECT $1, $2"), 0);
	EXPECT_STREQ(text_of("a", 0), "SELECT $1, $2");
	EXPECT_EQ(count_texts(0, "a"), 1);
	ASSERT_EQ(wattr_describe("query", "a", ""), 0);
	EXPECT_EQ(count_texts(0, "a"), 0);
}

TEST_F(module, a_long_text_is_cut_between_characters)
{
	char text[2 * WATTR_MAX_TEXT_BYTES] = {};

	memset(text, 'x', sizeof(text) - 1);
	run_query("long", text, MS);
	EXPECT_EQ(strlen(text_of("long", WATTR_VIA_NETLINK)), 1024);
	memcpy(text + 1022, "\xe2\x82\xac", 4);
	run_query("long", text, MS);
	EXPECT_EQ(strlen(text_of("long", 0)), 1022);
}

TEST_F(module, bad_requests_are_refused)
{
	static char bytes[4096];
	const uintptr_t at = (uintptr_t)bytes;
	const struct {
		struct wattr_text request;
		int error;
	} cases[] = {
		{ { at, 0, 1, 1 }, EINVAL },	      { { at, 1, 1, 1, 1 }, EINVAL },
		{ { at, 65, 1, 1 }, ENAMETOOLONG },   { { at, 1, 257, 1 }, ENAMETOOLONG },
		{ { at, 1, 1, 1025 }, ENAMETOOLONG }, { { 0, 1, 1, 1 }, EFAULT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_EQ(device_call(WATTR_IOC_DESCRIBE, (void *)&cases[i].request),
			  -cases[i].error);
	EXPECT_EQ(wattr_describe("uid", "1", "text"), -EINVAL);
	EXPECT_EQ(wattr_describe("query", "1", NULL), -EINVAL);

	/* The module takes a key of zeros, and readers must skip it. */
	EXPECT_EQ(device_call(WATTR_IOC_DESCRIBE, &(struct wattr_text){ at, 64, 256, 1024 }), 0);
	EXPECT_STREQ(text_of("none", 0), "");
}

TEST_F(module, a_text_is_hidden_from_other_users)
{
	IN_CHILD(become(ALICE), run_query("private", "SELECT salary", MS));
	EXPECT_STREQ(text_of("private", 0), "SELECT salary");
	become(BOB);
	run_query("private", NULL, MS);
	EXPECT_EQ(count_texts(WATTR_UID_ANY, "private"), 0);
	EXPECT_STREQ(text_of("private", WATTR_VIA_NETLINK), "");
}

TEST_F(module, a_user_cannot_put_words_on_the_work_of_another)
{
	IN_CHILD(become(ALICE), run_query("shared", NULL, 20 * MS));
	IN_CHILD(become(BOB), wattr_describe("query", "shared", "Bob's"));
	EXPECT_STREQ(text_of("shared", 0), "");
	IN_CHILD(become(ALICE), run_query("shared", "Alice's", MS));
	IN_CHILD(become(BOB), run_query("shared", "Bob's", MS));
	EXPECT_STREQ(text_of("shared", 0), "Alice's");
}

TEST_F(module, a_flood_drops_only_the_oldest_texts_of_its_own_owner)
{
	IN_CHILD(become(ALICE), describe_numbers(0, 10));
	IN_CHILD(become(BOB), describe_numbers(0, MAX_OWNER_TEXTS), describe_numbers(0, 1),
		 describe_numbers(MAX_OWNER_TEXTS, 100));
	EXPECT_EQ(count_texts(BOB, NULL), MAX_OWNER_TEXTS);
	EXPECT_EQ(count_texts(BOB, "0"), 1);
	EXPECT_EQ(count_texts(BOB, "100"), 0);
	EXPECT_EQ(count_texts(BOB, "101"), 1);

	for (uid_t uid = BOB + 1; uid <= BOB + 4; uid++)
		IN_CHILD(become(uid), describe_numbers(0, MAX_OWNER_TEXTS));
	EXPECT_EQ(count_texts(WATTR_UID_ANY, NULL), MAX_TEXTS);

	/* On a full host, a small owner still gets room. */
	IN_CHILD(become(ALICE), describe_numbers(10, 10));
	EXPECT_EQ(count_texts(ALICE, "0") + count_texts(ALICE, "19"), 2);
	EXPECT_EQ(count_texts(WATTR_UID_ANY, NULL), MAX_TEXTS);
	module_reload("");
	EXPECT_EQ(count_texts(WATTR_UID_ANY, NULL), 0);
}

TEST_F(module, a_dump_has_each_text_once_while_others_change)
{
	pid_t flooder;

	module_reload("");
	IN_CHILD(become(ALICE), describe_numbers(0, 500));
	flooder = fork_child();
	if (!flooder) {
		become(ALICE);
		for (int round = 0;; round++) {
			describe_numbers(0, 500);
			wattr_describe("query", "passing", round % 2 ? "" : "here");
		}
	}
	for (int i = 0; i < 10; i++) {
		EXPECT_BETWEEN(count_texts(ALICE, NULL), 500, 501);
		EXPECT_EQ(count_texts(ALICE, "499"), 1);
	}
	kill_child(flooder);
}

TEST_HARNESS_MAIN
