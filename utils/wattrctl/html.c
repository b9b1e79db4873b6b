// SPDX-License-Identifier: GPL-2.0-or-later
#include "html.h"

#include <stdlib.h>

#include "page.h"

static void append_to_list(char **list, const char *key, const char *relation, const char *value)
{
	char *shorter = *list;

	*list = xasprintf("%s%s%s%s%s", shorter, *shorter ? ", " : "", key, relation, value);
	free(shorter);
}

char *html_make(const struct view *view, const struct span *sum, struct report *report)
{
	struct view filters = { .where = view->where, .nr_where = view->nr_where };
	struct wattr_query *grouped = view_query(view), *filtered = view_query(&filters);
	char *by = xstrdup(""), *where = xstrdup(""), *text;
	int sort = view_sort_counter(view);
	size_t size;
	FILE *out = xcheck(open_memstream(&text, &size));

	for (size_t i = 0; i < view->nr_by; i++)
		append_to_list(&by, view->by[i], "", "");
	for (size_t i = 0; i < view->nr_where; i++)
		append_to_list(&where, view->where[i].key, view->where[i].negated ? "!=" : "=",
			       view->where[i].value);
	view_check_keys(view, sum->snapshot);
	page_write(out, &(struct page){ sum, report, grouped, filtered,
					sort < 0 ? WATTR_CPU_NS : sort, view->top, by, where });
	xclose_memstream(out);
	free(by);
	free(where);
	wattr_query_free(grouped);
	wattr_query_free(filtered);
	return text;
}
