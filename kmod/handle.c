// SPDX-License-Identifier: GPL-2.0-only
/*
 * Open files that do not keep the module loaded.  Only procfs can take its files away from their
 * holders, so these are entries there, which the module opens through a mount of its own.
 */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/kmemleak.h>
#include <linux/mount.h>
#include <linux/namei.h>

#include "entry.h"

#define DIRECTORY "wattr"

static struct vfsmount *private_mount;
static struct proc_dir_entry *directory;
static struct wattr_handle_kind *kinds;
/* No task has these credentials. */
static struct cred *opener;

/*
 * The entries show in every mount of procfs, where a mode does not stop a container's root.
 * And /proc/PID/fd leads even to the private mount.  So this admits only the module itself.
 */
int wattr_handle_admit(struct inode *inode, struct file *file)
{
	return file->f_cred == opener ? nonseekable_open(inode, file) : -EACCES;
}

struct file *wattr_handle_open(const struct wattr_handle_kind *kind)
{
	return dentry_open(&kind->path, O_RDONLY, opener);
}

/*
 * A stale handle can be opened again through /proc/PID/fd at any later time.  On a kernel that
 * then looks at the operations, they get a copy that is never freed.
 */
static const struct proc_ops *lasting_operations(const struct wattr_handle_kind *kind)
{
	void *copy;

	if (!WATTR_PROCFS_READS_STALE_OPS)
		return &kind->operations;
	copy = kmemdup(&kind->operations, sizeof(kind->operations), GFP_KERNEL);
	kmemleak_not_leak(copy);
	return copy;
}

/* After an error, wattr_handles_exit() removes all entries. */
int wattr_handle_kind_add(struct wattr_handle_kind *kind)
{
	const struct proc_ops *operations = lasting_operations(kind);
	char path[32];
	int err;

	kind->entry = operations ? proc_create(kind->name, 0400, directory, operations) : NULL;
	if (!kind->entry)
		return -ENOMEM;
	proc_set_size(kind->entry, kind->bytes);
	snprintf(path, sizeof(path), DIRECTORY "/%s", kind->name);
	err = vfs_path_lookup(private_mount->mnt_root, private_mount, path, 0, &kind->path);
	if (err)
		return err;
	kind->next = kinds;
	kinds = kind;
	return 0;
}

/*
 * Waits for the calls that are under way, and releases every open file of the kind.  Its path
 * stays, since a call on another kind may still try to open it.
 */
void wattr_handle_kind_remove(struct wattr_handle_kind *kind)
{
	proc_remove(kind->entry);
}

int wattr_handles_init(void)
{
	/* It is never a module, so there is no reference to put. */
	struct file_system_type *procfs = get_fs_type("proc");

	private_mount = procfs ? kern_mount(procfs) : ERR_PTR(-ENODEV);
	if (IS_ERR(private_mount))
		return PTR_ERR(private_mount);
	opener = prepare_creds();
	directory = proc_mkdir(DIRECTORY, NULL);
	if (opener && directory)
		return 0;
	wattr_handles_exit();
	return -ENOMEM;
}

/* Files that are still open keep the mount and the credentials. */
void wattr_handles_exit(void)
{
	proc_remove(directory);
	for (; kinds; kinds = kinds->next)
		path_put(&kinds->path);
	put_cred(opener);
	kern_unmount(private_mount);
}
