// SPDX-License-Identifier: GPL-2.0-or-later
#include "room.h"

#include <string.h>
#include <sys/param.h>

#include "duration.h"
#include "tiers.h"

/* On a nearly full disk, even a new history may grow until each finer tier has this much. */
#define LEAST_FLOOR_BYTES UINT64_C(4000000)

#define STEP_BYTES                                                                     \
	"length(data) + ifnull(length(slow), 0) + ifnull(length(latency), 0) AS bytes" \
	" FROM steps LEFT JOIN step_calls ON step = id"

/* A tier's floor is so much recorded time, unless that would take more than its share of room. */
static const int64_t floor_ns[NR_TIERS] = {
	[TIER_INTERVALS] = 15 * NS_PER_MINUTE,
	[TIER_MINUTES] = 6 * NS_PER_HOUR,
	[TIER_HOURS] = 7 * NS_PER_DAY,
	[TIER_DAYS] = 62 * NS_PER_DAY,
};

uint64_t room_bytes_in_use(struct database *database)
{
	return database_file_bytes(database) -
	       database_run(database, "PRAGMA freelist_count", NULL, 0) *
		       database_run(database, "PRAGMA page_size", NULL, 0);
}

/* Where a tier's floor of at most @bytes begins.  The newest step is always a part of it. */
static int64_t find_floor(struct database *database, enum tier tier, uint64_t bytes)
{
	int64_t oldest_ns = database_tier_end(database, tier) - floor_ns[tier],
		begin_ns = INT64_MAX;
	sqlite3_stmt *steps =
		database_prepare(database,
				 "SELECT begin_ns, end_ns, " STEP_BYTES " WHERE tier = ?1"
				 " ORDER BY begin_ns DESC",
				 ARGUMENTS(tier));
	uint64_t sum = 0;

	while (database_next(database, steps)) {
		sum += sqlite3_column_int64(steps, 2);
		if (begin_ns != INT64_MAX &&
		    (sum > bytes || sqlite3_column_int64(steps, 1) <= oldest_ns)) {
			sqlite3_finalize(steps);
			break;
		}
		begin_ns = sqlite3_column_int64(steps, 0);
	}
	return begin_ns;
}

static bool delete_oldest(struct database *database, enum tier tier, const int64_t *floor_begin_ns)
{
	int64_t end_ns = database_run(
		database, "SELECT end_ns FROM steps WHERE tier = ?1 ORDER BY begin_ns LIMIT 1",
		ARGUMENTS(tier));

	return end_ns <= floor_begin_ns[tier] && tiers_delete_steps(database, tier, end_ns);
}

/* Returns the tier that lost a step, or NR_TIERS if all are at their floors. */
static enum tier delete_least_useful(struct database *database, const int64_t *floor_begin_ns)
{
	enum tier tier = TIER_INTERVALS;

	/* Minutes go back further, and go first until the two tiers begin together. */
	if (database_tier_begin(database, TIER_MINUTES) <
		    database_tier_begin(database, TIER_INTERVALS) &&
	    delete_oldest(database, TIER_MINUTES, floor_begin_ns))
		return TIER_MINUTES;
	while (tier < NR_TIERS && !delete_oldest(database, tier, floor_begin_ns))
		tier++;
	return tier;
}

/*
 * Fills in the floors of all but the days, with at most @bytes for each.  A report uses a step
 * only if the coarser one around it can be divided whole, so a floor may have to be larger.
 */
static void find_finer_floors(struct database *database, uint64_t bytes, int64_t *floor_begin_ns)
{
	for (int tier = 0; tier < TIER_DAYS; tier++) {
		floor_begin_ns[tier] = find_floor(database, tier, bytes);
		if (tier)
			floor_begin_ns[tier] =
				database_run(database,
					     "SELECT min(?3, ifnull(max(begin_ns), ?3)) FROM steps"
					     " WHERE tier = ?1 AND begin_ns <= ?2 AND end_ns > ?2",
					     ARGUMENTS(tier + 1, floor_begin_ns[tier - 1],
						       floor_begin_ns[tier]));
	}
}

