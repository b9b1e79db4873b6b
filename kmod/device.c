// SPDX-License-Identifier: GPL-2.0-only
#include <linux/anon_inodes.h>
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "entry.h"

#define READ_STEP_BYTES SZ_256K

union argument {
	u64 value;
	struct wattr_attach attach;
	struct wattr_path path;
	struct wattr_text text;
	struct wattr_tag_text tag_text;
	struct wattr_reservation reservation;
	struct wattr_base base;
	struct wattr_times times;
	struct wattr_budget budget;
	struct wattr_ask ask;
	struct wattr_timing timing;
	struct wattr_call_end call;
	struct wattr_sleep sleep;
	struct wattr_holder holder;
};

static struct wattr_handle_kind plain_handles, meter_handles;

static ssize_t dump_read(struct file *file, char __user *buffer, size_t bytes, loff_t *offset)
{
	const struct wattr_open_dump *dump = file->private_data;
	size_t done = 0;
	ssize_t step;

	/* Not every kernel can preempt a copy. */
	do {
		step = simple_read_from_buffer(buffer + done,
					       min_t(size_t, bytes - done, READ_STEP_BYTES), offset,
					       dump->records.data, dump->records.bytes);
		done += max_t(ssize_t, step, 0);
		cond_resched();
	} while (step == READ_STEP_BYTES);
	return done ?: step;
}

static int dump_release(struct inode *inode, struct file *file)
{
	wattr_dump_free(file->private_data);
	return 0;
}

static const struct file_operations dump_operations = {
	.owner = THIS_MODULE,
	.read = dump_read,
	.release = dump_release,
};

