// SPDX-License-Identifier: MIT
/* Base tags, and the base meters that go with them. */
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "attach.h"
#include "lease.h"
#include "names.h"

/* The module ties a meter to an open file, which a child shares with its parent. */
struct wattr_meter {
	int fd;
};

int wattr_set_base(wattr_tag_t tag)
{
	union wattr_self *self = wattr_self_page();
	struct wattr_base request = {};
	int err;

	if (!self)
		return -ENOMEM;
	/*
	 * Attach first.  A later attach would restore the base tag, and undo a meter or a newer
	 * tag.
	 */
	wattr_self_ready(self);
	self->base = tag;
	wattr_leases_end(self);
	err = wattr_names_call(WATTR_IOC_SET_BASE, &request, &request.path, tag);
	self->base_is_unsent = err;
	return err;
}

int wattr_process_set_base(pid_t pid, wattr_tag_t tag)
{
	struct wattr_base request = { .pid = pid };

	if (pid <= 0)
		return -ESRCH;
	return wattr_names_call_patiently(WATTR_IOC_SET_BASE, &request, &request.path, tag);
}

int wattr_meter_new(struct wattr_meter **out)
{
	int fd = wattr_device_open_meter();
	struct wattr_meter *meter;

	if (fd < 0)
		return fd;
	meter = malloc(sizeof(*meter));
	if (!meter) {
		close(fd);
		return -ENOMEM;
	}
	meter->fd = fd;
	*out = meter;
	return 0;
}

static int call_meter(const struct wattr_meter *meter, unsigned long request, void *argument)
{
	if (!ioctl(meter->fd, request, argument))
		return 0;
	return errno == ENOTTY ? -ESTALE : -errno;
}

int wattr_meter_start(struct wattr_meter *meter, wattr_tag_t tag)
{
	struct wattr_base request = { .path.root = tag, .flags = WATTR_BASE_METER };
	/* This names the tag for the caller's uid, so the number is enough below. */
	int err = wattr_set_base(tag);

	if (err)
		return err;
	return call_meter(meter, WATTR_IOC_SET_BASE, &request);
}

int wattr_meter_read(struct wattr_meter *meter, uint64_t *cpu_ns, uint64_t *runqueue_ns,
		     uint64_t *blocked_ns)
{
	struct wattr_times times;
	int err = call_meter(meter, WATTR_IOC_READ_METER, &times);

	if (err)
		return err;
	*cpu_ns = times.cpu_ns;
	*runqueue_ns = times.runqueue_ns;
	*blocked_ns = times.blocked_ns;
	return 0;
}

void wattr_meter_free(struct wattr_meter *meter)
{
	if (meter)
		close(meter->fd);
	free(meter);
}
