// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/sched/task.h>

#include "compat.h"
#include "privileged.h"

int sep_privileged_call(int (*function)(void *data), void *data)
{
	struct cred *root = prepare_kernel_cred(&init_task);
	const struct cred *own;
	int err;

	if (!root)
		return -ENOMEM;
	own = override_creds(root);
	err = function(data);
	revert_creds(own);
	put_cred(root);
	return err;
}

struct open_args {
	const char *type;
	const char *path;
	int flags;
	struct file *file;
};

static int mount_and_open(void *data)
{
	struct open_args *args = data;
	struct file_system_type *type = get_fs_type(args->type);
	struct vfsmount *mount;

	if (!type)
		return -ENODEV;
	mount = vfs_kern_mount(type, SB_KERNMOUNT, type->name, NULL);
	module_put(type->owner);
	if (IS_ERR(mount))
		return PTR_ERR(mount);
	args->file = file_open_root_mnt(mount, args->path, args->flags, 0);
	mntput(mount);
	return 0;
}

struct file *sep_privileged_open(const char *type, const char *path, int flags)
{
	struct open_args args = { type, path, flags };
	int err = sep_privileged_call(mount_and_open, &args);

	return err ? ERR_PTR(err) : args.file;
}

char sep_privileged_read_char(struct file *file)
{
	char text[4];
	loff_t at = 0;

	return kernel_read(file, text, sizeof(text), &at) > 0 ? text[0] : 0;
}
