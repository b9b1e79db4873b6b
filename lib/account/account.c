// SPDX-License-Identifier: MIT
/* Opening, reading and closing accounts. */
#include <errno.h>
#include <stdlib.h>

#include "account.h"

static pthread_mutex_t trees_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, account_tree) trees;

/* A child must not inherit a tree that another thread was changing. */
static void lock_trees(void)
{
	pthread_mutex_lock(&trees_lock);
	for (struct account_tree *tree = LIST_FIRST(&trees); tree; tree = LIST_NEXT(tree, link))
		pthread_mutex_lock(&tree->lock);
}

static void unlock_trees(void)
{
	for (struct account_tree *tree = LIST_FIRST(&trees); tree; tree = LIST_NEXT(tree, link))
		pthread_mutex_unlock(&tree->lock);
	pthread_mutex_unlock(&trees_lock);
}

static void guard_fork(void)
{
	pthread_atfork(lock_trees, unlock_trees, unlock_trees);
}

static struct account_tree *tree_new(struct wattr_account *root)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct account_tree *tree = calloc(1, sizeof(*tree));

	if (!tree)
		return NULL;
	pthread_mutex_init(&tree->lock, NULL);
	tree->root = root;

	pthread_once(&once, guard_fork);
	pthread_mutex_lock(&trees_lock);
	LIST_INSERT_HEAD(&trees, tree, link);
	pthread_mutex_unlock(&trees_lock);
	return tree;
}

static void tree_free(struct account_tree *tree)
{
	pthread_mutex_lock(&trees_lock);
	LIST_REMOVE(tree, link);
	pthread_mutex_unlock(&trees_lock);
	pthread_mutex_destroy(&tree->lock);
	free(tree);
}

static void account_init(struct wattr_account *account, struct wattr_account *parent,
			 wattr_tag_t tag, uint64_t limit)
{
	account->parent = parent;
	account->limit = limit;
	TAILQ_INIT(&account->children);
	if (!tag && parent)
		tag = parent->claim.tag;
	wattr_claim_open(&account->claim, tag);
	if (!parent)
		return;

	account->tree = parent->tree;
	account->depth = parent->depth + 1;
	if (!account->in_flight)
		account->in_flight = parent->in_flight;
	pthread_mutex_lock(&account->tree->lock);
	TAILQ_INSERT_TAIL(&parent->children, account, sibling);
	pthread_mutex_unlock(&account->tree->lock);
}

/* Room for @count accounts, of which the first goes under @parent. */
static struct wattr_account *account_alloc(struct wattr_account *parent, size_t count)
{
	struct wattr_account *account = calloc(count, sizeof(*account));

	if (!account || parent)
		return account;
	account->tree = tree_new(account);
	if (account->tree)
		return account;
	free(account);
	return NULL;
}

struct wattr_account *wattr_account_new(struct wattr_account *parent, wattr_tag_t tag,
					uint64_t limit)
{
	struct wattr_account *account = account_alloc(parent, 1);

	if (account)
		account_init(account, parent, tag, limit);
	return account;
}

struct wattr_account *wattr_account_new_fragment(struct wattr_account *parent, wattr_tag_t tag,
						 uint64_t limit, uint64_t allowance)
{
	struct wattr_account *fragment = account_alloc(parent, 2);

	if (!fragment)
		return NULL;
	fragment->in_flight = fragment + 1;
	account_init(fragment, parent, tag, limit);
	account_init(fragment->in_flight, fragment, 0, allowance);
	return fragment;
}

struct wattr_account *wattr_account_in_flight(struct wattr_account *account)
{
	return account->in_flight ?: account;
}

/* The in-flight account, if @account is a fragment. */
static struct wattr_account *own_in_flight(const struct wattr_account *account)
{
	struct wattr_account *in_flight = account->in_flight;

	return in_flight && in_flight->parent == account ? in_flight : NULL;
}

static bool is_busy(const struct wattr_account *account)
{
	const struct wattr_account *in_flight = own_in_flight(account);

	if (account->used || account->buffers)
		return true;
	if (!in_flight)
		return !TAILQ_EMPTY(&account->children);
	return in_flight->buffers || !TAILQ_EMPTY(&in_flight->children) ||
	       TAILQ_NEXT(in_flight, sibling);
}

int wattr_account_close(struct wattr_account *account, char **report)
{
	bool busy;

	if (report)
		*report = NULL;
	if (!account)
		return 0;
	if (account->in_flight == account)
		return -EINVAL;

	pthread_mutex_lock(&account->tree->lock);
	busy = is_busy(account);
	if (!busy && account->parent)
		TAILQ_REMOVE(&account->parent->children, account, sibling);
	pthread_mutex_unlock(&account->tree->lock);
	if (busy) {
		if (report)
			*report = wattr_account_describe(account, true);
		return -EBUSY;
	}

	if (own_in_flight(account))
		wattr_claim_close(&account->in_flight->claim);
	wattr_claim_close(&account->claim);
	if (!account->parent)
		tree_free(account->tree);
	free(account);
	return 0;
}

int wattr_account_free(struct wattr_account *account)
{
	return wattr_account_close(account, NULL);
}

static uint64_t read_locked(const struct wattr_account *account, const uint64_t *field)
{
	uint64_t value;

	pthread_mutex_lock(&account->tree->lock);
	value = *field;
	pthread_mutex_unlock(&account->tree->lock);
	return value;
}

uint64_t wattr_account_used(const struct wattr_account *account)
{
	return read_locked(account, &account->used);
}

uint64_t wattr_account_peak(const struct wattr_account *account)
{
	return read_locked(account, &account->peak);
}

uint64_t wattr_account_limit(const struct wattr_account *account)
{
	return account->limit;
}

uint64_t wattr_account_exceeded(const struct wattr_account *account)
{
	uint64_t peak = wattr_account_peak(account);

	return account->limit && peak > account->limit ? peak - account->limit : 0;
}

wattr_tag_t wattr_account_tag(const struct wattr_account *account)
{
	return account->claim.tag;
}
