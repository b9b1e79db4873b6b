// SPDX-License-Identifier: GPL-2.0-or-later
/* Checking and loading the new module's file. */
#include <errno.h>
#include <libkmod.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "alloc.h"
#include "module.h"
#include "reload.h"

static bool has_parameter(const struct module_file *file, const char *name)
{
	struct kmod_list *fact;

	kmod_list_foreach(fact, file->facts) {
		const char *value = kmod_module_info_get_value(fact);

		if (!strcmp(kmod_module_info_get_key(fact), "parm") &&
		    !strncmp(value, name, strlen(name)) && value[strlen(name)] == ':')
			return true;
	}
	return false;
}

static void find_file(struct module_file *file, const char *path)
{
	struct stat status;

	if (!path) {
		if (kmod_module_new_from_name(file->context, "wattr", &file->module) ||
		    !kmod_module_get_path(file->module))
			die("no wattr module is installed for this kernel; see 'dkms status', "
			    "or name a file with --module");
		path = kmod_module_get_path(file->module);
	}
	if (stat(path, &status))
		die("cannot read %s: %m", path);
	if (!S_ISREG(status.st_mode) ||
	    (!file->module && kmod_module_new_from_path(file->context, path, &file->module)) ||
	    kmod_module_get_info(file->module, &file->facts) <= 0)
		die("%s is not a kernel module", path);
	file->path = path;
}

/* A kernel with versioned symbols does not compare this itself. */
static void check_release(const struct module_file *file)
{
	const char *magic = module_fact(file->facts, "vermagic") ?: "";
	int length = (int)strcspn(magic, " ");
	struct utsname kernel;

	uname(&kernel);
	if (strncmp(magic, kernel.release, length) || kernel.release[length])
		die("%s was built for Linux %.*s, and this is %s", file->path, length, magic,
		    kernel.release);
}

void module_file_open(struct module_file *file, const char *path)
{
	const char *name;

	*file = (struct module_file){ xcheck(kmod_new(NULL, NULL)) };
	kmod_set_log_priority(file->context, 0);
	find_file(file, path);
	name = module_fact(file->facts, "name") ?: "with no name";
	if (strcmp(name, "wattr"))
		die("%s is the module %s, and not wattr", file->path, name);
	/* A distribution may install one file for several kernels that share their symbols. */
	if (path)
		check_release(file);
	if (!has_parameter(file, "restore_ms"))
		die("%s is too old to take over from another module; "
		    "use 'rmmod' and 'modprobe' for it, which keep nothing",
		    file->path);
}

static const char *explain_refusal(int err)
{
	switch (-err) {
	case ENOKEY:
	case EKEYREJECTED:
		return "it is not signed with a key that this kernel trusts";
	case EBADMSG:
		return "its signature is damaged";
	case EPERM:
		return "this needs CAP_SYS_MODULE, and a kernel that is not locked against modules like it";
	case ENOEXEC:
		return "it is damaged, or was built for another kernel; see 'dmesg'";
	case ENOENT:
		return "it needs a symbol that this kernel lacks; see 'dmesg'";
	case EINVAL:
		return "it refused a parameter, or does not match this kernel's symbols; see 'dmesg'";
	default:
		return strerror(-err);
	}
}

/* The kernel checks a file's signature and version before it notices that the name is taken. */
void module_file_try(const struct module_file *file)
{
	int err = kmod_module_insert_module(file->module, 0, "");

	if (err && err != -EEXIST)
		die("the kernel refuses %s: %s; the loaded module stays", file->path,
		    explain_refusal(err));
}

/* The options in modprobe.d come first, so they count only for parameters that are new. */
char *module_file_load(const struct module_file *file, const char *parameters)
{
	char *all = xasprintf("%s %s", kmod_module_get_options(file->module) ?: "", parameters);
	int err = kmod_module_insert_module(file->module, 0, all);

	free(all);
	return err ? xasprintf("cannot load %s: %s", file->path, explain_refusal(err)) : NULL;
}

void module_file_close(struct module_file *file)
{
	kmod_module_info_free_list(file->facts);
	kmod_module_unref(file->module);
	kmod_unref(file->context);
}
