// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "duration.h"
#include "number.h"

/* Several times what any real one draws, yet below the all-ones that firmware gives for "unknown". */
#define MAX_SOCKET_WATTS 2000
#define MAX_MACHINE_WATTS 50000

#define SMALL_RANGE_UJ UINT64_C(1000000000000)
#define UW_PER_WATT 1e6

bool meter_peek(const struct meter *meter, uint64_t *value)
{
	char text[NUMBER_BYTES];
	ssize_t length = meter->fd < 0 ? -1 : pread(meter->fd, text, sizeof(text) - 1, 0);

	if (length <= 0)
		return false;
	text[length] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return !number_parse_u64(text, value);
}

static double max_watts(const struct meter *meter)
{
	/* A counter with little room belongs to a small machine. */
	if (meter->range_uj && meter->range_uj < SMALL_RANGE_UJ)
		return MAX_SOCKET_WATTS;
	if (meter->rank == METER_PACKAGES || meter->rank == METER_SOCKETS ||
	    meter->rank == METER_AMD_SOCKETS)
		return MAX_SOCKET_WATTS;
	return MAX_MACHINE_WATTS;
}

int64_t meter_longest_step_ns(const struct meter *meter)
{
	if (!meter->counter)
		return NS_PER_MINUTE;
	if (!meter->range_uj)
		return INT64_MAX;
	/* The time in which it could wrap all the way round. */
	return (int64_t)fmin((double)meter->range_uj / UJ_PER_JOULE / MAX_SOCKET_WATTS *
				     NS_PER_SECOND,
			     NS_PER_DAY);
}

static void add_step(struct meter *meter, struct energy step, double watts)
{
	meter->unreported.uj += step.uj;
	meter->unreported.span_ns += step.span_ns;
	meter->mean_span_ns += step.span_ns;
	meter->mean_watts +=
		(watts - meter->mean_watts) * ((double)step.span_ns / (double)meter->mean_span_ns);
}

static void lose_step(struct meter *meter, const char *cause)
{
	meter->new_fault = cause;
	meter->loss = cause;
}

static void add_counter_step(struct meter *meter, uint64_t now_uj, int64_t span_ns)
{
	struct energy step = { now_uj - meter->last_uj, span_ns };
	bool fell = now_uj < meter->last_uj;
	double watts;

	if (fell)
		step.uj += meter->range_uj;
	/* Counters move in jumps, so judge a short step as if it had lasted a second. */
	watts = energy_watts((struct energy){ step.uj, MAX(span_ns, NS_PER_SECOND) });
	/* A counter also falls when it is reset, as at a resume.  Only the size tells that from a wrap. */
	if (fell && (meter->last_uj > meter->range_uj || watts > max_watts(meter)))
		lose_step(meter, "its counter was reset");
	else if (watts > max_watts(meter))
		lose_step(meter, "its counter rose by more than is possible");
	else
		add_step(meter, step, energy_watts(step));
}

/* Returns NULL with what the file shows, or why that is no sample. */
static const char *read_value(const struct meter *meter, uint64_t *value)
{
	if (!meter_peek(meter, value))
		return "its file holds no number";
	if (meter->counter)
		return NULL;
	if (!*value)
		return "it shows 0 W";
	if ((double)*value / UW_PER_WATT > max_watts(meter))
		return "it shows more than is possible";
	return NULL;
}

/* Returns NULL, or why there is no sample.  The next one then makes up for it. */
static const char *try_sample(struct meter *meter, int64_t now_ns)
{
	int64_t span_ns = now_ns - meter->last_ns;
	uint64_t value;
	const char *fault = read_value(meter, &value);

	if (fault)
		return fault;
	if (meter->started) {
		double watts = (double)value / UW_PER_WATT;

		if (span_ns <= 0)
			return NULL;
		if (meter->counter && value == meter->last_uj) {
			meter->seen_ns = now_ns;
			return NULL;
		}
		if (now_ns - meter->seen_ns > meter_longest_step_ns(meter))
			lose_step(meter, "it was not read for too long");
		else if (meter->counter)
			add_counter_step(meter, value, span_ns);
		else
			add_step(meter,
				 (struct energy){ llround(watts * (double)span_ns / 1e3), span_ns },
				 watts);
	}
	meter->started = true;
	meter->last_uj = value;
	meter->last_ns = now_ns;
	meter->seen_ns = now_ns;
	return NULL;
}

void meter_sample(struct meter *meter, int64_t now_ns)
{
	try_sample(meter, now_ns);
}

void meter_read(struct meter *meter, int64_t now_ns)
{
	const char *fault = try_sample(meter, now_ns);

	/* Unlike a counter, a meter of power cannot make up for a missed reading. */
	if (fault && !meter->counter) {
		lose_step(meter, fault);
		meter->started = true;
		meter->last_ns = now_ns;
		meter->seen_ns = now_ns;
	}
	meter->fault = fault ?: meter->new_fault;
	meter->watts = meter->mean_span_ns && !meter->fault ? meter->mean_watts : NAN;
	meter->mean_watts = 0;
	meter->mean_span_ns = 0;
	meter->new_fault = NULL;
}
