// SPDX-License-Identifier: GPL-2.0-or-later
#include "server.h"

#include <libgen.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "duration.h"
#include "page.h"
#include "prom.h"
#include "sign-in.h"
#include "timeline.h"
#include "timestamp.h"
#include "token.h"

#define PAGE_WAIT_S 5
/* A live page redraws at least once a minute, so it keeps its steps. */
#define KEEP_STEPS_NS (2 * NS_PER_MINUTE)
#define KEEP_STEPS_BYTES (64 << 20)

/* Pages are made one at a time, so that visitors cannot multiply the daemon's memory. */
static struct {
	pthread_mutex_t turn;
	/* What the next click may need again. */
	struct chart_steps *steps; /* or NULL */
	struct kept_sum sum;
	int64_t latest_ns;
} pages = { PTHREAD_MUTEX_INITIALIZER };

typedef void page_writer_fn(FILE *out, const struct page *page);

static int get_metrics(struct http_request *request, FILE *body, void *context)
{
	char *scraper = http_client_name(request);

	metrics_write(((struct server *)context)->metrics, scraper, body);
	sender_write_metrics(((struct server *)context)->sender, body);
	free(scraper);
	return 200;
}

/* A form sends its empty fields too. */
static const char *form_parameter(void *request, const char *name)
{
	const char *value = http_parameter(request, name);

	return value && *value ? value : NULL;
}

static bool has_page(const struct settings *settings)
{
	return settings->page != PAGE_OFF && settings->keep_history;
}

/* Returns 200 if the request may see the page, or else a status, with the cause in @error. */
static int check_access(const struct server *server, struct http_request *request, char **error)
{
	const struct settings *settings = server->settings;

	if (server->page_key && !http_brings_token(request) &&
	    !http_brings_secret(request, server->page_key)) {
		*error = xasprintf(
			"this page is private; 'wattrctl page' prints a link that opens it%s",
			settings->token_file ?
				", or send the token as 'Authorization: Bearer TOKEN'" :
				"");
		return 401;
	}
	if (!has_page(settings)) {
		*error = xasprintf("the %s is switched off; there is only /metrics",
				   settings->page == PAGE_OFF ? "page" : "history");
		return 404;
	}
	return 200;
}

static int write_page_in_turn(const struct server *server, const struct question *question,
			      struct range range, int64_t now_ns, page_writer_fn *write, FILE *body,
			      char **error)
{
	struct report_request request = { server->settings->history.path, range, now_ns, SPAN_ALL };
	struct report report;
	struct page page = { question, &report.sum, &report, .served = true,
			     .shows_text = server->page_key };
	struct timespec deadline;
	bool keeps_sum;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += PAGE_WAIT_S;
	if (pthread_mutex_timedlock(&pages.turn, &deadline)) {
		*error = xstrdup("other pages are being made; try again");
		return 503;
	}
	if (!pages.steps)
		pages.steps = chart_steps_new(KEEP_STEPS_BYTES);
	page.kept_steps = pages.steps;
	timeline_narrow(&request, question_query(question, NULL));
	keeps_sum = timeline_open(&report, &request, &pages.sum);
	write(body, &page);
	*error = report_close(&report);
	if (keeps_sum) {
		pages.sum.span = report.sum;
		report.sum = (struct span){};
	}
	report_free(&report);
	pages.latest_ns = timestamp_now(CLOCK_MONOTONIC);
	pthread_mutex_unlock(&pages.turn);
	return *error ? 500 : 200;
}

static void forget_pages(void)
{
	chart_steps_free(pages.steps);
	pages.steps = NULL;
	span_free(&pages.sum.span);
	malloc_trim(0);
}

void server_tidy(void)
{
	if (pthread_mutex_trylock(&pages.turn))
		return;
	if (pages.steps && timestamp_now(CLOCK_MONOTONIC) - pages.latest_ns > KEEP_STEPS_NS)
		forget_pages();
	pthread_mutex_unlock(&pages.turn);
}

/* Returns the status.  Unless that is 200, @error has the cause. */
static int answer_question(const struct server *server, struct http_request *request,
			   page_writer_fn *write, FILE *body, char **error)
{
	int64_t now_ns = timestamp_now(CLOCK_REALTIME);
	int status = check_access(server, request, error);
	struct question question = {};
	struct range range;

	if (status != 200)
		return status;
	*error = question_parse(&question, form_parameter, request);
	if (!*error)
		*error = range_parse(form_parameter(request, "since"),
				     form_parameter(request, "until"), now_ns, &range);
	if (*error)
		status = 400;
	else
		status = write_page_in_turn(server, &question, range, now_ns, write, body, error);
	wattr_query_free(question.query);
	return status;
}

