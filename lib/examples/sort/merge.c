// SPDX-License-Identifier: MIT
/* The merge scans every run at once, each with an equal share of the sort's limit. */
#include <err.h>
#include <stdlib.h>

#include "pipeline.h"

struct run {
	struct line line;
	struct scan scan;
	struct wattr_buffer *batch;
	size_t offset;
};

static int run_advance(struct run *run)
{
	while (!run->batch || !batch_next_line(run->batch, &run->offset, &run->line)) {
		wattr_buffer_free(run->batch);
		run->batch = scan_next(&run->scan);
		run->offset = 0;
		if (!run->batch)
			return 0;
	}
	return 1;
}

static void sift_down(struct run *heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		struct run parent = heap[at];

		if (child + 1 < count && line_compare(&heap[child + 1].line, &heap[child].line) < 0)
			child++;
		if (line_compare(&parent.line, &heap[child].line) <= 0)
			return;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

void merge_runs(const struct sort *sort, FILE *out)
{
	size_t share = wattr_account_limit(sort->account) / sort->nr_runs ?: 1;
	struct run *heap = calloc(sort->nr_runs, sizeof(*heap));
	size_t count = 0;

	if (!heap)
		errx(1, "out of memory");
	wattr_tag_set(wattr_tag_child(sort->tag, "phase", "merge"));
	for (size_t i = 0; i < sort->nr_runs; i++) {
		heap[count].scan =
			(struct scan){ sort->account, fileno(sort->spill),
				       i ? sort->run_ends[i - 1] : 0, sort->run_ends[i], share };
		count += run_advance(&heap[count]);
	}
	for (size_t i = count / 2; i--;)
		sift_down(heap, count, i);

	while (count) {
		line_write(&heap->line, out);
		if (!run_advance(heap))
			*heap = heap[--count];
		sift_down(heap, count, 0);
	}
	free(heap);
}
