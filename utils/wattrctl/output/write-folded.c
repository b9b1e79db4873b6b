// SPDX-License-Identifier: GPL-2.0-or-later
/* One line for each stack, as flame graph tools read them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"
#include "tree.h"
#include "writer.h"

static void write_frame(const char *frame, FILE *out)
{
	char *safe = text_terminal(frame);

	for (const char *at = safe; *at; at++) {
		/* In "select 1 500", flamegraph.pl would take 1 for a second count. */
		bool before_number = *at == ' ' && !at[1 + strspn(at + 1, "0123456789.")];

		if (*at == ';' || before_number)
			fprintf(out, "\\x%02x", *at);
		else
			putc(*at, out);
	}
	free(safe);
}

static void write_stack(const struct tree *node, FILE *out)
{
	if (node->parent->parent) {
		write_stack(node->parent, out);
		putc(';', out);
	}
	write_frame(node->frame, out);
}

void write_folded_tree(const struct tree *tree, int index, FILE *out)
{
	for (size_t i = 0; i < tree->nr_children; i++) {
		const struct tree *node = tree->children[i];

		if (node->own[index]) {
			write_stack(node, out);
			fprintf(out, " %" PRIu64 "\n", node->own[index]);
		}
		write_folded_tree(node, index, out);
	}
}

void write_folded(const struct view *view, const struct wattr_snapshot *selected, FILE *out)
{
	struct tree *tree = view_tree(view, selected);
	int counter = view_sort_counter(view);

	write_folded_tree(tree, counter < 0 ? WATTR_CPU_NS : counter, out);
	tree_free(tree);
}
