/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Just enough of the kernel, on one CPU, to run the module's pure logic under
 * Check.  The kernel's own headers are replaced by empty files.
 */
#ifndef WATTR_TESTS_KERNEL_H
#define WATTR_TESTS_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64;
typedef int32_t s32;
typedef long long s64;
typedef int atomic_t, raw_spinlock_t;
typedef s64 atomic64_t;
typedef void (*work_func_t)(void *);

#define U32_MAX UINT32_MAX
#define S32_MAX INT32_MAX
#define S64_MAX INT64_MAX
#define NSEC_PER_USEC 1000
#define GOLDEN_RATIO_32 0x61c88647

#define WATTR_COMPAT_H
#define WATTR_CLOCK_SKIPS 1
#define WATTR_ROOT_CGROUP 1
#define wattr_io_status int
#define wattr_task_state(task) ((task)->on_rq ? 0 : 2)
#define task_cpu(task) ((task)->on_rq * 0)
#define TASK_INTERRUPTIBLE 1
#define PF_KTHREAD 1
#define U64_MAX UINT64_MAX
#define NSEC_PER_SEC 1000000000ULL
#define DECLARE_PER_CPU_ALIGNED DECLARE_PER_CPU
#define WATTR_BIO_ARGUMENTS(...) void *bio
#define WATTR_SWITCH_ARGUMENTS(...) void *prev
#define wattr_timer_now s64
#define TICK_NSEC 4000000
#define CONFIG_IRQ_TIME_ACCOUNTING 1
#define IS_ENABLED(...) (__VA_ARGS__)

#define BIT(n) (1U << (n))
#define noinline __attribute__((__noinline__))
#define __aligned(bytes) __attribute__((__aligned__(bytes)))
#define barrier() ((void)0)
#define likely(x) (x)
#define unlikely(x) (x)
#define READ_ONCE(x) (x)
#define WRITE_ONCE(x, value) ((x) = (value))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define min_t(type, a, b) min((type)(a), (type)(b))
#define max_t(type, a, b) max((type)(a), (type)(b))
#define clamp_t(type, a, low, high) min_t(type, max_t(type, a, low), high)
#define clamp(a, low, high) min(max(a, low), high)
#define div_u64(a, b) ((u64)(a) / (b))
#define div_s64(a, b) ((s64)(a) / (s64)(b))
#define hash_long(a, bits) ((a) % (1 << (bits)))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define static_assert(...) _Static_assert(FIRST_ARGUMENT(__VA_ARGS__, ), "")
#define FIRST_ARGUMENT(first, ...) (first)
#define BUILD_BUG_ON_ZERO(condition) (0 * (condition))
#define smp_wmb() ((void)0)					 /* there is one CPU */
#define smp_load_acquire(pointer) (*(pointer))			 /* likewise */
#define smp_store_release(pointer, value) (*(pointer) = (value)) /* likewise */
#define atomic64_add_return_relaxed(amount, pointer) (*(pointer) += (amount))
#define atomic64_or(bits, pointer) (*(pointer) |= (bits))
#define atomic64_read(pointer) (*(pointer))
#define atomic64_set(pointer, value) (*(pointer) = (value))
#define atomic64_add(amount, pointer) (*(pointer) += (amount))
#define xchg(pointer, value) __atomic_exchange_n(pointer, value, __ATOMIC_RELAXED)
#define fls64(x) ((x) ? 64 - __builtin_clzll(x) : 0)
#define fls fls64
#define rol64(x, n) ((x) << (n) | (x) >> (64 - (n)))
#define size_add(a, b) ((a) + (b) < (a) ? UINT64_MAX : (a) + (b))
#define mul_u64_u64_shr(a, b, n) ((u64)((__uint128_t)(a) * (b) >> (n)))
#define mul_u64_u32_shr(a, b, n) mul_u64_u64_shr(a, (u32)(b), n)
#define mul_u64_u64_div_u64(a, b, c) ((u64)((__uint128_t)(a) * (b) / (c)))

#define DECLARE_STATIC_KEY_TRUE(name) extern bool name
#define DECLARE_STATIC_KEY_FALSE(name) extern bool name
#define static_branch_likely(key) (*(key))
#define local_clock() 0
#define DECLARE_PER_CPU(type, name) extern type name
#define OPTIMIZER_HIDE_VAR(variable) ((void)(variable))
#define __this_cpu_read(variable) (variable)
#define __this_cpu_write(variable, value) ((variable) = (value))
#define per_cpu(variable, cpu) (*((void)(cpu), &(variable)))
#define housekeeping_test_cpu(cpu, ...) ((cpu) == 0)
#define lockdep_assert_irqs_disabled() ((void)0)
#define tick_nohz_full_cpu(cpu) (tickless && (cpu) == 0)
#define smp_processor_id() 0

enum {
	CPUTIME_IRQ,
	CPUTIME_SOFTIRQ,
	NR_STATS
};

static struct {
	u64 cpustat[NR_STATS];
} kernel_cpustat __attribute__((__unused__));

typedef unsigned int seqcount_t;
#define raw_read_seqcount(count) (*(count))
#define read_seqcount_retry(count, seen) (*(count) != (seen))

#define CONFIG_CFS_BANDWIDTH 1
#define CONFIG_SMP 1
#define MAX_RT_PRIO 0
#define __kuid_val(uid) (uid)
#define from_kuid(...) 0
#define current_euid() 0
#define rcu_dereference_raw(pointer) (pointer)
#define get_unaligned(pointer) (*(pointer))
#define offsetofend(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))
#define task_is_running(task) ((task)->on_rq)

typedef u32 kuid_t;

static const struct cred {
	kuid_t euid;
} root_cred;

struct sched_entity {
	u64 sum_exec_runtime, exec_start;
	struct sched_entity *parent;
	struct {
		u64 last_update_time;
	} avg;
};

struct task_struct {
	struct sched_entity se;
	struct {
		u64 run_delay, last_queued;
	} sched_info;
	char comm[16] __aligned(8);
	const struct cred *real_cred;
	int pid, prio, on_rq, flags;
	bool in_iowait;
	u64 min_flt, maj_flt;
};

extern struct task_struct *current;
extern bool tickless;

struct list_head {
	struct list_head *next, *prev;
};

#define irq_work list_head
#define work_struct list_head
#define hlist_node list_head
#define llist_node list_head
#define rcu_head list_head

/* These only have to compile: no suite walks such a list. */
struct hlist_head {
	struct hlist_node *first;
};

#define hash_ptr(pointer, bits) hash_long((unsigned long)(pointer), bits)
#define hlist_entry_safe container_of
#define hlist_for_each_entry_rcu(item, ...) for (item = NULL; item;)
#define list_for_each_entry_continue hlist_for_each_entry_rcu
#define list_add list_add_tail
#define list_move list_move_tail
#define lockdep_assert_held(...) ((void)0)

#define list_entry container_of
#define list_first_entry(head, type, member) list_entry((head)->next, type, member)
#define list_for_each_entry(item, head, member)                                    \
	for (struct list_head *at_ = (head)->next;                                 \
	     at_ != (head) && (item = list_entry(at_, __typeof__(*item), member)); \
	     at_ = at_->next)

static inline void list_del(struct list_head *item)
{
	item->prev->next = item->next;
	item->next->prev = item->prev;
}

static inline void list_add_tail(struct list_head *item, struct list_head *head)
{
	*item = (struct list_head){ head, head->prev };
	head->prev->next = item;
	head->prev = item;
}

static inline void list_move_tail(struct list_head *item, struct list_head *head)
{
	list_del(item);
	list_add_tail(item, head);
}

#endif
