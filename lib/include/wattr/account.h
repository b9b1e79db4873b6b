/* SPDX-License-Identifier: MIT */
/*
 * Memory accounts: a tree of planned limits, which works with or without the
 * module.  Any thread may make any of these calls, but no signal handler.
 */
#ifndef WATTR_ACCOUNT_H
#define WATTR_ACCOUNT_H

#include <wattr/tag.h>

#ifdef __cplusplus
extern "C" {
#endif

struct wattr_account;

/**
 * struct wattr_refusal - why a call returned -ENOMEM
 * @account: of the accounts whose limits were in the way, the one that was
 *	furthest short; NULL if it was the system that had no memory
 * @short_bytes: how much its total must fall for the same call to succeed
 */
struct wattr_refusal {
	struct wattr_account *account;
	uint64_t short_bytes;
};

/**
 * wattr_account_new() - open an account
 * @parent: an account, or NULL to start a tree
 * @tag: what snapshots show its own bytes under; 0 is the parent's tag
 * @limit: on its bytes and its descendants' together; 0 is no limit
 *
 * Return: the account, to close with wattr_account_free(); NULL without memory.
 */
struct wattr_account *wattr_account_new(struct wattr_account *parent, wattr_tag_t tag,
					uint64_t limit);

/**
 * wattr_account_new_fragment() - open an account for operators that pass batches on
 * @parent: as for wattr_account_new()
 * @tag: as for wattr_account_new()
 * @limit: as for wattr_account_new(); it covers bytes in flight too
 * @allowance: the planned limit of bytes in flight; 0 is no limit
 *
 * Return: as from wattr_account_new().
 */
struct wattr_account *wattr_account_new_fragment(struct wattr_account *parent, wattr_tag_t tag,
						 uint64_t limit, uint64_t allowance);

/**
 * wattr_account_in_flight() - where bytes wait that were transferred to an account
 * @account: the receiver
 *
 * Return: the in-flight account of the nearest fragment at or above @account,
 * whose limit is the allowance and which closes with the fragment; or @account
 * itself if there is no such fragment.
 */
struct wattr_account *wattr_account_in_flight(struct wattr_account *account);

/**
 * wattr_account_free() - close an account
 * @account: an account that no other thread still uses, or NULL
 *
 * Return: 0; -EBUSY, leaving it open, if it still has bytes, buffers or
 * children; -EINVAL for an in-flight account.
 */
int wattr_account_free(struct wattr_account *account);

/**
 * wattr_account_close() - wattr_account_free(), with a report of any leak
 * @account: as for wattr_account_free()
 * @report: after -EBUSY, receives what is left and a dump of the tree, to
 *	release with free(); otherwise, or without memory, NULL
 *
 * Return: as from wattr_account_free().
 */
int wattr_account_close(struct wattr_account *account, char **report);

/**
 * wattr_account_dump() - describe a whole tree, for people
 * @account: any account of the tree; its line is marked
 *
 * Return: text to release with free(), or NULL without memory.
 */
char *wattr_account_dump(const struct wattr_account *account);

/**
 * wattr_account_reserve() - take bytes if every limit up to the root allows it
 * @account: of an operator that can spill
 * @bytes: how many
 *
 * Return: 0, or -ENOMEM with nothing changed: spill, then try again.
 */
int wattr_account_reserve(struct wattr_account *account, uint64_t bytes);

/**
 * wattr_account_try_reserve() - wattr_account_reserve(), with the reason for a refusal
 * @account: as for wattr_account_reserve()
 * @bytes: how many
 * @refusal: filled in after -ENOMEM; may be NULL
 *
 * Return: as from wattr_account_reserve().
 */
int wattr_account_try_reserve(struct wattr_account *account, uint64_t bytes,
			      struct wattr_refusal *refusal);

/**
 * wattr_account_charge() - take bytes whatever the limits say
 * @account: the account
 * @bytes: how many; a tree's total stops at UINT64_MAX
 */
void wattr_account_charge(struct wattr_account *account, uint64_t bytes);

/**
 * wattr_account_release() - give bytes back
 * @account: the account that has them
 * @bytes: how many
 *
 * Return: 0, or -EINVAL with nothing changed if @account has fewer of its own.
 * Its children's bytes and its buffers' are not its to release.
 */
int wattr_account_release(struct wattr_account *account, uint64_t bytes);

/**
 * wattr_account_transfer() - move bytes downstream, whatever the limits say
 * @from: the account that has them
 * @to: the receiver, in any tree; they go to wattr_account_in_flight() of it
 * @bytes: how many
 *
 * Return: 0, or -EINVAL as from wattr_account_release().
 */
int wattr_account_transfer(struct wattr_account *from, struct wattr_account *to, uint64_t bytes);

/**
 * wattr_account_keep() - make bytes in flight an account's own
 * @account: the receiver
 * @bytes: how many
 * @refusal: filled in after -ENOMEM; may be NULL
 *
 * Only limits below the fragment can refuse, since its total does not move.
 *
 * Return: 0; -ENOMEM, and they stay in flight; -EINVAL if fewer are in flight.
 */
int wattr_account_keep(struct wattr_account *account, uint64_t bytes,
		       struct wattr_refusal *refusal);

/**
 * wattr_account_used() - the bytes of an account and its descendants
 * @account: the account
 *
 * Return: the total now.
 */
uint64_t wattr_account_used(const struct wattr_account *account);

/**
 * wattr_account_peak() - the most that wattr_account_used() has been
 * @account: the account
 *
 * Return: the peak since it was opened.
 */
uint64_t wattr_account_peak(const struct wattr_account *account);

/**
 * wattr_account_limit() - the limit that an account was opened with
 * @account: the account
 *
 * Return: the limit, or 0 for none.
 */
uint64_t wattr_account_limit(const struct wattr_account *account);

/**
 * wattr_account_exceeded() - whether a charge or a transfer ever broke the plan
 * @account: the account
 *
 * Return: how far its peak is above its limit, or 0.
 */
uint64_t wattr_account_exceeded(const struct wattr_account *account);

/**
 * wattr_account_tag() - what snapshots show an account's own bytes under
 * @account: the account
 *
 * Return: its tag, or the one that it took from its parent.
 */
wattr_tag_t wattr_account_tag(const struct wattr_account *account);

/*
 * A buffer is a range of a block of memory, and is held by one account.  The
 * whole block is charged to one of the accounts that hold a part of it, its
 * owner.  Threads may share a block, each through buffers of its own.
 */
struct wattr_buffer;

/**
 * wattr_buffer_new() - allocate a block, aligned to 64 bytes, and charge it
 * @account: the holder and owner
 * @bytes: its size
 * @out: receives the buffer; release it with wattr_buffer_free()
 *
 * Return: 0, or -ENOMEM if the system has no memory.  No limit refuses it.
 */
int wattr_buffer_new(struct wattr_account *account, size_t bytes, struct wattr_buffer **out);

/**
 * wattr_buffer_reserve() - wattr_buffer_new(), if every limit allows it
 * @account: the holder and owner
 * @bytes: its size
 * @refusal: filled in after -ENOMEM; may be NULL
 * @out: receives the buffer; release it with wattr_buffer_free()
 *
 * Return: 0, or -ENOMEM with nothing allocated.
 */
int wattr_buffer_reserve(struct wattr_account *account, size_t bytes, struct wattr_refusal *refusal,
			 struct wattr_buffer **out);

/**
 * wattr_buffer_wrap() - charge a block that the caller allocated
 * @account: the holder and owner
 * @data: the block
 * @bytes: its size
 * @release: called with @context when its last buffer is freed; may be NULL
 * @context: for @release
 * @out: receives the buffer; release it with wattr_buffer_free()
 *
 * Return: 0, or -ENOMEM if the system has no memory; @data is then still the caller's.
 */
int wattr_buffer_wrap(struct wattr_account *account, void *data, size_t bytes,
		      void (*release)(void *context), void *context, struct wattr_buffer **out);

/**
 * wattr_buffer_slice() - another buffer on the same block, with the same holder
 * @buffer: a buffer, which the slice may outlive
 * @offset: where the slice starts within @buffer
 * @bytes: its size
 * @out: receives the slice; release it with wattr_buffer_free()
 *
 * Return: 0, -ERANGE if it does not lie within @buffer, or -ENOMEM.
 */
int wattr_buffer_slice(struct wattr_buffer *buffer, size_t offset, size_t bytes,
		       struct wattr_buffer **out);

/**
 * wattr_buffer_transfer() - move a buffer downstream, which cannot fail
 * @buffer: the buffer
 * @to: the receiver, in any tree; wattr_account_in_flight() of it becomes the holder
 *
 * The block's charge goes along if this was the owner's last buffer on it.
 */
void wattr_buffer_transfer(struct wattr_buffer *buffer, struct wattr_account *to);

/**
 * wattr_buffer_keep() - make an account the holder of a buffer, if the limits allow it
 * @buffer: the buffer
 * @account: the new holder
 * @refusal: filled in after -ENOMEM; may be NULL
 *
 * If the old holder owns the block, the new one takes over the whole charge.
 *
 * Return: 0, or -ENOMEM with nothing changed.
 */
int wattr_buffer_keep(struct wattr_buffer *buffer, struct wattr_account *account,
		      struct wattr_refusal *refusal);

/**
 * wattr_buffer_free() - let go of a buffer, and of its block if it is the last
 * @buffer: the buffer, or NULL
 *
 * If it was the owner's last, the charge passes to whichever account has held
 * one of the remaining buffers longest.
 */
void wattr_buffer_free(struct wattr_buffer *buffer);

/**
 * wattr_buffer_data() - where a buffer starts
 * @buffer: the buffer
 *
 * Return: an address that is good until wattr_buffer_free().
 */
void *wattr_buffer_data(const struct wattr_buffer *buffer);

/**
 * wattr_buffer_size() - the size of a buffer
 * @buffer: the buffer
 *
 * Return: its bytes.
 */
size_t wattr_buffer_size(const struct wattr_buffer *buffer);

/**
 * wattr_buffer_block_size() - how much memory a buffer keeps alive
 * @buffer: the buffer
 *
 * Return: the bytes of its whole block.
 */
size_t wattr_buffer_block_size(const struct wattr_buffer *buffer);

#ifdef __cplusplus
}
#endif

#endif