/* Returns the tiers that lost steps, as bits. */
static unsigned int shrink_to(struct database *database, uint64_t bytes,
			      const int64_t *floor_begin_ns)
{
	unsigned int tiers = 0;

	while (room_bytes_in_use(database) > bytes) {
		enum tier tier = delete_least_useful(database, floor_begin_ns);

		if (tier == NR_TIERS)
			break;
		tiers |= 1U << tier;
	}
	return tiers;
}

static uint64_t less_or_zero(uint64_t a, uint64_t b)
{
	return a - MIN(a, b);
}

static unsigned int shrink_for_max(struct database *database, uint64_t bytes)
{
	int64_t floor_begin_ns[NR_TIERS];
	unsigned int tiers;

	find_finer_floors(database, bytes / 8, floor_begin_ns);
	floor_begin_ns[TIER_DAYS] = find_floor(database, TIER_DAYS, bytes / 2);
	tiers = shrink_to(database, bytes, floor_begin_ns);
	/* A limit that holds only a few dozen steps comes before the finer floors. */
	for (int tier = 0; tier < TIER_DAYS; tier++)
		floor_begin_ns[tier] = INT64_MAX;
	return tiers | shrink_to(database, bytes, floor_begin_ns);
}

static void keep_within_max(struct room *room, struct database *database, uint64_t bytes)
{
	int64_t now_ns = database_tier_end(database, TIER_INTERVALS);
	uint64_t limit = less_or_zero(room->max_bytes, bytes);
	unsigned int tiers = 0;

	if (room_bytes_in_use(database) > limit)
		tiers = shrink_for_max(database, limit);
	for (int tier = 0; tier < NR_TIERS; tier++) {
		if (!(tiers & 1U << tier))
			continue;
		if (!room->was_told[tier])
			message("%s: the history has reached max_megabytes, so its oldest %s are deleted early; raise that limit",
				database->path, tier_names[tier]);
		room->was_told[tier] = room->is_at_max = true;
		room->at_max_ns = now_ns;
	}
	if (room->is_at_max && now_ns - room->at_max_ns > NS_PER_HOUR) {
		message("%s: the history fits in max_megabytes again", database->path);
		memset(room->was_told, 0, sizeof(room->was_told));
		room->is_at_max = false;
	}
}

/* A low disk counts as free again only with a twentieth more, so that the log does not flap. */
static void watch_disk(struct room *room, struct database *database)
{
	uint64_t least = room->min_free_bytes + room->disk_is_low * (room->min_free_bytes / 20);
	bool is_low = database_disk_free_bytes(database) < least;

	if (is_low == room->disk_is_low)
		return;
	room->disk_is_low = is_low;
	room->frozen_bytes = database_file_bytes(database);
	if (is_low)
		message("%s: the disk has under %llu MB free, so the history stops growing, and deletes its oldest minutes, intervals and hours early; free some space",
			database->path, (unsigned long long)room->min_free_bytes / 1000000);
	else
		message("%s: the disk has room again", database->path);
}

/* It is others who have filled the disk, and that must never cost a day. */
static void keep_from_growing(struct room *room, struct database *database, uint64_t bytes)
{
	uint64_t limit = less_or_zero(room->frozen_bytes, bytes), days_bytes, floor_bytes;
	int64_t floor_begin_ns[NR_TIERS] = { [TIER_DAYS] = 0 };

	if (room_bytes_in_use(database) <= limit)
		return;
	days_bytes = database_run(database,
				  "SELECT sum(bytes) FROM (SELECT " STEP_BYTES " WHERE tier = ?1)",
				  ARGUMENTS(TIER_DAYS));
	floor_bytes = MAX(less_or_zero(limit, days_bytes) / 4, LEAST_FLOOR_BYTES);
	find_finer_floors(database, floor_bytes, floor_begin_ns);
	shrink_to(database, limit, floor_begin_ns);
}

void room_make(struct room *room, struct database *database, uint64_t bytes)
{
	if (database->error)
		return;
	watch_disk(room, database);
	keep_within_max(room, database, bytes);
	if (room->disk_is_low)
		keep_from_growing(room, database, bytes);
}
