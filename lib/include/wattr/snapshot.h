/* SPDX-License-Identifier: MIT */
/*
 * Reading.  A snapshot is a span of time, the host's figures for it, rows of
 * counters that never overlap, and the names that give tags their labels.  A
 * diff, a roll-up and a file that was read back are all snapshots too.
 *
 * Whatever a call returns by pointer belongs to the snapshot.  Strings and names
 * last as long as it does; rows, until it is next changed.  Threads may share a
 * snapshot that none of them changes.  Calls that allocate may return -ENOMEM.
 */
#ifndef WATTR_SNAPSHOT_H
#define WATTR_SNAPSHOT_H

#include <linux/wattr.h>
#include <wattr/budget.h>
#include <wattr/tag.h>

#ifdef __cplusplus
extern "C" {
#endif

struct wattr_snapshot;
struct wattr_row;
struct wattr_name;
struct wattr_query;
struct wattr_thread_info;
struct wattr_budget_info;

/* Counters and figures */

enum wattr_unit {
	WATTR_UNIT_COUNT,
	WATTR_UNIT_NS,
	WATTR_UNIT_BYTES,
	WATTR_UNIT_UJ,
};

/**
 * struct wattr_quantity - what a counter or a figure is; only the library makes these
 * @key: its name in JSON and CSV, with the unit: "runqueue_ns"
 * @name: its name for people: "wait"
 * @help: a phrase
 * @unit: of its values
 * @is_level: a reading at one moment, which a diff copies and does not subtract
 */
struct wattr_quantity {
	const char *key;
	const char *name;
	const char *help;
	enum wattr_unit unit;
	int is_level;
};

/* No version of the library has more counters than this. */
#define WATTR_MAX_COUNTERS 32

/**
 * wattr_counter_describe() - the table of counters
 * @counter: an enum wattr_counter
 *
 * Return: the entry, or NULL past the last.
 */
const struct wattr_quantity *wattr_counter_describe(unsigned int counter);

/**
 * wattr_counter_find() - look a counter up
 * @word: its key or its name, in either case
 *
 * Return: its number, or -ENOENT.
 */
int wattr_counter_find(const char *word);

/* How many counters this version of the library has.  Their numbers start at 0. */
unsigned int wattr_counter_count(void);

/* The module counts it, and JSON and CSV always have it.  Others appear once they are not 0. */
#define WATTR_COUNTER_FROM_MODULE 0x1
/* Tables, profiles and metrics have it even while it is 0. */
#define WATTR_COUNTER_SHOWN_ALWAYS 0x2
/* Tables and profiles have it once it is not 0.  With neither flag, it must be asked for. */
#define WATTR_COUNTER_SHOWN_IF_USED 0x4

/* WATTR_COUNTER_*, or 0 for a counter that does not exist. */
unsigned int wattr_counter_flags(unsigned int counter);

/**
 * wattr_counter_of_column() - the counters in the order in which to write them
 * @column: from 0; a later version of the library adds columns only at the end
 *
 * Return: the counter's number, or -ENOENT past the last.
 */
int wattr_counter_of_column(unsigned int column);

/**
 * wattr_counter_id() - what stands for a counter in a binary file
 * @counter: its number
 *
 * Return: an id that no later version of the library changes, and that is below
 * wattr_counter_count(); or -ENOENT.
 */
int wattr_counter_id(unsigned int counter);

/* The host's figures, as in struct wattr_host_record. */
enum wattr_figure {
	WATTR_FIGURE_LOAD_ID,
	WATTR_FIGURE_FROM_NS, /* CLOCK_REALTIME */
	WATTR_FIGURE_TO_NS,
	WATTR_FIGURE_ELAPSED_NS, /* CLOCK_MONOTONIC */
	WATTR_FIGURE_CPUS,
	WATTR_FIGURE_CAPACITY_NS,
	WATTR_FIGURE_TAGGED_NS,
	WATTR_FIGURE_HIDDEN_NS,
	WATTR_FIGURE_HELD_NS,
	WATTR_FIGURE_OVERFLOW_NS,
	WATTR_FIGURE_IDLE_NS,
	WATTR_FIGURE_UNTAGGED_NS,
	WATTR_FIGURE_EVICTIONS,
	WATTR_FIGURE_REFUSED_LABELS,
	WATTR_FIGURE_REFUSED_THREADS,
	WATTR_FIGURE_MISSED_FORKS,
	WATTR_FIGURE_INTERRUPTS,
	WATTR_FIGURE_ABI_VERSION,
	WATTR_FIGURE_FLAGS, /* WATTR_HOST_* */
	WATTR_FIGURE_KERNEL_BYTES,
	WATTR_FIGURE_CPU_BYTES,
	WATTR_FIGURE_THREAD_BYTES,
	WATTR_FIGURE_ROWS,
	WATTR_FIGURE_OWNER_ROWS,
	WATTR_FIGURE_THREADS,
	WATTR_FIGURE_MAX_ROWS,
	WATTR_FIGURE_MAX_OWNER_ROWS,
	WATTR_FIGURE_MAX_OWNER_THREADS,
	/* As in struct wattr_untagged_record.  The two times are parts of untagged time. */
	WATTR_FIGURE_COMMANDS_NS,
	WATTR_FIGURE_HIDDEN_COMMANDS_NS,
	WATTR_FIGURE_COMMAND_EVICTIONS,
	WATTR_FIGURE_COMMANDS,
	WATTR_FIGURE_MAX_COMMANDS,
	WATTR_FIGURE_CGROUPS,
	WATTR_FIGURE_CAUSES,
	WATTR_FIGURE_OFF_NS, /* the part of elapsed time for which the module was switched off */
	WATTR_FIGURE_LOCK_NS, /* time under the lock that all CPUs share; 0 unless the reader sees all */
	/* As in struct wattr_slow_calls_record. */
	WATTR_FIGURE_SLOW_CALLS,
	WATTR_FIGURE_SLOW_CALL_NS,
};

/**
 * wattr_figure_describe() - the table of figures
 * @figure: an enum wattr_figure
 *
 * Return: the entry, or NULL past the last.
 */
const struct wattr_quantity *wattr_figure_describe(unsigned int figure);

/* JSON and the history keep it under its key. */
#define WATTR_FIGURE_IS_STORED 0x1
/* One of the parts that add up to WATTR_FIGURE_CAPACITY_NS. */
#define WATTR_FIGURE_IS_CPU_STATE 0x2
/* How often the module hit one of its limits. */
#define WATTR_FIGURE_IS_LOSS 0x4
/* A level that is worth monitoring, such as a limit or its use. */
#define WATTR_FIGURE_IS_GAUGE 0x8
/* It is 0 in a snapshot that was taken without WATTR_DUMP_ALL_WORK. */
#define WATTR_FIGURE_IS_OF_ALL_WORK 0x10

/* WATTR_FIGURE_IS_*, or 0 for a figure that does not exist. */
unsigned int wattr_figure_flags(unsigned int figure);

/* Making snapshots */

/* Ask over generic netlink, and not through the device. */
#define WATTR_VIA_NETLINK 0x10000

/**
 * wattr_snapshot_take() - read all that the caller may see, since the module was loaded
 * @flags: any of WATTR_DUMP_* and WATTR_VIA_NETLINK; labels come with the rows
 * @out: receives the result; release it with wattr_snapshot_free()
 *
 * WATTR_DUMP_CAUSES implies WATTR_DUMP_ALL_WORK, which implies WATTR_DUMP_TEXTS, which
 * implies WATTR_DUMP_ROWS.  A reader does not keep the module loaded.  Through the device,
 * the call waits out a reload.
 *
 * WATTR_DUMP_SLOW_CALLS implies WATTR_DUMP_TEXTS, and rows always come with WATTR_DUMP_LATENCY.
 * A module that is too old for these two gives the rest.
 *
 * Uids are those of the caller's user namespace: its own rows have geteuid().
 *
 * Return: 0; -ENOENT without the module, -EACCES without access to the device,
 * -EPERM over netlink from a container that lacks CAP_PERFMON, -EOPNOTSUPP if the module
 * is too old for @flags, or an error as from wattr_snapshot_parse(), with @out untouched.
 */
int wattr_snapshot_take(unsigned int flags, struct wattr_snapshot **out);

/**
 * wattr_snapshot_open_last() - have the loaded module leave a snapshot when it is unloaded
 * @flags: as for wattr_snapshot_take()
 *
 * So a reader loses nothing of the time between its latest snapshot and a reload.
 *
 * Return: a descriptor for wattr_snapshot_read_last(), which the caller closes; -EPERM without
 * CAP_PERFMON; -EDQUOT if the host has 16 open; or an error as from wattr_snapshot_take().
 */
int wattr_snapshot_open_last(unsigned int flags);

/**
 * wattr_snapshot_read_last() - read the snapshot that a module left
 * @fd: from wattr_snapshot_open_last()
 * @out: as for wattr_snapshot_take()
 *
 * Return: 0, -EAGAIN if the module has left none yet, or an error as from wattr_snapshot_parse().
 */
int wattr_snapshot_read_last(int fd, struct wattr_snapshot **out);

/**
 * wattr_snapshot_parse() - make a snapshot of a dump's records
 * @records: as read from the descriptor of WATTR_IOC_DUMP; not needed afterwards
 * @bytes: their size
 * @out: as for wattr_snapshot_take()
 *
 * A label whose tag is not the hash of its parent and its text is ignored.
 *
 * Return: 0, or -EBADMSG.
 */
int wattr_snapshot_parse(const void *records, size_t bytes, struct wattr_snapshot **out);

/**
 * wattr_snapshot_diff() - what happened between two snapshots
 * @before: taken or parsed earlier, with the same privilege and flags
 * @after: likewise, later
 * @out: as for wattr_snapshot_take(); it does not refer to the other two
 *
 * Nothing is negative or counted twice, whatever was evicted in between.  That
 * holds also where a total of @after is too large, and reads UINT64_MAX.  After
 * a reload of the module, the result starts at the load.  It has every name of
 * @after, and no threads or budgets.
 *
 * Return: 0, or -EINVAL if one was made in another way or they are out of order.
 */
int wattr_snapshot_diff(const struct wattr_snapshot *before, const struct wattr_snapshot *after,
			struct wattr_snapshot **out);

/**
 * wattr_snapshot_new() - make an empty snapshot, to fill from a file or a database
 * @host: the host's name, or NULL if it is to hold several
 * @out: as for wattr_snapshot_take()
 *
 * Return: 0, or -ENOMEM.
 */
int wattr_snapshot_new(const char *host, struct wattr_snapshot **out);

/**
 * wattr_snapshot_free() - release a snapshot, and all that it handed out
 * @snapshot: the snapshot, or NULL
 */
void wattr_snapshot_free(struct wattr_snapshot *snapshot);

/**
 * wattr_snapshot_set_figure() - set one of the host's figures
 * @snapshot: the snapshot
 * @figure: an enum wattr_figure; an unknown one is ignored
 * @value: the value
 */
void wattr_snapshot_set_figure(struct wattr_snapshot *snapshot, unsigned int figure,
			       uint64_t value);

/**
 * wattr_snapshot_add_name() - give a tag its label, in any order, before or after its rows
 * @snapshot: the snapshot
 * @tag: the tag; naming it again changes nothing
 * @parent: the tag above it, or 0
 * @key: as for wattr_tag_hash()
 * @value: as for wattr_tag_hash()
 *
 * Return: 0, or -EBADMSG if @tag is not the hash of the other three.
 */
int wattr_snapshot_add_name(struct wattr_snapshot *snapshot, wattr_tag_t tag, wattr_tag_t parent,
			    const char *key, const char *value);

/* The time of evicted children, under their parent's tag: 0 for a root. */
#define WATTR_ROW_OTHER 0x1
/* What wattr_snapshot_keep_top() summed.  It is WATTR_ROW_OTHER too. */
#define WATTR_ROW_REST 0x2
/* Work under no tag.  The row's tag is that of the one label command=NAME. */
#define WATTR_ROW_UNTAGGED 0x4

/**
 * struct wattr_work - whose work a row counts; no two rows agree in all of this
 * @host: NULL in a row that sums several hosts
 * @cgroup: a path such as "/system.slice/cron.service"; NULL or empty if it is
 *	not known, or if the row sums several.  See also wattr_snapshot_name_containers()
 * @tag: the tag
 * @birth: as in struct wattr_row_record, or 0 if it is not known
 * @uid: the owner, or WATTR_UID_ANY
 * @flags: WATTR_ROW_*
 */
struct wattr_work {
	const char *host;
	const char *cgroup;
	wattr_tag_t tag;
	uint64_t birth;
	uid_t uid;
	unsigned int flags;
};

/**
 * wattr_snapshot_add_row() - add counters to a row, which is made if need be
 * @snapshot: the snapshot
 * @host: NULL for the snapshot's own
 * @uid: the owner, or WATTR_UID_ANY
 * @tag: the tag
 * @birth: as in struct wattr_row_record, or 0 if it is not known
 * @flags: WATTR_ROW_*
 * @counters: by number; levels are added like the rest
 * @count: how many; the others are 0
 *
 * Calls that agree from @host to @flags reach the same row.  With no counter
 * above 0, no row is made.
 *
 * A sum that does not fit stops at UINT64_MAX, which means "too large", and stays there.
 *
 * Return: 0 or -EINVAL.
 */
int wattr_snapshot_add_row(struct wattr_snapshot *snapshot, const char *host, uid_t uid,
			   wattr_tag_t tag, uint64_t birth, unsigned int flags,
			   const uint64_t *counters, size_t count);

/**
 * wattr_snapshot_add_work() - wattr_snapshot_add_row(), for a row that may have a cgroup
 * @snapshot: the snapshot
 * @work: its strings are copied; a host of NULL is the snapshot's own
 * @counters: as for wattr_snapshot_add_row()
 * @count: likewise
 *
 * Return: as for wattr_snapshot_add_row().
 */
int wattr_snapshot_add_work(struct wattr_snapshot *snapshot, const struct wattr_work *work,
			    const uint64_t *counters, size_t count);

/* The names of @container, whose cgroup is @path: "NAMESPACE\nPOD\nNAME"; or NULL. */
typedef const char *wattr_container_fn(void *context, const char *path, const char *container);

/**
 * wattr_snapshot_name_containers() - give work the keys "namespace", "pod" and "container_name"
 * @snapshot: taken or parsed; a diff gets the names of its later snapshot
 * @names_of: is asked for each cgroup of a container.  A name may be empty, and has no slash
 * @context: for @names_of
 *
 * The cgroup of such work is then its path, a newline, and the names.  So the names go wherever
 * the work is copied.  The kernel allows no newline in a path.
 *
 * Return: 0, -EINVAL for another kind of snapshot, or -ENOMEM.
 */
int wattr_snapshot_name_containers(struct wattr_snapshot *snapshot, wattr_container_fn *names_of,
				   void *context);

/* Filtering and grouping */

/**
 * wattr_query_new() - make a query that selects every row and groups nothing
 * @out: receives it; release it with wattr_query_free()
 *
 * A query's keys are those of wattr_snapshot_work_label(), and "uid", "host" and
 * "tag".  A key that a row lacks is empty.
 *
 * Return: 0, or -ENOMEM.
 */
int wattr_query_new(struct wattr_query **out);

/**
 * wattr_query_free() - release a query
 * @query: the query, or NULL
 */
void wattr_query_free(struct wattr_query *query);

/**
 * wattr_query_by() - group by one more key
 * @query: the query
 * @key: the key
 *
 * The key "label-text" groups by the text of a row's innermost label that has one.  Such a
 * group has that text, on a label "label_text" whose value is a hash of it.
 *
 * Return: 0, -EINVAL for what cannot be a key, -EEXIST, or -E2BIG for a 17th.
 */
int wattr_query_by(struct wattr_query *query, const char *key);

/* Select the rows that do not have the value. */
#define WATTR_WHERE_NOT 0x1
/* Any value that starts with the given one counts as it.  Not for "uid" and "tag". */
#define WATTR_WHERE_PREFIX 0x2

/**
 * wattr_query_where() - select only the rows in which a key has a value
 * @query: the query
 * @key: the key
 * @value: for "uid" and "tag", a number, in decimal or after 0x
 * @flags: WATTR_WHERE_*
 *
 * Values wanted for the same key are alternatives.  All else must hold at once.
 *
 * Return: 0, or -EINVAL for a bad key or number.
 */
int wattr_query_where(struct wattr_query *query, const char *key, const char *value,
		      unsigned int flags);

/**
 * wattr_query_tagged_only() - see a snapshot as if it lacked WATTR_DUMP_ALL_WORK
 * @query: the query, which will leave out untagged rows, and know of no cgroups
 */
void wattr_query_tagged_only(struct wattr_query *query);

/* Leave out untagged rows, but keep the cgroups of the others. */
void wattr_query_skip_untagged(struct wattr_query *query);

/* The keys of wattr_query_by(), in order; NULL past the last. */
const char *wattr_query_key(const struct wattr_query *query, size_t index);

/* The same for wattr_query_where().  @value and @flags may be NULL. */
const char *wattr_query_condition(const struct wattr_query *query, size_t index, const char **value,
				  unsigned int *flags);

/*
 * The next two calls filter and group one row at a time, as wattr_snapshot_rollup() does,
 * for a caller that has more rows than fit in memory.  They ask @label for each value, as if
 * it were wattr_snapshot_work_label(), and are done with a value before they ask again.
 * If @label is NULL, @context is the snapshot that @work belongs to.
 */
typedef const char *wattr_label_fn(const void *context, const struct wattr_work *work,
				   const char *key);

/* 1 if @work meets the query's conditions, and otherwise 0. */
int wattr_query_selects(const struct wattr_query *query, const struct wattr_work *work,
			wattr_label_fn *label, const void *context);

/*
 * A hash of the group of @work, whatever the conditions.  A group's own row has the same
 * hash as its members.  Do not store it: another version of the library may give another.
 */
uint64_t wattr_query_group(const struct wattr_query *query, const struct wattr_work *work,
			   wattr_label_fn *label, const void *context);

/**
 * wattr_snapshot_rollup() - select rows, and sum those that agree in the query's keys
 * @snapshot: the snapshot
 * @query: with no keys, the selected rows are copied as they are
 * @out: as for wattr_snapshot_take(); it has the same figures, and no causes
 *
 * A group is a row whose path is its non-empty labels, in the order of the keys,
 * and whose tag is that path's.  Grouping by "tag" keeps each row's own path.  A
 * group has no birth, and a uid or a host only if that is a key.  Evicted time
 * stays apart, as WATTR_ROW_OTHER, where it lacks one of the keys.  So does
 * untagged work, and any group that holds nothing else is WATTR_ROW_UNTAGGED.
 *
 * Return: 0, or -ENOMEM.
 */
int wattr_snapshot_rollup(const struct wattr_snapshot *snapshot, const struct wattr_query *query,
			  struct wattr_snapshot **out);

/**
 * wattr_snapshot_sort() - order the rows, which otherwise come in no particular order
 * @snapshot: the snapshot
 * @counter: largest first; ties always fall the same way, and WATTR_ROW_REST is last
 */
void wattr_snapshot_sort(struct wattr_snapshot *snapshot, unsigned int counter);

/**
 * wattr_snapshot_sort_by_key() - order the rows by a key's value, smallest first
 * @snapshot: the snapshot
 * @key: as in a query; ties go by CPU time
 */
void wattr_snapshot_sort_by_key(struct wattr_snapshot *snapshot, const char *key);

/**
 * wattr_snapshot_keep_top() - sum all rows but the first few into one WATTR_ROW_REST
 * @snapshot: the snapshot, which keeps all its names
 * @count: how many rows to keep beside that one
 */
void wattr_snapshot_keep_top(struct wattr_snapshot *snapshot, size_t count);

/* The host */

/* NULL if it holds several hosts. */
const char *wattr_snapshot_host(const struct wattr_snapshot *snapshot);
/* @figure is an enum wattr_figure.  One that is not known reads 0. */
uint64_t wattr_snapshot_figure(const struct wattr_snapshot *snapshot, unsigned int figure);
/* The limit of one parent's children at @depth, from 1; 0 is none. */
uint32_t wattr_snapshot_max_children(const struct wattr_snapshot *snapshot, unsigned int depth);
/* The sum of a counter over all rows. */
uint64_t wattr_snapshot_total(const struct wattr_snapshot *snapshot, unsigned int counter);
/* 0 if a counter of rows with these WATTR_ROW_* flags was not counted, so that a 0 means nothing. */
int wattr_snapshot_measures(const struct wattr_snapshot *snapshot, unsigned int row_flags,
			    unsigned int counter);

/*
 * Rows.  One whose counters are all 0 is left out.  An owner may have two with
 * one tag, from before and after it was named; grouping by "tag" joins them.
 * Like all calls that take an index, wattr_snapshot_row() gives NULL past the last.
 */

size_t wattr_snapshot_row_count(const struct wattr_snapshot *snapshot);
const struct wattr_row *wattr_snapshot_row(const struct wattr_snapshot *snapshot, size_t index);
/* NULL for a row that sums several hosts. */
const char *wattr_row_host(const struct wattr_row *row);
/* WATTR_UID_ANY for a row that sums several owners. */
uid_t wattr_row_uid(const struct wattr_row *row);
wattr_tag_t wattr_row_tag(const struct wattr_row *row);
uint64_t wattr_row_birth(const struct wattr_row *row);
unsigned int wattr_row_flags(const struct wattr_row *row);
uint64_t wattr_row_counter(const struct wattr_row *row, unsigned int counter);
const struct wattr_work *wattr_row_work(const struct wattr_row *row);

/* Names.  They go by number, so a bare tag has the labels that any owner or host gave it. */

size_t wattr_snapshot_name_count(const struct wattr_snapshot *snapshot);
const struct wattr_name *wattr_snapshot_name(const struct wattr_snapshot *snapshot, size_t index);
/* NULL for a bare tag. */
const struct wattr_name *wattr_snapshot_find_name(const struct wattr_snapshot *snapshot,
						  wattr_tag_t tag);
wattr_tag_t wattr_name_tag(const struct wattr_name *name);
wattr_tag_t wattr_name_parent(const struct wattr_name *name);
const char *wattr_name_key(const struct wattr_name *name);
const char *wattr_name_value(const struct wattr_name *name);

/**
 * wattr_snapshot_text() - what wattr_describe() said of a label
 * @snapshot: taken with WATTR_DUMP_TEXTS, or a diff, a roll-up or an answer made from one
 * @key: the key of a label
 * @value: its value, or NULL
 *
 * A snapshot takes a text only from an owner that has a row with the label, and among
 * several from the one whose row used the most CPU time.  It may hold any bytes.
 *
 * Return: the text, or NULL.
 */
const char *wattr_snapshot_text(const struct wattr_snapshot *snapshot, const char *key,
				const char *value);

/**
 * wattr_snapshot_add_text() - give a label its text, before or after its names
 * @snapshot: the snapshot
 * @key: as for wattr_tag_hash()
 * @value: as for wattr_tag_hash()
 * @text: is copied; nothing changes if it is NULL or empty, or if the label has a text
 *
 * Return: 0, an error as from wattr_tag_hash(), or -ENAMETOOLONG past WATTR_MAX_TEXT_BYTES.
 */
int wattr_snapshot_add_text(struct wattr_snapshot *snapshot, const char *key, const char *value,
			    const char *text);

/**
 * wattr_name_text() - what wattr_tag_describe() said of a name's tag
 * @name: of a snapshot as for wattr_snapshot_text()
 *
 * Among several owners of the tag, the one whose row used the most CPU time decides.  A group
 * of a roll-up has the text of its busiest row that has one, so never that of another group.
 * Where there is none, show the label's text, from wattr_snapshot_text().
 *
 * Return: the text, which may hold any bytes; or NULL.
 */
const char *wattr_name_text(const struct wattr_name *name);

/**
 * wattr_snapshot_add_tag_text() - give a tag its text, after its name
 * @snapshot: the snapshot
 * @tag: the tag
 * @text: is copied; nothing changes if it is NULL or empty, or if the tag has a text
 *
 * Return: 0, -ENOENT if the tag has no name, or -ENAMETOOLONG past WATTR_MAX_TEXT_BYTES.
 */
int wattr_snapshot_add_tag_text(struct wattr_snapshot *snapshot, wattr_tag_t tag, const char *text);

/* Joining a bare tag to its labels can make a path longer than WATTR_MAX_DEPTH. */
#define WATTR_MAX_PATH_NAMES 32

/**
 * wattr_snapshot_path() - the labels of a tag
 * @snapshot: the snapshot
 * @tag: the tag
 * @path: receives the names, coarse to fine
 * @root: if not NULL, receives 0, or the bare tag that the labels continue
 *
 * Return: how many names; 0 for a bare tag, which is its own root.
 */
size_t wattr_snapshot_path(const struct wattr_snapshot *snapshot, wattr_tag_t tag,
			   const struct wattr_name *path[WATTR_MAX_PATH_NAMES], wattr_tag_t *root);

/**
 * wattr_snapshot_label() - the innermost value of a key on a tag's path
 * @snapshot: the snapshot
 * @tag: the tag
 * @key: the key of a label
 *
 * Return: the value, or NULL.
 */
const char *wattr_snapshot_label(const struct wattr_snapshot *snapshot, wattr_tag_t tag,
				 const char *key);

/**
 * wattr_snapshot_work_label() - wattr_snapshot_label(), with the keys that a cgroup gives
 * @snapshot: the snapshot
 * @work: of one of its own rows or causes, or a copy of that
 * @key: the key of a label
 *
 * Work that has no label of that name also has the keys "cgroup", which is the
 * path, shortened if it is longer than a value may be; "unit", the systemd unit;
 * and "container", the short id in the paths of Docker, Podman and Kubernetes, or the
 * name in those of LXC.  A named container gives "namespace", "pod" and "container_name".
 *
 * Return: the value, or NULL.
 */
const char *wattr_snapshot_work_label(const struct wattr_snapshot *snapshot,
				      const struct wattr_work *work, const char *key);

/**
 * wattr_cgroup_label() - the value that a cgroup gives to one of those keys
 * @path: the cgroup's, as in struct wattr_work
 * @key: any key
 * @buffer: receives the value
 *
 * Return: @buffer, or NULL if there is no such value.
 */
const char *wattr_cgroup_label(const char *path, const char *key,
			       char buffer[WATTR_MAX_VALUE_BYTES + 1]);

/* Causes: who made whom wait.  A snapshot has them if it was taken with WATTR_DUMP_CAUSES. */

/**
 * struct wattr_cause_info - time that some work spent off the CPU for one reason
 * @victim: with WATTR_ROW_OTHER, it stands for work at or below its tag
 * @culprit: likewise; only for a cause that wattr_cause_name() has no word for
 * @ns: an estimate, which wattr_snapshot_why() scales to the exact counters
 * @cause: an enum wattr_cause; those below WATTR_WOKEN_BY_WORK are of run-queue wait.
 *	One of those with WATTR_WAIT_TOTAL counts other causes' time again, so leave it out of sums
 */
struct wattr_cause_info {
	struct wattr_work victim;
	struct wattr_work culprit;
	uint64_t ns;
	unsigned int cause;
};

size_t wattr_snapshot_cause_count(const struct wattr_snapshot *snapshot);
const struct wattr_cause_info *wattr_snapshot_cause(const struct wattr_snapshot *snapshot,
						    size_t index);

/* The word for a cause in JSON, such as "cpu.max"; NULL for those that have a culprit. */
const char *wattr_cause_name(unsigned int cause);

/* What such a sleep is for: "idle", "maybe_idle", "lock", "timer", "peer" or "io"; or NULL. */
const char *wattr_cause_reason(unsigned int cause);

/**
 * wattr_snapshot_add_cause() - add time to a cause, which is made if need be
 * @snapshot: the snapshot
 * @info: both sides are taken as by wattr_snapshot_add_work(), but without births
 *
 * Return: 0, or -EINVAL for an unknown flag.
 */
int wattr_snapshot_add_cause(struct wattr_snapshot *snapshot, const struct wattr_cause_info *info);

/**
 * wattr_snapshot_why() - where the time of some work went, and who is to blame
 * @snapshot: the snapshot
 * @query: its conditions pick the victims, and its keys group the culprits
 * @out: as for wattr_snapshot_take(); it has the same figures
 *
 * The result has one row, the sum of the victims, or none if nothing matched.  It is
 * WATTR_ROW_UNTAGGED if any victim is.  Its causes are first those of run-queue wait, which
 * add up to that counter, and then those of blocked time other than I/O wait, which add up
 * likewise.  In each part the largest is first, but WATTR_ASLEEP_MAYBE_IDLE and
 * WATTR_WOKEN_BY_CLIENT are last.  Time that the snapshot's causes leave far from explained
 * is WATTR_WAIT_UNKNOWN or WATTR_WOKEN_UNKNOWN.  All the sleep of a tag whose last value is
 * "idle" is WATTR_WOKEN_BY_CLIENT.
 *
 * A culprit's tag is that of its group.  One that has none of the query's keys is
 * named by its own labels or, if it is untagged, by unit, container and command.
 *
 * Return: 0, or -ENOMEM.
 */
int wattr_snapshot_why(const struct wattr_snapshot *snapshot, const struct wattr_query *query,
		       struct wattr_snapshot **out);

/**
 * wattr_snapshot_idle() - divide the WATTR_WOKEN_BY_CLIENT of wattr_snapshot_why() by row
 * @snapshot: the snapshot
 * @query: its conditions pick the rows; the others get 0
 * @idle_ns: receives a time for each row, which is a part of its blocked time
 *
 * Return: 0, or -ENOMEM.
 */
int wattr_snapshot_idle(const struct wattr_snapshot *snapshot, const struct wattr_query *query,
			uint64_t *idle_ns);

/* Threads that carry a tag.  The fields are those of struct wattr_thread_record. */

size_t wattr_snapshot_thread_count(const struct wattr_snapshot *snapshot);
const struct wattr_thread_info *wattr_snapshot_thread(const struct wattr_snapshot *snapshot,
						      size_t index);
wattr_tag_t wattr_thread_info_tag(const struct wattr_thread_info *thread);
uid_t wattr_thread_info_uid(const struct wattr_thread_info *thread);
pid_t wattr_thread_info_pid(const struct wattr_thread_info *thread);
pid_t wattr_thread_info_tid(const struct wattr_thread_info *thread);
unsigned int wattr_thread_info_flags(const struct wattr_thread_info *thread);
uint64_t wattr_thread_info_off_cpu_ns(const struct wattr_thread_info *thread);
const char *wattr_thread_info_name(const struct wattr_thread_info *thread);
char wattr_thread_info_state(const struct wattr_thread_info *thread);

/**
 * wattr_thread_sleep() - ask the module what a thread, tagged or not, is asleep for now
 * @tid: the thread
 * @sleep: receives the answer
 *
 * Return: 0; -ESRCH if there is no such thread that the caller may see; -ESHUTDOWN while
 * causes are not counted; or an error of the device.
 */
int wattr_thread_sleep(pid_t tid, struct wattr_sleep *sleep);

/*
 * Budgets.  The fields are those of struct wattr_budget_record and its tail, and
 * @resource is an enum wattr_resource.  There are two lists:
 *
 * - Budgets on tags, whose labels are among the snapshot's names.
 * - Budgets by label, whose "tag" is an id, and whose labels are only in their scope.
 *   One with WATTR_BUDGET_EACH is followed by its values that are in debt or were used
 *   lately.  These have WATTR_BUDGET_VALUE, and that value as the last of their labels.
 */

size_t wattr_snapshot_budget_count(const struct wattr_snapshot *snapshot);
const struct wattr_budget_info *wattr_snapshot_budget(const struct wattr_snapshot *snapshot,
						      size_t index);
size_t wattr_snapshot_label_budget_count(const struct wattr_snapshot *snapshot);
const struct wattr_budget_info *wattr_snapshot_label_budget(const struct wattr_snapshot *snapshot,
							    size_t index);
const struct wattr_budget_scope *wattr_budget_info_scope(const struct wattr_budget_info *budget);
wattr_tag_t wattr_budget_info_tag(const struct wattr_budget_info *budget);
uid_t wattr_budget_info_uid(const struct wattr_budget_info *budget);
unsigned int wattr_budget_info_flags(const struct wattr_budget_info *budget);
unsigned int wattr_budget_info_workers(const struct wattr_budget_info *budget);
uint64_t wattr_budget_info_delay_ns(const struct wattr_budget_info *budget);
uint64_t wattr_budget_info_paces(const struct wattr_budget_info *budget);
uint64_t wattr_budget_info_refusals(const struct wattr_budget_info *budget);
uint64_t wattr_budget_info_rate(const struct wattr_budget_info *budget, unsigned int resource);
uint64_t wattr_budget_info_burst(const struct wattr_budget_info *budget, unsigned int resource);
uint64_t wattr_budget_info_used(const struct wattr_budget_info *budget, unsigned int resource);
uint64_t wattr_budget_info_debt(const struct wattr_budget_info *budget, unsigned int resource);

#ifdef __cplusplus
}
#endif

#endif
