/* SPDX-License-Identifier: MIT */
/* What a snapshot is made of. */
#ifndef WATTR_LIB_SNAPSHOT_PRIVATE_H
#define WATTR_LIB_SNAPSHOT_PRIVATE_H

#include <stdbool.h>
#include <wattr/latency.h>

#include "lookup.h"

#define WATTR_NR_FIGURES (WATTR_FIGURE_SLOW_CALL_NS + 1)
#define WATTR_ROW_FLAGS (WATTR_ROW_OTHER | WATTR_ROW_REST | WATTR_ROW_UNTAGGED)

/* A struct wattr_latency that owns its counts.  NULL stands for an empty one. */
struct wattr_histogram {
	unsigned int first;
	unsigned int count;
	uint64_t calls[];
};

/* In a snapshot's work, the host is its one copy, and the cgroup is a wattr_cgroup_labels' path. */
struct wattr_row {
	struct wattr_work work;
	uint64_t counters[WATTR_NR_COUNTERS];
	struct wattr_histogram *latency;
};

/* The keys that a cgroup gives, in the order from coarse to fine. */
enum wattr_cgroup_key {
	WATTR_CGROUP_NAMESPACE,
	WATTR_CGROUP_POD,
	WATTR_CGROUP_CONTAINER_NAME,
	WATTR_CGROUP_UNIT,
	WATTR_CGROUP_CONTAINER,
	WATTR_CGROUP_PATH,
	WATTR_NR_CGROUP_KEYS
};

extern const char *const wattr_cgroup_keys[WATTR_NR_CGROUP_KEYS];

/* A cgroup's path, and the labels that follow from it.  A snapshot has one of each. */
struct wattr_cgroup_labels {
	uint64_t digest;
	const char *values[WATTR_NR_CGROUP_KEYS]; /* or NULL */
	char path[];				  /* empty if only some of the values are kept */
};

struct wattr_name {
	wattr_tag_t tag;
	wattr_tag_t parent;
	const char *description;  /* the tag's own text, in the snapshot's set of texts; or NULL */
	float description_weight; /* see wattr_snapshot_offer_tag_text() */
	uint16_t key_bytes;
	uint16_t value_bytes;
	char text[]; /* the key and the value, each ending in a zero */
};

/* The next three structures keep a dump as the module made it, for a diff. */

/* A row or a command in the module's trees. */
struct wattr_node {
	struct wattr_work work;
	uint64_t parent_birth;
};

struct wattr_cgroup {
	uint64_t birth;
	uint64_t parent_birth;
	const char *name; /* in the dump, so only while that is parsed */
	size_t name_bytes;
	const char *path;
};

/* A node's own or "other" counters in one cgroup.  There is none that is all zeros. */
struct wattr_share {
	size_t node;
	size_t cgroup; /* or WATTR_NOWHERE */
	bool is_other;
	uint64_t counters[WATTR_NR_COUNTERS];
	struct wattr_histogram *latency;
};

struct wattr_stored_call {
	struct wattr_slow_call call;
	uint64_t birth; /* 0 unless it is from a dump */
};

struct wattr_stored_cause {
	struct wattr_cause_info info;
	uint64_t birth;	    /* 0 unless it is from a dump */
	uint64_t dumped_ns; /* as the module gave it, for a diff */
};

/* One owner's text.  It points into the dump, so it lasts only while that is parsed. */
struct wattr_text_candidate {
	wattr_tag_t
		label; /* the tag that the label would have at the root, or a shared text's id */
	const char *text;
	size_t bytes;
	uint64_t weight;  /* 0 if the owner has no row with the label */
	const char *copy; /* the snapshot's, once a tag has this text */
};

struct wattr_thread_info {
	struct wattr_thread_record record;
};

struct wattr_budget_info {
	struct wattr_budget_record record;
	struct wattr_budget_scope scope;
	struct wattr_budget_tail tail;
};

#define WATTR_ARRAY(type)        \
	struct {                 \
		type *at;        \
		size_t count;    \
		size_t capacity; \
	}

struct wattr_snapshot {
	const char *host;
	bool from_module;
	bool has_all_work;	 /* the dump was made with WATTR_DUMP_ALL_WORK */
	bool has_untagged_sleep; /* or the one that it was made from has */
	bool has_system_time;	 /* likewise */
	uint64_t figures[WATTR_NR_FIGURES];
	uint64_t dumped_figures[WATTR_NR_FIGURES]; /* as the module gave them, for a diff */
	uint32_t max_children[WATTR_MAX_DEPTH];
	uint64_t totals[WATTR_NR_COUNTERS];
	uint64_t last_slow_birth; /* as in struct wattr_slow_calls_record */

