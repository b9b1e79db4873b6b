// SPDX-License-Identifier: MIT
/* The sleeps of other threads, while they last. */
#include <wattr/snapshot.h>

#include "device.h"

int wattr_blame_holder(pid_t tid, wattr_tag_t holder)
{
	struct wattr_holder request = { .tag = holder, .tid = tid };

	return wattr_device_call(WATTR_IOC_BLAME_HOLDER, &request);
}

int wattr_thread_sleep(pid_t tid, struct wattr_sleep *sleep)
{
	*sleep = (struct wattr_sleep){ .tid = tid };
	return wattr_device_call(WATTR_IOC_READ_SLEEP, sleep);
}
