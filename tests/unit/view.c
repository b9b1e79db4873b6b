// SPDX-License-Identifier: GPL-2.0-or-later
/* Roll-ups and the writers, through the options that users give. */
#include <errno.h>
#include <locale.h>
#include <stdlib.h>

#include "dump.h"
#include "label.h"
#include "message.h"
#include "text.h"
#include "view.h"

#define MS 1000000ULL

static struct wattr_snapshot *snapshot;
static char *output;

static wattr_tag_t add_name(wattr_tag_t parent, const char *key, const char *value)
{
	return wattr_snapshot_add_name(snapshot, hash(parent, key, value), parent, key, value);
}

static void add(uid_t uid, const char *path, unsigned int flags, uint64_t cpu_ms, uint64_t wait_ms)
{
	ck_assert_int_eq(wattr_snapshot_add_row(snapshot, NULL, uid,
						path ? label_parse(path, add_name) : 0, 0, flags,
						(uint64_t[]){ cpu_ms * MS, wait_ms * MS }, 2),
			 0);
}

static void set_up(void)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	ck_assert_int_eq(wattr_snapshot_new("db1", &snapshot), 0);
	wattr_snapshot_set_figure(snapshot, WATTR_FIGURE_TO_NS, 1000 * MS);
}

static void tear_down(void)
{
	wattr_snapshot_free(snapshot);
	free(output);
	output = NULL;
}

static void add_tenants(void)
{
	add(5, "tenant=acme,query=outer", 0, 100, 1);
	add(5, "tenant=acme,query=outer,query=a", 0, 110, 0);
	add(5, "tenant=acme,query=outer,query=b", 0, 200, 0);
	add(5, "tenant=acme", WATTR_ROW_OTHER, 40, 0);
	add(6, "tenant=bolt,query=a", 0, 30, 9);
	add(6, "0x2a", 0, 7, 0);
	add(6, NULL, WATTR_ROW_OTHER, 3, 0);
}

static const char *show(const char *arguments)
{
	static const struct option options[] = { VIEW_OPTIONS, {} };
	char *copy = strdup(arguments), *rest = copy, *argv[32] = { "view" };
	struct view view = {};
	int argc = 1, option;
	size_t size;
	FILE *out;

	while (rest)
		argv[argc++] = strsep(&rest, " ");
	optind = 0;
	while ((option = next_option(argc, argv, ":" VIEW_SHORT_OPTIONS, options)) != -1)
		view_option(&view, option, optarg);
	view_check(&view);
	free(output);
	out = open_memstream(&output, &size);
	view_print(&view, snapshot, out);
	fclose(out);
	view_free(&view);
	free(copy);
	return output;
}

#define CSV "--format csv --no-headings "

UNIT_TEST(evicted_time_is_other_only_under_a_deeper_key)
{
	add_tenants();
	ck_assert_str_eq(
		show(CSV "--by tenant -o tenant,other,cpu"),
		"acme,false,450000000\nbolt,false,30000000\n,false,7000000\n,true,3000000\n");
	ck_assert_str_eq(show(CSV "--by query -o query,other,cpu"),
			 "b,false,200000000\na,false,140000000\nouter,false,100000000\n"
			 ",true,43000000\n,false,7000000\n");
	ck_assert_str_eq(show(CSV "--by uid -o uid,other,cpu"),
			 "5,false,450000000\n6,false,40000000\n");
}

UNIT_TEST(a_labels_text_follows_it_into_any_grouping)
{
	char text[200] = "SELECT \033 ";

	memset(strchr(text, '\0'), 'x', 150);
	add_tenants();
	ck_assert(!wattr_snapshot_add_text(snapshot, "query", "a", text));
	ck_assert(!wattr_snapshot_add_text(snapshot, "query", "outer", "CALL"));
	ck_assert_ptr_nonnull(strstr(show("--by query"), " SELECT \\x1b xxx"));
	ck_assert_ptr_nonnull(strstr(output, "xxx...\n"));
	ck_assert_ptr_nonnull(strstr(show("--by query -o label-text"), text + 9));
	ck_assert_ptr_nonnull(strstr(show("--by query --format json"), "\"text\": \"CALL\""));
	ck_assert_str_eq(show(CSV "--where query=b -o label-text"), "CALL\n");
	ck_assert_ptr_null(strstr(show("--by tenant"), "LABEL-TEXT"));
	ck_assert_ptr_null(strstr(show(CSV "--by query"), "CALL"));
}

