// SPDX-License-Identifier: GPL-2.0-only
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "entry.h"

/* How many other minor numbers may have to be taken to get at the wanted one. */
#define MAX_PLACEHOLDERS 128

static int wanted_minor = MISC_DYNAMIC_MINOR;
module_param_named(minor, wanted_minor, int, 0);
MODULE_PARM_DESC(minor, "For a reload: the minor number that the device should get, if it is free");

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
	struct wattr_saved_thread thread;
	struct wattr_saved_page page;
	struct wattr_budget_debt debt;
	struct wattr_call_end call;
	struct wattr_sleep sleep;
	struct wattr_holder holder;
};

static struct wattr_handle_kind plain_handles, meter_handles;

/* Takes over the file, which may be an error pointer. */
static int give_descriptor(struct file *file)
{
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

static int open_dump(struct wattr_dump __user *argument)
{
	struct wattr_dump request;
	struct file *file;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (request.reserved)
		return -EINVAL;
	file = wattr_reader_open(request.flags, perfmon_capable(), &request.bytes);
	/* A descriptor cannot be taken back, so nothing may fail after it. */
	if (IS_ERR(file) || !put_user(request.bytes, &argument->bytes))
		return give_descriptor(file);
	fput(file);
	return -EFAULT;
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

/* Clients wait until a reload has restored the state, so that they find all of it or none. */
static int open_handle(const struct wattr_handle_kind *kind)
{
	if (wattr_reload_is_restoring())
		return -EAGAIN;
	return give_descriptor(wattr_handle_open(kind));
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
	case WATTR_IOC_RESTORE_THREAD:
		return wattr_reload_restore_thread(&request->thread);
	case WATTR_IOC_RESTORE_PAGE:
		return wattr_reload_restore_page(&request->page);
	case WATTR_IOC_RESTORE_DEBT:
		return wattr_budgets_restore_debt(&request->debt);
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
	return wattr_handle_kind_add(&plain_handles) ?: wattr_handle_kind_add(&meter_handles);
}

void wattr_device_handles_exit(void)
{
	WRITE_ONCE(wattr_status->is_replaced, wattr_readers_await_state());
	/* A client that sees the version go must also see whether to wait. */
	smp_store_release(&wattr_status->abi_version, 0);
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

struct placeholder {
	struct miscdevice device;
	char name[24];
};

/* Takes dynamic minor numbers until the wanted one is next.  Returns how many it keeps. */
static int take_other_minors(struct placeholder *placeholders)
{
	static const struct file_operations nothing = { .owner = THIS_MODULE };
	int count;

	for (count = 0; count < MAX_PLACEHOLDERS; count++) {
		struct placeholder *next = &placeholders[count];

		snprintf(next->name, sizeof(next->name), "wattr-placeholder%d", count);
		next->device = (struct miscdevice){ .minor = MISC_DYNAMIC_MINOR,
						    .name = next->name,
						    .fops = &nothing };
		if (misc_register(&next->device))
			break;
		if (next->device.minor == wanted_minor) {
			misc_deregister(&next->device);
			return count;
		}
	}
	while (count)
		misc_deregister(&placeholders[--count].device);
	return 0;
}

/*
 * Containers have nodes of their own, so the number must stay.  It cannot simply be asked for:
 * some kernels refuse a dynamic number, and others would give it out a second time.
 */
static int register_with_wanted_minor(void)
{
	struct placeholder *placeholders =
		kcalloc(MAX_PLACEHOLDERS, sizeof(*placeholders), GFP_KERNEL);
	int count = placeholders ? take_other_minors(placeholders) : 0, err;

	device.minor = MISC_DYNAMIC_MINOR;
	err = misc_register(&device);
	while (count)
		misc_deregister(&placeholders[--count].device);
	kfree(placeholders);
	return err;
}

int wattr_device_init(void)
{
	int err = misc_register(&device);

	if (err || wanted_minor == MISC_DYNAMIC_MINOR || wanted_minor == device.minor)
		return err;
	misc_deregister(&device);
	return register_with_wanted_minor();
}

void wattr_device_exit(void)
{
	misc_deregister(&device);
}
