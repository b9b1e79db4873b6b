// SPDX-License-Identifier: GPL-2.0-only
/* Dumps as files, for the device and for netlink.  No such file keeps the module loaded. */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/shmem_fs.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "entry.h"

#define READ_STEP_BYTES SZ_256K

/* Those who have asked for WATTR_DUMP_AT_UNLOAD. */
static struct last_reader {
	struct file *file; /* NULL in a free place */
	u32 flags;
} last_readers[16];
static DEFINE_RAW_SPINLOCK(last_readers_lock);

/*
 * Any user can get a dump, and can make a page fault last for ever.  An unload that has begun would
 * have to wait for that, so a copy that faults makes it fail instead.
 */
static ssize_t copy_step(const struct wattr_records *records, char __user *buffer, size_t bytes,
			 loff_t *offset)
{
	ssize_t step;

	pagefault_disable();
	step = simple_read_from_buffer(buffer, bytes, offset, records->data, records->bytes);
	pagefault_enable();
	if (step != -EFAULT)
		return step;
	if (!try_module_get(THIS_MODULE))
		return -EIO;
	step = simple_read_from_buffer(buffer, bytes, offset, records->data, records->bytes);
	module_put(THIS_MODULE);
	return step;
}

static ssize_t dump_read(struct file *file, char __user *buffer, size_t bytes, loff_t *offset)
{
	const struct wattr_open_dump *dump = file->private_data;
	size_t done = 0;
	ssize_t step;

	/* Not every kernel can preempt a copy. */
	do {
		step = copy_step(&dump->records, buffer + done,
				 min_t(size_t, bytes - done, READ_STEP_BYTES), offset);
		done += max_t(ssize_t, step, 0);
		cond_resched();
	} while (step > 0 && done < bytes);
	return done ?: step;
}

static int dump_release(struct inode *inode, struct file *file)
{
	/* A security module can refuse the file after it was opened. */
	if (file->private_data)
		wattr_dump_free(file->private_data);
	return 0;
}

static struct wattr_handle_kind dumps = {
	"dump",
	{ WATTR_HANDLE_OPERATIONS, .proc_read = dump_read, .proc_release = dump_release },
};

static struct file *open_dump_now(u32 flags, bool sees_all, u64 *bytes)
{
	struct wattr_open_dump *dump = wattr_dump_take(flags, sees_all);
	struct file *file;

	if (IS_ERR(dump))
		return ERR_CAST(dump);
	*bytes = dump->records.bytes;
	file = wattr_handle_open(&dumps);
	if (IS_ERR(file))
		wattr_dump_free(dump);
	else
		file->private_data = dump;
	return file;
}

static bool is_waiting(const struct last_reader *reader)
{
	return reader->file && file_count(reader->file) > 1;
}

static struct file *open_last_dump(u32 flags)
{
	struct file *file = shmem_file_setup("wattr-last-dump", 0, WATTR_SHMEM_NORESERVE);
	struct last_reader old = {};
	int i;

	if (IS_ERR(file))
		return file;
	file->f_mode |= FMODE_LSEEK | FMODE_PREAD;
	file->f_flags |= O_LARGEFILE;
	raw_spin_lock(&last_readers_lock);
	for (i = 0; i < ARRAY_SIZE(last_readers) && is_waiting(&last_readers[i]); i++)
		;
	if (i < ARRAY_SIZE(last_readers)) {
		old = last_readers[i];
		last_readers[i] = (struct last_reader){ get_file(file), flags };
	}
	raw_spin_unlock(&last_readers_lock);

	if (old.file)
		fput(old.file);
	if (i < ARRAY_SIZE(last_readers))
		return file;
	fput(file);
	return ERR_PTR(-EDQUOT);
}

struct file *wattr_reader_open(u32 flags, bool sees_all, u64 *bytes)
{
	*bytes = 0;
	if (!wattr_dump_flags_are_valid(flags & ~WATTR_DUMP_AT_UNLOAD))
		return ERR_PTR(-EINVAL);
	if (flags & WATTR_DUMP_STATE && !capable(CAP_SYS_ADMIN))
		return ERR_PTR(-EPERM);
	if (!(flags & WATTR_DUMP_AT_UNLOAD))
		return open_dump_now(flags, sees_all, bytes);
	return sees_all ? open_last_dump(flags & ~WATTR_DUMP_AT_UNLOAD) : ERR_PTR(-EPERM);
}

static bool write_part(struct file *file, const void *data, loff_t from, loff_t to)
{
	ssize_t written = 1;

	while (from < to && written > 0)
		written = kernel_write(file, data + from, to - from, &from);
	return from == to;
}

/* The first record's header comes last, and so tells a reader that the dump is whole. */
static void write_last_dump(const struct last_reader *reader)
{
	struct wattr_open_dump *dump = wattr_dump_take(reader->flags, true);
	const size_t header_bytes = sizeof(struct wattr_record);

	if (IS_ERR(dump))
		return;
	if (write_part(reader->file, dump->records.data, header_bytes, dump->records.bytes))
		write_part(reader->file, dump->records.data, 0, header_bytes);
	wattr_dump_free(dump);
}

bool wattr_readers_await_state(void)
{
	bool found = false;
	int i;

	raw_spin_lock(&last_readers_lock);
	for (i = 0; i < ARRAY_SIZE(last_readers); i++)
		found |= is_waiting(&last_readers[i]) && last_readers[i].flags & WATTR_DUMP_STATE;
	raw_spin_unlock(&last_readers_lock);
	return found;
}

int wattr_readers_init(void)
{
	return wattr_handle_kind_add(&dumps);
}

/* No request can come any more, and the probes are still attached. */
void wattr_readers_exit(void)
{
	int i;

	wattr_handle_kind_remove(&dumps);
	for (i = 0; i < ARRAY_SIZE(last_readers); i++) {
		if (is_waiting(&last_readers[i]))
			write_last_dump(&last_readers[i]);
		if (last_readers[i].file)
			fput(last_readers[i].file);
	}
}
