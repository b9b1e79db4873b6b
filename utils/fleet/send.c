// SPDX-License-Identifier: GPL-2.0-or-later
#include "send.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "batch.h"

#define BATCH_BYTES (4 << 20)
/* After so many steps, or names, what is remembered of the server is asked for anew. */
#define MOST_STEPS 2000
#define MOST_NAMES 200000
/* The start of a fact's name.  The rest is a name under which the history has been sent. */
#define SENT_AS "sent as "

/* Hours come first, since after an outage they close the gap soonest. */
static const enum tier tiers_in_order[] = { TIER_HOURS, TIER_MINUTES, TIER_DAYS };

/* A restored history ends its open steps early.  Those begin where the whole ones did. */
static uint64_t key_of_step(enum tier tier, int64_t from_ns)
{
	return (uint64_t)from_ns * NR_TIERS + tier;
}

static void forget_server(struct sending *sending)
{
	free(sending->known_host);
	sending->known_host = NULL;
	wattr_lookup_clear(&sending->steps);
	wattr_lookup_clear(&sending->names);
	memset(sending->expired_before, 0, sizeof(sending->expired_before));
	sending->last_id = 0;
	sending->since_asked = 0;
}

static void read_step(struct line *line, void *context)
{
	struct sending *sending = context;
	uint64_t tier = line_number(line), from_ns = line_number(line);

	span_check(wattr_lookup_add(&sending->steps, key_of_step(tier, from_ns), 0));
}

static void read_expiry(struct line *line, void *context)
{
	struct sending *sending = context;
	uint64_t tier = line_number(line), before = line_number(line);

	if (tier < NR_TIERS)
		sending->expired_before[tier] = before;
}

/*
 * Writes "IN (...)" with every name that the history has been sent under, now also @host.  A host
 * that is renamed, or cloned with its history, must not send its past a second time.
 */
static char *write_hosts(FILE *out, const char *path, const char *host)
{
	char *fact = xasprintf(SENT_AS "%s", host);
	struct database database;
	sqlite3_stmt *names;
	bool is_noted = false;

	fputs("IN (", out);
	sql_write_text(out, host);
	database_open(&database, path, false);
	names = database_prepare(&database, "SELECT name FROM facts WHERE name GLOB '" SENT_AS "*'",
				 NULL, 0);
	while (database_next(&database, names)) {
		const char *name = xcheck((void *)sqlite3_column_text(names, 0));

		is_noted |= !strcmp(name, fact);
		putc(',', out);
		sql_write_text(out, name + strlen(SENT_AS));
	}
	putc(')', out);
	if (!is_noted && !database.error) {
		free(database_close(&database));
		database_open(&database, path, true);
		database_set_fact(&database, fact, "");
	}
	free(fact);
	return database_close(&database);
}

static char *ask_server(struct sending *sending, const char *host)
{
	struct sql sql;
	char *error;

	forget_server(sending);
	sending->known_host = xstrdup(host);
	schema_check_version(&sending->client);
	fputs("SELECT tier, from_ns FROM wattr.steps WHERE host ", sql_begin(&sql));
	error = write_hosts(sql.out, sending->path, host);
	client_select(&sending->client, &sql, read_step, sending);
	fputs("SELECT tier, toUInt32(max(before)) FROM wattr.expired GROUP BY tier",
	      sql_begin(&sql));
	client_select(&sending->client, &sql, read_expiry, sending);
	return error;
}

/* The server may have been restored from a backup, between two requests that both succeeded. */
static bool has_last_step(struct sending *sending)
{
	struct sql sql;

	fprintf(sql_begin(&sql),
		"SELECT count() FROM wattr.steps WHERE step = %" PRIu64 " AND host = ",
		sending->last_id);
	sql_write_text(sql.out, sending->known_host);
	return client_count(&sending->client, &sql);
}

static bool is_due(const struct sending *sending, enum tier tier, const struct step *step)
{
	return wattr_lookup_find(&sending->steps, key_of_step(tier, step->from_ns)) ==
		       WATTR_NOWHERE &&
	       batch_hour_of(step) >= sending->expired_before[tier];
}

/* Takes steps of one day, which is one partition.  Returns how many. */
static size_t fill_batch(struct sending *sending, struct database *database, struct batch *batch)
{
	size_t count, taken = 0;
	struct step *steps = database_steps(database, batch->tier, 0, INT64_MAX, &count);

	for (size_t i = 0; i < count && batch_bytes(batch) < BATCH_BYTES; i++) {
		if (!is_due(sending, batch->tier, &steps[i]))
			continue;
		if (taken && batch_day_of(&steps[i]) != batch->day)
			break;
		batch_add_step(batch, database, &steps[i]);
		span_check(wattr_lookup_add(&sending->steps,
					    key_of_step(batch->tier, steps[i].from_ns), 0));
		taken++;
	}
	if (taken)
		batch_add_names(batch, database, &sending->names);
	free(steps);
	return taken;
}

static void send_tier(struct sending *sending, enum tier tier, bool *is_done)
{
	struct database database;
	struct batch batch;
	size_t count;

	database_open(&database, sending->path, false);
	batch_begin(&batch, sending->known_host, tier);
	count = fill_batch(sending, &database, &batch);
	/* With an error, the client only frees the batch. */
	sending->client.error = database_close(&database);
	*is_done = !count;
	if (count)
		schema_check_version(&sending->client);
	if (count && sending->last_id && !has_last_step(sending))
		sending->since_asked = MOST_STEPS;
	batch_send(&batch, &sending->client);
	if (count && !sending->client.error) {
		sending->last_id = batch.last_id;
		sending->nr_steps += count;
		sending->since_asked += count;
	}
}

/* NULL while the history is empty. */
static char *find_host(const struct sending *sending, char **error)
{
	struct database database;
	char *host;

	database_open(&database, sending->path, false);
	host = database_fact(&database, "host");
	*error = database_close(&database);
	if (host && sending->host) {
		free(host);
		host = xstrdup(sending->host);
	}
	return host;
}

char *send_some(struct sending *sending, bool *is_done)
{
	char *error, *host = find_host(sending, &error);

	*is_done = true;
	if (!host || error) {
		free(host);
		return error;
	}
	if (!sending->client.url) {
		client_open(&sending->client, sending->options);
		sending->client.stop = sending->stop;
	}
	if (!sending->known_host || strcmp(host, sending->known_host) ||
	    sending->since_asked >= MOST_STEPS || sending->names.count > MOST_NAMES)
		error = ask_server(sending, host);
	free(host);
	for (size_t i = 0; i < ARRAY_SIZE(tiers_in_order); i++)
		if (*is_done && !error && !sending->client.error)
			send_tier(sending, tiers_in_order[i], is_done);
	if (!error && !sending->client.error)
		return NULL;
	/* A request that failed may still have been carried out. */
	forget_server(sending);
	if (!error)
		return client_close(&sending->client);
	free(client_close(&sending->client));
	return error;
}

void send_free(struct sending *sending)
{
	forget_server(sending);
	free(client_close(&sending->client));
}
