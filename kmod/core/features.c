// SPDX-License-Identifier: GPL-2.0-only
/*
 * Not a part of the module.  Kbuild compiles each section by itself, and defines
 * WATTR_HAS_<its name> if that works.  A version would not tell: distributions backport.
 */
#if defined(TRY_BIO_QUEUE_WITHOUT_QUEUE)
#include <trace/events/block.h>
void try(struct bio *bio)
{
	trace_block_bio_queue(bio);
}

#elif defined(TRY_BLOCK_STATUS_TRACED)
#include <trace/events/block.h>
void (*try)(struct request *request, blk_status_t status,
	    unsigned int bytes) = trace_block_rq_complete;

#elif defined(TRY_CLONE_FLAGS_64)
#include <linux/sched.h>
#include <trace/events/task.h>
void (*try)(struct task_struct *task, u64 flags) = trace_task_newtask;

#elif defined(TRY_DIRTY_FOLIO)
#include <trace/events/writeback.h>
void *try = trace_writeback_dirty_folio;

#elif defined(TRY_GENERIC_FAULT_EVENTS)
#include <trace/events/exceptions.h>

#elif defined(TRY_GENL_INFO_DUMP)
#include <net/genetlink.h>
void *try = genl_info_dump;

#elif defined(TRY_HOUSEKEEPING_TYPES)
#include <linux/sched.h>
#include <linux/sched/isolation.h>
int try = HK_TYPE_DOMAIN;

#elif defined(TRY_HRTIMER_SETUP)
#include <linux/hrtimer.h>
void *try = hrtimer_setup;

#elif defined(TRY_LINUX_UNALIGNED)
#include <linux/unaligned.h>

#elif defined(TRY_PARAM_SET_UINT_MINMAX)
#include <linux/moduleparam.h>
void *try = param_set_uint_minmax;

#elif defined(TRY_PIN_REMOTE_WITHOUT_VMAS)
#include <linux/mm.h>
long try(struct mm_struct *mm, struct page **page)
{
	return pin_user_pages_remote(mm, 0, 1, 0, page, NULL);
}

#elif defined(TRY_PROC_LSEEK_FLAG)
#include <linux/proc_fs.h>
int try = PROC_ENTRY_proc_lseek;

#elif defined(TRY_SHMEM_VMA_FLAGS)
#include <linux/shmem_fs.h>
struct file *(*try)(const char *name, loff_t size, vma_flags_t flags) = shmem_file_setup;

#elif defined(TRY_SIZE_ADD)
#include <linux/overflow.h>
void *try = size_add;

#elif defined(TRY_SWITCH_PREV_STATE)
#include <trace/events/sched.h>
void try(struct task_struct *task)
{
	trace_sched_switch(false, task, task, TASK_DEAD);
}

#elif defined(TRY_TIMER_NOW_BY_VALUE)
#include <trace/events/timer.h>
void (*try)(struct hrtimer *timer, ktime_t now) = trace_hrtimer_expire_entry;

#elif defined(TRY_VM_FLAGS_CLEAR)
#include <linux/mm.h>
void *try = vm_flags_clear;
#endif
