// SPDX-License-Identifier: GPL-2.0-or-later
#include "settings.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "estimate.h"
#include "tiers.h"
#include "zone.h"

#define DEFAULT_LISTEN "127.0.0.1:9470"
#define DEFAULT_BY "tenant,database"
#define LONGEST_KEEP_NS (3660 * NS_PER_DAY)

#define AT(field) offsetof(struct settings, field)

char *settings_group(struct wattr_query *query, const struct config_list *keys)
{
	for (size_t i = 0; i < keys->count; i++) {
		int err = wattr_query_by(query, keys->items[i]);

		if (err == -E2BIG)
			return xasprintf("there can be at most %d keys", WATTR_MAX_DEPTH);
		if (err == -EEXIST)
			return xasprintf("'%s' is there twice", keys->items[i]);
		if (err)
			return xasprintf(
				"'%s' is not a key; use uid, host, tag, or a label's, in lower case",
				keys->items[i]);
	}
	return NULL;
}

/* Unlike other lists, it replaces what was there. */
static char *parse_keys(const char *value, void *field)
{
	struct wattr_query *query;
	char *error;

	config_list_free(field);
	config_list_add(field, value);
	span_check(wattr_query_new(&query));
	error = settings_group(query, field);
	wattr_query_free(query);
	return error;
}

static char *parse_zone(const char *value, void *field)
{
	char **zone = field;

	if (!zone_exists(value))
		return xasprintf("'%s' is not a zone such as Europe/Berlin, or tzdata is missing",
				 value);
	free(*zone);
	*zone = xstrdup(value);
	return NULL;
}

static char *parse_url(const char *value, void *field)
{
	char **url = field;

	free(*url);
	*url = xstrdup(value);
	return client_check_url(value);
}

static char *parse_page(const char *value, void *field)
{
	static const struct config_key as_bool[] = { { "page", CONFIG_BOOL }, {} };
	enum page_access *page = field;
	bool is_on = false;
	char *error;

	if (config_same_name(value, "private")) {
		*page = PAGE_PRIVATE;
		return NULL;
	}
	error = config_set(as_bool, "page", value, &is_on);
	*page = is_on ? PAGE_OPEN : PAGE_OFF;
	if (!error)
		return NULL;
	free(error);
	return xasprintf("'%s' is not one of private, yes, no", value);
}

/* A mistake here would delete the history at the next start, so nothing is guessed. */
static char *parse_keep(const char *value, int64_t *keep_ns, enum tier tier)
{
	static const int64_t usual_ns[NR_TIERS] = RECORDER_DEFAULT_KEEP_NS;
	char usual[DURATION_BYTES], limit[DURATION_BYTES];

	duration_format(usual, usual_ns[tier]);
	if (duration_parse(value, keep_ns))
		return xasprintf(
			"'%s' is not a duration such as %s; write months and years in days", value,
			usual);
	if (!duration_has_unit(value))
		return xasprintf(
			"'%s' has no unit; add m for minutes, h for hours or d for days, as in %s",
			value, usual);
	if (*keep_ns < MAX(tier_ns[tier], NS_PER_SECOND))
		return xasprintf(
			"'%s' is shorter than one step of %s; m is minutes, so write months in days",
			value, duration_format(limit, MAX(tier_ns[tier], NS_PER_SECOND)));
	if (*keep_ns > LONGEST_KEEP_NS)
		return xasprintf("'%s' is too large; the most is %s", value,
				 duration_format(limit, LONGEST_KEEP_NS));
	return NULL;
}

static char *parse_keep_intervals(const char *value, void *keep_ns)
{
	return parse_keep(value, keep_ns, TIER_INTERVALS);
}

static char *parse_keep_minutes(const char *value, void *keep_ns)
{
	return parse_keep(value, keep_ns, TIER_MINUTES);
}

static char *parse_keep_hours(const char *value, void *keep_ns)
{
	return parse_keep(value, keep_ns, TIER_HOURS);
}