/* Frees @error. */
static int finish_request(struct http_request *request, int status, char *error)
{
	if (error)
		http_fail(request, status, "%s", error);
	free(error);
	return status;
}

/* After a failure, a browser still gets the page, in which to sign in or mend the mistake. */
static int get_page(struct http_request *request, FILE *body, void *context)
{
	const struct server *server = context;
	char *error = NULL;
	int status = answer_question(server, request, page_write_html, body, &error);

	if (!error || !has_page(server->settings) || !http_accepts_html(request))
		return finish_request(request, status, error);
	rewind(body);
	page_write_empty(body, error);
	free(error);
	return status;
}

static int get_page_data(struct http_request *request, FILE *body, void *context)
{
	char *error = NULL;
	int status = answer_question(context, request, page_write_json, body, &error);

	return finish_request(request, status, error);
}

/* Cheap enough for every open page to ask every few seconds. */
static int get_page_status(struct http_request *request, FILE *body, void *context)
{
	const struct server *server = context;
	struct json_writer json = { body, JSON_COMPACT };
	char *error = NULL;
	int status = check_access(server, request, &error);
	int64_t latest_ns;

	if (error)
		return finish_request(request, status, error);
	error = timeline_latest(server->settings->history.path, &latest_ns);
	json_begin_object(&json, NULL);
	json_put_i64(&json, "now", timestamp_now(CLOCK_REALTIME) / NS_PER_MS);
	json_put_i64(&json, "latest", latest_ns / NS_PER_MS);
	json_put_i64(&json, "interval_ms", server->settings->interval_ns / NS_PER_MS);
	json_end_object(&json);
	return finish_request(request, error ? 500 : 200, error);
}

/* A browser keeps this in place of the token, which also opens /metrics and outlasts wattrd. */
static int get_page_key(struct http_request *request, FILE *body, void *context)
{
	const struct server *server = context;
	struct json_writer json = { body, JSON_COMPACT };
	char *error = NULL;
	int status = check_access(server, request, &error);

	if (error)
		return finish_request(request, status, error);
	json_begin_object(&json, NULL);
	json_put_text(&json, "key", server->page_key ?: "");
	json_end_object(&json);
	return status;
}

static struct http_options options_of(const struct settings *settings)
{
	static const struct http_route routes[] = {
		{ "GET", "/metrics", PROM_CONTENT_TYPE, get_metrics },
		{ "GET", "/", HTTP_HTML, get_page, .checks_access = true },
		{ "GET", "/page/data", HTTP_JSON, get_page_data, .checks_access = true },
		{ "GET", "/page/status", HTTP_JSON, get_page_status, .checks_access = true },
		{ "GET", "/page/key", HTTP_JSON, get_page_key, .checks_access = true },
		{},
	};

	return (struct http_options){
		.listen = settings->listen,
		.routes = routes,
		.max_connections = settings->max_connections,
		.certificate_file = settings->certificate_file,
		.key_file = settings->key_file,
		.token_file = settings->token_file,
		.open_to_all = settings->metrics_access == METRICS_OPEN,
		.how_to_open = "metrics = open",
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

static void publish_page(const struct server *server)
{
	char *error = sign_in_publish(server->settings->history.path, http_local_url(server->http),
				      server->page_key);

	if (error)
		message("%s; 'wattrctl page' will not work", error);
	free(error);
	if (!server->page_key)
		message("warning: the page shows every user's labels to whoever can connect; "
			"to close it, delete 'page = yes' in " SETTINGS_PATH);
}

/* Beside the history.  The caller frees it. */
static char *own_token_path(const struct settings *settings)
{
	char *history = xstrdup(settings->history.path);
	char *path = xasprintf("%s/" TOKEN_FILE_NAME, dirname(history));

	free(history);
	return path;
}

void server_start(struct server *server)
{
	const struct settings *settings = server->settings;
	struct http_options options = options_of(settings);
	char *error, *token_path = own_token_path(settings);

	if ((settings->page == PAGE_PRIVATE && has_page(settings)) || settings->token_file)
		server->page_key = token_new();
	options.context = server;
	options.own_token_file = token_path;
	server->http = http_start(&options, &error);
	free(token_path);
	if (!server->http)
		die("%s", error);
	if (has_page(settings))
		publish_page(server);
	else
		sign_in_withdraw(settings->history.path);
	message("listening on %s", http_url(server->http));
}

void server_stop(struct server *server)
{
	if (server->http)
		sign_in_withdraw(server->settings->history.path);
	http_stop(server->http);
	forget_pages();
	free(server->page_key);
}
