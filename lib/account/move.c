// SPDX-License-Identifier: MIT
/* Every change of an account's bytes.  A walk goes up to @stop, which it leaves alone. */
#include <errno.h>

#include "account.h"

static uint64_t saturating_sum(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline bool refuses(struct wattr_account *account, const struct wattr_account *stop,
			   uint64_t bytes, struct wattr_refusal *refusal)
{
	struct wattr_refusal worst = { 0 };

	for (; account != stop; account = account->parent) {
		uint64_t limit = account->limit ?: UINT64_MAX;
		uint64_t used = account->used, lack;

		if (__builtin_expect(used <= limit && bytes <= limit - used, 1))
			continue;
		lack = used > limit ? saturating_sum(used - limit, bytes) : bytes - (limit - used);
		if (bytes && lack > worst.short_bytes)
			worst = (struct wattr_refusal){ account, lack };
	}
	if (worst.account)
		*refusal = worst;
	return worst.account;
}

static inline void publish(struct wattr_account *account)
{
	wattr_claim_store(&account->claim,
			  account->own[ACCOUNT_LOOSE] + account->own[ACCOUNT_BLOCKS]);
}

static inline void grow(struct account_move *move, const struct wattr_account *stop)
{
	struct wattr_account *account = move->to;
	uint64_t bytes = move->bytes;

	account->own[move->kind] += bytes;
	publish(account);
	move->stale = wattr_claim_stale(&account->claim);
	for (; account != stop; account = account->parent) {
		account->used += bytes;
		if (account->used > account->peak)
			account->peak = account->used;
	}
}

static inline void shrink(const struct account_move *move, const struct wattr_account *stop)
{
	struct wattr_account *account = move->from;
	uint64_t bytes = move->bytes;

	account->own[move->kind] -= bytes;
	publish(account);
	for (; account != stop; account = account->parent)
		account->used -= bytes;
}

static const struct wattr_account *common_ancestor(const struct wattr_account *a,
						   const struct wattr_account *b)
{
	while (a != b) {
		if (a->depth > b->depth)
			a = a->parent;
		else
			b = b->parent;
	}
	return a;
}

static inline int add(struct account_move *move)
{
	struct account_tree *tree = move->to->tree;
	int err = 0;

	pthread_mutex_lock(&tree->lock);
	if (move->refusal && refuses(move->to, NULL, move->bytes, move->refusal)) {
		err = -ENOMEM;
	} else {
		/* A total that wrapped would look like free memory. */
		if (move->bytes > UINT64_MAX - tree->root->used)
			move->bytes = UINT64_MAX - tree->root->used;
		grow(move, NULL);
	}
	pthread_mutex_unlock(&tree->lock);
	return err;
}

/* A block may have been cut short by add(), and its buffer has to go all the same. */
static inline bool lacks(struct account_move *move)
{
	uint64_t own = move->from->own[move->kind];

	if (move->kind == ACCOUNT_BLOCKS && move->bytes > own)
		move->bytes = own;
	return move->bytes > own;
}

static inline int subtract(struct account_move *move)
{
	struct account_tree *tree = move->from->tree;
	int err = 0;

	pthread_mutex_lock(&tree->lock);
	if (lacks(move))
		err = -EINVAL;
	else
		shrink(move, NULL);
	pthread_mutex_unlock(&tree->lock);
	return err;
}

static int move_within(struct account_move *move)
{
	const struct wattr_account *stop = common_ancestor(move->from, move->to);
	struct account_tree *tree = move->from->tree;
	int err = 0;

	pthread_mutex_lock(&tree->lock);
	if (lacks(move)) {
		err = -EINVAL;
	} else if (move->refusal && refuses(move->to, stop, move->bytes, move->refusal)) {
		err = -ENOMEM;
	} else {
		shrink(move, stop);
		grow(move, stop);
	}
	pthread_mutex_unlock(&tree->lock);
	return err;
}

/*
 * One lock at a time, so the half that can fail goes first.  Both never can:
 * a limit refuses only blocks here, and only loose bytes can be lacking.
 */
static int move_across(struct account_move *move)
{
	if (move->refusal)
		return add(move) ?: subtract(move);
	return subtract(move) ?: add(move);
}

int wattr_account_move(struct account_move *move)
{
	if (!move->from)
		return add(move);
	if (!move->to)
		return subtract(move);
	return move->from->tree == move->to->tree ? move_within(move) : move_across(move);
}

int wattr_account_try_reserve(struct wattr_account *account, uint64_t bytes,
			      struct wattr_refusal *refusal)
{
	struct wattr_refusal unwanted;
	struct account_move move = { NULL, account, bytes, ACCOUNT_LOOSE, refusal ?: &unwanted };
	int err = add(&move);

	wattr_claims_announce(move.stale);
	return err;
}

int wattr_account_reserve(struct wattr_account *account, uint64_t bytes)
{
	return wattr_account_try_reserve(account, bytes, NULL);
}

void wattr_account_charge(struct wattr_account *account, uint64_t bytes)
{
	struct account_move move = { NULL, account, bytes, ACCOUNT_LOOSE };

	add(&move);
	wattr_claims_announce(move.stale);
}

int wattr_account_release(struct wattr_account *account, uint64_t bytes)
{
	struct account_move move = { account, NULL, bytes, ACCOUNT_LOOSE };

	return subtract(&move);
}

int wattr_account_transfer(struct wattr_account *from, struct wattr_account *to, uint64_t bytes)
{
	struct account_move move = { from, wattr_account_in_flight(to), bytes, ACCOUNT_LOOSE };
	int err = wattr_account_move(&move);

	wattr_claims_announce(move.stale);
	return err;
}

int wattr_account_keep(struct wattr_account *account, uint64_t bytes, struct wattr_refusal *refusal)
{
	struct wattr_refusal unwanted;
	struct account_move move = { wattr_account_in_flight(account), account, bytes,
				     ACCOUNT_LOOSE, refusal ?: &unwanted };
	int err = move_within(&move);

	wattr_claims_announce(move.stale);
	return err;
}
