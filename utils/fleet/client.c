// SPDX-License-Identifier: GPL-2.0-or-later
#include "client.h"

#include <ctype.h>
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "alloc.h"
#include "file.h"
#include "text.h"

#define CONNECT_SECONDS 10L
#define INSERT_SECONDS 60L
#define QUERY_SECONDS 600L
#define MAX_LINE_BYTES (1 << 20)
#define MAX_MESSAGE_BYTES 400
#define HTTP_OK 200

/*
 * libcurl brings some thirty libraries with it, which take longer to load than most commands of
 * wattrctl take to run.  So it is loaded only for a fleet.
 */
#define LIBCURL "libcurl.so.4"
#define LOAD(library, name) (curl.name = dlsym(library, "curl_" #name))

static struct {
	typeof(&curl_easy_cleanup) easy_cleanup;
	typeof(&curl_easy_getinfo) easy_getinfo;
	typeof(&curl_easy_init) easy_init;
	typeof(&curl_easy_perform) easy_perform;
	typeof(&curl_easy_setopt) easy_setopt;
	typeof(&curl_easy_strerror) easy_strerror;
	typeof(&curl_mime_addpart) mime_addpart;
	typeof(&curl_mime_data) mime_data;
	typeof(&curl_mime_filename) mime_filename;
	typeof(&curl_mime_free) mime_free;
	typeof(&curl_mime_init) mime_init;
	typeof(&curl_mime_name) mime_name;
	typeof(&curl_slist_append) slist_append;
	typeof(&curl_slist_free_all) slist_free_all;
} curl;

/* One request's answer, as it arrives. */
struct answer {
	struct client *client;
	void (*read_line)(struct line *line, void *context);
	void *context;
	char *pending; /* the start of a line, or the text of an error */
	size_t size;
	bool in_totals;
};

FILE *sql_begin(struct sql *sql)
{
	*sql = (struct sql){};
	sql->out = xcheck(open_memstream(&sql->text, &sql->size));
	return sql->out;
}

/* Only letters, digits and a few signs stand for themselves, so nothing can end the literal. */
void sql_write_text(FILE *out, const char *text)
{
	putc('\'', out);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if ((*at < 0x80 && isalnum(*at)) || strchr("_-.=", *at))
			putc(*at, out);
		else
			fprintf(out, "\\x%02x", *at);
	}
	putc('\'', out);
}

/* Where the host starts, after any user. */
static const char *find_host(const char *url)
{
	const char *start = strstr(url, "://") + strlen("://");
	const char *at = memrchr(start, '@', strcspn(start, "/?#"));

	return at ? at + 1 : start;
}

char *client_check_url(const char *url)
{
	const char *start, *host;

	if (strncasecmp(url, "http://", strlen("http://")) &&
	    strncasecmp(url, "https://", strlen("https://")))
		return xstrdup(
			"the URL must start with http:// or https://, as http://db:8123 does");
	start = strstr(url, "://") + strlen("://");
	host = find_host(url);
	if (memchr(start, ':', host - start) || strstr(host, "password="))
		return xstrdup("the URL must hold no password; that goes into a file");
	if (!strcspn(host, ":/?") || strpbrk(host, " #@"))
		return xstrdup("the URL needs a host, and may have no blank, '#' or further '@'");
	return NULL;
}

static void fail_client(struct client *client, char *cause)
{
	if (!client->error)
		client->error = xasprintf("%s: %s", client->url, cause);
	free(cause);
}

static bool load_libcurl(struct client *client)
{
	void *library;

	if (curl.easy_init)
		return true;
	library = dlopen(LIBCURL, RTLD_NOW);
	if (!library) {
		fail_client(client, xasprintf("a fleet needs libcurl: %s", dlerror()));
		return false;
	}
	LOAD(library, easy_cleanup);
	LOAD(library, easy_getinfo);
	LOAD(library, easy_init);
	LOAD(library, easy_perform);
	LOAD(library, easy_setopt);
	LOAD(library, easy_strerror);
	LOAD(library, mime_addpart);
	LOAD(library, mime_data);
	LOAD(library, mime_filename);
	LOAD(library, mime_free);
	LOAD(library, mime_init);
	LOAD(library, mime_name);
	LOAD(library, slist_append);
	LOAD(library, slist_free_all);
	return true;
}

static void set_password(struct client *client, const char *path)
{
	char *password = file_read_line(path);

	if (password)
		curl.easy_setopt(client->curl, CURLOPT_PASSWORD, text_skip_mark(password));
	else
		fail_client(client, xasprintf("cannot read the password from %s: %m", path));
	free(password);
}

static int check_stop(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
		      curl_off_t sent)
{
	const struct client *client = context;

	return client->stop && *client->stop;
}

