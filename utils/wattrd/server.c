// SPDX-License-Identifier: GPL-2.0-or-later
#include "server.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "page.h"
#include "number.h"
#include "prom.h"
#include "timestamp.h"

/* Whatever range a visitor asks for, the daemon's memory stays bounded. */
#define PAGE_ROWS 50000
#define MAX_TOP 10000
#define PAGE_WAIT_S 5

struct question {
	struct range range;
	struct wattr_query *grouped, *filtered;
	struct page page;
};

static int get_metrics(struct http_request *request, FILE *body, void *context)
{
	metrics_write(((struct server *)context)->metrics, body);
	return 200;
}

/* A form sends its empty fields too. */
static const char *form_parameter(struct http_request *request, const char *name,
				  const char *otherwise)
{
	const char *value = http_parameter(request, name);

	return value && *value ? value : otherwise;
}

static char *add_filter(struct question *question, char *filter)
{
	char *value = strchr(filter, '=');
	unsigned int flags = value && value > filter && value[-1] == '!' ? WATTR_WHERE_NOT : 0;

	if (!value)
		return xasprintf("where takes KEY=VALUE or KEY!=VALUE, not '%s'", filter);
	value[flags ? -1 : 0] = '\0';
	filter += strspn(filter, " ");
	if (span_check(wattr_query_where(question->grouped, filter, value + 1, flags)) ||
	    span_check(wattr_query_where(question->filtered, filter, value + 1, flags)))
		return xasprintf("where: '%s' is not a key, or takes a number", filter);
	return NULL;
}

/* Commas divide the filters, and a backslash escapes, as in a tag. */
static char *add_filters(struct question *question, const char *text)
{
	char *filter = xstrdup(text), *error = NULL;

	while (*text && !error) {
		size_t length = 0;

		for (; *text && *text != ','; text++) {
			text += *text == '\\' && text[1];
			filter[length++] = *text;
		}
		filter[length] = '\0';
		text += *text == ',';
		error = add_filter(question, filter);
	}
	free(filter);
	return error;
}

static char *read_question(struct http_request *request, struct question *question, int64_t now_ns)
{
	struct page *page = &question->page;
	struct config_list keys = {};
	uint64_t top;
	char *error;

	page->by = form_parameter(request, "by", "");
	page->where = form_parameter(request, "where", "");
	if (number_parse_u64(form_parameter(request, "top", "0"), &top) || top > MAX_TOP)
		return xasprintf("top takes a number up to %d", MAX_TOP);
	page->top = top;
	config_list_add(&keys, page->by);
	error = settings_group(question->grouped, &keys);
	config_list_free(&keys);
	if (!error)
		error = add_filters(question, page->where);
	if (error)
		return error;
	return range_parse(form_parameter(request, "since", NULL),
			   form_parameter(request, "until", NULL), now_ns, &question->range);
}

static char *write_page(const struct settings *settings, struct question *question, int64_t now_ns,
			FILE *body)
{
	struct page page = question->page;
	struct report report;
	char *error;

	report_open(&report, settings->history.path, question->range, now_ns, PAGE_ROWS);
	page.report = &report;
	page.sum = &report.sum;
	page.grouped = question->grouped;
	page.filtered = question->filtered;
	page.refresh_ns = settings->interval_ns;
	page_write(body, &page);
	error = report_close(&report);
	report_free(&report);
	malloc_trim(0);
	return error;
}

static int make_page(struct http_request *request, FILE *body, const struct settings *settings)
{
	int64_t now_ns = timestamp_now(CLOCK_REALTIME);
	struct question question = {};
	int status = 400;
	char *error;

	span_check(wattr_query_new(&question.grouped));
	span_check(wattr_query_new(&question.filtered));
	error = read_question(request, &question, now_ns);
	if (!error) {
		status = 500;
		error = write_page(settings, &question, now_ns, body);
	}
	status = error ? http_fail(request, status, "%s", error) : 200;
	free(error);
	wattr_query_free(question.grouped);
	wattr_query_free(question.filtered);
	return status;
}

/* One at a time, so that visitors cannot multiply the daemon's memory. */
static int get_page(struct http_request *request, FILE *body, void *context)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	const struct settings *settings = ((struct server *)context)->settings;
	struct timespec deadline;
	int status;

	if (!settings->serve_page || !settings->keep_history)
		return http_fail(request, 404, "the %s is switched off; there is only /metrics",
				 settings->serve_page ? "history" : "page");
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += PAGE_WAIT_S;
	if (pthread_mutex_timedlock(&turn, &deadline))
		return http_fail(request, 503, "other pages are being made; try again");
	status = make_page(request, body, settings);
	pthread_mutex_unlock(&turn);
	return status;
}

static struct http_options options_of(const struct settings *settings)
{
	static const struct http_route routes[] = {
		{ "GET", "/metrics", PROM_CONTENT_TYPE, get_metrics },
		{ "GET", "/", HTTP_HTML, get_page },
		{},
	};

	return (struct http_options){
		.listen = settings->listen,
		.routes = routes,
		.max_connections = settings->max_connections,
		.certificate_file = settings->certificate_file,
		.key_file = settings->key_file,
		.token_file = settings->token_file,
		.token_for_reading = settings->token_file,
		.host_names = &settings->host_names,
	};
}

void server_check(const struct settings *settings)
{
	struct http_options options = options_of(settings);
	char *error = http_check(&options);

	if (error)
		die("%s", error);
}

void server_start(struct server *server)
{
	struct http_options options = options_of(server->settings);
	char *error;

	options.context = server;
	server->http = http_start(&options, &error);
	if (!server->http)
		die("%s", error);
	message("listening on %s", http_url(server->http));
}
