// SPDX-License-Identifier: GPL-2.0-or-later
#include "charger.h"

#include <stdlib.h>

#include "timestamp.h"

/* How long CPU time waits for a late energy reading before it goes uncharged. */
#define MAX_WAIT_NS (10 * NS_PER_MINUTE)
#define MAX_UNCHARGED_ROWS 20000

static const char *try_reading(struct charger *charger, int64_t now_ns, struct energy *energy)
{
	const char *no_meter = meters_missing(charger->meters), *cause;
	char *both = NULL;

	charger->tried_ns = now_ns;
	charger->estimated = no_meter;
	if (no_meter) {
		cause = estimate_read(&charger->estimate, charger->settings->estimate_file, energy);
	} else {
		cause = meters_read(charger->meters, now_ns, energy);
		meters_log_changes(charger->meters);
	}
	if (cause && no_meter)
		both = xasprintf("%s; and %s", no_meter, cause);
	trouble_set(&charger->no_energy, both ?: cause, "no energy",
		    no_meter ? "energy is estimated now" : "energy is measured now");
	free(both);
	return cause;
}

void charger_open(struct charger *charger, const struct settings *settings)
{
	int64_t now_ns = timestamp_now(METERS_CLOCK);
	const char *unmatched = NULL;
	struct energy none;

	*charger = (struct charger){ settings, .tried_ns = now_ns, .read_ns = now_ns };
	if (!settings->charge_energy) {
		charger->no_energy.cause = xstrdup("it is switched off in wattrd's configuration");
		return;
	}
	charger->meters = meters_open(settings->sysfs, now_ns);
	if (settings->meters.count)
		unmatched = meters_choose(charger->meters, settings->meters.items,
					  settings->meters.count);
	if (unmatched)
		die("meters: none is called '%s'; they are named as in wattr-power(1)", unmatched);
	/* The meters have their baseline, and the estimate needs one. */
	if (meters_missing(charger->meters))
		try_reading(charger, now_ns, &none);
}

void charger_close(struct charger *charger)
{
	if (charger->meters)
		meters_close(charger->meters);
	span_free(&charger->uncharged);
	free(charger->no_energy.cause);
}

static double idle_watts(struct charger *charger, struct energy energy,
			 const struct wattr_snapshot *used)
{
	double capacity_ns = wattr_snapshot_figure(used, WATTR_FIGURE_CAPACITY_NS);

	if (charger->settings->idle_watts >= 0)
		return charger->settings->idle_watts;
	if (capacity_ns)
		energy_idle_observe(&charger->idle, energy,
				    1 - wattr_snapshot_figure(used, WATTR_FIGURE_IDLE_NS) /
						    capacity_ns);
	return charger->idle.watts;
}

/* All busy time that is in no row.  Without the module, that is everything. */
static uint64_t untagged_ns(const struct wattr_snapshot *used)
{
	uint64_t ns = !wattr_snapshot_figure(used, WATTR_FIGURE_CAPACITY_NS);

	for (int i = WATTR_FIGURE_HIDDEN_NS; i <= WATTR_FIGURE_UNTAGGED_NS; i++)
		if (i != WATTR_FIGURE_IDLE_NS)
			ns += wattr_snapshot_figure(used, i);
	return ns;
}

/* @used may be @interval's own snapshot.  That is safe, since no row is then added or moved. */
static void share_out(struct charger *charger, struct energy energy,
		      const struct wattr_snapshot *used, struct span *interval)
{
	size_t count = wattr_snapshot_row_count(used);
	uint64_t *cpu_ns = xcalloc(2 * (count + 1), sizeof(*cpu_ns)),
		 *shares_uj = cpu_ns + count + 1;
	uint64_t counters[WATTR_MAX_COUNTERS] = {};
	int counter = wattr_counter_find("energy_uj");

	for (size_t i = 0; i < count; i++)
		cpu_ns[i] = wattr_row_counter(wattr_snapshot_row(used, i), WATTR_CPU_NS);
	cpu_ns[count] = untagged_ns(used);
	interval->energy[ENERGY_IDLE_UJ] = energy_split(energy, idle_watts(charger, energy, used),
							cpu_ns, count + 1, shares_uj);
	interval->energy[ENERGY_UNTAGGED_UJ] = shares_uj[count];
	interval->energy[charger->estimated ? ENERGY_ESTIMATED_UJ : ENERGY_MEASURED_UJ] = energy.uj;
	interval->energy[ENERGY_COVERED_NS] = energy.span_ns;
	for (size_t i = 0; i < count; i++) {
		const struct wattr_row *row = wattr_snapshot_row(used, i);

		counters[counter] = shares_uj[i];
		span_copy_path(interval, used, wattr_row_tag(row));
		span_check(wattr_snapshot_add_row(interval->snapshot, wattr_row_host(row),
						  wattr_row_uid(row), wattr_row_tag(row), 0,
						  wattr_row_flags(row), counters, counter + 1));
	}
	free(cpu_ns);
}

static void add_uncharged(struct charger *charger, const struct span *interval)
{
	if (!charger->uncharged.snapshot)
		charger->uncharged = span_new(NULL);
	span_add(&charger->uncharged, interval->snapshot, SPAN_COUNTERS);
	span_limit(&charger->uncharged, MAX_UNCHARGED_ROWS);
}

/* @run is that of the estimate before the reading that failed. */
static bool next_reading_covers_this_one(const struct charger *charger, uint64_t run)
{
	if (charger->estimated)
		return run && run == charger->estimate.run;
	return charger->meters->catching_up;
}

bool charger_wait(struct charger *charger, struct ticker *ticker)
{
	return charger->meters ? meters_wait(charger->meters, ticker) : ticker_wait(ticker);
}

void charger_charge(struct charger *charger, struct span *interval)
{
	int64_t now_ns = timestamp_now(METERS_CLOCK);
	int64_t least_ns = charger->settings->energy_interval_ns;
	uint64_t run = charger->estimate.run;
	struct energy energy;

	if (!charger->meters)
		return;
	/* Allow 2 %, or a tick that comes slightly early would halve the rate of readings. */
	if (now_ns - charger->tried_ns < least_ns - least_ns / 50) {
		add_uncharged(charger, interval);
		return;
	}
	if (!try_reading(charger, now_ns, &energy)) {
		if (charger->uncharged.snapshot)
			add_uncharged(charger, interval);
		share_out(charger, energy, charger->uncharged.snapshot ?: interval->snapshot,
			  interval);
	} else if (next_reading_covers_this_one(charger, run)) {
		add_uncharged(charger, interval);
		if (now_ns - charger->read_ns < MAX_WAIT_NS)
			return;
	}
	charger->read_ns = now_ns;
	span_free(&charger->uncharged);
}