	WATTR_ARRAY(struct wattr_row) rows;
	WATTR_ARRAY(const struct wattr_name *) names;
	WATTR_ARRAY(const char *) hosts;
	WATTR_ARRAY(const struct wattr_cgroup_labels *) cgroup_labels;
	WATTR_ARRAY(struct wattr_stored_cause) causes;
	WATTR_ARRAY(struct wattr_stored_call) slow_calls;
	WATTR_ARRAY(struct wattr_node) nodes;
	WATTR_ARRAY(struct wattr_cgroup) cgroups;
	WATTR_ARRAY(struct wattr_share) shares;
	WATTR_ARRAY(struct wattr_thread_info) threads;
	WATTR_ARRAY(struct wattr_budget_info) budgets;
	WATTR_ARRAY(struct wattr_budget_info) label_budgets;
	WATTR_ARRAY(struct wattr_text_candidate) text_candidates;
	struct wattr_texts *texts; /* or NULL */

	struct wattr_lookup row_by_identity; /* filled only when rows are summed */
	struct wattr_lookup name_by_tag;
	struct wattr_lookup host_by_text;
	struct wattr_lookup cgroup_labels_by_digest;
	struct wattr_lookup cause_by_identity; /* filled only when causes are summed */
	struct wattr_lookup cause_by_birth;
	struct wattr_lookup node_by_birth;
	struct wattr_lookup cgroup_by_birth;
	struct wattr_lookup share_by_key;
	struct wattr_lookup candidate_by_key;
	struct wattr_lookup candidate_by_tag;

	struct wattr_block *blocks; /* hold names, hosts and cgroups, which never move */
};

/* Returns the array with room for @count elements, or as it was if memory ran out. */
void *wattr_array_grow(void *array, size_t *capacity, size_t count, size_t size);

/* True if a WATTR_ARRAY has, or could be given, room for @total elements. */
#define wattr_array_reserve(array, total)                                                        \
	((total) <= (array).capacity ||                                                          \
	 ((array).at =                                                                           \
		  wattr_array_grow((array).at, &(array).capacity, (total), sizeof(*(array).at)), \
	  (total) <= (array).capacity))

