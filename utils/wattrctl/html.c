// SPDX-License-Identifier: GPL-2.0-or-later
#include "html.h"

#include <stdlib.h>
#include <string.h>

#include "gaps.h"
#include "page.h"

/* The page of a fleet has so many rows, and the others are one. */
#define FLEET_ROWS 20000

static struct question question_of_view(const struct view *view)
{
	struct question question = { view_query(view), .top = view->top, .tagged = view->tagged };
	int counter = view_sort_counter(view), measure;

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
	wattr_query_free(question.query);
	return text;
}

/* Both lists are in the order of the hosts' names. */
static void add_gaps(struct page_source *hosts, size_t nr_hosts, const struct host_gap *gaps,
		     size_t nr_gaps)
{
	for (size_t i = 0, first = 0; i < nr_hosts; i++) {
		for (; first < nr_gaps && strcmp(gaps[first].host, hosts[i].host) <= 0; first++)
			*XAPPEND(hosts[i].gaps, hosts[i].nr_gaps) =
				(struct range){ gaps[first].gap.from_ns, gaps[first].gap.to_ns };
	}
}

/* One for each host, however many files or intervals it has.  Each owns its gaps. */
static struct page_source *list_hosts(const struct document *documents, size_t count,
				      size_t *nr_hosts)
{
	size_t nr_parts = 0, nr_gaps;
	struct source *parts = document_list_sources(documents, count, &nr_parts);
	struct host_gap *gaps = gaps_list(documents, count, &nr_gaps);
	struct page_source *hosts = NULL;

	for (size_t i = 0; i < nr_parts; i++) {
		if (!hosts || strcmp(parts[i].host, hosts[*nr_hosts - 1].host))
			*XAPPEND(hosts, *nr_hosts) =
				(struct page_source){ parts[i].host, parts[i].range };
		hosts[*nr_hosts - 1].range.to_ns = parts[i].range.to_ns;
	}
	add_gaps(hosts, *nr_hosts, gaps, nr_gaps);
	free(gaps);
	free(parts);
	return hosts;
}

char *html_of_merge(const struct view *view, const struct span *sum,
		    const struct document *documents, size_t count)
{
	size_t nr_hosts = 0;
	struct page_source *hosts = list_hosts(documents, count, &nr_hosts);
	char *text = make_page(
		view, (struct page){ .sum = sum, .sources = hosts, .nr_sources = nr_hosts });

	for (size_t i = 0; i < nr_hosts; i++)
		free(hosts[i].gaps);
	free(hosts);
	return text;
}

struct sum_needs html_needs_of_fleet(const struct view *view)
{
	struct sum_needs needs = { view_query(view), FLEET_ROWS, WATTR_CPU_NS };

	/* The page goes down into any group, so rows keep their labels.  A key may be there already. */
	wattr_query_by(needs.query, "tag");
	for (int i = 0; view_has_cgroups(view) && i < VIEW_NR_CGROUP_KEYS; i++)
		if (i < VIEW_NR_NAME_KEYS || !strcmp(view_cgroup_keys[i], "unit"))
			wattr_query_by(needs.query, view_cgroup_keys[i]);
	return needs;
}

/* Unless @listed shows that the host has one. */
static void add_source(struct document *document, struct wattr_lookup *listed, const char *host,
		       struct range range)
{
	if (!span_check(wattr_lookup_add(listed, wattr_lookup_digest(host, strlen(host)), 0)))
		*XAPPEND(document->sources, document->nr_sources) =
			(struct source){ xstrdup(host), range };
}

/* It is a merge that the engine has made. */
static char *html_of_fleet(const struct view *view, struct report *report)
{
	struct wattr_lookup listed = {};
	struct document all = {};
	char *text;

	for (size_t i = 0; i < report->nr_hosts; i++)
		add_source(&all, &listed, report->hosts[i].name, report->hosts[i].range);
	for (size_t i = 0; i < report->plan.nr_gaps; i++) {
		const struct gap *gap = &report->plan.gaps[i];

		/* A host may have nothing but a gap. */
		add_source(&all, &listed, gap->host, (struct range){ gap->from_ns, gap->from_ns });
		*XAPPEND(all.gaps, all.nr_gaps) = (struct host_gap){ xstrdup(gap->host), *gap };
	}
	wattr_lookup_clear(&listed);
	report->sum.rest_is_lost = true;
	text = html_of_merge(view, &report->sum, &all, 1);
	document_free(&all);
	return text;
}

char *html_of_report(const struct view *view, struct report *report)
{
	if (report->request.remote)
		return html_of_fleet(view, report);
	return make_page(view, (struct page){ .sum = &report->sum, .report = report });
}
