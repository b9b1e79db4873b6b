// SPDX-License-Identifier: GPL-2.0-or-later
#include "html.h"

#include <stdlib.h>

#include "page.h"

static struct question question_of_view(const struct view *view)
{
	struct question question = { .top = view->top };
	int counter = view_sort_counter(view), measure;

	for (size_t i = 0; i < view->nr_by; i++)
		question_add_key(&question, view->by[i]);
	for (size_t i = 0; i < view->nr_where; i++)
		question_add_filter(&question, view->where[i].key, view->where[i].value,
				    view->where[i].negated);
	question.sort = counter < 0 ? "name" : wattr_counter_describe(counter)->key;
	question.ascending = counter < 0;
	measure = measure_find(question.sort);
	if (measure >= 0)
		question.show = measure;
	return question;
}

static char *make_page(const struct view *view, struct page page)
{
	struct question question = question_of_view(view);
	char *text;
	size_t size;
	FILE *out = xcheck(open_memstream(&text, &size));

	page.question = &question;
	page.shows_text = true;
	view_check_keys(view, page.sum->snapshot);
	page_write_html(out, &page);
	xclose_memstream(out);
	question_free(&question);
	return text;
}

char *html_of_report(const struct view *view, struct report *report)
{
	return make_page(view, (struct page){ .sum = &report->sum, .report = report });
}

char *html_of_merge(const struct view *view, const struct span *sum,
		    const struct document *documents, size_t count)
{
	struct page_source *sources = NULL;
	size_t nr_sources = 0;
	char *text;

	for (const struct document *document = documents; document < documents + count; document++)
		for (size_t i = 0; i < document->nr_sources; i++)
			*XAPPEND(sources, nr_sources) =
				(struct page_source){ document->sources[i].host,
						      document->sources[i].range, document->gaps,
						      document->nr_gaps };
	text = make_page(view,
			 (struct page){ .sum = sum, .sources = sources, .nr_sources = nr_sources });
	free(sources);
	return text;
}
