// SPDX-License-Identifier: GPL-2.0-or-later
#include "range.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "duration.h"
#include "number.h"
#include "timestamp.h"

#define DIGITS "0123456789"
#define DATE_DIGITS 8
#define YEAR_DIGITS 4
/* In 1973.  Nobody means a Unix time by a smaller number. */
#define LEAST_UNIX_TIME 1e8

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

/* 1 for a month such as "2026-10", 12 for a year such as "2026", and otherwise 0. */
static int months_in(const char *text)
{
	if (strspn(text, DIGITS) != YEAR_DIGITS)
		return 0;
	if (!text[YEAR_DIGITS])
		return strncmp(text, "20", 2) ? 0 : 12;
	return strlen(text) == strlen("2026-10") && text[4] == '-' && strspn(text + 5, DIGITS) == 2;
}

/* The start of the month that is @later after the first one that @text names. */
static int parse_month(const char *text, int later, int64_t *ns)
{
	long year = strtol(text, NULL, 10), month = text[4] ? strtol(text + 5, NULL, 10) - 1 : 0;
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
	double number;

	if (months_in(text))
		return parse_month(text, 0, ns);
	/* 20261225 is a date, and not so many seconds ago. */
	if (digits == DATE_DIGITS && !text[digits]) {
		char date[DATE_DIGITS + sizeof("T")];

		snprintf(date, sizeof(date), "%.*sT", DATE_DIGITS, text);
		return timestamp_parse(date, TIMESTAMP_LOCAL, ns);
	}
	if (!number_parse_double(text, &number) && number < LEAST_UNIX_TIME)
		return -EDOM;
	if (!strcmp(text, "now") ||
	    (duration_has_unit(text) && !duration_parse(text + (*text == '-'), &ago_ns))) {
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
	if (err == -EDOM)
		return xasprintf(
			"'%s' has no unit; write an age such as 90m or 7d, a time such as 03:10, or a date such as 2026-12",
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
	if (!error && !until && since && months_in(since))
		parse_month(since, months_in(since), &range->to_ns);
	if (!since)
		range->from_ns = MAX(MIN(range->to_ns, now_ns) - NS_PER_HOUR, 0);
	if (!error && range->to_ns <= range->from_ns)
		error = xasprintf("the range is empty: '%s' is not before '%s'", since ?: "all",
				  until ?: "the end");
	return error;
}

static int64_t utc_offset_ns(int64_t time_ns)
{
	time_t seconds = time_ns / NS_PER_SECOND;
	struct tm local;

	localtime_r(&seconds, &local);
	return local.tm_gmtoff * NS_PER_SECOND;
}

/* The same time by the local clock, whole days earlier. */
static int64_t days_before(int64_t time_ns, int64_t days_ns)
{
	int64_t earlier_ns = MAX(time_ns - days_ns, 0);

	return MAX(earlier_ns - (utc_offset_ns(earlier_ns) - utc_offset_ns(time_ns)), 0);
}

/* "7d" and "1w" count on the calendar, while "24h" is always as long. */
static bool is_in_days(const char *text, int64_t ns)
{
	char unit = text[strspn(text, DIGITS ". ")];

	return (unit == 'd' || unit == 'w') && ns % NS_PER_DAY == 0;
}

static char *parse_shifted(const char *text, struct range range, int64_t now_ns,
			   struct range *other)
{
	int64_t length_ns = range.to_ns - range.from_ns, shift_ns;
	char *error = NULL;

	if (!duration_has_unit(text) || duration_parse(text, &shift_ns)) {
		error = parse_end(text, now_ns, 0, &other->from_ns);
	} else if (is_in_days(text, shift_ns)) {
		other->from_ns = days_before(range.from_ns, shift_ns);
		other->to_ns = days_before(range.to_ns, shift_ns);
		/* It is empty if that day skipped these times. */
		if (other->from_ns < other->to_ns)
			return NULL;
	} else {
		other->from_ns = MAX(range.from_ns - shift_ns, 0);
	}
	if (!error && __builtin_add_overflow(other->from_ns, length_ns, &other->to_ns))
		other->to_ns = INT64_MAX;
	return error;
}

char *range_parse_earlier(const char *text, struct range later, int64_t now_ns,
			  struct earlier_range *earlier)
{
	struct range *range = &earlier->range;
	char *error;

	*earlier = (struct earlier_range){ .length_ratio = 1 };
	if (months_in(text))
		return range_parse(text, NULL, now_ns, range);
	if (later.to_ns == INT64_MAX)
		later.to_ns = now_ns;
	error = parse_shifted(text, later, now_ns, range);
	earlier->length_ratio = (double)(later.to_ns - later.from_ns) /
				(double)MAX(range->to_ns - range->from_ns, 1);
	return error;
}

bool range_end_is_exact(int64_t end_ns)
{
	return end_ns && end_ns % NS_PER_SECOND == 0;
}
