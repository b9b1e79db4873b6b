/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that is worked out for one page, and the parts that write it as JSON. */
#ifndef WATTR_PAGE_ANSWER_H
#define WATTR_PAGE_ANSWER_H

#include "groups.h"
#include "keys.h"
#include "page.h"
#include "partial.h"
#include "percentile.h"
#include "verdict.h"

#define CHART_GROUPS 10

struct point {
	struct range range;
	double totals[NR_MEASURES]; /* of the selected rows */
	struct host_remainder remainder;
	double metered_ns; /* for how long energy was recorded */
	uint64_t percentiles_ns[NR_PERCENTILES];
};

/* The range that the question compares with.  The amounts are of its measure, and scaled. */
struct earlier {
	struct report report;
	char *error;
	struct groups groups;
	double scale, total;
	double gone; /* in groups that the later range lacks */
};

struct answer {
	const struct page *page;
	const struct question *question;
	char *wanted;	     /* the text that is searched for, or NULL */
	uint64_t *asleep_ns; /* for each row of the sum; 0 if it is not selected */
	struct tree *tree;   /* of the selected rows */
	struct keys keys;    /* likewise */
	struct groups groups;
	/* If the page chose to group by unit, a tenant's change would be lost in its unit. */
	struct groups finer;
	struct partial *partial;    /* for the groups */
	struct latency_sum latency; /* of the selected rows */
	const char *text;	    /* the one text that all selected rows have, or NULL */
	struct earlier *earlier;    /* or NULL */
	struct point *points;
	double *lengths_ns; /* of each point */
	size_t nr_points;
	struct group **rows; /* of the table, in order, with those beyond its end */
	size_t nr_rows;
};

void answer_build(struct answer *answer, const struct page *page);
void answer_free(struct answer *answer);
void answer_write(struct json_writer *json, struct answer *answer);

static inline const uint64_t *answer_totals(const struct answer *answer)
{
	return answer->tree->total;
}

static inline bool answer_is_filtered(const struct answer *answer)
{
	return wattr_query_condition(answer->question->query, 0, NULL, NULL);
}

/* Whether the page holds this measure's chart: a file has all that are not 0. */
static inline bool answer_has_measure(const struct answer *answer, enum measure measure)
{
	return measure == answer->question->show ||
	       (!answer->page->served && answer_totals(answer)[measure_index(measure)]);
}

/* points.c: fills in the points, and the groups' samples. */
void points_read(struct answer *answer);

/* chart.c: finds the changes, and writes "points", "loads" and "changes". */
void chart_build(struct answer *answer);
void chart_write(struct json_writer *json, struct answer *answer);

/*
 * table.c: finds and sorts the rows, and writes "rows", "rest", "found", their counts, and
 * in a file "groupings": the same for each key.
 */
void table_build(struct answer *answer);
void table_write(struct json_writer *json, struct answer *answer);

/* culprits.c: writes "waited_for", "woken_by" and "client_ns"; and "verdict" with its "blamed". */
void culprits_write(struct json_writer *json, const struct answer *answer);
void culprits_write_verdict(struct json_writer *json, const struct verdict_evidence *evidence,
			    bool with_text);

/* calls.c: writes "latency", "slow" and "nr_less_slow". */
void calls_write(struct json_writer *json, const struct answer *answer);
void calls_find_percentiles(const struct latency_sum *sum, uint64_t ns[NR_PERCENTILES]);
void calls_write_percentiles(struct json_writer *json, const uint64_t ns[NR_PERCENTILES]);

/* earlier.c: fills in each group's earlier amount, and writes "earlier". */
void earlier_build(struct answer *answer);
void earlier_write(struct json_writer *json, const struct answer *answer);
void earlier_free(struct earlier *earlier);

/* flame.c: writes "tree". */
void flame_write(struct json_writer *json, const struct answer *answer);

/* hints.c: writes "hints", on keys and values that were probably mistyped. */
void hints_write(struct json_writer *json, const struct answer *answer);

/* plain.c: the totals and the table as HTML, for a reader without scripts. */
void plain_write(FILE *out, struct answer *answer);

#endif
