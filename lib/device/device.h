/* SPDX-License-Identifier: MIT */
/* The process's one connection to the module.  All of it is async-signal-safe. */
#ifndef WATTR_LIB_DEVICE_H
#define WATTR_LIB_DEVICE_H

#include <linux/wattr.h>
#include <stdatomic.h>
#include <stdbool.h>

/* With the time between a thread's looks, this keeps the promise to find a module in a second. */
#define WATTR_RETRY_MS 850

/*
 * All zeros until the first connection.  From then on it is the status page of the module that
 * was connected last.  Its abi_version is 0 whenever the process has no loaded module.
 */
extern const volatile struct wattr_status *wattr_status __attribute__((visibility("hidden")));

/* How many loads of the module the process has connected to, or its parents before the fork. */
extern atomic_uint wattr_loads __attribute__((visibility("hidden")));

/* A descriptor of the caller's own that takes WATTR_BASE_METER, or a negative errno. */
int wattr_device_open_meter(void);

/*
 * Connects if need be.  Returns the result or a negative errno, which is -EOPNOTSUPP if the
 * module is too old to know the request.  It leaves errno alone.
 */
int wattr_device_call(unsigned long request, void *argument);

/* The same, but it waits out a reload.  It is for a request that nothing would make again. */
int wattr_device_call_patiently(unsigned long request, void *argument);

/*
 * If a request has failed for a reload, waits for the next module.  True if the request should be
 * made again.  @loads starts as wattr_loads from before the request.
 */
bool wattr_device_await(int result, unsigned int *loads);

/* wattr_device_call() on the descriptor of the last call, which the application may have closed since. */
int wattr_device_call_unchecked(unsigned long request, void *argument);

/* WATTR_RETRY_MS; or less while a reload may be under way, so that no call misses the module. */
int wattr_device_retry_ms(void);

/* False for that long after a failure to connect, so that hot paths try rarely. */
bool wattr_device_worth_trying(void);

/* A cheap clock that reads no stamp. */
long long wattr_coarse_ms(void);

/* A zeroed page that the module can pin and a child does not inherit, or NULL. */
void *wattr_page_new(void);

#endif