UNIT_TEST(filters_on_one_key_are_alternatives)
{
	add_tenants();
	ck_assert_str_eq(show(CSV "-o cpu --where query=a --where query=b --where tenant=acme"),
			 "200000000\n110000000\n");
	ck_assert_str_eq(show(CSV "-o cpu --where tenant!=acme --where tenant!="), "30000000\n");
	ck_assert_str_eq(show(CSV "-o cpu --where uid=6 --where tenant="), "7000000\n3000000\n");
	ck_assert_str_eq(show(CSV "-o cpu --where tag=42 --where tag=tenant=bolt,query=a"),
			 "30000000\n7000000\n");
}

UNIT_TEST(top_sums_the_rest_after_sorting)
{
	add_tenants();
	ck_assert_str_eq(show(CSV "--sort wait --top 2 -o labels,rest,cpu"),
			 "\"tenant=bolt,query=a\",false,30000000\n"
			 "\"tenant=acme,query=outer\",false,100000000\n,true,360000000\n");
	ck_assert_str_eq(show(CSV "--by query --sort query --where query!= --top 3 -o query"),
			 "a\nb\nouter\n");
}

UNIT_TEST(a_tree_counts_nested_time_once)
{
	add_tenants();
	ck_assert_str_eq(show("--tree -o total,own,labels"), "  TOTAL      OWN  LABELS\n"
							     " 450 ms        0  tenant=acme\n"
							     " 410 ms   100 ms  ├─query=outer\n"
							     " 200 ms   200 ms  │ ├─query=b\n"
							     " 110 ms   110 ms  │ └─query=a\n"
							     "40.0 ms  40.0 ms  └─(other)\n"
							     "30.0 ms        0  tenant=bolt\n"
							     "30.0 ms  30.0 ms  └─query=a\n"
							     "7.00 ms  7.00 ms  0x2a\n"
							     "3.00 ms  3.00 ms  (other)\n");
	ck_assert_str_eq(show("--tree --top 1 --by uid,tenant --no-headings -o total,labels"),
			 " 450 ms  uid=5\n 450 ms  └─tenant=acme\n40.0 ms  (rest)\n");
}

UNIT_TEST(a_table_shows_units_and_memory_once_a_row_has_some)
{
	uint64_t counters[] = { [WATTR_UNITS] = 12, [WATTR_MEMORY_BYTES] = 3 << 20 };

	add(5, "tenant=日本,query=q", 0, 250, 0);
	add(5, "tenant=acme", WATTR_ROW_OTHER, 1, 0);
	ck_assert_str_eq(show("--by tenant,query"),
			 "    CPU  CPU%  WAIT  BLOCKED  TENANT  QUERY\n"
			 " 250 ms  25.0     0        0  日本    q\n"
			 "1.00 ms   0.1     0        0  acme    (other)\n");
	ck_assert(!wattr_snapshot_add_row(snapshot, NULL, 5, 1, 0, 0, counters,
					  sizeof(counters) / sizeof(*counters)));
	ck_assert_str_eq(show("--by uid"), "   CPU  CPU%  WAIT  BLOCKED  UNITS    MEMORY  UID\n"
					   "251 ms  25.1     0        0     12  3.00 MiB  5\n");
}

UNIT_TEST(hostile_labels_stay_text)
{
	add(5, "q==1+1\\,\"x\"\\x0a\\x1b[2J\\xff;select 1", 0, 1, 0);
	ck_assert_str_eq(show("--no-headings -o q"), "=1+1,\"x\"\\x0a\\x1b[2J\\xff;select 1\n");
	ck_assert_str_eq(show(CSV "-o q"), "\"'=1+1,\"\"x\"\"\\x0a\\x1b[2J\\xff;select 1\"\n");
	ck_assert_str_eq(show("--format folded"),
			 "q==1+1,\"x\"\\x0a\\x1b[2J\\xff\\x3bselect\\x201 1000000\n");
	ck_assert(strstr(show("--format json"),
			 "{\"q\": \"=1+1,\\\"x\\\"\\u000a\\u001b[2J\\\\xff;select 1\"}"));
	ck_assert(strstr(output,
			 "\"value_hex\": \"3d312b312c2278220a1b5b324aff3b73656c6563742031\""));
	setlocale(LC_CTYPE, "C");
	ck_assert_str_eq(show("--no-headings -o q"), "=1+1,\"x\"\\x0a\\x1b[2J\\xff;select 1\n");
}

UNIT_TEST(json_has_the_innermost_value_and_every_name)
{
	add_tenants();
	ck_assert(strstr(
		show("--format json --top 1"),
		"\"labels\": {\"tenant\": \"acme\", \"query\": \"b\"}, \"cpu_ns\": 200000000,"));
	ck_assert(strstr(output,
			 "{\"uid\": null, \"tag\": \"0x0\", \"labels\": {}, \"other\": true, "
			 "\"rest\": true, \"cpu_ns\": 290000000,"));
	ck_assert(strstr(output, "\"parent\": null, \"key\": \"tenant\", \"value\": \"bolt\"}"));
	ck_assert(strstr(
		show("--format json --by tenant,query"),
		"{\"tenant\": \"acme\", \"query\": \"\"}, \"other\": true, \"cpu_ns\": 40000000,"));
}