static char *parse_keep_days(const char *value, void *keep_ns)
{
	return parse_keep(value, keep_ns, TIER_DAYS);
}

static const struct config_key daemon_keys[] = {
	/* RAPL's counters can wrap in ten minutes. */
	{ "interval", CONFIG_DURATION, AT(interval_ns), 10 * NS_PER_MS, 5 * NS_PER_MINUTE },
	{ "host", CONFIG_STRING, AT(host) },
	{ "user", CONFIG_STRING, AT(user) },
	{},
};

static const struct config_key history_keys[] = {
	{ "enabled", CONFIG_BOOL, AT(keep_history) },
	{ "file", CONFIG_STRING, AT(history.path) },
	{ "rows", CONFIG_UINT, AT(history.limits.rows), 1, 100000 },
	{ "totals", CONFIG_UINT, AT(history.limits.totals), 1, 100000 },
	{ "totals_by", CONFIG_CUSTOM, AT(totals_by), .parse = parse_keys },
	{ "zone", CONFIG_CUSTOM, AT(zone), .parse = parse_zone },
	{ "max_megabytes", CONFIG_UINT, AT(history.max_megabytes), 10, 1e6 },
	{ "min_free_megabytes", CONFIG_UINT, AT(history.min_free_megabytes), 0, 1e9 },
	{ "keep_intervals", CONFIG_CUSTOM, AT(history.keep_ns[TIER_INTERVALS]),
	  .parse = parse_keep_intervals },
	{ "keep_minutes", CONFIG_CUSTOM, AT(history.keep_ns[TIER_MINUTES]),
	  .parse = parse_keep_minutes },
	{ "keep_hours", CONFIG_CUSTOM, AT(history.keep_ns[TIER_HOURS]), .parse = parse_keep_hours },
	{ "keep_days", CONFIG_CUSTOM, AT(history.keep_ns[TIER_DAYS]), .parse = parse_keep_days },
	{},
};

static const struct config_key fleet_keys[] = {
	{ "url", CONFIG_CUSTOM, AT(fleet.url), .parse = parse_url },
	{ "user", CONFIG_STRING, AT(fleet.user) },
	{ "password_file", CONFIG_STRING, AT(fleet.password_file) },
	{ "ca_file", CONFIG_STRING, AT(fleet.ca_file) },
	{},
};

static const char *const metrics_choices[] = {
	[METRICS_PRIVATE] = "private", [METRICS_OPEN] = "open", NULL
};

static const struct config_key http_keys[] = {
	{ "enabled", CONFIG_BOOL, AT(serve) },
	{ "listen", CONFIG_ADDRESS, AT(listen) },
	{ "host_names", CONFIG_LIST, AT(host_names) },
	{ "max_connections", CONFIG_UINT, AT(max_connections), 1, 900 },
	{ "page", CONFIG_CUSTOM, AT(page), .parse = parse_page },
	{ "metrics", CONFIG_CHOICE, AT(metrics_access), .choices = metrics_choices },
	{ "certificate_file", CONFIG_STRING, AT(certificate_file) },
	{ "key_file", CONFIG_STRING, AT(key_file) },
	{ "token_file", CONFIG_STRING, AT(token_file) },
	{},
};

static const struct config_key metrics_keys[] = {
	{ "by", CONFIG_CUSTOM, AT(by), .parse = parse_keys },
	{ "max_series", CONFIG_UINT, AT(max_series), 1, 100000 },
	{ "units_by", CONFIG_CUSTOM, AT(units_by), .parse = parse_keys },
	{ "max_unit_series", CONFIG_UINT, AT(max_unit_series), 1, 100000 },
	{ "series_idle", CONFIG_DURATION, AT(series_idle_ns), NS_PER_SECOND },
	{ "top_tags", CONFIG_UINT, AT(top_tags), 0, 100000 },
	{ "tag_window", CONFIG_DURATION, AT(tag_window_ns), NS_PER_SECOND, NS_PER_DAY },
	{ "max_tag_labels", CONFIG_UINT, AT(max_tag_labels), 0, 1e6 },
	{},
};

