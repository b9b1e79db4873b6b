// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "duration.h"
#include "number.h"

/* Firmware says "unknown" with all ones: 4294967295 mW. */
#define IMPOSSIBLE_UW UINT64_C(1000000000000)

static bool read_number(const struct meter *meter, uint64_t *value)
{
	char text[NUMBER_BYTES];
	ssize_t length = meter->fd < 0 ? -1 : pread(meter->fd, text, sizeof(text) - 1, 0);

	if (length <= 0)
		return false;
	text[length] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return !number_parse_u64(text, value);
}

/* A counter also falls when it is reset, as at a resume; only the size tells that from a wrap. */
static bool unwrap(const struct meter *meter, uint64_t now_uj, struct energy *step)
{
	double most_watts = meter->rank == METER_PSYS ? 20000 : 2000;

	step->uj = now_uj - meter->last_uj;
	if (now_uj >= meter->last_uj)
		return true;
	step->uj += meter->range_uj;
	return meter->last_uj <= meter->range_uj &&
	       energy_watts((struct energy){ step->uj, MAX(step->span_ns, NS_PER_SECOND) }) <=
		       most_watts;
}

void meter_read(struct meter *meter, int64_t now_ns)
{
	struct energy step = { .span_ns = now_ns - meter->last_ns };
	uint64_t value = 0;
	bool valid = read_number(meter, &value);

	meter->watts = NAN;
	/* A counter makes up for a missed or early read at the next one. */
	if (meter->counter && (!valid || (meter->started && value == meter->last_uj)))
		return;
	if (meter->counter) {
		valid = unwrap(meter, value, &step);
	} else {
		valid = valid && value && value < IMPOSSIBLE_UW;
		step.uj = valid ? llround((double)value * (double)step.span_ns / NS_PER_SECOND) : 0;
	}
	if (valid && meter->started && step.span_ns > 0) {
		meter->watts = meter->counter ? energy_watts(step) : (double)value / 1e6;
		meter->unclaimed.uj += step.uj;
		meter->unclaimed.span_ns += step.span_ns;
	}
	meter->started = true;
	meter->last_uj = value;
	meter->last_ns = now_ns;
}
