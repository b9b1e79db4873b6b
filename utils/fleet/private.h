/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files that ask a fleet share. */
#ifndef WATTR_FLEET_PRIVATE_H
#define WATTR_FLEET_PRIVATE_H

#include <inttypes.h>

#include "fleet.h"
#include "schema.h"

/* A step that some plan has chosen. */
struct known_step {
	const char *host;
	uint64_t largest; /* of its totals */
	uint32_t hour;
	uint32_t nr_rows, nr_causes, nr_timed;
	uint8_t tier;
};

struct fleet {
	struct remote remote;
	struct client client;
	struct wattr_query *query;
	bool tagged;

	char **hosts;
	size_t nr_hosts;
	struct known_step *steps;
	size_t nr_steps;
	struct wattr_lookup step_by_id;
	/* A step was sent twice, and the engine has not yet merged the two.  FINAL is slow. */
	bool needs_final;

	int64_t first_day, last_day; /* of the names that apply */
	int hops;		     /* see labels_count_hops(); -1 until it is known */
};

/* plan.c */

void fleet_plan(struct remote *remote, struct report *report);

/* ask.c */

const struct known_step *fleet_find_step(const struct fleet *fleet, const struct step *step);

/* As client_select() and client_count(). */
void ask(struct fleet *fleet, struct sql *sql, void (*read_line)(struct line *line, void *context),
	 void *context);
uint64_t ask_count(struct fleet *fleet, struct sql *sql);

#define MAX_RANGES 2

/* The steps of one query: "chosen" has all, "rangeN" a range's, and "lastN" each host's last. */
struct selection {
	struct id_set sets[1 + 2 * MAX_RANGES];
	size_t nr_sets;
	char *condition;   /* in SQL; it also lets the engine skip other hours */
	uint64_t nr_timed; /* of its rows, those with a histogram */
	bool may_overflow;
};

struct selection selection_new(const struct fleet *fleet, const struct sum_range *ranges,
			       size_t count);
void selection_free(struct selection *selection);

/* As sql_begin(), for a query that has the selection's sets. */
FILE *selection_begin(const struct selection *selection, struct sql *sql);

/* "FROM wattr.TABLE WHERE ...", for the selection's rows. */
void selection_write_source(FILE *out, const struct fleet *fleet, const struct selection *selection,
			    enum table table);

/* sumIf(), which with @may_overflow stops at TOO_LARGE.  @condition may be NULL. */
void ask_write_sum(FILE *out, const char *column, const char *condition, bool may_overflow);

/* A condition on "hour" that every step which reaches into @range meets. */
void ask_write_hours(FILE *out, struct range range);

/* Reads these columns.  The strings are inside the line. */
#define WORK_COLUMNS "host, uid, tag, flags, named_cgroup"
struct wattr_work ask_read_work(struct line *line);

/* labels.c */

/* The keys of labels that a query uses: first those that it groups by. */
struct keys {
	const char **at;
	size_t count, nr_by;
};

struct keys keys_of_query(const struct wattr_query *query, bool with_grouping);
bool keys_need_cgroups(const struct keys *keys);

/* The columns of those that a cgroup gives, each after a comma.  The caller frees it. */
char *keys_list_of_cgroup(const struct keys *keys);

/*
 * These two go around a subquery that has "tag", and the columns of
 * keys_list_of_cgroup().  The result has its @columns, and for each key "vN": '=' and the value,
 * or '' if the row has none.
 */
void labels_begin_join(FILE *out, const struct keys *keys, const char *columns);
void labels_end_join(FILE *out, struct fleet *fleet, const struct keys *keys);

/* Must come before sql_begin(), if labels are to be joined. */
void labels_count_hops(struct fleet *fleet);

/* The query's conditions on "vN", "host", "uid" and "tag"; or with no @keys only on the host. */
void labels_write_conditions(FILE *out, const struct wattr_query *query, const struct keys *keys);

/* Gives @span the names and texts of all its tags. */
void labels_fetch(struct fleet *fleet, struct span *span);

/* Gives it a name with each key that it lacks, so that only a misspelt key gets a warning. */
void labels_fetch_examples(struct fleet *fleet, const struct keys *keys, struct span *span);

/* groups.c */

/* One row for each group; or for those at the top, and one for the rest. */
void groups_read(struct fleet *fleet, struct sum *sum, const struct selection *selection);

/* figures.c */

/* The steps' figures and energy, and the keys that they lost. */
void figures_read(struct fleet *fleet, const struct selection *selection, size_t range,
		  struct span *span);

/* victims.c */

/* Each selected row by itself, with its causes. */
void victims_read(struct fleet *fleet, struct sum *sum);

#endif
