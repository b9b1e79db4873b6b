// SPDX-License-Identifier: GPL-2.0-or-later
/* Puts the page together: assets/, the data of answer.c, and scripts/ as one script. */
#include "page.h"

#include <stdlib.h>

#include "answer.h"
#include "embed.h"
#include "text.h"

EMBED(page_head, "utils/page/assets/head.html");
EMBED(page_style, "utils/page/assets/style.css");
EMBED(page_body, "utils/page/assets/body.html");
EMBED(page_script, PAGE_SCRIPT);

static void write_start(FILE *out)
{
	fprintf(out, "%s<style>\n%s</style>\n%s<div id=\"plain\">\n", page_head, page_style,
		page_body);
}

static void write_end(FILE *out, const char *data)
{
	fputs("</div>\n<script type=\"application/json\" id=\"data\">\n", out);
	/* Without a '<', no label can end the element. */
	for (const char *at = data; *at; at++) {
		if (*at == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(*at, out);
	}
	fprintf(out, "\n</script>\n<script>\n%s</script>\n</html>\n", page_script);
}

void page_write_html(FILE *out, const struct page *page)
{
	struct answer answer;
	char *data;
	size_t size;
	struct json_writer json = { xcheck(open_memstream(&data, &size)), JSON_COMPACT };

	answer_build(&answer, page);
	answer_write(&json, &answer);
	xclose_memstream(json.out);
	write_start(out);
	plain_write(out, &answer);
	write_end(out, data);
	free(data);
	answer_free(&answer);
}

void page_write_json(FILE *out, const struct page *page)
{
	struct json_writer json = { out, JSON_COMPACT };
	struct answer answer;

	answer_build(&answer, page);
	answer_write(&json, &answer);
	answer_free(&answer);
}

void page_write_empty(FILE *out, const char *excuse)
{
	write_start(out);
	text_write_html(out, excuse);
	write_end(out, "{\"served\":true}");
}