void client_open(struct client *client, const struct client_options *options)
{
	const char *url = options->url, *start = strstr(url, "://") + strlen("://");
	const char *host = find_host(url);
	char *user;

	*client = (struct client){ .url = xasprintf("%.*s%s", (int)(start - url), url, host) };
	if (!load_libcurl(client))
		return;
	client->curl = xcheck(curl.easy_init());
	user = host > start ? xstrndup(start, host - start - 1) : xstrdup("default");
	if (host > start || options->user || options->password_file)
		curl.easy_setopt(client->curl, CURLOPT_USERNAME, options->user ?: user);
	free(user);
	if (options->password_file)
		set_password(client, options->password_file);
	if (options->ca_file)
		curl.easy_setopt(client->curl, CURLOPT_CAINFO, options->ca_file);
	/* Labels and passwords go to the named server, whatever proxy the environment has. */
	curl.easy_setopt(client->curl, CURLOPT_PROXY, "");
	curl.easy_setopt(client->curl, CURLOPT_NOSIGNAL, 1L);
	curl.easy_setopt(client->curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl.easy_setopt(client->curl, CURLOPT_USERAGENT, "wattr/" WATTR_VERSION);
	curl.easy_setopt(client->curl, CURLOPT_NOPROGRESS, 0L);
	curl.easy_setopt(client->curl, CURLOPT_XFERINFOFUNCTION, check_stop);
	curl.easy_setopt(client->curl, CURLOPT_XFERINFODATA, client);
}

char *client_close(struct client *client)
{
	char *error = client->error;

	if (client->curl)
		curl.easy_cleanup(client->curl);
	free(client->url);
	*client = (struct client){};
	return error;
}

static long status_of(const struct client *client)
{
	long status = 0;

	curl.easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
	return status;
}

static void fail_not_clickhouse(struct client *client)
{
	fail_client(client, xstrdup("the answer is not what ClickHouse gives for wattr's tables"));
}

static void take_line(struct answer *answer, char *text)
{
	struct line line = { text, answer->in_totals };

	/* No result of ours has a lone empty text, so an empty line is the one before the totals. */
	if (!*text) {
		answer->in_totals = true;
		return;
	}
	if (answer->read_line)
		answer->read_line(&line, answer->context);
	if (line.failed || line.rest)
		fail_not_clickhouse(answer->client);
}

static size_t take_bytes(const char *bytes, size_t one, size_t count, void *context)
{
	struct answer *answer = context;
	char *start, *end;

	answer->pending = xreallocarray(answer->pending, answer->size + count + 1, 1);
	memcpy(answer->pending + answer->size, bytes, count);
	answer->size += count;
	answer->pending[answer->size] = '\0';
	if (status_of(answer->client) != HTTP_OK)
		return answer->size > MAX_LINE_BYTES ? 0 : count;
	for (start = answer->pending; !answer->client->error && (end = strchr(start, '\n'));
	     start = end + 1) {
		*end = '\0';
		take_line(answer, start);
	}
	answer->size -= start - answer->pending;
	memmove(answer->pending, start, answer->size);
	if (answer->size > MAX_LINE_BYTES)
		fail_not_clickhouse(answer->client);
	return answer->client->error ? 0 : count;
}

/* ClickHouse's messages start with a code, which is the same in every version. */
static const char *advise(const char *text)
{
	static const struct {
		long code;
		const char *advice;
	} advices[] = {
		{ 16, "; after an upgrade, run 'wattrctl fleet create' again" },
		{ 47, "; after an upgrade, run 'wattrctl fleet create' again" },
		{ 60, "; run 'wattrctl fleet create' for each server" },
		{ 81, "; run 'wattrctl fleet create' for each server" },
	};
	long code = strncmp(text, "Code: ", strlen("Code: ")) ?
			    0 :
			    strtol(text + strlen("Code: "), NULL, 10);

	for (size_t i = 0; i < ARRAY_SIZE(advices); i++)
		if (advices[i].code == code)
			return advices[i].advice;
	return "";
}

static void fail_with_message(struct client *client, const char *text)
{
	size_t length = strcspn(text, "\r\n");

	fail_client(client,
		    xasprintf("HTTP %ld: %.*s%s", status_of(client),
			      (int)(length < MAX_MESSAGE_BYTES ? length : MAX_MESSAGE_BYTES), text,
			      advise(text)));
}

/* The body is set already.  @parameters go after those of the URL, and @header may be NULL. */
static void perform(struct answer *answer, const char *parameters, const char *header, long seconds)
{
	struct client *client = answer->client;
	struct curl_slist *headers = xcheck(curl.slist_append(NULL, "Expect:"));
	/* Otherwise a query that fails late would come with the status of a success. */
	char *url = xasprintf("%s%cwait_end_of_query=1%s", client->url,
			      strchr(client->url, '?') ? '&' : '?', parameters);
	char cause[CURL_ERROR_SIZE] = "";
	CURLcode result;

	if (header)
		xcheck(curl.slist_append(headers, header));
	curl.easy_setopt(client->curl, CURLOPT_URL, url);
	curl.easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
	curl.easy_setopt(client->curl, CURLOPT_TIMEOUT, seconds);
	curl.easy_setopt(client->curl, CURLOPT_ERRORBUFFER, cause);
	curl.easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, take_bytes);
	curl.easy_setopt(client->curl, CURLOPT_WRITEDATA, answer);
	result = curl.easy_perform(client->curl);
	if (status_of(client) > HTTP_OK)
		fail_with_message(client, answer->pending ?: "");
	else if (result)
		fail_client(client, xstrdup(result == CURLE_PEER_FAILED_VERIFICATION ?
						    cause :
						    curl.easy_strerror(result)));
	else if (answer->size)
		fail_not_clickhouse(client);
	curl.easy_setopt(client->curl, CURLOPT_ERRORBUFFER, NULL);
	curl.slist_free_all(headers);
	free(answer->pending);
	free(url);
}