/* A new last element, not initialised, or NULL. */
#define wattr_array_append(array) \
	(wattr_array_reserve(array, (array).count + 1) ? &(array).at[(array).count++] : NULL)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t wattr_sum(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t wattr_sub_or_zero(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/* The total that one of a dump's counters stands for. */
static inline uint64_t wattr_dumped_total(uint64_t counter)
{
	return counter & WATTR_COUNTER_WRAPS ? UINT64_MAX : counter;
}

static inline void wattr_add_counters(uint64_t *sum, const uint64_t *more)
{
	for (int i = 0; i < WATTR_NR_COUNTERS; i++)
		sum[i] = wattr_sum(sum[i], more[i]);
}

static inline bool wattr_counters_are_zero(const uint64_t *counters)
{
	for (int i = 0; i < WATTR_NR_COUNTERS; i++)
		if (counters[i])
			return false;
	return true;
}

/* For share_by_key.  WATTR_NOWHERE becomes 0. */
static inline uint64_t wattr_share_key(size_t node, size_t cgroup, bool is_other)
{
	return (uint64_t)node << 33 | (uint64_t)(cgroup + 1) << 1 | is_other;
}

static inline bool wattr_cause_is_wait(unsigned int cause)
{
	return cause < WATTR_WOKEN_BY_WORK;
}

static inline bool wattr_cause_is_total(unsigned int cause)
{
	return wattr_cause_is_wait(cause) && cause & WATTR_WAIT_TOTAL;
}

static inline bool wattr_cause_has_culprit(unsigned int cause)
{
	return (cause & ~WATTR_WAIT_TOTAL) == WATTR_WAIT_FOR_WORK || cause == WATTR_WOKEN_BY_WORK ||
	       cause == WATTR_WOKEN_BY_HOLDER;
}

enum wattr_key_kind {
	WATTR_KEY_LABEL,
	WATTR_KEY_UID,
	WATTR_KEY_HOST,
	WATTR_KEY_TAG,
	WATTR_KEY_TEXT,
	WATTR_NR_KEY_KINDS
};

enum wattr_key_kind wattr_key_kind(const char *key);

/* Memory that lasts as long as the snapshot, or NULL. */
void *wattr_snapshot_alloc(struct wattr_snapshot *snapshot, size_t bytes);
void wattr_snapshot_free_blocks(struct wattr_snapshot *snapshot);

/* A snapshot with the host, the figures and the texts of @source, and nothing else. */
int wattr_snapshot_new_like(const struct wattr_snapshot *source, struct wattr_snapshot **out);

/* Hands @snapshot to the caller of a public call, or frees it if @err is set.  Returns @err. */
int wattr_snapshot_finish(struct wattr_snapshot *snapshot, int err, struct wattr_snapshot **out);

/* Makes @work, which may be another snapshot's, use this one's copies of its host and cgroup. */
int wattr_snapshot_adopt_work(struct wattr_snapshot *snapshot, struct wattr_work *work);

/* The same for a caller's @work, whose flags are also checked. */
int wattr_snapshot_import_work(struct wattr_snapshot *snapshot, struct wattr_work *work);

/* A hash of a row's key.  Within one snapshot, equal hashes mean equal keys. */
uint64_t wattr_work_identity(const struct wattr_work *work);

/* An arbitrary order, which is the same on every run. */
int wattr_work_compare(const struct wattr_work *a, const struct wattr_work *b);

/* Adds to the row of @work, which is some snapshot's.  Returns its position, or -ENOMEM. */
ssize_t wattr_snapshot_sum_row(struct wattr_snapshot *snapshot, struct wattr_work work,
			       const uint64_t *counters);

/* The same with a histogram. */
ssize_t wattr_snapshot_sum_timed_row(struct wattr_snapshot *snapshot, struct wattr_work work,
				     const uint64_t *counters, struct wattr_latency latency);

struct wattr_latency wattr_histogram_view(const struct wattr_histogram *histogram);
/* Leaves out the empty buckets at both ends. */
struct wattr_latency wattr_latency_trim(struct wattr_latency latency);
/* It may move the histogram, which its owner must free().  Returns 0 or -ENOMEM. */
int wattr_histogram_add(struct wattr_histogram **histogram, struct wattr_latency more);
void wattr_histogram_subtract(struct wattr_histogram *histogram, struct wattr_latency less);

/* wattr_snapshot_add_slow_call(), for a call that is known to be valid. */
int wattr_snapshot_append_slow_call(struct wattr_snapshot *snapshot, struct wattr_slow_call call,
				    uint64_t birth);

/* Adds the row for a share of @dump, or for its change.  No share may be added twice. */
int wattr_snapshot_add_share_row(struct wattr_snapshot *snapshot, const struct wattr_snapshot *dump,
				 const struct wattr_share *share);

/* Adds a cause whose works are some snapshot's, without looking for an equal one. */
int wattr_snapshot_append_cause(struct wattr_snapshot *snapshot, struct wattr_cause_info info,
				uint64_t birth);

/* Adds to the cause that is equal to @info, whose works are some snapshot's. */
int wattr_snapshot_sum_cause(struct wattr_snapshot *snapshot, struct wattr_cause_info info);

/* Among those that were summed, the cause that differs from @like only in its time, or NULL. */
struct wattr_cause_info *wattr_snapshot_find_cause(struct wattr_snapshot *snapshot,
						   const struct wattr_cause_info *like);

/* A cause that this library does not know becomes the unknown one of its kind. */
unsigned int wattr_cause_normalise(unsigned int cause);

/* These three return @snapshot's own copy of a cgroup's path, or NULL if memory ran out. */
const char *wattr_cgroup_intern(struct wattr_snapshot *snapshot, const char *path);
const char *wattr_cgroup_copy(struct wattr_snapshot *snapshot, const char *cgroup);
/* It has no path, and only the values whose bits are in @keys, which are not the cgroup's. */
const char *wattr_cgroup_narrow(struct wattr_snapshot *snapshot, const char *cgroup,
				unsigned int keys);

bool wattr_cgroup_has_labels(const char *cgroup);

/* An enum wattr_cgroup_key, or -1. */
int wattr_cgroup_key(const char *key);

/* The innermost name with @key on the path of @tag, or NULL. */
const struct wattr_name *wattr_snapshot_find_key(const struct wattr_snapshot *snapshot,
						 wattr_tag_t tag, const char *key);

/*
 * These copy names from the snapshot that @snapshot was made like.  Their hashes were checked
 * already, and the two share their texts.
 */
int wattr_snapshot_copy_name(struct wattr_snapshot *snapshot, const struct wattr_name *name);
int wattr_snapshot_copy_path(struct wattr_snapshot *snapshot, const struct wattr_snapshot *from,
			     wattr_tag_t tag);
int wattr_snapshot_copy_names(struct wattr_snapshot *snapshot, const struct wattr_snapshot *from);

/* Both take NULL too. */
struct wattr_texts *wattr_texts_share(struct wattr_texts *set);
void wattr_texts_release(struct wattr_texts *set);

/* wattr_snapshot_add_text(), for the tag that the label would have at the root. */
int wattr_snapshot_keep_text(struct wattr_snapshot *snapshot, wattr_tag_t label, const char *text,
			     size_t bytes);

/* Returns the snapshot's one copy of @text, for the next call; or NULL without memory. */
const char *wattr_snapshot_keep_tag_text(struct wattr_snapshot *snapshot, const char *text,
					 size_t bytes);

/* Proposes @text, which may be NULL, for @tag.  The proposal with the largest @ns wins. */
void wattr_snapshot_offer_tag_text(struct wattr_snapshot *snapshot, wattr_tag_t tag,
				   const char *text, uint64_t ns);

bool wattr_snapshot_has_tag_texts(const struct wattr_snapshot *snapshot);

/* Gives the records of a dump the uid by which the caller knows itself. */
void wattr_dump_use_own_uid(char *records, size_t bytes);

/* An empty snapshot under this machine's name. */
int wattr_snapshot_new_local(struct wattr_snapshot **out);

#endif
