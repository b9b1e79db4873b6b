// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "collect.h"
#include "memory.h"
#include "params.h"
#include "path.h"
#include "status.h"
#include "tree.h"

static u32 text_bytes(const struct wattr_label *label)
{
	return label->key_bytes + label->value_bytes;
}

static u32 label_bytes(const struct wattr_label *label)
{
	return sizeof(*label) + WATTR_ALIGN(text_bytes(label));
}

static const struct wattr_label *label_at(const struct wattr_labels *labels, u32 offset)
{
	return (const void *)&labels->data[offset];
}

static int check(struct wattr_labels *labels)
{
	u32 offset, depth = !!labels->root;
	const struct wattr_label *label;

	labels->tag = labels->root;
	for (offset = 0; offset < labels->bytes; offset += label_bytes(label)) {
		label = label_at(labels, offset);
		if (labels->bytes - offset < sizeof(*label) ||
		    labels->bytes - offset < label_bytes(label) || !label->tag ||
		    !label->key_bytes || label->reserved ||
		    memchr_inv((const char *)(label + 1) + text_bytes(label), 0,
			       -text_bytes(label) % 8))
			return -EINVAL;
		if (label->key_bytes > WATTR_MAX_KEY_BYTES ||
		    label->value_bytes > WATTR_MAX_VALUE_BYTES || ++depth > WATTR_MAX_DEPTH)
			return -ENAMETOOLONG;
		labels->tag = label->tag;
	}
	return 0;
}

/* Returns what the caller must kfree(), or an error pointer. */
struct wattr_labels *wattr_labels_copy(const struct wattr_path *path)
{
	struct wattr_labels *labels;
	int err;

	if (path->reserved)
		return ERR_PTR(-EINVAL);
	if (path->bytes > WATTR_MAX_PATH_BYTES)
		return ERR_PTR(-ENAMETOOLONG);
	labels = kmalloc(struct_size(labels, data, path->bytes), GFP_KERNEL_ACCOUNT);
	if (!labels)
		return ERR_PTR(-ENOMEM);
	labels->root = path->root;
	labels->bytes = path->bytes;
	err = copy_from_user(labels->data, u64_to_user_ptr(path->labels), path->bytes) ?
		      -EFAULT :
		      check(labels);
	if (!err)
		return labels;
	kfree(labels);
	return ERR_PTR(err);
}

static bool is_named(const struct wattr_row *row, const struct wattr_row *parent,
		     const struct wattr_label *label)
{
	return row->parent == parent && row->key_bytes == label->key_bytes &&
	       row->value_bytes == label->value_bytes &&
	       !memcmp(row->label, label + 1, text_bytes(label));
}

/*
 * Goes down to the row of a tag, and makes it if need be.  Without a label any
 * row will do.  -EAGAIN asks the caller to collect, so that rows may be evicted.
 */
static struct wattr_row *descend(struct wattr_row *parent, u32 uid, u64 tag,
				 const struct wattr_label *label, bool collected)
{
	struct wattr_row *row;

	if (IS_ERR(parent))
		return parent;
	row = wattr_tree_find(uid, tag);
	if (row && (!label || is_named(row, parent, label)))
		return row;

	if (parent->depth == WATTR_MAX_DEPTH)
		return ERR_PTR(-ENAMETOOLONG);
	if (!wattr_tree_has_room(parent)) {
		if (!collected)
			return ERR_PTR(-EAGAIN);
		wattr_tree_trim(parent);
		if (!wattr_tree_has_room(parent))
			return ERR_PTR(-EDQUOT);
		row = wattr_tree_find(uid, tag);
	}

	/* A row's parent never changes, so the old one keeps its counts and gives up its tag. */
	parent = wattr_tree_add(parent, uid, tag, label);
	if (parent && row)
		hlist_del_init(&row->node);
	return parent ?: ERR_PTR(-ENOMEM);
}

static int name(const struct wattr_labels *labels, u32 uid, bool collected)
{
	const struct wattr_label *label;
	struct wattr_row *row;
	u32 offset;

	wattr_tree_lock();
	row = descend(&wattr_tree_root, uid, 0, NULL, collected);
	if (labels->root)
		row = descend(row, uid, labels->root, NULL, collected);
	for (offset = 0; offset < labels->bytes; offset += label_bytes(label)) {
		label = label_at(labels, offset);
		row = descend(row, uid, label->tag, label, collected);
	}
	if (!IS_ERR(row))
		wattr_tree_touch(row, 0);
	wattr_tree_unlock();
	return PTR_ERR_OR_ZERO(row);
}

/* Then another owner's rows may have to go. */
static bool host_is_full(void)
{
	return READ_ONCE(wattr_tree_root.subtree_rows) + WATTR_MAX_DEPTH >=
	       READ_ONCE(wattr_params.max_rows);
}

/* Makes a labelled row for each level that lacks one. */
int wattr_labels_name(const struct wattr_labels *labels, u32 uid)
{
	int err = labels->bytes ? name(labels, uid, false) : 0;

	if (err == -EAGAIN) {
		wattr_collect(WATTR_FLOOD_GAP_NS);
		wattr_memory_claim(host_is_full() ? WATTR_UID_ANY : uid);
		err = name(labels, uid, true);
	}
	if (err)
		atomic64_inc(&wattr_stats.refused_labels);
	return err;
}
