// SPDX-License-Identifier: GPL-2.0-or-later
#include "range.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "duration.h"
#include "timestamp.h"

#define DIGITS "0123456789"
#define DATE_DIGITS 8
#define UNIX_TIME_DIGITS 9

/* A time of day, on the day that is @days after that of @near_ns. */
static int on_day(const char *time_of_day, int64_t near_ns, int days, int64_t *ns)
{
	time_t seconds = near_ns / NS_PER_SECOND;
	char date[16], *text;
	struct tm day;
	int err;

	localtime_r(&seconds, &day);
	day.tm_mday += days;
	timegm(&day);
	strftime(date, sizeof(date), "%F", &day);
	text = xasprintf("%s%s", date, time_of_day);
	err = timestamp_parse(text, TIMESTAMP_LOCAL, ns);
	free(text);
	return err;
}

/* The first time that the clock shows @text after @after_ns; or, if that is 0, the latest. */
static int parse_time_of_day(const char *text, int64_t now_ns, int64_t after_ns, int64_t *ns)
{
	char *spaced = xasprintf(" %s", text);
	int err = on_day(spaced, after_ns ?: now_ns, 0, ns);

	if (!err && after_ns && *ns <= after_ns)
		err = on_day(spaced, after_ns, 1, ns);
	else if (!err && !after_ns && *ns > now_ns)
		err = on_day(spaced, now_ns, -1, ns);
	free(spaced);
	return err;
}

/* "2026-10". */
static bool is_month(const char *text)
{
	return strlen(text) == strlen("2026-10") && strspn(text, DIGITS) == 4 && text[4] == '-' &&
	       strspn(text + 5, DIGITS) == 2;
}

/* The start of the month that is @later after the one that @text names. */
static int parse_month(const char *text, int later, int64_t *ns)
{
	long year = strtol(text, NULL, 10), month = strtol(text + 5, NULL, 10) - 1;
	char date[TIMESTAMP_BYTES];

	if (month < 0 || month >= 12)
		return -EINVAL;
	month += later;
	snprintf(date, sizeof(date), "%04d-%02d-01", (int)(year + month / 12),
		 (int)(month % 12 + 1));
	return timestamp_parse(date, TIMESTAMP_LOCAL, ns);
}

static int parse_time(const char *text, int64_t now_ns, int64_t after_ns, int64_t *ns)
{
	size_t digits = strspn(text, DIGITS);
	int64_t ago_ns = 0;

	if (is_month(text))
		return parse_month(text, 0, ns);
	/* 20261225 is a date, and not so many seconds ago. */
	if (digits == DATE_DIGITS && !text[digits]) {
		char date[DATE_DIGITS + sizeof("T")];

		snprintf(date, sizeof(date), "%.*sT", DATE_DIGITS, text);
		return timestamp_parse(date, TIMESTAMP_LOCAL, ns);
	}
	if (!strcmp(text, "now") ||
	    (digits < UNIX_TIME_DIGITS && !duration_parse(text + (*text == '-'), &ago_ns))) {
		*ns = now_ns - ago_ns;
		return 0;
	}
	if (!strncmp(text, "today", strlen("today")))
		return on_day(text + strlen("today"), now_ns, 0, ns);
	if (!strncmp(text, "yesterday", strlen("yesterday")))
		return on_day(text + strlen("yesterday"), now_ns, -1, ns);
	if (digits <= 2 && text[digits] == ':')
		return parse_time_of_day(text, now_ns, after_ns, ns);
	return timestamp_parse(text, TIMESTAMP_LOCAL, ns);
}

static char *parse_end(const char *text, int64_t now_ns, int64_t after_ns, int64_t *ns)
{
	int err = parse_time(text, now_ns, after_ns, ns);

	if (err == -ENOTUNIQ)
		return xasprintf("in '%s' either number could be the month; write YYYY-MM-DD",
				 text);
	if (err)
		return xasprintf(
			"'%s' is not a time such as 2h, 03:10, '2026-12-25 03:10' or 2026-12",
			text);
	if (*ns < 0)
		*ns = 0;
	return NULL;
}

char *range_parse(const char *since, const char *until, int64_t now_ns, struct range *range)
{
	char *error = NULL;

	*range = (struct range){ 0, INT64_MAX };
	if (since && strcmp(since, "all"))
		error = parse_end(since, now_ns, 0, &range->from_ns);
	if (!error && until)
		error = parse_end(until, now_ns, range->from_ns, &range->to_ns);
	if (!error && !until && since && is_month(since))
		parse_month(since, 1, &range->to_ns);
	if (!since)
		range->from_ns = MAX(MIN(range->to_ns, now_ns) - NS_PER_HOUR, 0);
	if (!error && range->to_ns <= range->from_ns)
		error = xasprintf("the range is empty: '%s' is not before '%s'", since ?: "all",
				  until ?: "the end");
	return error;
}

char *range_parse_other(const char *text, struct range range, int64_t now_ns, struct range *other)
{
	int64_t length_ns = range.to_ns - range.from_ns, shift_ns;
	char *error = NULL;

	if (is_month(text))
		return range_parse(text, NULL, now_ns, other);
	if (strspn(text, DIGITS) < DATE_DIGITS && !duration_parse(text, &shift_ns))
		other->from_ns = MAX(range.from_ns - shift_ns, 0);
	else
		error = parse_end(text, now_ns, 0, &other->from_ns);
	if (!error && __builtin_add_overflow(other->from_ns, length_ns, &other->to_ns))
		other->to_ns = INT64_MAX;
	return error;
}

bool range_end_is_exact(int64_t end_ns)
{
	return end_ns && end_ns % NS_PER_SECOND == 0;
}
