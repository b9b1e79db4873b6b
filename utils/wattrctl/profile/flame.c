// SPDX-License-Identifier: GPL-2.0-or-later
/* A flame graph as one page.  It is drawn without its script, which only zooms and searches. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "column.h"
#include "embed.h"
#include "profile.h"
#include "text.h"
#include "timestamp.h"

/* Frames narrower than this part of the whole are left out, to keep a page quick. */
#define FINEST 10000

EMBED(flame_head, "utils/wattrctl/profile/flame.html");
EMBED(flame_script, "utils/wattrctl/profile/flame.js");

static bool is_drawn(const struct tree *node, uint64_t whole_ns)
{
	return node->total[WATTR_CPU_NS] > whole_ns / FINEST;
}

static size_t count_levels(const struct tree *node, uint64_t whole_ns)
{
	size_t below = 0;

	for (size_t i = 0; i < node->nr_children && is_drawn(node->children[i], whole_ns); i++) {
		size_t levels = count_levels(node->children[i], whole_ns);

		below = MAX(below, levels);
	}
	return below + 1;
}

static const char *kind_of(const struct tree *node)
{
	if (node->label.key)
		return "label";
	if (!node->label.text)
		return "other";
	return strcmp(node->label.text, ORIGIN_KERNEL) ? "user" : "kernel";
}

static void write_frames(FILE *out, const struct tree *node, size_t depth, uint64_t left_ns,
			 uint64_t whole_ns)
{
	uint64_t ns = node->total[WATTR_CPU_NS];
	const char *name = node->frame ?: "all";
	char time[LABEL_SHORT_BYTES];
	unsigned int shade = 0;

	for (const char *at = name; *at; at++)
		shade = shade * 31 + (unsigned char)*at;
	fprintf(out, "<p class=%s style=\"--x:%.6f;--w:%.6f;--y:%zu;--s:%u\"><b>", kind_of(node),
		(double)left_ns / whole_ns, (double)ns / whole_ns, depth, shade % 16);
	text_write_html(out, name);
	fprintf(out, "</b><i>%s, %" PRIu64 " samples</i><i>",
		label_quantity(time, ns, WATTR_UNIT_NS), node->total[GRAPH_SAMPLES]);
	text_write_html(out, node->label.text ?: "");
	fputs("</i></p>\n", out);
	for (size_t i = 0; i < node->nr_children && is_drawn(node->children[i], whole_ns); i++) {
		write_frames(out, node->children[i], depth + 1, left_ns, whole_ns);
		left_ns += node->children[i]->total[WATTR_CPU_NS];
	}
}

void flame_write_html(FILE *out, const struct tree *graph, const char *title,
		      const struct wattr_snapshot *interval)
{
	char cpu[LABEL_SHORT_BYTES], span[LABEL_SHORT_BYTES], end[TIMESTAMP_BYTES];
	uint64_t whole_ns = graph->total[WATTR_CPU_NS];

	fprintf(out, "%s<h1>", flame_head);
	text_write_html(out, title);
	fputs("</h1>\n<p id=summary>", out);
	text_write_html(out, wattr_snapshot_host(interval));
	fprintf(out, ", in the %s up to %s: %s of CPU time, divided by %" PRIu64 " samples.</p>\n",
		label_quantity(span, column_span_ns(interval), WATTR_UNIT_NS),
		timestamp_format(end, (int64_t)wattr_snapshot_figure(interval, WATTR_FIGURE_TO_NS)),
		label_quantity(cpu, whole_ns, WATTR_UNIT_NS), graph->total[GRAPH_SAMPLES]);
	fprintf(out, "<main id=graph style=\"--levels:%zu\">\n", count_levels(graph, whole_ns));
	if (whole_ns)
		write_frames(out, graph, 0, 0, whole_ns);
	fprintf(out, "</main>\n<script>\n%s</script>\n</html>\n", flame_script);
}
