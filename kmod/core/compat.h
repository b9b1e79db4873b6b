/* SPDX-License-Identifier: GPL-2.0-only */
/* All that differs between kernels.  Kbuild defines WATTR_HAS_*: see features.c. */
#ifndef WATTR_COMPAT_H
#define WATTR_COMPAT_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/blk_types.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/overflow.h>
#include <linux/sched.h>
#include <linux/version.h>
#include <net/genetlink.h>

#ifdef WATTR_HAS_LINUX_UNALIGNED
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 10, 0)
#error "wattr needs Linux 5.10 or later"
#endif

#if !defined(CONFIG_64BIT) || !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_SCHED_INFO) || \
	!defined(CONFIG_PROC_FS)
#error "wattr needs a 64-bit kernel with CONFIG_TRACEPOINTS, CONFIG_SCHED_INFO and CONFIG_PROC_FS"
#endif

/* Whether the scheduler's clock may leave out time for which a thread was on its CPU. */
#define WATTR_CLOCK_SKIPS \
	(IS_ENABLED(CONFIG_IRQ_TIME_ACCOUNTING) || IS_ENABLED(CONFIG_PARAVIRT_TIME_ACCOUNTING))

/* Whether code that runs with preemption off may allocate. */
#define WATTR_PROBES_MAY_ALLOCATE (!IS_ENABLED(CONFIG_PREEMPT_RT))

/* Whether the holder of one of the allocator's locks can be descheduled. */
#define WATTR_ALLOCATOR_IS_PREEMPTIBLE IS_ENABLED(CONFIG_PREEMPT_RT)

#ifndef __uninitialized
#define __uninitialized
#endif

/* Always exported, but in no public header before Linux 6.4. */
int vfs_path_lookup(struct dentry *dentry, struct vfsmount *mount, const char *name,
		    unsigned int flags, struct path *path);

/* The id of the root of cgroup version 2. */
#define WATTR_ROOT_CGROUP 1

/* A cgroup of version 2 cannot be renamed, so its name needs no lock. */
#define wattr_cgroup_name(cgroup) ((const char __force *)(cgroup)->kn->name)

/* The last argument of the tracepoint task_newtask. */
#ifdef WATTR_HAS_CLONE_FLAGS_64
#define wattr_clone_flags u64
#else
#define wattr_clone_flags unsigned long
#endif

/* The last argument of the tracepoint hrtimer_expire_entry. */
#ifdef WATTR_HAS_TIMER_NOW_BY_VALUE
#define wattr_timer_now ktime_t
#else
#define wattr_timer_now ktime_t *
#endif

/* The arguments of the tracepoint block_bio_queue. */
#ifdef WATTR_HAS_BIO_QUEUE_WITHOUT_QUEUE
#define WATTR_BIO_ARGUMENTS(bio) struct bio *bio
#else
#define WATTR_BIO_ARGUMENTS(bio) struct request_queue *queue, struct bio *bio
#endif

/* The second argument of the tracepoint block_rq_complete. */
#ifdef WATTR_HAS_BLOCK_STATUS_TRACED
#define wattr_io_status blk_status_t
#else
#define wattr_io_status int
#endif

/* The tracepoint for a page that a write has dirtied, and the struct of its first argument. */
#ifdef WATTR_HAS_DIRTY_FOLIO
#define wattr_dirty_tracepoint writeback_dirty_folio
#define wattr_dirty_page folio
#else
#define wattr_dirty_tracepoint writeback_dirty_page
#define wattr_dirty_page page
#endif

/* This macro came when the task's "state" became "__state". */
#ifdef task_is_running
#define wattr_task_state(task) READ_ONCE((task)->__state)
#else
#define wattr_task_state(task) READ_ONCE((task)->state)
#define task_is_running(task) (wattr_task_state(task) == TASK_RUNNING)
#endif

#ifdef CONFIG_SMP
#define wattr_task_is_on_cpu(task) READ_ONCE((task)->on_cpu)
#else
#define wattr_task_is_on_cpu(task) ((task) == current)
#endif

/*
 * The last arguments of the tracepoint sched_switch.  Where they lack the state, the task's
 * own will do: a waker may change it meanwhile, but not to TASK_RUNNING, nor from TASK_DEAD.
 */
#ifdef WATTR_HAS_SWITCH_PREV_STATE
#define WATTR_SWITCH_ARGUMENTS(prev, next) \
	struct task_struct *prev, struct task_struct *next, unsigned int state
#define wattr_prev_state() state
#else
#define WATTR_SWITCH_ARGUMENTS(prev, next) struct task_struct *prev, struct task_struct *next
#define wattr_prev_state() wattr_task_state(prev)
#endif

#ifndef WATTR_HAS_GENL_INFO_DUMP
#define genl_info_dump genl_dumpit_info
#endif

#ifndef WATTR_HAS_HOUSEKEEPING_TYPES
#define HK_TYPE_DOMAIN HK_FLAG_DOMAIN
#endif

#ifndef WATTR_HAS_VM_FLAGS_CLEAR
static inline void vm_flags_clear(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags &= ~flags;
}
#endif

#ifndef WATTR_HAS_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *timer),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* For a file of shared memory that is accounted for as it grows. */
#ifdef WATTR_HAS_SHMEM_VMA_FLAGS
#define WATTR_SHMEM_NORESERVE mk_vma_flags(VMA_NORESERVE_BIT)
#else
#define WATTR_SHMEM_NORESERVE VM_NORESERVE
#endif

/* Whether opening a file of procfs may read its entry's operations after that was removed. */
#ifdef WATTR_HAS_PROC_LSEEK_FLAG
#define WATTR_PROCFS_READS_STALE_OPS false
#else
#define WATTR_PROCFS_READS_STALE_OPS true
#endif

#ifndef WATTR_HAS_PIN_REMOTE_WITHOUT_VMAS
#define pin_user_pages_remote(mm, start, count, flags, pages, locked) \
	pin_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#endif

#ifndef WATTR_HAS_SIZE_ADD
static inline size_t size_add(size_t a, size_t b)
{
	return a + b < a ? SIZE_MAX : a + b;
}
#endif

#ifndef WATTR_HAS_PARAM_SET_UINT_MINMAX
static inline int param_set_uint_minmax(const char *text, const struct kernel_param *param,
					unsigned int least, unsigned int most)
{
	unsigned int value;

	if (kstrtouint(text, 0, &value) || value < least || value > most)
		return -EINVAL;
	return param_set_uint(text, param);
}
#endif

#endif
