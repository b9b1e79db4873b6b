// SPDX-License-Identifier: GPL-2.0-or-later
/* Perf events, counted on each CPU. */
#include <errno.h>
#include <math.h>
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>
#include <unistd.h>

#include "alloc.h"
#include "sensor.h"

enum {
	VALUE,
	ENABLED_NS,
	RUNNING_NS
};

static char *explain_refusal(const char *name, int error)
{
	if (error == EACCES || error == EPERM)
		return xasprintf(
			"no permission to count %s; it takes CAP_PERFMON, or CAP_SYS_ADMIN where kernel.perf_event_paranoid is over 2",
			name);
	if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV)
		return xasprintf("this machine cannot count %s", name);
	return xasprintf("cannot count %s: %s", name, strerror(error));
}

char *event_open(struct sensor *sensor, const char *name, const struct sampling_settings *settings)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t encoding = { .attr = &attr, .size = sizeof(encoding) };
	long cpus = sysconf(_SC_NPROCESSORS_CONF);
	int result = pfm_initialize();

	if (result == PFM_SUCCESS)
		result = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
						   PFM_OS_PERF_EVENT, &encoding);
	if (result != PFM_SUCCESS)
		return xasprintf("libpfm4 says of %s: %s", name, pfm_strerror(result));
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	/* Guests use power too. */
	attr.exclude_guest = 0;
	sensor->delta = true;
	for (int cpu = 0; cpu < cpus; cpu++) {
		int fd = perf_event_open(&attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

		if (fd >= 0)
			sensor_add_probe(sensor, xasprintf("cpu%d", cpu), fd);
		else if (errno != ENODEV && errno != ENOENT) /* offline, or another kind of core */
			return explain_refusal(name, errno);
	}
	return sensor->count ? NULL : explain_refusal(name, ENOENT);
}

void event_sample(struct sensor *sensor)
{
	for (struct probe *probe = sensor->probes; probe < sensor->probes + sensor->count;
	     probe++) {
		uint64_t now[ARRAY_SIZE(probe->counts)], *before = probe->counts;

		probe->raw = NAN;
		if (read(probe->fd, now, sizeof(now)) != sizeof(now) ||
		    now[RUNNING_NS] == before[RUNNING_NS])
			continue;
		probe->events += (long double)(now[VALUE] - before[VALUE]) *
				 (now[ENABLED_NS] - before[ENABLED_NS]) /
				 (now[RUNNING_NS] - before[RUNNING_NS]);
		probe->raw = roundl(probe->events);
		memcpy(before, now, sizeof(now));
	}
}