UNIT_TEST(a_label_key_never_shadows_a_csv_column)
{
	add(5, "units=kg", 0, 1, 0);
	show("--format csv --by units --tagged");
	ck_assert_ptr_eq(
		strstr(output,
		       "label_units,other,cpu_ns,runqueue_ns,blocked_ns,switches,sets,units,"
		       "throttled_ns,memory_bytes"),
		output);
	ck_assert(strstr(output, "\nkg,false,1000000,0,0,0,0,0,0,0"));
}

UNIT_TEST(a_bare_tag_takes_its_labels_from_another_host)
{
	uint64_t little = 30 * MS, much = 900 * MS;
	wattr_tag_t tag;

	wattr_snapshot_free(snapshot);
	ck_assert(!wattr_snapshot_new(NULL, &snapshot));
	tag = label_parse("tenant=bolt,query=a", add_name);
	ck_assert(!wattr_snapshot_add_row(snapshot, "db1", 6, tag, 0, 0, &little, 1));
	ck_assert(!wattr_snapshot_add_row(snapshot, "db2", 9, tag, 0, 0, &much, 1));
	ck_assert_str_eq(show(CSV "--where tenant=bolt --by host,query -o host,query,cpu"),
			 "db2,a,900000000\ndb1,a,30000000\n");
	ck_assert_str_eq(show(CSV "--where tenant=bolt --by query -o host,cpu"), ",930000000\n");
}

UNIT_TEST(bad_flags_and_wrong_hashes_are_refused_and_a_total_never_wraps)
{
	uint64_t huge = UINT64_MAX - MS + 1;

	add(5, "1", 0, 1, 0);
	ck_assert_int_eq(wattr_snapshot_add_row(snapshot, NULL, 5, 2, 0, 8, &huge, 1), -EINVAL);
	ck_assert_int_eq(wattr_snapshot_add_name(snapshot, 1, 0, "tenant", "acme"), -EBADMSG);
	/* Sorting moves rows, and the next addition must still find its own. */
	add(5, "2", 0, 2, 0);
	wattr_snapshot_sort(snapshot, WATTR_CPU_NS);
	add(5, "1", 0, 5, 0);
	ck_assert_str_eq(show(CSV "-o tag,cpu"), "0x1,6000000\n0x2,2000000\n");
	ck_assert(!wattr_snapshot_add_row(snapshot, NULL, 5, 2, 0, 0, &huge, 1));
	ck_assert_uint_eq(wattr_snapshot_total(snapshot, WATTR_CPU_NS), UINT64_MAX);
	ck_assert_str_eq(show(CSV "-o tag,cpu"), "0x2,\n0x1,6000000\n");
}

UNIT_TEST(a_printed_path_reads_back_as_the_same_tag)
{
	uint64_t seed = 7;

	for (int round = 0; round < 500; round++) {
		wattr_tag_t tag = round % 2 ? 0 : unit_random(&seed);
		char *text;

		for (int depth = 0; depth < 3; depth++) {
			char value[8] = "";

			for (int i = unit_random(&seed) % sizeof(value); i--;)
				value[i] = ",\\=x41 \n\xff"[unit_random(&seed) % 9];
			add_name(tag, "k", value);
			tag = hash(tag, "k", value);
		}
		text = label_path(snapshot, tag);
		free(output);
		output = text_terminal(text);
		ck_assert(label_parse(text, NULL) == tag && label_parse(output, NULL) == tag);
		free(text);
	}
}

UNIT_TEST(quantities_have_three_digits)
{
	char text[LABEL_SHORT_BYTES];

	ck_assert_str_eq(label_quantity(text, 999, WATTR_UNIT_NS), "999 ns");
	ck_assert_str_eq(label_quantity(text, 999500, WATTR_UNIT_NS), "1.00 ms");
	ck_assert_str_eq(label_quantity(text, 9996 * MS, WATTR_UNIT_NS), "10.0 s");
	ck_assert_str_eq(label_quantity(text, 3600000 * MS, WATTR_UNIT_NS), "60.0 min");
	ck_assert_str_eq(label_quantity(text, UINT64_MAX, WATTR_UNIT_NS), "213504 d");
	ck_assert_str_eq(label_quantity(text, 1536, WATTR_UNIT_BYTES), "1.50 KiB");
	ck_assert_str_eq(label_quantity(text, 99999, WATTR_UNIT_COUNT), "99999");
	ck_assert_str_eq(label_quantity(text, UINT64_MAX, WATTR_UNIT_COUNT), "18.4 E");
}

UNIT_FIXTURE(set_up, tear_down)
