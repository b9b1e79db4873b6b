// SPDX-License-Identifier: MIT
/* Scan, filter and sort a file within a memory plan: "grep -F TEXT FILE | LC_ALL=C sort". */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pipeline.h"

#define USAGE "usage: example-sort [-v] [-l SORT_BYTES] [-b BATCH_BYTES] [-f TEXT] FILE"

static size_t sort_bytes = 1 << 20;
static size_t batch_bytes = 64 << 10;
static const char *wanted = "";
static int verbose;

static size_t parse_bytes(const char *text)
{
	size_t length = strlen(text), bytes = strtoull(text, NULL, 10);

	if (!bytes || length > 15 || strspn(text, "0123456789") != length)
		errx(2, "a size is a number of bytes, from 1 to 15 digits");
	return bytes;
}

static const char *parse_arguments(int argc, char **argv)
{
	for (int option; (option = getopt(argc, argv, "b:f:l:v")) != -1;) {
		if (option == 'b')
			batch_bytes = parse_bytes(optarg);
		else if (option == 'f')
			wanted = optarg;
		else if (option == 'l')
			sort_bytes = parse_bytes(optarg);
		else if (option == 'v')
			verbose = 1;
		else
			errx(2, USAGE);
	}
	if (optind != argc - 1)
		errx(2, USAGE);
	return argv[optind];
}

static struct wattr_account *open_operator(struct wattr_account *fragment, const char *name,
					   uint64_t limit)
{
	wattr_tag_t tag = wattr_tag_child(wattr_account_tag(fragment), "operator", name);
	struct wattr_account *account = wattr_account_new(fragment, tag, limit);

	if (!account)
		errx(1, "out of memory");
	return account;
}

static void close_account(struct wattr_account *account)
{
	char *report;

	if (wattr_account_close(account, &report))
		errx(1, "%s", report ?: "an account leaked");
}

static void run_pipeline(struct scan *scan, struct wattr_account *filter, struct sort *sort)
{
	struct wattr_buffer *batch;

	/* With the same tags on the thread, CPU time shows beside each operator's bytes. */
	for (;;) {
		wattr_tag_set(wattr_account_tag(scan->account));
		batch = scan_next(scan);
		if (!batch)
			break;

		wattr_buffer_transfer(batch, filter);
		wattr_tag_set(wattr_account_tag(filter));
		filter_apply(&batch, wanted);

		wattr_buffer_transfer(batch, sort->account);
		wattr_tag_set(sort->tag);
		sort_add(sort, batch);
	}
	wattr_tag_set(sort->tag);
	sort_finish(sort, stdout);
	wattr_tag_set(0);
}

int main(int argc, char **argv)
{
	struct scan scan = { .fd = open(parse_arguments(argc, argv), O_RDONLY | O_NONBLOCK) };
	struct wattr_account *fragment, *filter;
	struct sort sort = { 0 };
	struct stat file;

	if (scan.fd < 0 || fstat(scan.fd, &file))
		err(1, "cannot open the file");
	if (!S_ISREG(file.st_mode))
		errx(1, "the input must be a regular file");
	scan.end = file.st_size;
	scan.batch_bytes = batch_bytes;

	/* The plan: the sort's limit, and one batch on its way. */
	fragment = wattr_account_new_fragment(NULL, wattr_tag_child(0, "query", "example-sort"),
					      sort_bytes + batch_bytes, batch_bytes);
	if (!fragment)
		errx(1, "out of memory");
	scan.account = open_operator(fragment, "scan", 0);
	filter = open_operator(fragment, "filter", 0);
	sort.account = open_operator(fragment, "sort", sort_bytes);
	sort.tag = wattr_account_tag(sort.account);

	run_pipeline(&scan, filter, &sort);
	if (fflush(stdout))
		err(1, "cannot write");
	if (verbose) {
		char *dump = wattr_account_dump(sort.account);

		fprintf(stderr, "%s%zu runs spilled\n", dump ?: "", sort.nr_runs);
		free(dump);
	}

	close_account(sort.account);
	close_account(filter);
	close_account(scan.account);
	close_account(fragment);
	return 0;
}
