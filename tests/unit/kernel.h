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

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64;
typedef long long s64;

#define WATTR_COMPAT_H
#define WATTR_CLOCK_SKIPS 1
#define TICK_NSEC 4000000

#define BIT(n) (1U << (n))
#define noinline __attribute__((__noinline__))
#define barrier() ((void)0)
#define likely(x) (x)
#define unlikely(x) (x)
#define READ_ONCE(x) (x)
#define WRITE_ONCE(x, value) ((x) = (value))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define min_t(type, a, b) min((type)(a), (type)(b))
#define max_t(type, a, b) max((type)(a), (type)(b))
#define fls64(x) ((x) ? 64 - __builtin_clzll(x) : 0)
#define fls fls64
#define rol64(x, n) ((x) << (n) | (x) >> (64 - (n)))
#define size_add(a, b) ((a) + (b) < (a) ? UINT64_MAX : (a) + (b))
#define mul_u64_u64_shr(a, b, n) ((u64)((__uint128_t)(a) * (b) >> (n)))
#define mul_u64_u64_div_u64(a, b, c) ((u64)((__uint128_t)(a) * (b) / (c)))

#define DECLARE_STATIC_KEY_TRUE(name) extern bool name
#define static_branch_likely(key) (sizeof(key) == 0)
#define local_clock() 0
#define DECLARE_PER_CPU(type, name) extern type name
#define __this_cpu_read(variable) (variable)
#define lockdep_assert_irqs_disabled() ((void)0)
#define tick_nohz_full_cpu(cpu) (tickless && (cpu) == 0)
#define smp_processor_id() 0

typedef unsigned int seqcount_t;
#define raw_read_seqcount(count) (*(count))
#define read_seqcount_retry(count, seen) (*(count) != (seen))

struct task_struct {
	struct {
		u64 sum_exec_runtime;
	} se;
	struct {
		u64 run_delay;
	} sched_info;
};

extern struct task_struct *current;
extern bool tickless;

struct list_head {
	struct list_head *next, *prev;
};

#define hlist_node list_head
#define llist_node list_head
#define rcu_head list_head

#define LIST_HEAD(name) struct list_head name = { &name, &name }
#define list_empty(head) ((head)->next == (head))
#define list_owner(link, like, member) \
	((__typeof__(like))((char *)(link)-offsetof(__typeof__(*like), member)))
#define list_for_each_entry(item, head, member)    \
	for (struct list_head *at_ = (head)->next; \
	     at_ != (head) && (item = list_owner(at_, item, member)); at_ = at_->next)
#define list_for_each_entry_safe(item, spare, head, member)                          \
	for (struct list_head *at_ = (head)->next, *next_ = at_->next;               \
	     at_ != (head) && (spare = list_owner(at_, item, member), item = spare); \
	     at_ = next_, next_ = at_->next)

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