static const struct config_key energy_keys[] = {
	{ "enabled", CONFIG_BOOL, AT(charge_energy) },
	{ "idle_watts", CONFIG_DOUBLE, AT(idle_watts), 0, 1e6 },
	{ "min_interval", CONFIG_DURATION, AT(energy_interval_ns), 0, 5 * NS_PER_MINUTE },
	{ "meters", CONFIG_LIST, AT(meters) },
	{ "sysfs", CONFIG_STRING, AT(sysfs) },
	{ "estimate_file", CONFIG_STRING, AT(estimate_file) },
	{},
};

static const struct config_section sections[] = {
	{ "daemon", daemon_keys },
	{ "history", history_keys },
	{ "http", http_keys },
	{ "metrics", metrics_keys },
	{ "energy", energy_keys },
	{ "fleet", fleet_keys },
	{},
};

/* The first options correspond, in order, to the keys in this table. */
static const struct {
	const struct config_key *keys;
	const char *name;
} option_keys[] = {
	{ http_keys, "listen" }, { history_keys, "file" },     { daemon_keys, "interval" },
	{ metrics_keys, "by" },	 { metrics_keys, "top_tags" }, { daemon_keys, "host" },
	{ daemon_keys, "user" },
};

static const struct option options[] = {
	{ "listen", required_argument, NULL, 'k' },   { "history", required_argument, NULL, 'k' },
	{ "interval", required_argument, NULL, 'k' }, { "by", required_argument, NULL, 'k' },
	{ "top-tags", required_argument, NULL, 'k' }, { "host", required_argument, NULL, 'k' },
	{ "user", required_argument, NULL, 'k' },     { "config", required_argument, NULL, 'c' },
	{ "check", no_argument, NULL, 't' },	      { "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },	      {},
};

static const char help[] =
	"Usage: wattrd [OPTION...]\n"
	"\n"
	"Keeps a history of who used the CPU, and serves /metrics and a live page.\n"
	"\n"
	"      --listen ADDRESS:PORT  default " DEFAULT_LISTEN "\n"
	"      --history FILE         default " HISTORY_PATH "\n"
	"      --interval TIME        between snapshots; default 10s\n"
	"      --by KEY,...           the labels of the series; default " DEFAULT_BY "\n"
	"      --top-tags N           also export the N busiest tags by number, and tags'\n"
	"                             labels, for a join across hosts\n"
	"      --host NAME            this host's name in reports\n"
	"      --user USER            whom root becomes; default wattrd, if it exists\n"
	"  -c, --config FILE          default " SETTINGS_PATH ", if it exists\n"
	"      --check                check the settings, and exit\n"
	"  -h, --help                 show this help\n"
	"  -V, --version              show the version\n"
	"\n"
	"Options override the file.  See wattrd(8).\n";

static void set_defaults(struct settings *settings)
{
	*settings = (struct settings){
		.interval_ns = 10 * NS_PER_SECOND,
		.keep_history = true,
		.history = RECORDER_DEFAULTS,
		.serve = true,
		.page = PAGE_PRIVATE,
		.listen = xstrdup(DEFAULT_LISTEN),
		.max_connections = 64,
		.max_series = 1000,
		.max_unit_series = 500,
		.series_idle_ns = NS_PER_HOUR,
		.tag_window_ns = 5 * NS_PER_MINUTE,
		.max_tag_labels = 10000,
		.charge_energy = true,
		.sysfs = xstrdup("/sys"),
		.estimate_file = xstrdup(ESTIMATE_PATH),
		.idle_watts = -1,
		.energy_interval_ns = NS_PER_SECOND,
	};
	settings->history.path = xstrdup(HISTORY_PATH);
	config_list_add(&settings->by, DEFAULT_BY);
	config_list_add(&settings->units_by, "unit");
	config_list_add(&settings->totals_by, cut_default_keys[0]);
}

/*
 * A finer step is looked up through the coarser one that contains it, so it cannot be kept
 * longer.  @keep_ns is 0 for the tiers that the file leaves to their defaults.
 */
static void reconcile_retentions(int64_t *keep_ns)
{
	static const int64_t usual_ns[NR_TIERS] = RECORDER_DEFAULT_KEEP_NS;
	char length[DURATION_BYTES];
	int64_t asked_ns = 0;

	for (int tier = 0; tier < NR_TIERS; tier++) {
		if (keep_ns[tier] && keep_ns[tier] < asked_ns)
			message("keep_%s is %s, so finer steps are not kept for longer either",
				tier_names[tier], duration_format(length, keep_ns[tier]));
		asked_ns = MAX(asked_ns, keep_ns[tier]);
		/* A default must not cut short the finer steps that the file asks for. */
		if (!keep_ns[tier])
			keep_ns[tier] = MAX(usual_ns[tier], asked_ns);
	}
	for (int tier = NR_TIERS - 1; tier > 0; tier--)
		keep_ns[tier - 1] = MIN(keep_ns[tier - 1], keep_ns[tier]);
}

static void read_file(struct settings *settings, const char *path)
{
	char *error;

	memset(settings->history.keep_ns, 0, sizeof(settings->history.keep_ns));
	error = config_read(path, sections, settings);
	if (error)
		die("%s", error);
	settings->history.limits.keys = settings->totals_by.items;
	settings->history.limits.nr_keys = settings->totals_by.count;
	reconcile_retentions(settings->history.keep_ns);
}

/* The interval may come from an option, so this cannot be checked with the file's line. */
static void check_keep_intervals(const struct settings *settings)
{
	char keep[DURATION_BYTES], interval[DURATION_BYTES];

	if (settings->history.keep_ns[TIER_INTERVALS] < settings->interval_ns)
		die("keep_intervals: %s is shorter than one interval of %s; raise it",
		    duration_format(keep, settings->history.keep_ns[TIER_INTERVALS]),
		    duration_format(interval, settings->interval_ns));
}

void settings_load(struct settings *settings, int argc, char **argv)
{
	const char *path = NULL, *values[ARRAY_SIZE(option_keys)] = {};
	int option, index;

	set_defaults(settings);
	while ((option = getopt_long(argc, argv, ":c:hV", options, &index)) != -1) {
		if (option == 'h' || option == 'V') {
			fputs(option == 'h' ? help : "wattrd " WATTR_VERSION "\n", stdout);
			exit(EXIT_SUCCESS);
		}
		if (option == 'k')
			values[index] = optarg;
		else if (option == 'c')
			path = optarg;
		else if (option == 't')
			settings->only_check = true;
		else
			die_option(option, argv, options);
	}
	if (optind < argc)
		die_usage("unexpected argument '%s'", argv[optind]);

	if (path || !access(SETTINGS_PATH, F_OK) || errno != ENOENT)
		read_file(settings, path ?: SETTINGS_PATH);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		char *error = values[i] ? config_set(option_keys[i].keys, option_keys[i].name,
						     values[i], settings) :
					  NULL;

		if (error)
			die_usage("--%s%s", options[i].name, error + strlen(option_keys[i].name));
	}
	check_keep_intervals(settings);
	if (settings->fleet.url && !settings->keep_history)
		die("[fleet] is sent from the history, so that must be enabled");
}

void settings_free(struct settings *settings)
{
	for (const struct config_section *section = sections; section->name; section++)
		config_free(section->keys, settings);
	config_list_free(&settings->by);
	config_list_free(&settings->units_by);
	config_list_free(&settings->totals_by);
	free(settings->zone);
	free(settings->fleet.url);
}
