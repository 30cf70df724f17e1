// SPDX-License-Identifier: GPL-2.0
/*
 * The NMI watchdog holds a counter on most machines, and its sysctl is the only
 * handle on it that a module has.
 */
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/sched/task.h>

#include "compat.h"
#include "watchdog.h"

#define WRITE_TRIES	50
#define WRITE_PAUSE_MS	20

/* Kept for the whole pause: an exiting task or a worker could not open it again. */
static struct file *sysctl;

/*
 * Through a mount of our own. The caller may have put anything at /proc, and we
 * are about to write there as root.
 */
static struct file *open_sysctl(void)
{
	struct file_system_type *proc = get_fs_type("proc");
	struct vfsmount *mount;
	struct file *file;

	if (!proc)
		return ERR_PTR(-ENODEV);
	mount = vfs_kern_mount(proc, SB_KERNMOUNT, proc->name, NULL);
	module_put(proc->owner);
	if (IS_ERR(mount))
		return ERR_CAST(mount);
	file = file_open_root_mnt(mount, "sys/kernel/nmi_watchdog", O_RDWR, 0);
	mntput(mount);
	return file;
}

static bool is_on(struct file *file)
{
	char text[4];
	loff_t at = 0;

	return kernel_read(file, text, sizeof(text), &at) > 0 && text[0] == '1';
}

/* Each write allocates a buffer, and a shortage must not leave the watchdog off. */
static bool set(struct file *file, const char *digit)
{
	unsigned int tries = WRITE_TRIES;
	loff_t at = 0;
	ssize_t ret;

	while ((ret = kernel_write(file, digit, 1, &at)) == -ENOMEM && --tries)
		msleep(WRITE_PAUSE_MS);
	return ret == 1;
}

bool sep_watchdog_pause(void)
{
	struct cred *root = prepare_kernel_cred(&init_task);
	const struct cred *own;
	struct file *file;

	if (!root)
		return false;
	own = override_creds(root);
	file = open_sysctl();
	if (!IS_ERR(file)) {
		if (is_on(file) && set(file, "0"))
			sysctl = file;
		else
			fput(file);
	}
	revert_creds(own);
	put_cred(root);
	return sysctl;
}

void sep_watchdog_resume(void)
{
	const struct cred *own;

	if (!sysctl)
		return;
	own = override_creds(sysctl->f_cred);
	/* If someone turned it on meanwhile, it reads 1 but got no counter. */
	if ((is_on(sysctl) && !set(sysctl, "0")) || !set(sysctl, "1"))
		pr_warn("cannot resume the NMI watchdog: write 1 to /proc/sys/kernel/nmi_watchdog\n");
	revert_creds(own);
	fput(sysctl);
	sysctl = NULL;
}

bool sep_watchdog_is_paused(void)
{
	return sysctl;
}
