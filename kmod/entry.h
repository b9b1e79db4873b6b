/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the kernel enters the module: its device, netlink, parameters and tracepoints. */
#ifndef WATTR_ENTRY_H
#define WATTR_ENTRY_H

#include <linux/path.h>
#include <linux/proc_fs.h>
#include <linux/tracepoint.h>

#include "ioctl.h"

/* Open files that do not keep the module loaded. */

struct wattr_handle_kind {
	const char *name;
	const struct proc_ops operations; /* with WATTR_HANDLE_OPERATIONS */
	loff_t bytes;			  /* some runtimes map no more than a file's size */
	struct proc_dir_entry *entry;
	struct path path;
	struct wattr_handle_kind *next;
};

#define WATTR_HANDLE_OPERATIONS .proc_open = wattr_handle_admit, .proc_lseek = noop_llseek

int wattr_handle_admit(struct inode *inode, struct file *file);
struct file *wattr_handle_open(const struct wattr_handle_kind *kind);
int wattr_handle_kind_add(struct wattr_handle_kind *kind);
void wattr_handle_kind_remove(struct wattr_handle_kind *kind);

int wattr_handles_init(void);
void wattr_handles_exit(void);

/* Dumps as files. */

/* Returns the file, which has so many bytes for now, or an error pointer. */
struct file *wattr_reader_open(u32 flags, bool sees_all, u64 *bytes);
/* Whether a reload is waiting for the state that the unload will leave. */
bool wattr_readers_await_state(void);
int wattr_readers_init(void);
void wattr_readers_exit(void);

/* /dev/wattr, and the handles that take the same requests. */

int wattr_device_handles_init(void);
void wattr_device_handles_exit(void);

int wattr_device_init(void);
void wattr_device_exit(void);

/* The generic netlink family. */

int wattr_netlink_init(void);
void wattr_netlink_exit(void);

/* Setting the module's parameters, and acting on a change. */

int wattr_control_init(void);
void wattr_control_exit(void);

/* Attaching the probes to the kernel's tracepoints. */

/* Above other tracers' probes, so that the stopwatch can run just before and just after ours. */
#define WATTR_PROBE_PRIORITY (TRACEPOINT_DEFAULT_PRIO + 2)

/*
 * Attaches and detaches until just these groups are on.  On an error, none is newly on.
 * Callers hold the parameters' lock.
 */
int wattr_probes_set(bool enabled, bool untagged, bool causes);

/* The tracepoint of one of the probes, or NULL if they have never been attached. */
struct tracepoint *wattr_probe_tracepoint(const char *name);

/* Timing the module's own probes on a host that is at work.  It costs nothing at other times. */

/* WATTR_IOC_TIME_PROBES. */
int wattr_stopwatch_run(struct wattr_timing *request);

#endif
