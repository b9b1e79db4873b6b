/* SPDX-License-Identifier: MIT */
/* The calling thread's page: its journal, and the library's own state behind it. */
#ifndef WATTR_LIB_SELF_H
#define WATTR_LIB_SELF_H

#include <stddef.h>

#include <wattr/tag.h>

#include "device.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/*
 * The module and signal handlers change the page, but only on the thread's own
 * CPU, between two of its instructions.  So only the compiler needs a barrier.
 */
#define wattr_barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* In wattr_self.busy.  With any of them, a tag change leaves the fast path. */
#define WATTR_APPENDING 1
#define WATTR_INTERRUPTED 2 /* a signal handler changed the tag during the append */
#define WATTR_NO_MODULE 4   /* see wattr_self_skips_module() */

#define WATTR_LEASES 32

/* See lease.h.  A signal handler may change it between any two instructions. */
struct wattr_lease {
	volatile uint64_t until; /* in stamps, or else coarse ms; 0 is no lease */
	volatile uint32_t set_id;
	volatile uint32_t fast_set_id; /* set_id if the fast path may use this lease, or 0 */
	volatile wattr_tag_t tag;
	uint64_t units;
};

/* A fork wipes it, so all zeros must mean: untagged, and not attached. */
union wattr_self {
	struct wattr_journal journal;
	struct {
		char shared[offsetof(struct wattr_journal, user)];
		wattr_tag_t tag;
		uint32_t busy;

		uint64_t owner;	     /* from wattr_owner_key() */
		uint32_t open_calls; /* may be too high, which only keeps the totals running */
		bool has_stamps;
		bool by_ioctl; /* the module does not have the page, but takes tags */
		bool declines_journal;
		long long retry_at_ms;
		unsigned int tried_load; /* wattr_loads, when retry_at_ms was set */
		bool base_is_unsent;
		wattr_tag_t base;

		bool may_skip_module; /* it was found that the thread may read stamps */
		uint32_t looked_in;   /* the period in which it last looked for the module */

		uint64_t checked_at; /* the stamp at which the descriptor was last checked */
		struct wattr_lease leases[WATTR_LEASES];
	};
};

/* The fastest model.  glibc keeps room for it in libraries that come by dlopen(); musl does not. */
#ifdef __GLIBC__
#define WATTR_TLS_MODEL tls_model("initial-exec")
#else
#define WATTR_TLS_MODEL
#endif

/* Until the thread has a page, one that is always busy and is never written. */
extern __thread union wattr_self *wattr_self __attribute__((visibility("hidden"), WATTR_TLS_MODEL));

/*
 * As wattr_set_exempt() left it, or -1 before that.  It is not in the page, since a child keeps
 * it.
 */
extern __thread int8_t wattr_self_is_exempt __attribute__((visibility("hidden"), WATTR_TLS_MODEL));

/* The thread's own page, made if need be; NULL without memory. */
union wattr_self *wattr_self_page(void);

/* wattr_device_call(), made cheaper for a thread that calls often. */
int wattr_self_call(union wattr_self *self, unsigned long request, void *argument);

static inline uint64_t wattr_stamp(void)
{
#if defined(__x86_64__)
	return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	uint64_t stamp;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(stamp));
	return stamp;
#else
	return 0; /* the module offers no stamps there */
#endif
}

/*
 * A number that changes about ten times a second, or more often.  It goes by stamps, since even
 * the coarse clock costs more than a tag change.
 */
static inline uint32_t wattr_period(void)
{
#if defined(__x86_64__)
	uint32_t low, high;

	/* The TSC divided by 2^27, in half the instructions that the compiler would use. */
	__asm__ volatile("rdtsc; shrd $27, %1, %0" : "=a"(low), "=d"(high) : : "cc");
	return low;
#elif defined(__aarch64__)
	uint64_t hz;

	__asm__("mrs %0, cntfrq_el0" : "=r"(hz));
	return wattr_stamp() / (hz / 10);
#else
	return wattr_coarse_ms() / 100;
#endif
}

/* With WATTR_NO_MODULE: whether the thread has looked for the module in this period already. */
static inline bool wattr_self_skips_module(const union wattr_self *self)
{
	return wattr_period() == self->looked_in;
}

#endif
