// SPDX-License-Identifier: MIT
/* Introducing the calling thread to the module. */
#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "attach.h"
#include "lease.h"
#include "names.h"

static bool may_read_stamps(void)
{
	int saved_errno = errno, mode = PR_TSC_ENABLE;

	/* This fails where reading them cannot be forbidden. */
	prctl(PR_GET_TSC, &mode, 0, 0, 0);
	errno = saved_errno;
	return mode == PR_TSC_ENABLE;
}

static void stop_skipping_module(union wattr_self *self)
{
	self->may_skip_module = false;
	self->looked_in = UINT32_MAX;
	if (self->busy == WATTR_NO_MODULE)
		self->busy = 0;
	wattr_barrier();
}

void wattr_self_note_no_module(union wattr_self *self)
{
	if (wattr_status->abi_version || wattr_device_retry_ms() < WATTR_RETRY_MS ||
	    !(self->may_skip_module || may_read_stamps()))
		return;
	self->may_skip_module = true;
	self->looked_in = wattr_period();
	wattr_barrier();
	self->busy = WATTR_NO_MODULE;
	wattr_barrier();
	/* A signal handler may have attached the thread meanwhile. */
	if (wattr_status->abi_version)
		stop_skipping_module(self);
}

static void restore_base(union wattr_self *self)
{
	struct wattr_base base = { .path.root = self->base };
	int err;

	/* A reload carries base tags over, and somebody may have changed this one before it. */
	if (wattr_loads > 1 && !self->base_is_unsent)
		base.flags = WATTR_BASE_IF_UNSET;
	err = wattr_names_try_call(WATTR_IOC_SET_BASE, &base, &base.path, self->base);
	if (err == -EAGAIN)
		err = wattr_device_call(WATTR_IOC_SET_BASE, &base);
	if (!err)
		self->base_is_unsent = false;
}

/* The module forgets a thread while it is switched off, and may be another than before. */
static void restore_tags(union wattr_self *self)
{
	wattr_tag_t tag = self->tag;

	if (wattr_self_is_exempt >= 0)
		wattr_device_call(WATTR_IOC_SET_EXEMPT, &(uint64_t){ wattr_self_is_exempt });
	if (self->base || self->base_is_unsent)
		restore_base(self);
	wattr_names_catch_up(self->owner);
	if (tag) {
		wattr_names_ensure_for(tag, self->owner);
		wattr_device_call(WATTR_IOC_SET_TAG, &tag);
	}
}

static int attach_without_journal(union wattr_self *self)
{
	wattr_tag_t tag = self->tag;
	int err = wattr_device_call(WATTR_IOC_SET_TAG, &tag);

	stop_skipping_module(self);
	self->by_ioctl = !err;
	if (err)
		return err;
	self->owner = wattr_owner_key(geteuid());
	wattr_names_expect_owner(geteuid());
	restore_tags(self);
	return 0;
}

static int attach_journal(union wattr_self *self)
{
	struct wattr_attach request = {
		.journal = (uintptr_t)self,
		.flags = may_read_stamps() ? 0 : WATTR_ATTACH_NO_STAMPS,
	};
	unsigned int loads = wattr_loads;
	bool known = self->journal.attached;
	int err = wattr_device_call(WATTR_IOC_ATTACH, &request);

	stop_skipping_module(self);
	self->by_ioctl = err == -ENOMEM || err == -EFAULT || err == -EINVAL;
	if (err && !self->by_ioctl)
		return err;

	wattr_leases_end(self);
	self->has_stamps = !err && !(request.flags & WATTR_ATTACH_NO_STAMPS);
	if (err)
		request.uid = geteuid();
	self->owner = wattr_owner_key(request.uid);
	wattr_names_expect_owner(request.uid);
	if (!known || loads != wattr_loads)
		restore_tags(self);
	return 0;
}

static int attach(union wattr_self *self)
{
	if (self->declines_journal)
		return attach_without_journal(self);
	return attach_journal(self);
}

bool wattr_self_try_attach(union wattr_self *self)
{
	int err;

	if (wattr_status->abi_version ? !wattr_status->enabled : !wattr_device_worth_trying())
		return false;
	if (self->retry_at_ms && wattr_status->abi_version && self->tried_load == wattr_loads &&
	    wattr_coarse_ms() < self->retry_at_ms)
		return self->by_ioctl;

	self->tried_load = wattr_loads;
	err = attach(self);
	if (self->by_ioctl || (err && err != -ESHUTDOWN && wattr_status->abi_version))
		self->retry_at_ms = wattr_coarse_ms() + WATTR_RETRY_MS;
	return !err;
}

void wattr_names_ensure(wattr_tag_t tag)
{
	union wattr_self *self = wattr_self_page();

	if (self && wattr_self_ready(self))
		wattr_names_ensure_for(tag, self->owner);
	else
		wattr_names_always_check();
}

int wattr_attach(void)
{
	union wattr_self *self = wattr_self_page();

	return self ? attach(self) : -ENOMEM;
}

int wattr_attach_without_journal(void)
{
	union wattr_self *self = wattr_self_page();

	if (!self)
		return -ENOMEM;
	if (self->journal.attached)
		return -EBUSY;
	self->declines_journal = true;
	return attach(self);
}
