/* SPDX-License-Identifier: GPL-2.0-only */
/* Every test of the kernel's version or configuration. */
#ifndef WATTR_COMPAT_H
#define WATTR_COMPAT_H

#include <linux/mm.h>
#include <linux/version.h>
#include <net/genetlink.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#include <asm/unaligned.h>
#else
#include <linux/unaligned.h>
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "wattr needs Linux 6.1 or later"
#endif

#if !defined(CONFIG_64BIT) || !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_SCHED_INFO)
#error "wattr needs a 64-bit kernel with CONFIG_TRACEPOINTS and CONFIG_SCHED_INFO"
#endif

/* Whether the scheduler's clock may leave out time for which a thread was on its CPU. */
#define WATTR_CLOCK_SKIPS \
	(IS_ENABLED(CONFIG_IRQ_TIME_ACCOUNTING) || IS_ENABLED(CONFIG_PARAVIRT_TIME_ACCOUNTING))

/* Whether code that runs with preemption off may allocate. */
#define WATTR_PROBES_MAY_ALLOCATE (!IS_ENABLED(CONFIG_PREEMPT_RT))

#ifndef __uninitialized
#define __uninitialized
#endif

/* The id of the root of cgroup version 2. */
#define WATTR_ROOT_CGROUP 1

/* The last argument of the tracepoint task_newtask. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define wattr_clone_flags unsigned long
#else
#define wattr_clone_flags u64
#endif

/* A cgroup of version 2 cannot be renamed, so its name needs no lock. */
#define wattr_cgroup_name(cgroup) ((const char __force *)(cgroup)->kn->name)

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
static inline void vm_flags_clear(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags &= ~flags;
}
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 6, 0)
#define genl_info_dump genl_dumpit_info
#endif

#endif