static void set_body(struct client *client, const void *data, size_t size)
{
	curl.easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
	curl.easy_setopt(client->curl, CURLOPT_POSTFIELDS, data);
}

static curl_mimepart *add_part(curl_mime *form, const char *name, const void *data, size_t size)
{
	curl_mimepart *part = xcheck(curl.mime_addpart(form));

	if (curl.mime_name(part, name) || curl.mime_data(part, data, size))
		xcheck(NULL);
	return part;
}

/* An id of 0 is added, which nothing has, since the server refuses an empty table. */
static void add_set(curl_mime *form, const struct id_set *set, char **parameters)
{
	uint64_t *ids = xcalloc(set->count + 1, sizeof(*ids));
	char *both = xasprintf("&%s_structure=id+UInt64&%s_format=RowBinary", set->name, set->name);

	for (size_t i = 0; i < set->count; i++)
		ids[i] = htole64(set->ids[i]);
	curl.mime_filename(add_part(form, set->name, ids, (set->count + 1) * sizeof(*ids)),
			   set->name);
	text_append(parameters, "", both);
	free(both);
	free(ids);
}

static void perform_with_sets(struct answer *answer, const struct sql *sql)
{
	curl_mime *form = xcheck(curl.mime_init(answer->client->curl));
	char *parameters = xstrdup("");

	add_part(form, "query", sql->text, sql->size);
	for (size_t i = 0; i < sql->nr_sets; i++)
		add_set(form, &sql->sets[i], &parameters);
	curl.easy_setopt(answer->client->curl, CURLOPT_MIMEPOST, form);
	perform(answer, parameters, NULL, QUERY_SECONDS);
	curl.easy_setopt(answer->client->curl, CURLOPT_MIMEPOST, NULL);
	curl.mime_free(form);
	free(parameters);
}

static void send_statement(struct answer *answer, struct sql *sql)
{
	xclose_memstream(sql->out);
	if (!answer->client->error && sql->nr_sets) {
		perform_with_sets(answer, sql);
	} else if (!answer->client->error) {
		set_body(answer->client, sql->text, sql->size);
		perform(answer, "", "Content-Type: text/plain", QUERY_SECONDS);
	}
	free(sql->text);
}

void client_run(struct client *client, struct sql *sql)
{
	send_statement(&(struct answer){ client }, sql);
}

void client_select(struct client *client, struct sql *sql,
		   void (*read_line)(struct line *line, void *context), void *context)
{
	fputs(" FORMAT TabSeparated", sql->out);
	send_statement(&(struct answer){ client, read_line, context }, sql);
}

static void read_count(struct line *line, void *count)
{
	*(uint64_t *)count = line_number(line);
}

uint64_t client_count(struct client *client, struct sql *sql)
{
	uint64_t count = 0;

	client_select(client, sql, read_count, &count);
	return count;
}

/* The caller frees it. */
static char *make_insert_parameters(const char *statement)
{
	struct sql parameters;
	FILE *out = sql_begin(&parameters);

	fputs("&insert_distributed_sync=1&query=", out);
	for (const char *at = statement; *at; at++)
		fprintf(out, isalnum((unsigned char)*at) || *at == '_' ? "%c" : "%%%02x", *at);
	xclose_memstream(out);
	return parameters.text;
}

void client_insert(struct client *client, struct sql *sql, const void *data, size_t size)
{
	fputs(" FORMAT RowBinary", sql->out);
	xclose_memstream(sql->out);
	if (!client->error && size) {
		char *parameters = make_insert_parameters(sql->text);
		uLongf packed_size = compressBound(size);
		Bytef *packed = xcalloc(packed_size, 1);

		if (compress2(packed, &packed_size, data, size, Z_BEST_SPEED) != Z_OK)
			xcheck(NULL);
		set_body(client, packed, packed_size);
		perform(&(struct answer){ client }, parameters, "Content-Encoding: deflate",
			INSERT_SECONDS);
		free(packed);
		free(parameters);
	}
	free(sql->text);
}