static int open_dump(struct wattr_dump __user *argument)
{
	struct wattr_open_dump *dump;
	struct wattr_dump request;
	int fd;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (request.reserved)
		return -EINVAL;
	dump = wattr_dump_take(request.flags, perfmon_capable());
	if (IS_ERR(dump))
		return PTR_ERR(dump);

	/* A descriptor cannot be taken back, so nothing may fail after it. */
	fd = put_user(dump->records.bytes, &argument->bytes);
	if (!fd)
		fd = anon_inode_getfd("[wattr-dump]", &dump_operations, dump, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		wattr_dump_free(dump);
	return fd;
}

/* Reading a meter costs as much as a dump, and so counts against the same limit. */
static int read_meter(struct file *file, struct wattr_times *times)
{
	int err = wattr_meter_read(file, times);
	struct wattr_owner *owner;

	if (err)
		return err;
	owner = wattr_owner_charge(wattr_current_uid(), WATTR_HOLDS_DUMP);
	if (IS_ERR(owner))
		return PTR_ERR(owner);
	wattr_collect(WATTR_COLLECT_TAGS, WATTR_READER_GAP_NS);
	wattr_owner_uncharge(owner, WATTR_HOLDS_DUMP);
	return wattr_meter_read(file, times);
}

static int open_handle(const struct wattr_handle_kind *kind)
{
	struct file *file = wattr_handle_open(kind);
	int fd;

	if (IS_ERR(file))
		return PTR_ERR(file);
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}

static int serve_request(struct file *file, unsigned int command, union argument *request)
{
	switch (command) {
	case WATTR_IOC_DEFER:
		return wattr_tagging_entry(WATTR_ENTRY_DEFER, request->value);
	case WATTR_IOC_SPEND:
		return wattr_tagging_entry(WATTR_ENTRY_SPEND, request->value);
	case WATTR_IOC_ATTACH:
		return wattr_tagging_attach(&request->attach);
	case WATTR_IOC_DESCRIBE:
		return wattr_text_describe(&request->text, wattr_tagging_uid());
	case WATTR_IOC_DESCRIBE_TAG:
		return wattr_text_describe_tag(&request->tag_text, wattr_tagging_uid());
	case WATTR_IOC_RESERVE_TAG:
		return wattr_text_reserve_tag(&request->reservation, wattr_tagging_uid());
	case WATTR_IOC_REFUSE_LABEL:
		atomic64_inc(&wattr_stats.refused_labels);
		return 0;
	case WATTR_IOC_SET_BASE:
		if (request->base.flags & WATTR_BASE_METER &&
		    path_equal(&file->f_path, &plain_handles.path))
			return -EINVAL;
		return wattr_base_set(file, &request->base);
	case WATTR_IOC_READ_METER:
		return read_meter(file, &request->times);
	case WATTR_IOC_SET_BUDGET:
		return wattr_budgets_set(&request->budget);
	case WATTR_IOC_CLEAR_BUDGET:
		return wattr_budgets_clear(&request->budget);
	case WATTR_IOC_FORGIVE_BUDGET:
		return wattr_budgets_forgive(&request->budget);
	case WATTR_IOC_SET_EXEMPT:
		return wattr_pace_exempt(request->value);
	case WATTR_IOC_PACE:
		request->ask.flags = 0;
		request->ask.reserved = 0;
		return wattr_pace(&request->ask);
	case WATTR_IOC_ASK:
		return wattr_pace(&request->ask);
	case WATTR_IOC_COUNT_CALL:
		return wattr_tagging_entry(WATTR_ENTRY_CALL, 1);
	case WATTR_IOC_END_CALL:
		return wattr_call_end(&request->call);
	case WATTR_IOC_READ_SLEEP:
		return wattr_read_sleep(&request->sleep);
	case WATTR_IOC_BLAME_HOLDER:
		return wattr_blame_holder(&request->holder);
	case WATTR_IOC_ADD_MEMORY:
		return wattr_memory_add(request->value, wattr_tagging_uid());
	case WATTR_IOC_TIME_PROBES:
		return wattr_stopwatch_run(&request->timing);
	case WATTR_IOC_OPEN_HANDLE:
		return open_handle(&plain_handles);
	case WATTR_IOC_OPEN_METER:
		return open_handle(&meter_handles);
	default:
		return -ENOTTY;
	}
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	void __user *address = (void __user *)argument;
	size_t bytes = _IOC_SIZE(command);
	union argument request;
	int result;

	/* The two frequent ones have a copy of fixed size, which is cheaper. */
	if (command == WATTR_IOC_SET_TAG)
		return get_user(request.value, (u64 __user *)address) ?:
			       wattr_tagging_entry(WATTR_ENTRY_SET, request.value);
	if (command == WATTR_IOC_NAME) {
		if (copy_from_user(&request.path, address, sizeof(request.path)))
			return -EFAULT;
		return wattr_name_path(&request.path, wattr_tagging_uid());
	}
	if (command == WATTR_IOC_DUMP)
		return open_dump(address);
	if (_IOC_TYPE(command) != WATTR_IOC_TYPE || bytes > sizeof(request))
		return -ENOTTY;
	if (_IOC_DIR(command) & _IOC_WRITE && copy_from_user(&request, address, bytes))
		return -EFAULT;
	result = serve_request(file, command, &request);
	if (!result && _IOC_DIR(command) & _IOC_READ && copy_to_user(address, &request, bytes))
		return -EFAULT;
	return result;
}

static int device_open(struct inode *inode, struct file *file)
{
	/* The misc core put itself here; from now on it is the base meter. */
	file->private_data = NULL;
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	wattr_meter_release(file);
	return 0;
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	return wattr_status_map(vma);
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.mmap = device_mmap,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

#ifdef CONFIG_COMPAT
#define REQUESTS .proc_ioctl = device_ioctl, .proc_compat_ioctl = compat_ptr_ioctl
#else
#define REQUESTS .proc_ioctl = device_ioctl
#endif

/* These have no release, for which procfs would search all their holders at each close. */
static struct wattr_handle_kind plain_handles = {
	"handle",
	{ WATTR_HANDLE_OPERATIONS, REQUESTS, .proc_mmap = device_mmap },
	sizeof(struct wattr_status),
};

static struct wattr_handle_kind meter_handles = {
	"meter",
	{ WATTR_HANDLE_OPERATIONS, REQUESTS, .proc_release = device_release },
};

int wattr_device_handles_init(void)
{
	int err = wattr_handle_kind_add(&plain_handles);

	if (err)
		return err;
	err = wattr_handle_kind_add(&meter_handles);
	if (err)
		wattr_handle_kind_remove(&plain_handles);
	return err;
}

void wattr_device_handles_exit(void)
{
	WRITE_ONCE(wattr_status->abi_version, 0);
	wattr_sleepers_wake(WATTR_UID_ANY);
	wattr_handle_kind_remove(&plain_handles);
	wattr_handle_kind_remove(&meter_handles);
}

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "wattr",
	.fops = &device_operations,
	.mode = 0660,
};

int wattr_device_init(void)
{
	return misc_register(&device);
}

void wattr_device_exit(void)
{
	misc_deregister(&device);
}
